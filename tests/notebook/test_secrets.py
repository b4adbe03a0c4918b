"""Credentials among the hyperparameters stay out of whatever can be saved or sent."""

import json

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from tensorboardX import SummaryWriter

import tbframe
from tbframe._cli import main
from tests.notebook.page import change, frame_of, listed, open_widgets, panel, report_parts, sent

SECRETS = {
    "wandb_api_key": "hunter-a",
    "hub_token": "hunter-b",
    "db.password": "hunter-c",
    "clientSecret": "hunter-d",
    "HF_TOKEN": "hunter-e",
    "aws_secret_access_key": "hunter-f",
    "tracking_uri": "postgres://me:hunter-g@127.0.0.1/runs",
    "extra": "hf_hunter" + "h" * 30,
    "command": "train.py --api-key=hunter-i",
}
HARMLESS = {
    "max_tokens": 512,
    "tokenizer": "gpt2",
    "pad_token": "<pad>",
    "eos_token_id": 2,
    "experts_per_token": 2,
    "key_dim": 64,
    "metric_key": "loss",
    "use_auth_token": True,
}


@pytest.fixture
def logs(tmp_path):
    for run in "01":
        config = {name: value + run for name, value in SECRETS.items()}
        with SummaryWriter(tmp_path / "logs" / run) as writer:
            writer.add_scalar("loss", int(run), 0)
            writer.add_text("args", json.dumps(config | {"seed": int(run)}, indent=2), 0)
            writer.add_text("table", f"|param|value|\n|-|-|\n|password|hunter-j{run}|", 0)
    return tmp_path / "logs"


def test_no_widget_report_or_code_holds_a_secret(logs, explore):
    assert set(SECRETS) <= set(tbframe.Logs(logs).hparams().columns)
    before = set(open_widgets())
    view, _ = explore(logs), tbframe.RunPicker(logs)
    for name in set(sent(view, "catalog")["panels"]) - {"text"}:
        assert panel(view, name)
        states = [w.get_state() for key, w in open_widgets().items() if key not in before]
        assert "hunter" not in str(states)

    assert "hunter" not in str(report_parts(view.to_html()))


def test_text_is_never_rewritten_and_a_report_takes_only_what_is_named(logs, explore, tmp_path):
    with SummaryWriter(logs / "0", filename_suffix="more") as writer:
        writer.add_text("sample", "Next token: cat", 0)
    view = explore(logs)
    change(view, focus={"text": {"tag": "sample"}})
    assert "Next token: cat" in str(panel(view, "text"))

    bare = report_parts(view.to_html())
    assert "text" not in bare["catalog"]["panels"]
    assert "Next token" not in str(bare)
    assert "text of 'args', 'sample', 'table' is left out" in bare["notices"]["status"]

    assert main(["report", str(logs), "-o", str(tmp_path / "r.html"), "--text", "sam*"]) == 0
    for page in (view.to_html(text="sample"), (tmp_path / "r.html").read_text(encoding="utf-8")):
        named = report_parts(page)
        assert "Next token: cat" in str(named["content"]["text"])
        assert "hunter" not in str(named)
        assert "text of 'args', 'table' is left out" in named["notices"]["status"]
    with pytest.warns(tbframe.SelectionWarning, match="Did you mean 'sample'"):
        view.to_html(text="sampel")


def test_what_is_saved_holds_no_constant_hyperparameter(explore):
    curves = {run: [1.0] for run in "abc"}
    frame = frame_of(curves, lr=[1, 2, 3], note=["hunter"] * 3, site=["hunter", "hunter", "other"])
    view = explore(frame, runs=["a", "b"])
    assert "hunter" not in str(report_parts(view.to_html()))

    view = explore(frame.drop(columns="site"))
    assert "hunter" not in str(view.get_state())  # Which nbconvert saves in the notebook.
    view.runs.where = "note=hunter"
    assert [each["name"] for each in sent(view, "catalog")["hparams"]] == ["lr", "note"]


def test_a_secret_that_is_asked_for_by_name_is_shown(logs, explore):
    view = explore(logs, hue="hub_token")
    assert sent(view, "selection")["legend"] == ["hub_token=hunter-b0", "hub_token=hunter-b1"]
    view.runs.where = "HF_TOKEN=hunter-e1"
    [line] = listed(view.runs)
    assert line.startswith("● 1 · step 0")
    names = {hparam["name"] for hparam in sent(view, "catalog")["hparams"]}
    assert names == {"seed", "hub_token", "HF_TOKEN"}
    view.hue, view.runs.where = None, ""
    assert "hunter" not in str([view.get_state(), listed(view.runs)])


def test_names_that_only_sound_like_secrets_are_shown(explore):
    frame = frame_of({"a": [1.0], "b": [1.0]}, **{name: [v, None] for name, v in HARMLESS.items()})
    assert [hparam["name"] for hparam in sent(explore(frame), "catalog")["hparams"]] == [*HARMLESS]


def test_code_leaves_out_the_password_of_a_url(explore):
    view = explore("memory://me:hunter@logs/none", live=False)
    assert "hunter" not in view.code + str(sent(view, "notices"))


def test_the_saved_picture_holds_only_what_the_page_shows(logs, explore, monkeypatch):
    with SummaryWriter(logs / "0", filename_suffix="more") as writer:
        writer.add_scalar("filtered out", 1, 0)
    view, drawn = explore(logs, live=False), []
    change(view, tag_search="loss", run_search="0")
    monkeypatch.setattr("tbframe._explorer.hosts.notebook.kernel_shell", object)
    monkeypatch.setattr("IPython.display.display", lambda *_, **__: None)
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    view._ipython_display_()
    [axes] = drawn[0].axes
    words = " ".join(text.get_text() for text in drawn[0].findobj(Text))
    assert len(axes.lines) == 1
    assert "loss" in words
    assert "hunter" not in words
    assert "filtered out" not in words
