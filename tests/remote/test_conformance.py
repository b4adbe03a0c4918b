"""What every object store must do, run on the real s3fs, gcsfs, adlfs and huggingface_hub."""

import gzip
import pickle
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest
from pandas.testing import assert_frame_equal

import tbframe
from tbframe._storage.remote import connection
from tbframe._storage.remote.connection import BACKOFF_SECONDS
from tests.events import NAME, append, curve, image, joined, read_every_way, write
from tests.remote.clouds import AZURE_KEY
from tests.remote.servers import KEY, SECRET


def only(*protocols):
    return pytest.mark.parametrize("store", protocols, indirect=True)


def read(store, below="", **options):
    return tbframe.read_tfevents(store.url + below, storage_options=store.options, **options)


def is_download(request):
    return request.method == "GET" and NAME in request.path and not request.is_listing


@pytest.fixture
def clock(store, monkeypatch):
    """Our real waits, and the Hub client's, move a clock of their own rather than take time."""
    waits = store.cloud.client_waits
    waits.clear()
    fake = SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits))
    monkeypatch.setattr(connection, "time", fake)
    monkeypatch.setattr(connection, "BACKOFF_SECONDS", BACKOFF_SECONDS)
    return fake


def test_folders_patterns_and_files_read_as_on_a_disk(store):
    for number in range(9):  # More than a page.
        folder = store.folder / "logs" / f"lr=0.{number}, séed+1"
        write(folder, curve(range(40), plus=number), image("i", 0, b"picture"))
    write(store.folder / "logs-old", curve(range(3)))
    write(store.folder, curve(range(3)))
    (folder / "hparams.yaml").write_text("depth: 3")
    for below in (
        "",
        "/logs",
        "/logs/",
        "/logs/lr=0.[38]*",
        "/*s/**/*8*",
        f"/logs/{folder.name}/{NAME}",
    ):
        expected = tbframe.read_tfevents(f"{store.folder}{below}", hparams=True)
        assert_frame_equal(read(store, below, hparams=True), expected)
    assert read(store, "/logs", kind="images")["value"][0].read() == b"picture"


def test_unchanged_files_are_not_fetched_and_every_change_is_seen(store):
    grows, replaced, removed = (write(store.folder / name, curve(range(900))) for name in "abc")
    logs = tbframe.Logs(store.url, storage_options=store.options)
    store.proxy.reset()
    assert len(read(store)) == 2700
    assert not [request for request, _ in store.proxy.log if is_download(request)]

    append(grows, curve(range(900, 950)))
    replaced.write_bytes(joined(curve(range(900), plus=0.5)))
    shutil.rmtree(removed.parent)
    write(store.folder / "d", curve(range(3)))
    assert_frame_equal(logs.refresh().read(), tbframe.read_tfevents(store.folder))
    assert logs.stats.files_extended == 1


def test_a_file_that_shrinks_after_the_listing_is_read_as_it_now_is(store):
    path = write(store.folder / "run", curve(range(900)))

    def shrink(request):
        if is_download(request):
            store.proxy.reset()
            path.write_bytes(joined(curve(range(5))))

    store.proxy.fault = shrink
    assert len(read(store)) == 5


@only("gs", "az")
@pytest.mark.parametrize("points", [1, 2000])
def test_a_file_stored_with_a_content_encoding_is_read_whole(store, points):
    path = write(store.folder / "run", curve(range(points)), image("i", 0, b"picture"))
    (config := path.with_name("hparams.yaml")).write_text("note: " + "long " * 200)
    store.cloud.encoded |= {path, config}
    expected = tbframe.read_tfevents(store.folder, hparams=True)
    for url in (store.url, f"{store.url}/run/{NAME}"):
        frame = read_every_way(url, storage_options=store.options, hparams=True)
        assert_frame_equal(frame, expected)
    assert pickle.loads(pickle.dumps(read(store, kind="images")))["value"][0].read() == b"picture"

    logs = tbframe.Logs(store.url, storage_options=store.options)
    store.proxy.reset()
    logs.refresh()
    assert not [request for request, _ in store.proxy.log if is_download(request)]
    append(path, curve([points]))
    assert len(logs.refresh().read()) == points + 1


@pytest.mark.parametrize("server", ["bucket", "web"])
def test_a_content_encoding_that_only_the_reply_announces(request, server):
    served = request.getfixturevalue(server)
    write(served.folder / "run", gzip.compress(joined(curve(range(2000)))))
    served.proxy.fault = lambda request: None if request.is_listing else "gzip"
    assert read(served, f"/run/{NAME}")["value"].tolist() == list(range(2000))


@only("gs")
def test_a_reply_longer_than_the_listed_size_is_never_trimmed(store, monkeypatch):
    store.cloud.encoded.add(write(store.folder / "run", curve(range(2000))))
    stored = store.cloud.RequestHandlerClass.stored
    unannounced = lambda *given: (*stored(*given)[:2], "")  # noqa: E731
    monkeypatch.setattr(store.cloud.RequestHandlerClass, "stored", unannounced)
    assert len(read_every_way(store.url, storage_options=store.options)) == 2000


