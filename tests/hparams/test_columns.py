"""Hyperparameters as columns: their names and dtypes."""

import json
import pickle

import pandas as pd
import pytest

import tbframe
from tests import events
from tests.hparams.runs import make_run, plugin

TEXT = str(pd.Series(["a"], dtype=str).dtype)


def test_the_table_takes_the_runs_and_names_that_a_read_does(tmp_path):
    for run, (lr, seed) in {"a0": (1, 0), "a1": (1, 1), "b0": (2, 0)}.items():
        make_run(tmp_path / run, plugin(lr=lr, seed=seed, step=5))
    logs = tbframe.Logs(tmp_path)
    assert list(logs.hparams("varying")) == ["run", "lr", "seed"]
    assert logs.hparams("varying", runs="a*").to_dict("list") == {
        "run": ["a0", "a1"],
        "seed": [0, 1],
    }
    assert list(logs.hparams(["step", "l*"], runs="b0").iloc[0]) == ["b0", 5, 2]
    with pytest.warns(tbframe.SelectionWarning, match="Did you mean 'seed'"):
        assert list(logs.hparams("sed")) == ["run"]


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([3, 4], "int64", None),
        ([2**62 + 1, None], "Int64", None),
        ([1, 0.5], "float64", None),
        ([0.5, None], "float64", None),
        ([True, False], "bool", None),
        ([True, None], "boolean", None),
        (["b", None, "", "007"], TEXT, None),
        (["1e-3", 0.01], "float64", [0.001, 0.01]),
        (["auto", 8, None], "object", None),
        ([True, 2], "object", None),
        ([[1, 2], [3, 4]], "object", None),
        ([2**64 + 1, 1], "object", None),
        ([2**62 + 1, 0.5], "object", None),
    ],
)
def test_dtypes(tmp_path, values, dtype, expected):
    for run, value in enumerate(values):
        config = json.dumps({} if value is None else {"x": value})
        make_run(tmp_path / str(run), events.scalar("loss", 1, 1), files={"config.json": config})
    logs = tbframe.Logs(tmp_path)
    table, frame = logs.hparams(), logs.read(hparams=True)
    assert str(table["x"].dtype) == dtype
    assert str(frame["x"].dtype) == ("category" if isinstance(values[-1], str) else dtype)
    for column in (table["x"], frame["x"][::2], frame["x"][1::2]):
        assert [None if pd.isna(each) is True else each for each in column] == (expected or values)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(frame)), frame)


def test_whole_numbers_from_the_plugin_are_integers(tmp_path):
    make_run(tmp_path / "a", plugin(seed=3, lr=1, amp=True))
    make_run(tmp_path / "b", plugin(seed=4, lr=0.5, amp=False))
    dtypes = tbframe.Logs(tmp_path).hparams().dtypes.astype(str).to_dict()
    assert dtypes == {"run": "category", "amp": "bool", "lr": "float64", "seed": "int64"}


def test_every_run_has_a_row_to_merge_on(tmp_path):
    make_run(tmp_path / "a=1")
    make_run(tmp_path / "b=x", plugin(step=5))
    make_run(tmp_path / "plain")
    logs = tbframe.Logs(tmp_path)
    merged = logs.read().merge(logs.hparams(), on="run")
    assert len(merged) == 3
    pd.testing.assert_frame_equal(merged.astype({"b": "category"}), logs.read(hparams=True))


def test_names_that_clash_with_ours_are_prefixed(tmp_path):
    given = plugin(run=1, step=2, hparam_step=3, width=4)
    make_run(tmp_path, given, events.image("x", 7, b""))
    logs = tbframe.Logs(tmp_path)
    row = logs.read(kind="images", hparams=True).iloc[0]
    assert row[["step", "width"]].tolist() == [7, 3]
    assert row.iloc[8:].to_dict() == {
        "hparam_run": 1,
        "hparam_hparam_step": 2,
        "hparam_step": 3,
        "hparam_width": 4,
    }
    assert list(logs.read(hparams=["run", "width"]).columns[5:]) == ["hparam_run", "width"]
    for name in ("width", "hparam_width"):
        assert logs.read(kind="images", hparams=[name]).columns[-1] == "hparam_width"


def test_a_list_picks_and_orders_the_columns(sweep):
    logs = tbframe.Logs(sweep)
    assert list(logs.read(hparams=["seed", "lr"]).columns[5:]) == ["seed", "lr"]
    assert list(logs.read(hparams="opt*").columns[5:]) == ["optimizer"]
    with pytest.warns(tbframe.SelectionWarning, match="'sed'. Did you mean 'seed'"):
        assert list(logs.read(hparams=["lr", "sed"]).columns[5:]) == ["lr"]


def test_a_frame_is_the_callers_and_an_empty_one_has_the_columns(sweep):
    logs = tbframe.Logs(sweep)
    frame = logs.read(hparams=True)
    frame.loc[0, ["value", "lr", "seed"]] = 9
    assert logs.read(hparams=True)["seed"][0] == 0
    empty = logs.read(hparams=True, steps=10**6)
    assert empty.empty
    assert empty.dtypes.astype(str).to_dict() == frame.dtypes.astype(str).to_dict()


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_many_hyperparameters_do_not_fragment_the_frame(tmp_path):
    config = {f"option{number}": number / 2 for number in range(150)}
    make_run(tmp_path, events.curve(range(3)), files={"config.json": json.dumps(config)})
    frame = tbframe.read_tfevents(tmp_path, hparams=True).tb.smooth().tb.with_time()
    frame["mine"] = 1
    assert frame.loc[2, list(config)].to_dict() == config


def test_varying_adds_those_that_differ_between_the_runs_read(tmp_path):
    configs = {
        "a": {"lr": 1, "sizes": [1]},
        "b": {"lr": 2, "sizes": [1]},
        "c": {"lr": 2, "sizes": [2], "amp": True},
    }
    for run, config in configs.items():
        make_run(
            tmp_path / run, files={"config.json": json.dumps(config | {"varying": 0, "no": None})}
        )
    logs = tbframe.Logs(tmp_path)
    assert list(logs.read(hparams="varying").columns[5:]) == ["lr", "sizes", "amp"]
    assert list(logs.read(hparams="varying", runs=["a", "b"]).columns[5:]) == ["lr"]
    assert list(logs.read(hparams="varying", runs="a").columns[5:]) == []
    assert list(logs.read(hparams=["varying"]).columns[5:]) == ["varying"]
