import sys
import traceback
from collections import Counter

import aiohttp
import fsspec
import pytest

import tbframe
from tbframe._storage.remote import backends, connection
from tests.events import NAME, curve, image, write
from tests.remote.servers import KEY, SECRET, free_port, s3_options


def impatient(options):
    """Without botocore's own waits, so that it is our attempts that are tested."""
    return options | {"config_kwargs": {"retries": {"total_max_attempts": 1}}}


def test_credentials_reach_neither_the_index_nor_a_repr(bucket, cache_dir):
    write(bucket.folder / "run", curve(range(5000)), image("i", 0, b"picture"))
    logs = tbframe.Logs(bucket.url, storage_options=bucket.options)
    [picture] = logs.read(kind="images")["value"]
    stored = b"".join(path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())
    shown = f"{logs!r} {picture!r} {picture._file!r} {logs.records().to_csv()}"
    for text in (stored.decode("latin-1"), shown):
        assert bucket.url in text
        assert KEY not in text
        assert SECRET not in text


@pytest.mark.parametrize("fault", [500, 503, "drop", "cut", "short"])
def test_passing_failures_lose_nothing(bucket, fault):
    for number in range(6):
        write(bucket.folder / f"run{number}", curve(range(900)))
    seen = Counter()

    def spoil_the_first_three(request):
        seen[request] += 1
        return fault if seen[request] <= 3 else None

    bucket.proxy.fault = spoil_the_first_three
    logs = tbframe.Logs(bucket.url, storage_options=impatient(bucket.options))
    assert logs.read()["value"].tolist() == list(range(900)) * 6
    assert logs.problems().empty
    assert sum(count > 3 for count in seen.values()) == 1 + 6


@pytest.mark.parametrize("fault", [503, 403, "drop", "short"])
def test_a_lasting_failure_is_unreadable_and_is_not_remembered(bucket, fault):
    for name in ("good", "bad"):
        write(bucket.folder / name, curve(range(900)))
    options = impatient(bucket.options)
    bucket.proxy.fault = lambda request: fault if "/bad/" in request.path else None
    with pytest.warns(tbframe.CorruptLogWarning, match=f"{bucket.url}/bad/") as caught:
        frame = tbframe.read_tfevents(bucket.url, storage_options=options)
    assert set(frame["run"]) == {"good"}
    assert caught.pop(tbframe.CorruptLogWarning).message.problems["status"].tolist() == [
        "unreadable"
    ]
    bucket.proxy.reset()
    assert len(tbframe.read_tfevents(bucket.url, storage_options=options)) == 1800


def test_a_failed_listing_is_an_error_and_leaves_the_snapshot_alone(bucket):
    write(bucket.folder / "run", curve(range(3)))
    logs = tbframe.Logs(bucket.url, storage_options=impatient(bucket.options))
    bucket.proxy.fault = lambda request: 503
    with pytest.raises(ConnectionError, match=f"{bucket.url}' cannot be listed: .*try again"):
        logs.refresh()
    assert len(logs.read()) == 3


def test_bad_credentials_say_what_to_do(bucket):
    write(bucket.folder / "run", curve(range(3)))
    options = s3_options(bucket.proxy.port, secret="mistyped-secret")
    with pytest.raises(PermissionError, match=r"refused .* storage_options") as caught:
        tbframe.read_tfevents(bucket.url, storage_options=options)
    assert "mistyped-secret" not in "".join(traceback.format_exception(caught.value))
    assert len(bucket.proxy.log) <= 2


def test_credentials_in_the_environment_can_be_corrected_without_a_restart(bucket, monkeypatch):
    write(bucket.folder / "run", curve(range(3)))
    options = {"endpoint_url": bucket.options["endpoint_url"]}
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped-secret")
    with pytest.raises(PermissionError, match=r"AWS_\* variables.*anon=True"):
        tbframe.read_tfevents(bucket.url, storage_options=options)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    assert len(tbframe.read_tfevents(bucket.url, storage_options=options)) == 3


def test_wrong_places_and_options_are_named(bucket):
    (bucket.folder / "notes.txt").write_text("no log")

    def read(url, **more):
        tbframe.read_tfevents(url, storage_options=bucket.options | more)

    with pytest.raises(FileNotFoundError, match="'s3://no-such-bucket/logs' does not exist"):
        read("s3://no-such-bucket/logs")
    with pytest.raises(FileNotFoundError, match=f"No event files .* '{bucket.url}'"):
        read(bucket.url)
    with pytest.raises(OSError, match=r"'regoin'.*Check the URL and storage_options"):
        read(bucket.url, regoin="x")
    for secret in ("hunter2", "hun/ter2"):
        with pytest.raises(ValueError, match="'s3://bucket/logs' cannot be used there"):
            read(f"s3://me:{secret}@bucket/logs")


def test_a_server_that_is_down_is_not_called_a_missing_file():
    url = f"http://me:hunter2@127.0.0.1:{free_port()}/{NAME}?token=sesame"
    with pytest.raises(ConnectionError, match="Check the address") as caught:
        tbframe.read_tfevents(url)
    assert "hunter2" not in str(caught.value)
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    ("protocol", "module", "extra"),
    [
        ("s3", "s3fs", "s3"),
        ("gs", "gcsfs", "gcs"),
        ("az", "adlfs", "azure"),
        ("hf", "huggingface_hub", "hf"),
    ],
)
def test_a_missing_backend_names_its_extra(monkeypatch, protocol, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, protocol, raising=False)
    assert protocol not in fsspec.registry
    with pytest.raises(ImportError, match=rf"{protocol}://bucket/logs.*tbframe\[{extra}\]"):
        tbframe.read_tfevents(f"{protocol}://bucket/logs")


def test_an_unknown_protocol_is_named():
    with pytest.raises(ValueError, match=r"'s4://bucket' has a protocol .* 's4'"):
        tbframe.read_tfevents("s4://me:hunter2@bucket")


@pytest.fixture
def _short_silence(monkeypatch):
    monkeypatch.setattr(backends, "SILENCE_SECONDS", 0.6)
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0.5)


@pytest.mark.timeout(30)
@pytest.mark.usefixtures("_short_silence")
@pytest.mark.parametrize("store", ["gs"], indirect=True)
@pytest.mark.parametrize("fault", ["silent", "stalled", "slow"])
def test_google_is_given_up_on_when_silent_but_not_when_slow(store, fault):
    write(store.folder / "run", curve(range(900)))
    store.proxy.fault = lambda request: fault if "/download/" in request.path else None
    logs = tbframe.Logs(store.url, storage_options=store.options)
    if fault == "slow":
        assert len(logs.read()) == 900
    else:
        assert logs.problems()["status"].tolist() == ["unreadable"]


@pytest.mark.timeout(20)
@pytest.mark.parametrize("store", ["gs"], indirect=True)
def test_the_users_own_timeout_for_google_holds(store, monkeypatch):
    monkeypatch.setattr(backends, "SILENCE_SECONDS", 600)
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0.5)
    write(store.folder / "run", curve(range(9)))
    store.proxy.fault = lambda request: "silent" if "/download/" in request.path else None
    session = {"timeout": aiohttp.ClientTimeout(sock_read=0.6)}
    logs = tbframe.Logs(store.url, storage_options=store.options | {"session_kwargs": session})
    assert logs.problems()["status"].tolist() == ["unreadable"]
