import re
import sys
import warnings

import dask
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tbframe
import tbframe.dask
from tests.events import T0, append, curve, read_and_warnings, scalar, tensor, write


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same_as_pandas(path, npartitions=3, **options):
    """Categories are in order of appearance in Dask, and in natural order in pandas."""
    lazy = tbframe.dask.read_tfevents(path, npartitions=npartitions, **options)
    frame, expected = lazy.compute(), tbframe.read_tfevents(path, **options)
    assert_frame_equal(frame.reset_index(drop=True), expected, check_categorical=False)
    assert list(map(str, lazy.dtypes)) == list(map(str, expected.dtypes))
    return frame


@pytest.mark.parametrize(
    "options",
    [
        *({"kind": kind} for kind in ("scalars", "histograms", "images", "text", "audio")),
        {"runs": "*adam*", "tags": ["val/*", re.compile("lr")], "steps": slice(100, 900)},
        {"max_points": 7, "restarts": "keep", "hparams": True},
        {"steps": "last", "hparams": ["optimizer"], "cache": False},
    ],
    ids=str,
)
def test_the_result_equals_that_of_pandas(sweep, options):
    assert_same_as_pandas("logs/*", **options)


def test_runs_have_the_names_that_the_whole_path_gives_them(tmp_path):
    for name in ("", "a/x", "b/x", "b/x/y"):
        write(tmp_path / "logs" / name, tensor("t", 0, dtype=1, shape=[2], float_val=[1, 2]))
    assert_same_as_pandas([tmp_path / "logs/a", tmp_path / "logs/b"], kind="tensors")
    frame = assert_same_as_pandas(tmp_path / "logs", 4, kind="tensors")
    assert frame["run"].tolist() == ["a/x", "b/x", "b/x/y", "logs"]
    assert isinstance(frame["value"].iloc[0], np.ndarray)


def test_hyperparameters_have_one_type_and_pass_between_partitions(tmp_path):
    configs = {"a": "depth: 1\nact: relu", "b": "depth: 2.5\nact: 3", "c": "tag: x\nwide: true"}
    for name in ("a", "a/sub", "b", "c", "d"):
        write(tmp_path / name, curve(range(2)))
    for name, text in configs.items():
        (tmp_path / name / "hparams.yaml").write_text(text)
    frame = assert_same_as_pandas(tmp_path, 5, hparams=True)
    assert frame.loc[frame["run"] == "a/sub", "act"].tolist() == ["relu"] * 2
    assert_same_as_pandas(tmp_path, runs=["a/sub", "d"], hparams=True)


