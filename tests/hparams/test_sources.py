"""Where hyperparameters come from, and which source wins."""

import json
from itertools import product
from pathlib import Path

import fsspec
import pandas as pd
import pytest

import tbframe
from tests import events
from tests.data.writers import logged
from tests.hparams.runs import make_run, plugin, text, values_by_run

WRITERS = Path(logged.__file__).parent


def test_an_add_hparams_sweep_gives_18_runs_each_with_its_values(scanner):
    frame = events.read_every_way(WRITERS / "sweep", tags="val/loss", hparams=True)
    first = frame[frame["step"] == 0]
    assert first["run"].tolist() == [f"trial{number}" for number in range(18)]
    found = first[list(logged.SWEEP)].itertuples(index=False, name=None)
    assert list(found) == list(product(*logged.SWEEP.values()))
    assert frame["value"].tolist() == pytest.approx((frame["lr"] + frame["step"]).tolist())
    assert frame.dtypes.iloc[5:].astype(str).tolist() == ["float64", "category", "int64"]
    assert len(tbframe.Logs(WRITERS / "sweep").hparams()) == 18
    assert len(tbframe.Logs(WRITERS / "sweep", join=False).hparams()) == 36


@pytest.mark.parametrize("writer", ["torch", "tensorboardx", "tf2"])
def test_real_writers(writer, scanner):
    assert values_by_run(WRITERS / writer)[writer] == logged.HPARAMS


def test_lightning_folders_give_their_configs_once(corpus):
    table = tbframe.Logs(corpus / "events/lightning2-windows").hparams()
    row = table.set_index("run").loc["version_0"]
    assert row["optimization.optimizer.betas"] == [0.9, 0.999]
    assert row["optimization.optimizer.epsilon"] == 1e-8
    assert row["model.type"] == "logistic_regression"
    assert (table["data.batch_size"].dtype, table["data.pin_memory"].dtype) == ("int64", "bool")
    assert not [name for name in table if "/" in name]


def test_ray_folders_give_their_configs(corpus):
    folder = corpus / "events/ray-tune-rllib"
    for run, found in values_by_run(folder).items():
        config = json.loads((folder / run / "params.json").read_text())
        flat = pd.json_normalize(config).iloc[0].dropna().to_dict()
        assert found == flat
        assert found["lr"] == float(run.partition("=")[2])


def test_earlier_sources_win(tmp_path):
    names = ["hparams.yaml", "params.json", "args.yaml", ".hydra/config.yaml", "config.yaml"]
    order = ["plugin", *names, "config.json", "args", "table", "path"]

    def given(source):
        return {f"k{at}": source for at in range(order.index(source) + 1)}

    table = "\n".join(f"|{key}|{value}|" for key, value in given("table").items())
    run = ",".join(f"{key}={value}" for key, value in given("path").items())
    make_run(
        tmp_path / run,
        plugin(**given("plugin")),
        text("args/text_summary", json.dumps(given("args"), indent=2)),
        text("hyperparameters/text_summary", f"|param|value|\n|-|-|\n{table}"),
        files={name: json.dumps(given(name)) for name in [*names, "config.json"]},
    )
    assert values_by_run(tmp_path) == {run: {f"k{at}": name for at, name in enumerate(order)}}


def test_the_trainers_args_and_cleanrls_table(tmp_path):
    args = {"learning_rate": 5e-05, "fsdp_config": {"xla": False}, "report_to": ["tensorboard"]}
    make_run(tmp_path / "hf", text("args/text_summary", json.dumps(args, indent=2)))
    table = "|param|value|\n|-|-|\n|seed|1|\n|lr|2.5e-04|\n|cuda|True|\n|entity|None|\n|env|a|b|"
    make_run(tmp_path / "rl", text("hyperparameters/text_summary", table))
    make_run(tmp_path / "prose", text("args", "Namespace(lr=1)"), text("hyperparameters", "none"))
    assert values_by_run(tmp_path) == {
        "hf": {"learning_rate": 5e-05, "fsdp_config.xla": False, "report_to": ["tensorboard"]},
        "prose": {},
        "rl": {"seed": 1, "lr": 2.5e-4, "cuda": True, "env": "a|b"},
    }


