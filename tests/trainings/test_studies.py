"""Trees whose right joins are known: a month on a cluster, and real runs that were cut in two."""

import random
from collections import Counter

import pytest

import tbframe
from tests.events import T0, scalar, version, write

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_the_cluster_study(tool, tmp_path, seed, is_declared):
    truth = tool("studies").cluster(tmp_path, seed, is_declared)["trainings"]
    logs = tbframe.Logs(tmp_path)
    files, settings = logs.files(), logs.hparams().set_index("run")
    trained = files[files["last_step"] > files["first_step"]]
    folders = trained.groupby("run", observed=True)["folder"].agg(list)
    assert sorted(folders) == sorted(training["folders"] for training in truth)
    runs = logs.runs().set_index("run")
    assert len(runs) == 14 + (not is_declared)  # Then nothing says what the evaluation is of.
    for training in truth:
        name, keys = training["folders"][0], ["lr", "seed", "schedule"]
        assert settings.loc[name, keys].tolist() == [training[key] for key in keys]
        assert runs["last_step"][name] == training["last_step"]
    if is_declared:
        [(parent, step)] = runs[["parent", "fork_step"]].dropna().values
        assert (*settings.loc[parent, ["lr", "seed"]], step) == (1e-3, 0, 3000)
        assert logs.read(tags="benchmark/accuracy")["run"].tolist() == [parent]
        assert len(tbframe.Logs(tmp_path, join_by="run_name").runs()) == 14


def scores(cut_runs, trees, seeds):
    return {
        layout: sum((cut_runs.score(t, layout, seed) for t in trees for seed in seeds), Counter())
        for layout in cut_runs.LAYOUTS
    }


def test_no_wrong_join_among_real_runs_that_were_cut(tool, corpus):
    """The two folders of the Trainer's resumed run count as wrongly joined, so it is left out."""
    trees = ["torch-duplicate-steps", "tensorboardx-2018-no-version", "keras2-profile-empty"]
    trees = [corpus / "events" / name for name in trees]
    trees += [corpus / "frameworks" / name for name in ("sb3", "torch")]
    found = scores(tool("cut_runs"), trees, range(2))
    assert [layout for layout, score in found.items() if score["wrong"]] == []
    assert found["at once"]["right"] > found["at once"]["parts"] / 2


def test_no_wrong_join_among_look_alikes(tool, tmp_path):
    chance = random.Random(0)
    for number in range(30):
        steps, began = range(49, 50 * chance.randint(25, 60), 50), T0 + 10_000 * number
        records = [scalar("loss", step, chance.random(), began + step) for step in steps]
        write(tmp_path / f"version_{number}", version(began), records)
    found = scores(tool("cut_runs"), [tmp_path], range(2))
    assert [layout for layout, score in found.items() if score["wrong"]] == []
    assert found["at once"]["right"] > 0
