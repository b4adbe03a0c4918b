import shutil

from tbframe import Logs
from tbframe.profiles import read_trace
from tests.profiles.traces import recorded, span, write


def test_traces_are_listed_under_the_closest_run(tmp_path):
    for run in ("a", "a/eval", "b"):
        (tmp_path / run).mkdir()
        (tmp_path / run / "events.out.tfevents.1").touch()
    logs = Logs(tmp_path, join=False)
    assert logs.traces().shape == (0, 4)

    shutil.copy(recorded("narrow"), tmp_path / "a" / "node.example_42.1700000000.pt.trace.json.gz")
    for name in ("a/eval/profile/rank0.pt.trace.json", "a/x/export.json", "apart/trace.json"):
        write(tmp_path / name, [span("mm", 0, 1)])
    (tmp_path / "b" / "params.json").write_text('{"lr": 0.1}')
    (tmp_path / "b" / "config.json").symlink_to(tmp_path / "gone")
    traces = logs.traces()

    assert traces[["run", "worker"]].to_numpy().tolist() == [
        ["a", "node.example_42"],
        ["a", "export"],
        ["a/eval", "rank0"],
        ["apart", "trace"],
    ]
    assert traces["size_bytes"][0] == recorded("narrow").stat().st_size
    assert set(read_trace(traces["file"]).files["file"]) == set(traces["file"])
