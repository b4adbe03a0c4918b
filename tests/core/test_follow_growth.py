"""Following logs that only grow, whatever their writers do: the rows, and what they cost."""

import random
import warnings

import pandas as pd
import pytest

import tbframe
from tests.events import T0, append, curve, scalar, start, tensor, version, write

LATER = T0 + 10**6
POINT = ["run", "tag", "step"]


@pytest.mark.parametrize(
    "query",
    [{}, {"restarts": "keep"}, {"steps": slice(2, 9, 2)}, {"tags": "b"}, {"kind": "text"}],
    ids=str,
)
def test_resumes_reruns_and_parallel_writers_in_any_order(logs, query, scanner):
    chance, clock = random.Random(f"{query}{scanner}"), T0
    write(logs / "run0", version(), name="0.tfevents")
    opened = tbframe.Logs(logs)
    with warnings.catch_warnings():
        for expected in (tbframe.RestartWarning, tbframe.SelectionWarning):
            warnings.simplefilter("ignore", expected)
        frame, follower = opened.read(**query), opened.follow(**query)
        for turn in range(16):
            for _ in range(chance.randint(1, 3)):
                first = chance.choice([0, 1, 3, 5, 8, 11, -(2**63), 2**63 - 3][: 6 + turn // 7])
                records = [start(first, clock)] * (chance.random() < 0.2)
                for step in range(first, first + chance.randint(0, 3)):
                    clock += 1
                    note = {"plugin": "text", "dtype": 7, "string_val": [b"%d" % clock]}
                    records += [
                        scalar(chance.choice("ab"), step, clock - T0, clock),
                        tensor("note", step, clock, **note),
                    ]
                folder = logs / f"run{chance.randrange(2)}"
                folder.mkdir(exist_ok=True)
                append(folder / f"{chance.randrange(1 + turn // 4)}.tfevents", records)
            fresh = tbframe.read_tfevents(logs, cache=False, **query)
            if update := follower.poll():
                taken = frame.merge(update.rewound[POINT].drop_duplicates(), on=POINT)
                assert taken["value"].tolist() == update.rewound["value"].tolist()
                frame = update.apply(frame)
            pd.testing.assert_frame_equal(frame, fresh, check_exact=True)
            if turn % 5 == 0:
                pd.testing.assert_frame_equal(follower.frame, fresh, check_exact=True)


@pytest.mark.parametrize("restarts", ["drop", "keep"])
@pytest.mark.parametrize("how", ["new file", "marker", "parallel writer", "no steps"])
def test_polls_do_not_load_the_history(logs, index_reads, how, restarts):
    steps = [0] * 5000 if how == "no steps" else range(5000)
    path = write(logs, curve(steps), curve(steps, "other"))
    follower = tbframe.Logs(logs).follow(restarts=restarts)
    index_reads.clear()
    for step in (0, 0) if how == "no steps" else (5000, 5001):
        if how == "new file":
            path = logs / "next.tfevents"
        elif how == "marker":
            append(path, start(step, LATER + step))
        elif how == "parallel writer":
            append(logs / "beside.tfevents", curve([step + 10], time=T0 + 1))
        append(path, curve([step], time=LATER + step))
        update = follower.poll()
        assert update.added["step"].tolist() == [step, step + 10][: 1 + (how == "parallel writer")]
        assert update.rewound.empty
    assert sum(index_reads) < 1024


@pytest.mark.parametrize("how", ["new file", "marker"])
def test_a_resume_loads_what_it_takes_back_and_later_polls_no_rows(logs, index_reads, how):
    path = write(logs, curve(range(20_000)))
    opened = tbframe.Logs(logs)
    append(path, curve(range(20_000, 21_000), time=T0 + 20_000))
    follower = opened.refresh().follow()
    index_reads.clear()
    if how == "marker":
        append(path, start(20_998, LATER))
    else:
        path = logs / "next.tfevents"
    append(path, curve([20_998, 20_999], plus=0.5, time=LATER))
    update = follower.poll()
    assert update.rewound["value"].tolist() == [20_998, 20_999]
    assert update.added["value"].tolist() == [20_998.5, 20_999.5]
    assert sum(index_reads) < 100_000  # The first 20,000 rows take 420,000 bytes.

    index_reads.clear()
    append(path, curve([21_000], plus=0.5, time=LATER + 2))
    assert follower.poll().added["value"].tolist() == [21_000.5]
    assert sum(index_reads) < 1024  # Headers, and no page.


def test_rows_come_back_when_the_older_file_turns_out_to_be_a_parallel_writer(logs):
    older = write(logs, curve(range(5)))
    follower = tbframe.Logs(logs).follow()
    write(logs, curve([3, 4], plus=0.5, time=LATER), name="next.tfevents")
    assert follower.poll().rewound["value"].tolist() == [3, 4]
    append(older, curve([5], time=LATER + 2))
    update = follower.poll()
    assert update.rewound["value"].tolist() == [3.5, 4.5]
    assert update.added["value"].tolist() == [3, 3.5, 4, 4.5, 5]


def test_it_says_what_the_restart_rule_did_that_rewound_cannot_show(logs):
    unseen, backward = (write(logs / run, curve(range(1000))) for run in ("unseen", "backward"))
    follower = tbframe.Logs(logs).follow()
    append(unseen, curve([1000, 1001], time=LATER), start(1000, LATER + 2))
    with pytest.warns(tbframe.RestartWarning, match="Dropped 2 values .*'unseen'"):
        assert follower.poll() is None
    append(backward, curve([3], time=LATER))
    with pytest.warns(tbframe.RestartWarning, match="backward .*'backward'"):
        assert follower.poll().added["step"].tolist() == [3]


def test_a_gap_before_a_restart_is_not_taken_for_a_step_backward(logs):
    path = write(logs, curve([0, 10, 20]))
    follower = tbframe.Logs(logs).follow()
    append(path, start(20, LATER), curve([15], time=LATER))
    with warnings.catch_warnings(action="error"):
        assert follower.poll().added["step"].tolist() == [15]


def test_the_frame_of_a_follower_is_the_callers_to_change(logs):
    write(logs, curve(range(3)))
    follower = tbframe.Logs(logs).follow()
    frame = follower.frame
    frame.loc[0, "value"] = 9.0
    assert follower.frame["value"].tolist() == [0, 1, 2]


def test_a_restart_at_the_lowest_step_takes_back_that_step_too(logs):
    lowest = -(2**63)
    path = write(logs, [scalar("loss", lowest, 1.0)] * 1000)
    follower = tbframe.Logs(logs).follow()
    append(path, start(lowest, LATER))
    assert follower.poll().rewound["step"].tolist() == [lowest] * 1000