def test_numbers_that_a_script_logged_as_text(tmp_path):
    logged_as_text = plugin(lr="1e-3", steps="1e6", version="1.10", **{"data/shape": "(1, 2)"})
    config = "steps: 1e6\ndata:\n  shape: !!python/tuple [1, 2]"
    make_run(tmp_path / "a", logged_as_text, files={"hparams.yaml": config})
    assert values_by_run(tmp_path) == {
        "a": {"lr": 0.001, "steps": 1e6, "version": "1.10", "data.shape": [1, 2]}
    }


def test_a_runs_latest_values_win(tmp_path):
    make_run(tmp_path / "a", plugin(lr=1, seed=1), plugin(lr=2))
    assert values_by_run(tmp_path) == {"a": {"lr": 2, "seed": 1}}


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("lr=1e-3,opt=adam,seed=0", {"lr": 0.001, "opt": "adam", "seed": 0}),
        ("model=vit/seed=3/tb", {"model": "vit", "seed": 3}),
        ("learning_rate=0.1_batch_size=32", {"learning_rate": 0.1, "batch_size": 32}),
        ("net=resnet_50-wd=1e-4-shift=-1", {"net": "resnet_50", "wd": 1e-4, "shift": -1}),
        ("act=leaky_relu__amp=True", {"act": "leaky_relu", "amp": True}),
        ("sizes=1,2, T_max=5", {"sizes": "1,2", "T_max": 5}),
        ("run_3_wd=1,run_id=7", {"wd": 1, "run_id": 7}),
        ("PPO_x_lr=0.0001", {"lr": 0.0001}),
        ("fit_a1b2c_00000_0_n_units=8,lr=0.0100_2023-05-06_15-57-11", {"n_units": 8, "lr": 0.01}),
        ("+model.depth=3,day=2024-01-01", {"model.depth": 3, "day": "2024-01-01"}),
        ("commit=1234e567,norm=none", {"commit": "1234e567", "norm": "none"}),
        ("commit=1234e56,steps=25e3", {"commit": "1234e56", "steps": 25e3}),
        ("Actor_lr=0.1,Critic_lr=0.5", {"Actor_lr": 0.1, "Critic_lr": 0.5}),
        ("Actor_lr=0.1/Critic_lr=0.5", {"Actor_lr": 0.1, "Critic_lr": 0.5}),
        ("lr=1,LoRA_rank=8", {"lr": 1, "LoRA_rank": 8}),
        ("data=dump_2023-01-01", {"data": "dump_2023-01-01"}),
        ("lr=1e-3_2023-01-01", {"lr": 0.001}),
        ("opt=adam_2023-01-01_12-00-00", {"opt": "adam"}),
        ("YWJjZA==", {}),
        ("=3", {}),
    ],
)
def test_parts_of_the_path(tmp_path, run, expected):
    make_run(tmp_path / run)
    assert values_by_run(tmp_path) == {run: expected}


def test_the_folder_that_was_named_counts_but_not_those_above_it(tmp_path):
    make_run(tmp_path / "user=me/lr=2/train")
    (tmp_path / "user=me/config.yaml").write_text("unrelated: 1")
    assert values_by_run(tmp_path / "user=me/lr=2") == {"train": {"lr": 2}}
    assert values_by_run({"x": tmp_path / "user=me/lr=2"}) == {"x/train": {"lr": 2}}


def test_keras_runs_take_those_of_their_nearest_ancestor(tmp_path):
    (tmp_path / "config.yaml").write_text("units: 0")
    events.write(tmp_path / "a", plugin(units=1))
    (tmp_path / "b").mkdir()
    (tmp_path / "b/config.json").write_text('{"units": 2}')
    for run in ("a/train", "a/validation", "b/fit/train", "c"):
        make_run(tmp_path / run)
    make_run(tmp_path / "a/own", plugin(depth=5))
    assert values_by_run(tmp_path, join=False) == {
        **{run: {"units": 1} for run in ("a", "a/train", "a/validation")},
        "a/own": {"depth": 5},
        "b/fit/train": {"units": 2},
        "c": {"units": 0},
    }
    alone = tbframe.read_tfevents(tmp_path, runs="a/train", hparams=True, join=False)
    assert alone.iloc[:, 5:].to_dict("list") == {"units": [1]}


