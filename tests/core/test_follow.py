"""Following live logs. The state machine in test_changing_files.py holds it equal to a read."""

import _thread
import threading
import warnings

import pandas as pd
import pytest

import tbframe
from tests.events import T0, append, curve, flipped, image, start, tensor, version, write
from tests.platforms.marks import not_on_windows

LATER = T0 + 10**5


@pytest.fixture
def live(logs):
    return write(logs / "a", version(), curve(range(10)))


def test_updates_hold_the_new_rows_of_old_files_new_files_and_new_runs(logs, live):
    opened = tbframe.Logs(logs)
    follower = opened.follow(interval=0.01)
    append(live, curve([10, 11], time=T0 + 10))
    update = next(follower)
    assert update.added["step"].tolist() == [10, 11]
    assert update.rewound.empty
    assert list(map(str, update.rewound.dtypes)) == list(map(str, opened.read().dtypes))

    write(logs / "a", curve([12], time=LATER), name="next.tfevents")
    write(logs / "b", curve([0]))
    assert next(follower).added[["run", "step"]].to_numpy().tolist() == [["a", 12], ["b", 0]]
    assert len(opened.read()) == 14


@pytest.mark.parametrize("how", ["marker", "new file", "replaced file"])
def test_rewound_holds_the_rows_taken_back(logs, live, how):
    opened = tbframe.Logs(logs)
    frame, follower = opened.read(), opened.follow()
    resumed = curve([7, 8, 9], plus=0.5, time=LATER)
    if how == "marker":
        append(live, start(7, LATER), resumed)
    elif how == "new file":
        write(logs / "a", resumed, name="next.tfevents")
    else:
        write(logs / "a", version(), curve(range(7)), resumed)
    update = follower.poll()
    assert update.rewound["value"].tolist() == [7, 8, 9]
    assert update.added["value"].tolist() == [7.5, 8.5, 9.5]
    assert update.apply(frame)["value"].tolist() == [*range(7), 7.5, 8.5, 9.5]


@pytest.mark.parametrize(
    "query",
    [
        {"tags": "l*", "runs": "[ab]*"},
        {"steps": slice(5, None, 2)},
        {"steps": "last"},
        {"max_points": 4},
        {"kind": "images"},
        {"kind": "tensors"},
        {"kind": "text"},
        {"hparams": True},
        {"restarts": "keep"},
    ],
    ids=str,
)
def test_updates_applied_in_order_equal_a_fresh_read(logs, live, query):
    def batch(step, time):
        return [
            *curve([step, step + 1], time=time),
            image("i", step, b"x", time),
            tensor("t", step, time, plugin="x", dtype=1, shape=[2], float_val=[step, 1]),
            tensor("note", step, time, plugin="text", dtype=7, string_val=[b"hi"]),
        ]

    changes = [
        lambda: append(live, batch(10, T0 + 20)),
        lambda: write(logs / "b,lr=3", batch(0, T0)),
        lambda: write(logs / "a", batch(12, T0 + 1), name="parallel.tfevents"),
        lambda: append(live, batch(12, T0 + 30)),
        lambda: append(live, start(11, LATER), batch(11, LATER)),
        lambda: append(live, curve([0], "l*", time=LATER)),
        live.unlink,
    ]
    opened = tbframe.Logs(logs)
    with warnings.catch_warnings(action="ignore", category=tbframe.RestartWarning):
        frame, follower = opened.read(**query), opened.follow(**query)
        for change in changes:
            change()
            if update := follower.poll():
                frame = update.apply(frame)
            pd.testing.assert_frame_equal(frame, tbframe.read_tfevents(logs, cache=False, **query))


def test_it_carries_on_past_a_bad_record_and_says_so_once(logs, live):
    follower = tbframe.Logs(logs).follow()
    append(live, flipped(curve([10])[0], 20), curve([11]))
    with pytest.warns(tbframe.CorruptLogWarning, match="bad_checksum"):
        assert follower.poll().added["step"].tolist() == [11]
    append(live, curve([12]))
    assert follower.poll().added["step"].tolist() == [12]


def test_idle_polls_read_nothing_and_busy_ones_only_what_is_new(logs, index_reads):
    path = write(logs, curve(range(20_000)), curve([20_000])[0][:9])
    opened = tbframe.Logs(logs)
    follower = opened.follow()
    assert follower.poll() is None
    assert opened.stats.bytes_read == 0

    index_reads.clear()
    append(path, curve([20_000])[0][9:])
    assert follower.poll().added["step"].tolist() == [20_000]
    assert opened.stats.bytes_read < 16 * 1024
    assert sum(index_reads) < 1024


