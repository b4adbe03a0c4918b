import pickle
import random
import shutil

import pytest
from pandas.testing import assert_frame_equal

import tbframe
import tbframe.dask
from tbframe._cli import main
from tests.events import NAME, append, curve, flipped, image, joined, read_every_way, scalar, write


def assert_same_as_local(bucket, below="", **options):
    remote = read_every_way(f"{bucket.url}{below}", storage_options=bucket.options, **options)
    assert_frame_equal(remote, tbframe.read_tfevents(f"{bucket.folder}{below}", **options))
    return remote


@pytest.mark.parametrize("kind", ["scalars", "histograms", "text"])
def test_frames_equal_the_local_ones(bucket, sweep, kind):
    shutil.copytree(sweep, bucket.folder / "logs")
    assert assert_same_as_local(bucket, "/logs", kind=kind, hparams=True)["run"].nunique() == 12


@pytest.mark.parametrize(
    ("below", "runs"),
    [
        ("", ["logs/a b+é%20", "logs/lr[0.1]", "logs/lr0", "logs/lr1/deep", "logs2/x"]),
        ("/logs/", ["a b+é%20", "lr[0.1]", "lr0", "lr1/deep"]),
        ("/logs/*", ["a b+é%20", "lr[0.1]", "lr0", "lr1/deep"]),
        ("/logs/lr?", ["lr0", "lr1/deep"]),
        ("/logs/lr[01]", ["lr0", "lr1/deep"]),
        ("/logs/lr[0.1]", ["lr[0.1]"]),
        ("/logs/lr[0.1]/*", ["lr[0.1]"]),
        (f"/logs/lr[0.1]/{NAME}", ["lr[0.1]"]),
        (f"/logs/lr0/{NAME}", ["lr0"]),
        ("/**/deep", ["logs/lr1/deep"]),
    ],
)
def test_patterns_mean_what_they_mean_on_a_disk(bucket, below, runs):
    names = ["a b+é%20", "lr[0.1]", "lr0", "lr1/deep", "lr0/.ipynb_checkpoints", "../logs2/x"]
    names.append(".tbframe-0123456789ab.tmp/half/a")
    for number, name in enumerate(names):
        write(bucket.folder / "logs" / name, scalar("loss", 0, number))
    assert set(assert_same_as_local(bucket, below)["run"]) == set(runs)


def test_lists_and_labels_may_mix_buckets_and_disks(bucket, tmp_path):
    for folder, value in [(bucket.folder / "x/a", 1), (bucket.folder / "y/a", 2), (tmp_path, 3)]:
        write(folder, scalar("loss", 0, value))

    def read(path):
        frame = tbframe.read_tfevents(path, storage_options=bucket.options)
        return dict(zip(frame["run"], frame["value"], strict=True))

    assert read([f"{bucket.url}/x/a", f"{bucket.url}/y"]) == {"x/a": 1, "y/a": 2}
    assert read({"far": f"{bucket.url}/x/a", "near": tmp_path}) == {"far": 1, "near": 3}
    with pytest.raises(FileNotFoundError, match=r"/typo' does not exist"):
        read([f"{bucket.url}/x", f"{bucket.url}/typo"])


def test_100_runs_cost_a_request_each_and_then_only_a_listing(bucket):
    for number in range(100):
        write(bucket.folder / f"logs/run{number}", scalar("loss", 0, number) * 500)
    (bucket.folder / "logs/run7/hparams.yaml").write_text("depth: 3")
    options = {"storage_options": bucket.options, "hparams": True}

    cold = tbframe.read_tfevents(f"{bucket.url}/logs", **options)
    assert len(bucket.proxy.log) == 1 + 100 + 1
    bucket.proxy.reset()
    warm = tbframe.read_tfevents(f"{bucket.url}/logs", **options)

    assert [request.is_listing for request, _ in bucket.proxy.log] == [True]
    assert_frame_equal(warm, cold)
    assert warm.dropna()["run"].unique().tolist() == ["run7"]


def test_the_listing_is_narrowed_to_the_fixed_prefix(bucket):
    for name in ("adam1", "sgd1"):
        write(bucket.folder / "logs" / name, scalar("loss", 0, 1))
    (bucket.folder / "logs/hparams.yaml").write_text("depth: 3")
    logs = tbframe.Logs(f"{bucket.url}/logs/adam*", storage_options=bucket.options)
    bucket.proxy.reset()
    logs.refresh()
    [(request, _), (for_ignore_file, _)] = bucket.proxy.log
    assert "prefix=logs%2Fadam&" in request.path
    assert "prefix=logs%2F.tbframeignore&" in for_ignore_file.path
    assert logs.hparams().to_dict("list") == {"run": ["adam1"], "depth": [3]}
    fetched = [request.path for request, _ in bucket.proxy.log if not request.is_listing]
    assert fetched == [f"/{bucket.folder.name}/logs/hparams.yaml"]