def test_partitions_hold_whole_runs_and_about_equal_bytes(tmp_path):
    for number, points in enumerate([600, 100, 100, 100, 300, 200, 200, 200]):
        write(tmp_path / f"run{number}", curve(range(points // 2)))
        write(tmp_path / f"run{number}", curve(range(points // 2), "acc"), name="b.tfevents")
    lazy = tbframe.dask.read_tfevents(tmp_path, npartitions=3)
    assert [(len(part), part["run"].nunique()) for part in dask.compute(*lazy.to_delayed())] == [
        (600, 1),
        (600, 4),
        (600, 3),
    ]
    assert tbframe.dask.read_tfevents(tmp_path, npartitions=7).npartitions == 7
    assert tbframe.dask.read_tfevents(tmp_path, npartitions=99).npartitions == 8


def test_nothing_is_read_until_it_is_computed(tmp_path):
    path = write(tmp_path / "run", curve(range(3)))
    lazy = tbframe.dask.read_tfevents(tmp_path, tags="lo*")
    assert tbframe.cache_info().files == 0
    assert len(lazy.compute()) == 3
    append(path, scalar("loss", 3, 3))
    assert len(lazy.compute()) == 4


def test_a_tag_name_is_exact_in_all_partitions_if_it_is_in_one(tmp_path):
    write(tmp_path / "a", scalar("acc[1]", 0, 1), scalar("top*", 0, 1))
    write(tmp_path / "b", scalar("acc1", 0, 2), scalar("top5", 0, 2))
    assert assert_same_as_pandas(tmp_path, tags="acc[1]")["value"].tolist() == [1]
    with pytest.warns(tbframe.SelectionWarning, match="is a glob for runs with no such tag"):
        tbframe.dask.read_tfevents(tmp_path, tags="top*", npartitions=2).compute()


def test_only_a_selector_that_matches_in_no_partition_warns(tmp_path):
    write(tmp_path / "a", scalar("loss", 0, 1))
    write(tmp_path / "b", scalar("acc", 0, 1))
    assert len(assert_same_as_pandas(tmp_path, tags=["loss", "acc"])) == 2
    with pytest.warns(tbframe.SelectionWarning, match="No tag matches 'lsos'") as caught:
        tbframe.dask.read_tfevents(tmp_path, tags=["loss", "lsos"], npartitions=2).compute()
    assert len(caught) == 1
    with pytest.warns(tbframe.SelectionWarning, match="No run matches 'c'"):
        assert assert_same_as_pandas(tmp_path, runs="c", hparams=True).empty


def test_restarts_and_damage_are_reported_as_in_pandas(tmp_path):
    write(tmp_path / "a", curve(range(5)), b"not a record at all")
    write(tmp_path / "a", curve(range(3, 6), plus=0.5, time=T0 + 99), name="later.tfevents")
    with warnings.catch_warnings(record=True, action="always") as caught:
        tbframe.dask.read_tfevents(tmp_path).compute()
    assert [repr(each.message) for each in caught] == [*map(repr, read_and_warnings(tmp_path)[1])]
    assert len(caught) == 2
    with pytest.raises(tbframe.CorruptLogError):
        tbframe.dask.read_tfevents(tmp_path, on_corrupt="raise").compute()


def test_the_accessor_works_per_partition_and_the_rows_go_to_parquet(sweep):
    lazy = tbframe.dask.read_tfevents("logs", hparams=True, npartitions=3)
    lazy.map_partitions(lambda part: part.tb.smooth(0.9)).to_parquet("out", write_index=False)
    expected = tbframe.read_tfevents("logs", hparams=True).tb.smooth(0.9)
    assert_frame_equal(pd.read_parquet("out"), expected, check_categorical=False)


def test_wrong_arguments_fail_before_computing(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="No event files"):
        tbframe.dask.read_tfevents(tmp_path)
    for name, value in [("npartitions", 0), ("on_corrupt", "skip"), ("kind", "scalar")]:
        with pytest.raises(ValueError, match=f"{name}={value!r} is not valid"):
            tbframe.dask.read_tfevents(tmp_path, **{name: value})
    monkeypatch.setitem(sys.modules, "dask", None)
    with pytest.raises(ImportError, match=r"tbframe\[dask\]"):
        tbframe.dask.read_tfevents(tmp_path)


def test_parquet_with_many_tags_and_a_list_made_text(tmp_path):
    write(tmp_path / "logs", [scalar(f"tag{number}", 0, number) for number in range(300)])
    (tmp_path / "logs/config.yaml").write_text("layers: [64, 64]")
    lazy = tbframe.dask.read_tfevents(tmp_path / "logs", hparams=True)
    lazy.astype({"layers": str}).to_parquet(tmp_path / "out", write_index=False)
    stored = pd.read_parquet(tmp_path / "out")
    assert stored["tag"].tolist() == [f"tag{number}" for number in range(300)]
    assert set(stored["layers"]) == {"[64, 64]"}


def test_summaries_of_partitions_carry_a_hyperparameter_that_some_runs_lack(tmp_path):
    for run in ("lr=0.1,seed=1", "lr=0.2"):
        write(tmp_path / run, curve(range(2)))
    lazy = tbframe.dask.read_tfevents(tmp_path, hparams=True)
    assert lazy.map_partitions(lambda p: p.tb.summary()).compute()["seed"].tolist() == [1, pd.NA]
