"""Rows go only on evidence that the writer started again."""

import pytest

import tbframe
from tests.events import (
    T0,
    append,
    curve,
    read_every_way,
    scalar,
    start,
    version,
    write,
)

LATER = T0 + 1000


def dropped(logs, count, **options):
    pattern = f"Dropped {count} values? .*'logs'.*restarts=\"keep\""
    with pytest.warns(tbframe.RestartWarning, match=pattern) as caught:
        frame = read_every_way(logs, **options)
    assert len(caught) == 1
    return frame


def test_a_resume_without_a_marker_replaces_only_the_tags_it_logs(logs):
    # The later file sorts first by name.
    write(logs, curve(range(10)), curve(range(10), "old"), name="b.tfevents")
    write(logs, curve(range(6, 12), plus=0.5, time=LATER), name="a.tfevents")
    frame = dropped(logs, 4)
    assert frame.query("tag == 'loss'")["value"].tolist() == [
        *range(6),
        6.5,
        7.5,
        8.5,
        9.5,
        10.5,
        11.5,
    ]
    assert len(frame.query("tag == 'old'")) == 10


def test_a_marker_drops_every_tag_even_before_the_resume_catches_up(logs):
    write(logs, curve(range(10)), curve(range(10), "old"), name="a.tfevents")
    write(logs, version(LATER), start(6, LATER), name="b.tfevents")
    assert dropped(logs, 8)["step"].tolist() == [*range(6), *range(6)]


def test_a_resume_that_has_not_caught_up_ends_where_it_is(logs):
    write(logs, curve(range(10)), name="a.tfevents")
    write(logs, curve([3, 4], plus=0.5, time=LATER), name="b.tfevents")
    assert read_every_way(logs, steps="last")["value"].tolist() == [4.5, 9]
    runs = tbframe.Logs(logs).runs()
    assert runs[["run", "last_step"]].to_numpy().tolist() == [["logs", 4], ["logs#1", 9]]


def test_a_marker_within_a_file(logs):
    write(logs, start(0), curve(range(5)), start(3), curve([3, 4], plus=0.5, time=LATER))
    assert dropped(logs, 2)["value"].tolist() == [0, 1, 2, 3.5, 4.5]
    assert read_every_way(logs, restarts="keep")["attempt"].tolist() == [0] * 5 + [1] * 2


def test_five_reruns_from_step_zero(logs):
    for rerun in range(5):
        write(
            logs, curve(range(3), plus=10 * rerun, time=T0 + 100 * rerun), name=f"tfevents.{rerun}"
        )
    assert read_every_way(logs, steps=2)["value"].tolist() == [42, 2, 12, 22, 32]
    kept = read_every_way(logs, restarts="keep")
    assert kept["attempt"].tolist() == (kept["value"] // 10).tolist() == sorted([*range(5)] * 3)
    assert read_every_way(logs, restarts="keep", steps="last")["value"].tolist() == [
        2,
        12,
        22,
        32,
        42,
    ]


def test_parallel_writers_merge_while_the_older_file_grows(logs):
    older = write(logs, curve([0, 2, 4]), name="a.tfevents")
    write(logs, curve([1, 2, 3], plus=0.5, time=T0 + 1), name="b.tfevents")
    assert read_every_way(logs)["value"].tolist() == [0, 1.5, 2, 2.5, 3.5, 4]
    append(older, curve([6], time=LATER))
    assert read_every_way(logs, restarts="keep")["attempt"].tolist() == [0] * 7
    assert read_every_way(logs, max_points=2)["step"].tolist() == [0, 6]


def test_a_file_that_writes_on_turns_out_to_be_parallel(logs):
    older = write(logs, curve(range(3)), name="a.tfevents")
    write(logs, curve([0, 1], plus=0.5, time=T0 + 10), name="b.tfevents")
    assert read_every_way(logs, runs="logs")["value"].tolist() == [0.5, 1.5]
    append(older, curve([3], time=LATER))
    assert read_every_way(logs)["value"].tolist() == [0, 0.5, 1, 1.5, 2, 3]


def test_values_without_a_step_are_all_kept(logs):
    write(logs, [scalar("loss", 0, value) for value in range(100)])
    assert read_every_way(logs)["value"].tolist() == list(range(100))
    assert read_every_way(logs, steps="last")["value"].tolist() == [99]


def test_steps_that_go_backward_are_kept_with_a_warning(logs):
    write(logs, curve([0, 1, 2]), curve([0, 1], plus=0.5), curve([0, 1], "fine"))
    with pytest.warns(tbframe.RestartWarning, match="backward .* 1 run: 'logs'"):
        assert read_every_way(logs, tags="loss")["value"].tolist() == [0, 0.5, 1, 1.5, 2]
    assert len(read_every_way(logs, tags="fine")) == 2
    assert len(read_every_way(logs, restarts="keep")) == 7


def test_the_backward_warning_does_not_depend_on_when_the_index_was_made(logs):
    path = write(logs, curve(range(2000)))
    tbframe.Logs(logs)
    append(path, curve(range(1900, 2100), time=LATER))
    with pytest.warns(tbframe.RestartWarning, match="backward"):
        assert len(read_every_way(logs, steps=slice(2050, None))) == 50
