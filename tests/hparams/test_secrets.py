"""Credentials among the hyperparameters read ``<hidden>``, unless they are named exactly."""

import json
import warnings

import pytest

import tbframe
from tbframe._cli import main
from tests import events
from tests.hparams.runs import make_run, text, values_by_run

SECRETS = {
    "wandb_api_key": "hunter",
    "wandb.key": "hunter",
    "hub_token": "hunter",
    "HF_TOKEN": "hunter",
    "acme_token": "hunter2",
    "db.password": 31337,
    "clientSecret": "hunter",
    "aws_secret_access_key": "hunter",
    "credentials.acme": "hunter",
    "acme_key": "0hunter1234567890abcdef",
    "tracking_uri": "postgres://me:hunter@127.0.0.1/runs",
    "broker": "redis://:a/hunter@127.0.0.1",
    "data_url": "https://127.0.0.1/a?X-Amz-Signature=hunter",
    "extra": "hf_hunter" + "h" * 30,
    "header": "Bearer hunter.hunter",
    "command": "train.py --lr 0.1 --api-key hunter",
    "overrides": ["lr=0.1", "logger.api_key=hunter"],
    "argv": ["train.py", "--key", "hunter"],
    "loggers": [{"name": "comet", "options": {"api_key": "hunter"}}],
    "printed": "Namespace(lr=0.1, hub_token='hunter')",
}
HARMLESS = {
    "max_tokens": 512,
    "tokenizer": "gpt2",
    "pad_token": "<|endoftext|>",
    "eos_token": "endoftext",
    "eos_token_id": 2,
    "placeholder_token": "<cat-toy>",
    "initializer_token": "elephant",
    "think_token": "<think_start>",
    "experts_per_token": 2,
    "key_dim": 64,
    "metric_key": "eval_loss",
    "use_auth_token": True,
    "api_key_file": "/home/me/key.txt",
    "prompt": "Next token: cat",
    "commit": "1a3e79c0" * 5,
    "model": "s3://bucket/task-specific-fine-tuning-of-a-large-model",
    "image": "http://127.0.0.1:5000/models/a@v2",
    "flags": ["--use-auth-token", "--lr", "0.1"],
    "special": [{"pad_token": "[PAD]"}],
}


@pytest.fixture
def logs(tmp_path):
    for seed in 0, 1:
        config = {"wandb_api_key": f"hunter{seed}", "seed": seed}
        make_run(tmp_path / "logs" / str(seed), files={"config.json": json.dumps(config)})
    return tmp_path / "logs"


def test_credentials_are_told_by_name_or_by_value_at_any_depth(tmp_path):
    make_run(tmp_path / "a", files={"config.json": json.dumps(SECRETS | HARMLESS)})
    make_run(tmp_path / "b", text("args", json.dumps(SECRETS | HARMLESS)))
    expected = dict.fromkeys(SECRETS, "<hidden>") | HARMLESS
    assert values_by_run(tmp_path) == {"a": expected, "b": expected}


def test_only_the_values_that_are_credentials_are_hidden(tmp_path):
    for run, uri in {"a": "db://me:hunter@127.0.0.1", "b": "db://127.0.0.1"}.items():
        make_run(tmp_path / run, files={"config.json": json.dumps({"uri": uri, "hub_token": None})})
    assert values_by_run(tmp_path) == {"a": {"uri": "<hidden>"}, "b": {"uri": "db://127.0.0.1"}}


def followed(logs, hparams):
    return tbframe.Logs(logs).follow(hparams=hparams).frame


def with_dask(logs, hparams):
    pytest.importorskip("dask.dataframe")
    import tbframe.dask

    return tbframe.dask.read_tfevents(logs, hparams=hparams).compute(scheduler="sync")


READERS = {
    "frame": lambda logs, hparams: tbframe.read_tfevents(logs, hparams=hparams),
    "table": lambda logs, hparams: tbframe.Logs(logs).hparams(hparams),
    "follow": followed,
    "dask": with_dask,
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_only_an_exact_name_shows_one(logs, read):
    for wanted in True, "*", ["wandb_*", "seed"]:
        assert list(read(logs, wanted)["wandb_api_key"]) == ["<hidden>"] * 2
    assert "wandb_api_key" not in read(logs, "varying")
    for wanted in "wandb_api_key", ["*", "wandb_api_key"]:
        assert list(read(logs, wanted)["wandb_api_key"]) == ["hunter0", "hunter1"]


@pytest.mark.parametrize(
    ("command", "is_shown"),
    [
        ("best {} loss min", False),
        ("best {} loss min --by wandb_api_key", True),
        ("export {} -o - --hparams", False),
        ("export {} -o - --varying", False),
        ("export {} -o - --hparam wandb*", False),
        ("export {} -o - --varying --hparam wandb_api_key", True),
    ],
)
def test_the_shell_shows_one_only_if_it_is_named(logs, capsys, command, is_shown):
    assert not main([word.format(logs) for word in command.split()])
    assert ("hunter" in "".join(capsys.readouterr())) is is_shown


def test_no_warning_holds_one(tmp_path):
    broken = [
        "api_key: *hunter",
        "api_key: !hunter! a",
        'api_key: "hunter\\q',
        "api_key: hunter: [",
    ]
    for at, content in enumerate(broken):
        make_run(tmp_path / str(at), files={"config.yaml": content, "params.json": content})
    for at in 0, 1:
        config = text("args", json.dumps({"hub_token": f"hunter{at}", "lr": at}))
        points = [events.scalar("loss", 5 * at + step, 1, 10 * at + step) for step in range(5)]
        events.write(tmp_path / "resumed", config, *points, name=f"tfevents.{at}")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tbframe.read_tfevents(tmp_path, hparams=True)
    said = " ".join(str(each.message) for each in caught)
    assert "config.yaml" in said
    assert "differ in 'lr'" in said
    assert "hunter" not in said
