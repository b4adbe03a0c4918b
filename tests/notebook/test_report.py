"""``to_html`` and ``tbframe report``. test_page.py works the file in a browser."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from tbframe._cli import main
from tests.events import curve, flipped, image, write
from tests.notebook.browser import Screen
from tests.notebook.page import change, report_parts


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
    assert entry["remarks"] == [
        "To keep this panel within 4 MB, the report leaves out steps 0, 1 of 'a'."
    ]


def test_a_report_opens_on_what_was_chosen_and_names_the_images_that_it_lacks(
    tmp_path, explore, browser
):
    expect = pytest.importorskip("playwright.sync_api").expect
    for run, lr in (("a", 1), ("b", 2)):
        large = [
            image("large", step, b"%s%d" % (run.encode(), step) * 300_000) for step in range(30)
        ]
        small = [image(f"small{n}", 0, b"GIF89a") for n in range(9)]
        write(tmp_path / f"lr={lr}", large, small, curve([0, 1]), curve([0, 1], "other", plus=lr))
    view = explore(tmp_path)
    change(
        view,
        panel="images",
        focus={"images": {"tag": "large", "step": 5}, "sweep": {"tag": "other"}},
    )
    screen = Screen(browser)
    with closing(screen.page):
        screen.page.goto(view.to_html(tmp_path / "r.html").as_uri())
        expect(screen.panel.locator("figcaption")).to_contain_text(["step 5", "step 5"])
        expect(screen.panel).to_contain_text(
            "17, 21, 25 of 'lr=2'; steps 0, 4, 8, 12, 17, 21 of 'lr=1'"
        )
        screen.panel.get_by_role("combobox").select_option("small8")
        expect(screen.panel.locator("figcaption")).to_have_count(2)
        screen.open_tab("Sweep")
        expect(screen.panel.get_by_role("combobox").nth(1)).to_have_value("other")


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