def test_a_runs_own_path_outranks_the_defaults_of_an_ancestor(tmp_path):
    (tmp_path / "config.yaml").write_text("lr: 1\nepochs: 9")
    make_run(tmp_path / "lr=2")
    assert values_by_run(tmp_path) == {"lr=2": {"lr": 2, "epochs": 9}}


def test_only_a_single_add_hparams_subfolder_is_taken(tmp_path):
    for run in ("one", "one/loss_train", "two", "parent", "sibling"):
        make_run(tmp_path / run)
    for run, lr in [("one/17.1", 1), ("two/17.1", 2), ("two/17.2", 3), ("lone", 4)]:
        make_run(tmp_path / run, plugin(lr=lr))
    make_run(tmp_path / "parent/trained", plugin(lr=5), events.curve(range(1, 5)))
    found = {run: values.get("lr") for run, values in values_by_run(tmp_path, join=False).items()}
    assert (found["one"], found["one/loss_train"]) == (1, 1)
    assert [found[run] for run in ("two", "parent", "sibling")] == [None] * 3


def test_a_warm_read_touches_no_log(tmp_path):
    make_run(tmp_path / "a", plugin(lr=1), text("args", '{"seed": 2}'))
    cold = tbframe.read_tfevents(tmp_path, hparams=True)
    logs = tbframe.Logs(tmp_path)
    pd.testing.assert_frame_equal(logs.read(hparams=True), cold)
    assert logs.stats.bytes_read == 0


def test_values_change_only_with_a_refresh(tmp_path):
    path = make_run(tmp_path / "a", files={"config.yaml": "lr: 1\nsizes: [1]"})
    logs = tbframe.Logs(tmp_path)
    before = logs.hparams()
    logs.hparams()["sizes"][0].append(2)
    (tmp_path / "a/config.yaml").write_text("lr: 2\nsizes: [1]")
    events.append(path, plugin(seed=3))
    assert logs.hparams().to_dict("list") == {"run": ["a"], "lr": [1], "sizes": [[1]]}
    pd.testing.assert_frame_equal(logs.hparams(), before)
    assert logs.refresh().hparams()[["lr", "seed"]].to_dict("list") == {"lr": [2], "seed": [3]}


def test_configs_beside_remote_logs(tmp_path):
    url, memory = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    memory.pipe(f"{url}/a/train/{events.NAME}", events.scalar("loss", 0, 1))
    memory.pipe(f"{url}/a/.hydra/config.yaml", b"lr: 0.5")
    assert values_by_run(url) == values_by_run(f"{url}/*") == {"a/train": {"lr": 0.5}}


def test_a_broken_summary_is_a_warning_cold_and_warm(tmp_path):
    metadata = {"plugin_data": {"plugin_name": "hparams", "content": b"\xff"}}
    broken = events.summary(0, tag="_hparams_/session_start_info", metadata=metadata)
    make_run(tmp_path / "lr=1", broken, text("args", '{"cut": '))
    with pytest.warns(tbframe.HparamsWarning, match="(?s)not valid protobuf.*'args'.*valid JSON"):
        assert events.read_every_way(tmp_path, hparams=True)["lr"].tolist() == [1]


def test_a_rerun_does_not_inherit_values_from_the_attempt_before(tmp_path):
    make_run(tmp_path / "rerun", plugin(optimizer="sgd", momentum=0.9))
    make_run(tmp_path / "amended", plugin(optimizer="sgd"), events.curve(range(1, 10)))
    later = {
        "rerun": (range(10), plugin(optimizer="adam")),
        "amended": (range(10, 20), plugin(seed=1)),
    }
    for run, (steps, values) in later.items():
        points = [events.scalar("loss", step, 2, events.T0 + 100 + step) for step in steps]
        events.write(tmp_path / run, points, values, name=f"{events.NAME}.2")
    assert values_by_run(tmp_path) == {
        "amended": {"optimizer": "sgd", "seed": 1},
        "rerun": {"optimizer": "adam"},
        "rerun#1": {"optimizer": "sgd", "momentum": 0.9},
    }


def test_add_hparams_called_again_with_the_same_values(tmp_path):
    make_run(tmp_path / "a")
    for call in ("17.1", "17.2"):
        make_run(tmp_path / "a" / call, plugin(lr=2))
    (tmp_path / "config.yaml").write_text("lr: 9")
    assert values_by_run(tmp_path)["a"] == {"lr": 2}