@not_on_windows("symbolic links")
def test_an_unreadable_file_does_not_make_idle_polls_busy(logs, live):
    append(live, tensor("note", 0, plugin="text", dtype=7, string_val=[b"hi"]))
    (live.parent / "dangling.tfevents").symlink_to("gone")
    opened = tbframe.Logs(logs)
    assert opened.follow(kind="text").poll() is None
    assert opened.stats.bytes_read == 0


def test_it_sleeps_between_looks_even_while_rows_keep_coming(logs, live):
    follower = tbframe.Logs(logs).follow(interval=3600)
    append(live, curve([10]))
    next(follower)
    append(live, curve([11]))
    threading.Timer(0.05, follower.close).start()
    assert list(follower) == []


def test_it_wakes_for_a_write_and_ends_after_a_quiet_timeout(logs, live):
    writer = threading.Timer(0.05, append, [live, curve([10])])
    follower = tbframe.Logs(logs).follow(interval=0.01, timeout=0.5)
    writer.start()
    assert [update.added["step"].tolist() for update in follower] == [[10]]
    writer.join()


def test_closing_and_ctrl_c_end_it(logs, live):
    with tbframe.Logs(logs).follow(interval=3600) as follower:
        threading.Timer(0.05, follower.close).start()
        assert list(follower) == []

    follower = tbframe.Logs(logs).follow(interval=0.01)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        next(follower)
    append(live, curve([10]))
    assert list(follower) == []


def test_a_wrong_interval_is_named(logs, live):
    with pytest.raises(ValueError, match=r"interval=-1 .* seconds"):
        tbframe.Logs(logs).follow(interval=-1)


def test_text_that_was_replaced_before_following_began_is_taken_back(logs):
    def note(step, content):
        return tensor("note", step, plugin="text", dtype="DT_STRING", string_val=[content])

    write(logs, version(), note(0, b"old"))
    opened = tbframe.Logs(logs)
    frame = opened.read(kind="text")
    write(logs, version(), note(5, b"newer"))
    with pytest.warns(tbframe.errors.CorruptLogWarning):
        follower = opened.follow(kind="text")
    assert follower.poll().apply(frame)["value"].tolist() == ["newer"]
    assert follower.poll() is None


@pytest.mark.parametrize("read_again", [False, True])
def test_a_snapshot_that_cannot_be_kept_says_so_and_is_still_followed(logs, read_again):
    path = write(logs, curve(range(2000)))
    opened = tbframe.Logs(logs)
    frame = opened.read()
    append(path, curve(range(2000, 4000)))
    tbframe.read_tfevents(logs)  # Merges away the segment that the snapshot relies on.
    write(logs, curve(range(3), plus=0.5))
    if read_again:
        with pytest.warns(tbframe.errors.CacheWarning, match="replaced or moved"):
            assert len(opened.read()) == 3
    with pytest.warns(tbframe.errors.CacheWarning, match="replaced or moved"):
        follower = opened.follow()
    assert follower.poll().apply(frame)["value"].tolist() == [0.5, 1.5, 2.5]
    assert len(opened.read()) == 3


def test_a_followers_frame_reports_damage_as_a_read_does(logs, live):
    append(live, flipped(curve([10])[0], 20), curve([11]))
    with pytest.raises(tbframe.errors.CorruptLogError):
        len(tbframe.Logs(logs, on_corrupt="raise").follow().frame)
    with pytest.warns(tbframe.errors.CorruptLogWarning):
        assert len(tbframe.Logs(logs).follow().frame) == 11


def test_a_listing_that_fails_is_reported_once_and_outlived(logs, live, monkeypatch):
    def unreachable(*arguments, **options):
        raise ConnectionError("'logs' cannot be listed: the share is gone.")

    follower = tbframe.Logs(logs).follow(interval=0.01, timeout=0.1)
    append(live, curve([10]))
    with monkeypatch.context() as patch:
        patch.setattr("tbframe._storage.walking.Walk.finish", unreachable)
        with pytest.warns(tbframe.CorruptLogWarning, match="share is gone.*goes on") as caught:
            assert [follower.poll(), follower.poll()] == [None, None]
    assert len(caught) == 1
    assert [update.added["step"].tolist() for update in follower] == [[10]]


def test_an_idle_poll_reads_no_config_but_sees_one_change(logs, live, monkeypatch):
    (config := logs / "a" / "config.yaml").write_text("lr: 1")
    follower = tbframe.Logs(logs).follow(hparams=True)
    frame = follower.frame
    with monkeypatch.context() as patch:
        patch.delattr("tbframe._hparams.config_files.read_configs")
        assert follower.poll() is None
    config.write_text("lr: 22")
    assert set(follower.poll().apply(frame)["lr"]) == {22}
