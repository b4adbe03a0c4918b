"""Two synthetic studies, as they lie on a disk after a month, give the truth that made them."""

import json

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tbframe
from tbframe._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")


@pytest.fixture
def studies(tool):
    return tool("studies")


def test_reinforcement_learning(studies, tmp_path):
    truth = pd.DataFrame(studies.rl(tmp_path, seed=1)["runs"]).set_index("run")
    crashed = truth.index[truth["has_crashed"]].tolist()
    means = truth.drop(crashed).groupby(["env_id", "exp_name"])["score"].mean()
    tag = "charts/episodic_return"
    for hparams in (True, "varying"):
        tb = pd.read_tfevents(tmp_path, hparams=hparams).tb
        runs = tb.score(tag, window=10).set_index("run")
        assert_allclose(runs["value"][truth.index], truth["score"])
        assert runs.index[runs["status"] != "finished"].tolist() == crashed
        with pytest.warns(tbframe.SelectionWarning, match=crashed[0]):
            groups = tb.score(tag, window=10, by=["env_id", "exp_name"])
        assert_allclose(groups["mean"], means)
        with pytest.warns(tbframe.SelectionWarning, match=crashed[0]):
            test = tb.compare(tag, "exp_name", window=10).iloc[1]
        assert (test["exp_name"], test["n"]) == ("sac", 19)
        assert test["p_adjusted"] < 0.001 < 0.85 < test["p_higher"]


@pytest.mark.parametrize(("seed", "is_declared"), [(0, True), (1, False)])
def test_cluster(studies, tmp_path, capsys, seed, is_declared):
    truth = studies.cluster(tmp_path, seed, is_declared)
    expected = pd.DataFrame(truth["last_eval_loss_of_the_constant_schedule"])
    for options in ({"hparams": True}, {"hparams": "varying", "tags": "eval/loss"}):
        with pytest.warns(tbframe.SelectionWarning, match="1 unfinished run"):
            table = pd.read_tfevents(tmp_path, **options).tb.score(
                "eval/loss", by=["schedule", "lr"]
            )
        assert_allclose(table.query("schedule == 'constant'")[["lr", "n", "mean"]], expected)

    main(["status", str(tmp_path), "--json"])
    rows = {row["run"]: row for row in json.loads(capsys.readouterr().out)}
    files = tbframe.Logs(tmp_path).files()
    # Unless it names its checkpoint, the job that only evaluates is a run of its own.
    assert len(rows) == len(truth["trainings"]) + (not is_declared)
    for training in truth["trainings"]:
        row = rows[files["run"][files["folder"] == training["folders"][0]].item()]
        assert row["status"] == training["status"].replace("fork", "finished")
        assert row["restarts"] == len(training["folders"]) - 1
        assert row["last_step"] == training["last_step"]
        assert row["steps_redone"] == training["steps_redone"]