def test_a_trial_does_not_take_the_values_of_the_only_one_finished(tmp_path):
    make_run(tmp_path)
    make_run(tmp_path / "trial1", plugin(lr=1))
    make_run(tmp_path / "trial2")
    assert values_by_run(tmp_path)["trial2"] == {}


@pytest.mark.parametrize("holder", ["a", "a/17.1"])
def test_values_taken_in_place_of_damaged_ones_come_with_a_warning(tmp_path, holder):
    make_run(tmp_path / "a")
    make_run(tmp_path / holder, events.flipped(plugin(lr=2), 30), events.scalar("score", 0, 1))
    (tmp_path / "config.yaml").write_text("lr: 9")
    with pytest.warns(tbframe.errors.HparamsWarning, match=f"{holder}/events.*is damaged"):
        tbframe.read_tfevents(tmp_path, runs="a", hparams=True, on_corrupt="ignore")


def test_hydras_config_adds_to_a_runs_own_values(tmp_path):
    make_run(tmp_path / "0/lightning_logs/version_0", files={"hparams.yaml": "lr: 2"})
    (tmp_path / "0/.hydra").mkdir()
    (tmp_path / "0/.hydra/config.yaml").write_text("seed: 7\nlr: 1")
    (tmp_path / "config.yaml").write_text("unrelated: 1")
    for path in (tmp_path, tmp_path / "0/lightning_logs/version_0"):
        assert list(values_by_run(path).values()) == [{"lr": 2, "seed": 7}]


def test_megatrons_text_for_each_argument(tmp_path):
    arguments = {"lr": 1e-4, "num_layers": 24, "fp16": True, "optimizer": "adam", "load": None}
    written = [text(f"{name}/text_summary", str(value)) for name, value in arguments.items()]
    make_run(tmp_path / "megatron", written, text("sample", "one"), text("sample", "two"))
    make_run(tmp_path / "prose", [text(f"prompt{number}", "a cat") for number in range(20)])
    del arguments["load"]
    assert values_by_run(tmp_path) == {"megatron": arguments, "prose": {}}


def test_the_two_files_of_yolov5(tmp_path):
    make_run(tmp_path / "exp", files={"opt.yaml": "imgsz: 640", "hyp.yaml": "lr0: 0.01"})
    assert values_by_run(tmp_path) == {"exp": {"imgsz": 640, "lr0": 0.01}}


def test_a_value_that_ray_rounded_in_a_folders_name_is_exact_or_missing(tmp_path):
    for number, lr in enumerate([1e-5, 3e-5, 0.012345, None]):
        name = f"TorchTrainer_a1b2c_0000{number}_{number}_lr={lr or 0:.4f}_2024-05-06_15-57-11"
        config = {"params.json": json.dumps({"train_loop_config": {"lr": lr}})}
        make_run(tmp_path / name, files=config if lr else {})
    exact = [{"train_loop_config.lr": lr, "lr": lr} for lr in (1e-5, 3e-5, 0.012345)]
    assert list(values_by_run(tmp_path).values()) == [*exact, {}]


def test_what_a_parent_inherits_does_not_depend_on_when_the_index_was_made(tmp_path):
    make_run(tmp_path / "a")
    tags = [f"tag{number}" for number in range(300)]
    path = events.write(tmp_path / "a/b", plugin(lr=1), [events.scalar(t, 0, 1) for t in tags])
    assert values_by_run(tmp_path)["a"] == {"lr": 1}
    events.append(path, [events.scalar(tag, 1, 1) for tag in tags[:100]])
    assert values_by_run(tmp_path)["a"] == {}


def test_mmengines_config_is_read_and_never_run(tmp_path):
    config = """
optim = dict(type='SGD', lr=0.1, betas=(0.9, -1))
resume = False
made = open('made', 'w')
"""
    make_run(tmp_path / "mm", text("config/text_summary", config))
    make_run(tmp_path / "prose", text("config", "x = the usual one"))
    assert values_by_run(tmp_path) == {
        "mm": {
            "optim.type": "SGD",
            "optim.lr": 0.1,
            "optim.betas": [0.9, -1],
            "resume": False,
            "made": "open('made', 'w')",
        },
        "prose": {},
    }