@pytest.mark.parametrize("points", [10, 400, 20_000])
def test_an_append_fetches_the_new_bytes_and_little_more(bucket, points):
    path = write(bucket.folder / "run", curve(range(points)))
    logs = tbframe.Logs(bucket.url, storage_options=bucket.options)
    append(path, added := joined(curve(range(points, points + 700))))
    write(bucket.folder / "new", late := scalar("loss", 0, 1))
    bucket.proxy.reset()

    assert logs.refresh().read(runs="run")["value"].tolist() == list(range(points + 700))
    assert logs.runs()["run"].tolist() == ["new", "run"]
    assert len(added) <= bucket.proxy.fetched_bytes - len(late) <= len(added) + (16 << 10)


def test_an_object_replaced_by_one_of_the_same_size_and_ends_is_read_again(bucket):
    data = joined(curve(range(2000)))
    write(bucket.folder / "a", data)
    assert len(tbframe.read_tfevents(bucket.url, storage_options=bucket.options)) == 2000
    for name in "ab":
        write(bucket.folder / name, flipped(data, len(data) // 2))
    problems = tbframe.Logs(bucket.url, storage_options=bucket.options).problems()
    assert problems["file"].tolist() == [f"{bucket.url}/{name}/{NAME}" for name in "ab"]


def test_a_listing_of_over_1000_keys_is_complete(bucket):
    for name in ("a", "m", "z"):
        write(bucket.folder / name, scalar("loss", 0, 1))
    for number in range(1100):
        (bucket.folder / f"m/sample{number}.txt").touch()
    frame = tbframe.read_tfevents(bucket.url, storage_options=bucket.options)
    assert frame["run"].tolist() == ["a", "m", "z"]
    assert sum(request.is_listing for request, _ in bucket.proxy.log) == 2


def test_a_large_log_comes_in_large_ranges_and_its_images_one_by_one(bucket):
    pictures = [random.Random(size).randbytes(size) for size in [300_000] * 40 + [5_000_001, 77]]
    records = [[image("i", at, data), scalar("loss", at, at)] for at, data in enumerate(pictures)]
    size = write(bucket.folder / "run", *records).stat().st_size
    logs = tbframe.Logs(bucket.url, storage_options=bucket.options)
    assert logs.read()["value"].tolist() == list(range(42))
    assert bucket.proxy.fetched_bytes <= size + (16 << 10)
    assert len(bucket.proxy.log) <= 10

    bucket.proxy.reset()
    images = pickle.loads(pickle.dumps(logs.read(kind="images")))["value"]
    assert images[7].read() == pictures[7]
    assert [length for _, length in bucket.proxy.log] == [len(records[7][0])]
    assert [each.read() for each in images[40:]] == pictures[40:]


def test_an_archive_in_a_bucket_is_read_and_seen_to_change(bucket, tmp_path):
    def upload(points):
        write(tmp_path / "logs/run", curve(range(points)))
        shutil.make_archive(bucket.folder / "sweep", "zip", tmp_path)

    upload(3)
    logs = tbframe.Logs(f"zip://logs::{bucket.url}/sweep.zip", storage_options=bucket.options)
    assert len(logs.read()) == 3
    upload(5)
    assert len(logs.refresh().read()) == 5


def test_a_caching_layer_cannot_hide_growth(bucket):
    path = write(bucket.folder / "run", curve(range(3)))
    logs = tbframe.Logs(f"simplecache::{bucket.url}", storage_options={"s3": bucket.options})
    append(path, scalar("loss", 3, 3))
    assert logs.refresh().read()["value"].tolist() == [0, 1, 2, 3]


def test_dask_tasks_carry_what_they_need_and_do_not_list_again(bucket):
    for name in "abc":
        write(bucket.folder / name, curve(range(3)))
    lazy = tbframe.dask.read_tfevents(bucket.url, storage_options=bucket.options, npartitions=2)
    frame = pickle.loads(pickle.dumps(lazy)).compute(scheduler="synchronous")
    assert_frame_equal(frame.reset_index(drop=True), tbframe.read_tfevents(bucket.folder))
    assert [request.is_listing for request, _ in bucket.proxy.log] == [True, False, False, False]


def test_the_command_takes_storage_options(bucket, capsys):
    write(bucket.folder / "run", curve(range(3)))
    flags = [f"--storage-option={name}={value}" for name, value in bucket.options.items()]
    assert main(["verify", bucket.url, *flags]) == 0
    assert main(["cache", "clear", bucket.url, *flags]) == 0
    assert "Removed 1 log file" in capsys.readouterr().out