def test_what_is_missing_is_called_missing(store):
    (store.folder / "notes.txt").write_text("no log")
    for below in ("x", "/logs", f"/run/{NAME}"):
        with pytest.raises(FileNotFoundError, match=f"{store.url}{below}' .*does not exist"):
            read(store, below)
    with pytest.raises(FileNotFoundError, match="No event files"):
        read(store)


def test_a_refusal_says_how_to_log_in(store):
    write(store.folder / "run", curve(range(3)))
    store.proxy.fault = lambda request: 403
    advice = {"s3": "AWS_", "gs": "gcloud auth", "az": "az login", "hf": "HF_TOKEN"}[store.url[:2]]
    with pytest.raises(PermissionError, match=f"refused .*{advice}"):
        read(store)
    store.proxy.fault = lambda request: 403 if is_download(request) else None
    with pytest.warns(tbframe.CorruptLogWarning, match=f"refused .*{advice}"):
        assert read(store).empty


@only("s3", "gs", "az")
def test_a_file_can_be_read_where_listing_is_refused(store):
    write(store.folder / "run", curve(range(3)))
    store.proxy.fault = lambda request: 403 if request.is_listing else None
    assert len(read(store, f"/run/{NAME}", hparams=True)) == 3


@pytest.mark.parametrize("fault", [429, 503, "drop", "short"])
def test_a_passing_failure_loses_nothing(store, fault):
    write(store.folder / "run", curve(range(900)))
    seen = Counter()

    def spoil_the_first(request):
        seen[request] += 1
        return fault if seen[request] == 1 and (fault != "short" or is_download(request)) else None

    store.proxy.fault = spoil_the_first
    assert read(store)["value"].tolist() == list(range(900))


@only("gs", "az", "hf")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(503, r"server failed \(HTTP 503"), (429, r"limits requests \(HTTP 429"), ("drop", "network")],
)
@pytest.mark.parametrize("stage", ["listing", "reading"])
def test_a_lasting_failure_ends_within_30_seconds_with_its_cause(store, clock, fault, cause, stage):
    for number in range(40):
        write(store.folder / str(number), curve([0]))
    if stage == "listing":
        store.proxy.fault = lambda request: fault if request.is_listing else None
        with pytest.raises(ConnectionError, match=cause):
            read(store)
    else:
        store.proxy.fault = lambda request: fault if is_download(request) else None
        with pytest.warns(tbframe.CorruptLogWarning, match=None if fault == "drop" else cause):
            assert read(store, workers=1).empty
    assert clock.monotonic() < 30
    failed = [request for request, _ in store.proxy.log if store.proxy.fault(request)]
    assert len(failed) <= (10 if stage == "listing" else 120)
    store.proxy.reset()
    assert len(read(store)) == 40


def test_no_secret_reaches_a_pickle_or_the_index(store, cache_dir):
    write(store.folder / "run", image("i", 0, b"picture"))
    saved = pickle.dumps(read(store, kind="images"))
    stored = b"".join(path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())
    for secret in (KEY, SECRET, AZURE_KEY):
        assert secret.encode() not in saved + stored
    assert pickle.loads(saved)["value"][0].read() == b"picture"


@only("az")
@pytest.mark.parametrize(
    "form",
    ["abfs://{}", "abfs://{}@azure.dfs.core.windows.net", "abfs://azure.dfs.core.windows.net/{}"],
)
def test_each_form_of_an_azure_url(store, form):
    write(store.folder / "logs/run", curve(range(3)))
    for below in ("/logs", "/l*s/run", f"/logs/run/{NAME}"):
        url = form.format(store.folder.name) + below
        assert len(tbframe.read_tfevents(url, storage_options=store.options, hparams=True)) == 3


@only("hf")
@pytest.mark.parametrize(
    "form", ["models/me/{}", "datasets/me/{}", "me/{}@v1", "models/me/{}@refs/pr/1"]
)
def test_each_form_of_a_hub_url(store, form):
    write(store.folder / "runs/a", curve(range(3)))
    for below, run in (("", "runs/a"), ("/runs/*", "a"), (f"/runs/a/{NAME}", "a")):
        url = f"hf://{form.format(store.folder.name)}{below}"
        frame = tbframe.read_tfevents(url, storage_options=store.options, hparams=True)
        assert frame["run"].tolist() == [run] * 3


@only("hf")
def test_a_private_repository_says_to_log_in(store):
    write(store.folder / "run", curve(range(3)))
    store.cloud.private.add(store.folder)
    with pytest.raises(FileNotFoundError, match=r"or is private\. Log in .*HF_TOKEN"):
        tbframe.read_tfevents(store.url, storage_options=store.options | {"token": False})
    assert len(read(store)) == 3
