"""``to_html`` and ``tbframe report``. test_page.py works the file in a browser."""

import numpy as np
import pandas as pd
import pytest

from tbframe._cli import main
from tests.events import curve, flipped, image, write
from tests.notebook.page import report_parts


@pytest.mark.parametrize("tags", [None, "*"])
def test_20_runs_of_10000_steps_take_under_8_mb(explore, tags):
    index = pd.MultiIndex.from_product(
        [range(20), range(10), range(10_000)], names=["run", "tag", "step"]
    )
    noise = np.random.default_rng(0).random(len(index), np.float32)
    page = explore(index.to_frame(index=False).assign(value=noise), tags=tags).to_html()
    assert len(page) < 8_000_000
    remarks = report_parts(page)["content"]["charts"]["remarks"]
    assert ["thinned" in remark for remark in remarks] == ([True] if tags else [])


def test_media_beyond_the_budget_are_left_out_the_latest_last(tmp_path, explore):
    write(tmp_path / "a", [image("x", step, bytes([step]) * 1_500_000) for step in range(4)])
    [entry] = report_parts(explore(tmp_path).to_html())["content"]["images"]["entries"]
    assert entry["steps"] == [2, 3]
    assert entry["remarks"] == ["The report holds 2 of the 4 steps that these runs logged."]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # As Python does outside pytest.
def test_the_command_writes_every_tag_of_the_chosen_runs(sweep, capsys):
    write(sweep / "more", *(curve([0], f"t{n}") for n in range(5)))
    assert main(["report", "logs", "-o", "r.html", "--runs", "more", "--smooth", "0.5"]) == 0
    parts = report_parts((sweep.parent / "r.html").read_text(encoding="utf-8"))
    assert parts["selection"]["runs"] == ["more"]
    assert parts["selection"]["tags"] == [f"t{n}" for n in range(5)]
    assert parts["settings"]["smoothing"] == 0.5
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 0, "bad_checksum"),
        (["--on-corrupt", "raise"], 1, "bad_checksum"),
        (["--by", "lr"], 2, "not a hyperparameter"),
        (["-x", "time"], 2, "elapsed"),
    ],
)
def test_the_command_reports_damage_and_bad_options(tmp_path, capsys, options, status, message):
    first, second, third = curve(range(3))
    write(tmp_path / "logs", first, flipped(second, 20), third)
    output = tmp_path / "r.html"
    assert main(["report", str(tmp_path / "logs"), "-o", str(output), *options]) == status
    assert message in capsys.readouterr().err
    assert output.exists() == (status == 0)


def test_the_command_groups_by_several_hyperparameters(sweep):
    assert main(["report", "logs", "-o", "r.html", "--by", "lr", "--by", "optimizer"]) == 0
    parts = report_parts((sweep.parent / "r.html").read_text(encoding="utf-8"))
    assert parts["settings"]["hue"] == ["lr", "optimizer"]


def test_a_report_needs_no_widget_package(sweep, python):
    script = """
        from tbframe._cli import main
        assert main(["report", "logs", "-o", "shell.html"]) == 0
        view = tbframe.explore("logs")
        view.runs.value = "*adam*"
        view.to_html("python.html")
    """
    missing = ["anywidget", "ipywidgets", "IPython", "matplotlib"]
    python(script, first=f"import sys; sys.modules.update(dict.fromkeys({missing}))")
    for name, runs in (("shell.html", 12), ("python.html", 6)):
        parts = report_parts((sweep.parent / name).read_text(encoding="utf-8"))
        assert len(parts["content"]["charts"]["charts"][0]["lines"]) == runs
