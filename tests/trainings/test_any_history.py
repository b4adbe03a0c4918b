"""Random histories of resumes, reruns, forks, evaluations and kills."""

import random
from collections import Counter

import pytest
from pandas.testing import assert_frame_equal

import tbframe
from tests.events import T0, append, scalar, start, version, write

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")


def history(chance, job):
    """A job's records in the order written: their time, file, bytes, and value if they have one."""
    records, clock, end, folder = [], T0, 0, 0
    for launch in range(chance.randint(2, 6)):
        what = chance.choice(["resume"] * 3 + ["rerun", "reset", "evaluation", "marker", "beside"])
        folder += chance.random() < 0.3
        path = f"{job}/v{folder}/{chance.choice(['', '', '', 'eval/'])}tfevents.{launch}"
        first = 0 if what in ("rerun", "reset") else max(0, end - chance.choice([0, 0, 1, 3, 7]))
        steps = range(first, first + chance.choice([1, 2, 5, 12]))
        rows = [(tag, step) for step in steps for tag in ("loss", f"{job}/val")[: 1 + step % 2]]
        if what == "evaluation":
            rows = [(f"{job}/val", chance.choice([0, end - 1, end, end + 4]))]
        elif what == "reset":
            rows += [(f"{job}/lr", end + step) for step in steps]
        else:
            rows += [(f"{job}/lr", step) for step in steps]
        rows = [(tag if "/" in tag else f"{job}/{tag}", step) for tag, step in rows]
        clock += -4 if what == "beside" else 2
        records.append((clock, path, version(clock), None))
        if what == "marker":
            records.append((clock, path, start(first, clock), None))
        for tag, step in rows:
            clock += 1
            value = 1000 * launch + len(records)
            records.append((clock, path, scalar(tag, step, value, clock), value))
        end = end if what == "evaluation" else steps.stop
    return records


@pytest.mark.parametrize("join", [True, False])
def test_each_row_is_in_some_run_unless_files_counts_it_and_says_why(tmp_path, join):
    chance, logged = random.Random(1), {}
    for job in (f"job{number}" for number in range(300)):
        for _, path, record, value in history(chance, job):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            append(tmp_path / path, record)
            logged.setdefault(path, set()).update([] if value is None else [(job, value)])
    logs = tbframe.Logs(tmp_path, join=join)
    frame, files = logs.read(), logs.files()
    assert not frame.duplicated(["run", "value"]).any()
    found = set(zip(frame["run"].str.partition("/")[0], frame["value"], strict=True))
    counted = Counter()
    for file, dropped, reason in files[["file", "dropped", "reason"]].values:
        counted[file.removeprefix(f"{tmp_path.as_posix()}/")] += dropped
        assert ("it loses" in reason) == bool(dropped)
    assert dict(counted) == {path: len(values - found) for path, values in logged.items()}
    assert 0 < counted.total() < len(frame) / 8
    assert logs.runs()["count"].sum() == len(frame)
    assert len(logs.read(restarts="keep")) == sum(map(len, logged.values()))


@pytest.mark.parametrize(
    "query", [{}, {"restarts": "keep"}, {"restarts": "split", "tags": "*val*"}], ids=str
)
def test_following_equals_a_fresh_read_at_every_moment(tmp_path, query):
    chance = random.Random(str(query))
    records = [record for job in range(12) for record in history(chance, f"job{job}")]
    write(tmp_path / "first", version(), scalar("val", 0, 1))
    opened = tbframe.Logs(tmp_path)
    frame, follower = opened.read(**query), opened.follow(**query)
    for moment in sorted({time // 3 for time, *_ in records}):
        for time, path, record, _ in records:
            if time // 3 == moment:
                (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
                append(tmp_path / path, record)
        frame = update.apply(frame) if (update := follower.poll()) else frame
        assert_frame_equal(frame, opened.read(**query), check_exact=True)
    assert_frame_equal(frame, tbframe.read_tfevents(tmp_path, cache=False, **query))
    assert_frame_equal(frame, follower.frame)
