"""A run has the settings of its job, however its path is spelled."""

import json

import fsspec
import pytest

import tbframe
from tests import events
from tests.hparams.runs import make_run, plugin, text, values_by_run


def values(path):
    return list(values_by_run(path).values())


@pytest.mark.parametrize("below", ["", "tensorboard", "tb/version_0", "logs/train", "tb/rank_0"])
def test_every_spelling_finds_the_jobs_config(tmp_path, below):
    jobs = [tmp_path / "exp" / name for name in ("48100", "48107")]
    for seed, job in enumerate(jobs):
        make_run(job / below)
        (job / "config.yaml").write_text(f"seed: {seed}")
    first = below.partition("/")[0]
    logs = [job / below for job in jobs]
    for path in (
        tmp_path / "exp",
        tmp_path / "exp/*",
        tmp_path / "exp/*" / below,
        jobs,
        logs,
        [job / first for job in jobs],
        dict(zip("ab", logs, strict=True)),
        [folder / events.NAME for folder in logs],
    ):
        assert values(path) == [{"seed": 0}, {"seed": 1}], path
    for path in jobs[1], jobs[1] / first, logs[1], logs[1] / events.NAME:
        assert values(path) == [{"seed": 1}], path


def test_a_list_of_folders_finds_what_its_glob_does(tmp_path):
    runs = [tmp_path / "exp/a/curves", tmp_path / "exp/b/curves"]
    for run in runs:
        make_run(run)
    (tmp_path / "exp/a/config.yaml").write_text("lr: 1")
    (tmp_path / "exp/config.yaml").write_text("lr: 2")
    (tmp_path / "config.yaml").write_text("lr: 3")
    for path in tmp_path / "exp/*/curves", runs, [run.parent for run in runs]:
        assert values(path) == [{"lr": 1}, {"lr": 2}]


@pytest.mark.parametrize("run", ["logs/a", "runs/Jan01_10-00-00_host", "lightning_logs/version_0"])
def test_the_config_of_the_project_above_is_not_a_runs(tmp_path, run):
    make_run(tmp_path / run)
    (tmp_path / "config.yaml").write_text("lr: 1")
    assert values(tmp_path / run) == values((tmp_path / run).parent) == [{}]


def test_the_jobs_config_adds_to_what_was_logged(tmp_path):
    make_run(tmp_path / "job/tensorboard", plugin(**{"opt/lr": 2}))
    (tmp_path / "job/config.yaml").write_text("opt: {lr: 1}\nseed: 7")
    for path in tmp_path, tmp_path / "job/tensorboard":
        assert values(path) == [{"opt/lr": 2, "seed": 7}]


def test_a_remote_jobs_config(tmp_path):
    url, memory = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    memory.pipe(f"{url}/job/tensorboard/{events.NAME}", events.scalar("loss", 0, 1))
    memory.pipe(f"{url}/job/config.yaml", b"lr: 0.5")
    assert values(url) == values(f"{url}/job/tensorboard") == [{"lr": 0.5}]


def test_a_refresh_sees_configs_come_change_and_go(tmp_path):
    make_run(tmp_path / "job/a/tensorboard")
    (tmp_path / "job/.hydra").mkdir()
    logs = tbframe.Logs(tmp_path / "job/a/tensorboard")
    for config in tmp_path / "job/a/config.yaml", tmp_path / "job/.hydra/config.yaml":
        assert "lr" not in logs.refresh().hparams()
        for lr in 1, 2:
            config.write_text(f"lr: {lr}")
            assert list(logs.refresh().hparams()["lr"]) == [lr]
        config.unlink()
    assert "lr" not in logs.refresh().hparams()


def test_an_earlier_training_keeps_what_it_logged_though_the_config_was_overwritten(tmp_path):
    for at, lr in enumerate([0.1, 0.2]):
        points = [events.scalar("loss", step, lr, events.T0 + 100 * at + step) for step in range(9)]
        events.write(
            tmp_path / "a", points, text("args", json.dumps({"lr": lr})), name=f"tfevents.{at}"
        )
    (tmp_path / "a/config.yaml").write_text("lr: 0.2\nseed: 7")
    frame = tbframe.read_tfevents(tmp_path, hparams=True, steps="last").set_index("run")
    assert frame[["lr", "seed"]].T.to_dict("list") == {"a#1": [0.1, 7], "a": [0.2, 7]}


def test_isaac_labs_two_files(tmp_path):
    agent = "seed: 42\nalgorithm:\n  learning_rate: 0.001\nresume: false\nload_run: .*\n"
    env = (
        "seed: 42\nsim:\n  gravity: !!python/tuple\n  - 0.0\n  - -9.81\nrewards:\n  alive:\n"
        "    func: isaaclab.envs.mdp.rewards:is_alive\n    joint_ids: !!python/object/apply:"
        "builtins.slice\n    - null\n    - null\n    - null\n"
    )
    make_run(
        tmp_path / "2026-01-01_10-00-00", files={"params/agent.yaml": agent, "params/env.yaml": env}
    )
    assert values(tmp_path) == [
        {
            "seed": 42,
            "algorithm.learning_rate": 0.001,
            "resume": False,
            "load_run": ".*",
            "sim.gravity": [0.0, -9.81],
            "rewards.alive.func": "isaaclab.envs.mdp.rewards:is_alive",
            "rewards.alive.joint_ids": [None, None, None],
        }
    ]


def test_ml_agents_config_above_a_behaviour(corpus):
    results = corpus / "events/mlagents-torch"
    whole = values_by_run(results)["ppo/MoveToGoal"]
    assert whole["behaviors.MoveToGoal.hyperparameters.learning_rate"] == 0.0003
    assert whole["checkpoint_settings.run_id"] == "ppo"
    assert values(results / "ppo") == values(results / "ppo/MoveToGoal") == [whole]
