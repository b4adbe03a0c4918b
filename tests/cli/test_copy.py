import os
import signal
import time
from pathlib import Path

import pytest

import tbframe
from tests.events import curve, flipped, image, scalar, version, write

LOGS = Path("logs")


def test_kinds_are_dropped_and_tags_renamed(cli):
    write(LOGS / "a", version(), curve(range(3), "acc@k=5"), image("i", 0, b"x" * 1000))
    done = cli("copy", "logs", "small", "--drop", "images", "--rename", "acc@k=5=top=5")
    assert (done.status, done.err) == (0, "")
    [old], [new] = (list(Path(each).glob("a/*")) for each in ("logs", "small"))
    sizes = f"{new.stat().st_size} of {old.stat().st_size:,} bytes"
    assert done.out == f"Copied 1 run to small: {sizes} of event files.\n"
    assert tbframe.Logs("small").tags()[["tag", "count"]].values.tolist() == [["top=5", 3]]


def test_all_that_was_lost_is_listed(cli):
    damaged = [flipped(scalar("loss", step, 0), 20) + scalar("loss", step, 1) for step in range(7)]
    write(LOGS / "a", version(), damaged, scalar("loss", 9, 0)[:-3])
    done = cli("copy", "logs", "mended")
    assert done.status == 0
    lost = done.err.splitlines()
    assert [line.rpartition(" ")[2] for line in lost] == ["(bad_checksum)"] * 7 + ["(incomplete)"]
    assert all(line.startswith("tbframe: left out: ") for line in lost)
    assert cli("verify", "mended").out.endswith(": no damage.\n")
    assert cli("copy", "logs", "strict", "--on-corrupt", "raise").status == 1
    assert sorted(os.listdir()) == ["logs", "mended"]


def test_dropping_graphs_drops_those_of_keras_too(cli):
    cli("copy", Path(__file__).parents[1] / "data/models/keras", "bare", "--drop", "graphs")
    assert tbframe.read_tfevents("bare", kind="graphs").empty


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_an_interrupted_copy_leaves_nothing(spawn, tmp_path, name, status):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The suite may be run under nohup.
    write(tmp_path / "logs" / "a", scalar("loss", 0, 1) * 300_000)
    process = spawn("copy", tmp_path / "logs", tmp_path / "copy", "--rename", "loss=slow")
    while process.poll() is None and not list(tmp_path.glob(".*/copy/a/*tfevents*")):
        time.sleep(0.005)
    process.send_signal(signal.Signals[name])
    assert (process.wait(), process.stderr.read()) == (status, "")
    assert os.listdir(tmp_path) == ["logs"]


def test_what_a_killed_copy_leaves_is_never_read(spawn, tmp_path):
    write(tmp_path / "logs" / "a", scalar("loss", 0, 1) * 300_000)
    process = spawn("copy", tmp_path / "logs", tmp_path / "copy", "--rename", "loss=slow")
    while process.poll() is None and not list(tmp_path.glob(".*/copy/a/*tfevents*")):
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert list(tmp_path.glob(".*/copy/a/*tfevents*"))
    for path in (tmp_path, tmp_path / "*", tmp_path / "**" / "a"):
        assert tbframe.Logs(path).runs()["run"].tolist() == ["logs/a"]
