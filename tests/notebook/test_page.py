"""The front end in a real browser, as a report: with no kernel and no network."""

import io
import math
import wave

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from tensorboardX import SummaryWriter

from tests.events import summary, write
from tests.notebook.browser import eventually
from tests.notebook.hostile import check_names_stay_text, write_hostile_names
from tests.notebook.page import frame_of

expect = pytest.importorskip("playwright.sync_api").expect


def with_tags(frame, *tags):
    return pd.concat([frame.assign(tag=tag) for tag in tags])


@pytest.mark.parametrize(("count", "scheme"), [(100, "light"), (5000, "dark")])
def test_long_names_can_be_told_apart_and_the_list_is_the_legend(report, count, scheme):
    shared = "resnet50_imagenet_" * 3
    names = [f"2026/{shared}/lr={n % 10 + 1}e-4,seed={n // 10}/{shared[:45]}" for n in range(count)]
    frame = frame_of({"a": [0.0, 1.0]}).merge(pd.DataFrame({"name": names}), how="cross")
    frame = frame.assign(run=frame.pop("name"), value=frame["value"] + frame.index % count)
    tags = [f"encoder/{'attention_block/' * 8}{end}" for end in ("loss", "norm")]
    screen = report(with_tags(frame, *tags), runs="*", scheme=scheme)

    assert len(names[0]) >= 120
    expect(screen.listed_runs().first).to_have_text("lr=1e-4,seed=0")
    assert screen.listed_runs().count() < 50
    assert not screen.listed_runs().evaluate_all("all => all.some(n => n.scrollHeight > 15)")
    colours = eventually(lambda: screen.drawn(tags[0], "colour"))
    assert len(set(colours)) == 100
    red, green, blue = bytes.fromhex(colours[0][1:])
    swatch = screen.run_row("lr=1e-4,seed=0").locator(".tbframe-swatch")
    expect(swatch).to_have_css("background-color", f"rgb({red}, {green}, {blue})")

    title = screen.titles().first
    text, room = title.locator("bdi").bounding_box(), title.bounding_box()
    assert text["x"] < room["x"]
    assert text["x"] + text["width"] == pytest.approx(room["x"] + room["width"], abs=1)
    assert screen.page.evaluate("document.documentElement.scrollHeight") == 768


def test_a_long_list_has_the_selected_first_but_moves_no_row_under_the_pointer(report):
    screen = report(frame_of({f"r{n}": [1.0] for n in range(30)}), runs="*")
    screen.run_row("r0").click()
    expect(screen.find("runs")).to_contain_text("29 of 30 selected")
    expect(screen.listed_runs().first).to_have_text("r0")
    screen.page.mouse.move(0, 0)
    expect(screen.listed_runs().first).to_have_text("r1")


def test_hover_names_the_line_under_the_pointer_also_between_points(report):
    curves = {f"run{n}": [n, n + 2.0, n] for n in range(18)}
    screen = report(with_tags(frame_of(curves), "acc", "loss"))
    for line in eventually(lambda: screen.chart("loss"))["lines"]:
        (left, right, _), (top, bottom, _) = line["across"], line["down"]
        screen.page.mouse.move(0.6 * left + 0.4 * right, 0.6 * top + 0.4 * bottom)
        expected = [line["label"], f"{curves[line['label']][0]}", "0"]
        expect(screen.tooltip.locator("td")).to_have_text(expected)
    assert screen.highlighted() == [True, True]
    expect(screen.find("row.tbframe-highlighted")).to_have_text("run17")

    screen.page.mouse.move(0, 0)
    assert screen.highlighted() == [False, False]
    screen.run_row("run3").hover()
    assert screen.highlighted() == [True, True]


def test_hover_lists_all_runs_with_raw_and_smoothed_values(report):
    screen = report(frame_of({"a": [4.0, 1.0, 1.0], "b": [7.0, 10.0, 10.0], "c": [0.0]}))
    screen.root.get_by_label("Smoothing").fill("0.5")
    screen.root.get_by_label("Hover lists all").check()
    eventually(lambda: screen.drawn("loss", "raw")[0])
    screen.page.mouse.move(*screen.place("loss", 0.5, 0.5))
    expect(screen.tooltip.locator("th")).to_have_text(["", "smoothed", "raw", "step"])
    expect(screen.tooltip.locator("td")).to_have_text(["b", "9", "10", "1", "a", "2", "1", "1"])


def test_selecting_zooming_and_resetting(report):
    screen = report(with_tags(frame_of({"a": range(101), "b": range(0, 1010, 10)}), "acc", "loss"))
    screen.run_row("b").click()
    eventually(lambda: screen.drawn("loss") == ["a"])
    assert screen.chart("loss")["y"]["range"] == [-5, 105]

    reset = screen.root.get_by_role("button", name="Reset zoom")
    expect(reset).to_be_disabled()
    screen.drag("loss", (0.2, 0.25), (0.6, 0.75))
    expect(reset).to_be_enabled()
    assert screen.chart("acc")["x"]["range"] == pytest.approx([20, 60], abs=0.5)
    assert screen.chart("acc")["y"]["range"] == pytest.approx([18, 62], abs=0.5)
    assert screen.chart("loss")["y"]["range"] == pytest.approx([22.5, 77.5], abs=0.5)
    reset.click()
    eventually(lambda: screen.chart("loss")["x"]["range"] == [0, 100])

    width = screen.card("loss").bounding_box()["width"]
    screen.card("loss").get_by_role("button", name="Enlarge").click()
    eventually(lambda: (x := screen.chart("loss")["x"])["end"] - x["start"] > 1.7 * width)


def test_the_page_smooths_as_the_accessor_does(report):
    values = np.random.default_rng(0).random(3000)
    values[[5, 700]] = math.nan, math.inf
    frame = frame_of({"a": values})
    screen = report(frame, smoothing=0.3)
    for weight in (0.3, 0.97):
        screen.root.get_by_label("Smoothing").fill(str(weight))
        expect(screen.root.locator("output")).to_have_text(f"{weight:.3f}")
        expected = frame.tb.smooth(weight)["value"].tolist()
        assert eventually(lambda: screen.drawn("loss", "y")) == [
            pytest.approx(expected, nan_ok=True)
        ]


def test_a_thinned_report_says_so_and_still_smooths_and_ignores_outliers(report, monkeypatch):
    monkeypatch.setattr("tbframe._explorer.panels.charts._REPORT_BYTES", 16_000)
    values = np.random.default_rng(0).normal(1, 0.1, 50_000)
    values[50::100] = 100
    frame = frame_of({"a": values, "b": [1.0]})
    screen = report(frame, runs="a")
    expect(screen.find("status")).to_have_text("This report holds 1 of 2 runs and 1 of 1 tag.")
    expect(screen.panel).to_contain_text("Lines of up to 50,000 points are thinned to 500")
    assert screen.download("loss", "CSV").suggested_filename == "loss.thinned.csv"

    screen.root.get_by_label("Ignore outliers").check()
    eventually(lambda: screen.chart("loss")["y"]["range"][1] < 2)
    screen.root.get_by_label("Smoothing").fill("0.999")
    eventually(lambda: screen.drawn("loss", "raw")[0])
    [line] = screen.chart("loss")["lines"]
    exact = frame.tb.select("a").tb.smooth(0.999)["value"].to_numpy()[np.array(line["x"], int)]
    assert line["y"][20:] == pytest.approx(exact[20:], rel=0.1)


def test_log_axes_say_what_they_hide(report):
    screen = report(frame_of({"a": [-1.0, -2.0, -3.0], "b": [-1.0, 1.0, 100.0]}))
    screen.root.get_by_label("Log y").check()
    expect(screen.card("loss")).to_contain_text("Log y hides values of 0 and below in 2 lines.")
    screen.root.get_by_label("Log x").check()
    eventually(lambda: screen.chart("loss")["x"]["log"])
    assert screen.chart("loss")["x"]["range"] == pytest.approx([1, 2])


def test_a_band_counts_the_runs_at_its_step_and_leaves_the_curve_its_room(report):
    frame = frame_of({"a": [8.0, 4.0, 0.0], "b": [12.0, 6.0]}, lr=[1, 1])
    screen = report(frame, hue="lr")
    assert eventually(lambda: screen.chart("loss"))["y"]["range"] == pytest.approx([-3.25, 13.25])
    [line] = screen.chart("loss")["lines"]
    for at, words in ((1, "mean of 2 runs"), (2, "mean of 1 run")):
        screen.page.mouse.move(line["across"][at] - 2, line["down"][at])
        expect(screen.tooltip).to_contain_text(f"lr=1 ({words})")

    screen.run_row("a").click()
    expect(screen.panel).to_contain_text("Runs are drawn singly")
    assert screen.drawn("loss", "y") == [[12, 6]]


def test_an_average_of_smoothed_lines_says_so(report):
    screen = report(
        frame_of({"a": [1.0, 1.0], "b": [3.0, 3.0]}, lr=[1, 1]), hue="lr", smoothing=0.5
    )
    screen.page.mouse.move(*screen.place("loss", 0.5, 0.5))
    expect(screen.tooltip.locator("th")).to_have_text(["", "smoothed", "step"])


def test_tags_share_a_chart(report):
    screen = report(with_tags(frame_of({"a": [1.0, 2.0]}), "lr", "train/loss", "val_loss"))
    screen.root.get_by_label("Train with val").check()
    expect(screen.titles()).to_have_text(["lr", "train/loss + val_loss"])
    assert screen.drawn("train/loss + val_loss", "dash") == [0, 1]

    screen.root.get_by_role("button", name="Give val_loss a chart of its own").click()
    menu = screen.card("lr").get_by_label("Add a tag")
    menu.focus()
    menu.select_option("val_loss")
    expect(screen.titles()).to_have_text(["lr + val_loss", "train/loss"])


def test_tags_are_grouped_by_prefix_and_only_charts_in_view_are_drawn(report):
    tags = [f"{prefix}/{n}" for prefix in ("a", "b") for n in range(25)]
    screen = report(with_tags(frame_of({"run": [1.0, 2.0]}), *tags), tags="*")
    expect(screen.panel.locator("summary")).to_have_text(["a (25)", "b (25)"])
    eventually(lambda: screen.drawn("a/0"))
    assert screen.find("plot").count() < 20
    screen.panel.get_by_text("a (25)").click()
    eventually(lambda: screen.drawn("b/0"))
    screen.root.get_by_placeholder("Search tags").fill("b/*4")
    expect(screen.titles()).to_have_text(["b/4", "b/14", "b/24"])


def test_a_chart_is_saved_as_csv_and_png(report):
    screen = report(frame_of({'=1+"a"': [0.1, math.nan], "b": [3.0, 4.0]}))
    saved = pd.read_csv(screen.download("loss", "CSV").path())
    assert saved["run"].tolist() == ['\'=1+"a"'] * 2 + ["b"] * 2
    assert saved["step"].tolist() == [0, 1, 0, 1]
    assert saved["value"].tolist() == pytest.approx([0.1, math.nan, 3, 4], nan_ok=True)

    picture = Image.open(screen.download("loss", "PNG").path()).convert("RGB")
    used = {f"#{bytes(rgb).hex()}" for _, rgb in picture.getcolors(1 << 24)}
    assert used >= set(screen.drawn("loss", "colour"))


def test_the_table_sorts_chooses_marks_and_selects(report):
    curves = {"a": [1.0, 10.0], "b": [0.5, math.nan], "c": [9.0]}
    wide = {f"a_wide_hyperparameter_{n}": [1, 2, 3] for n in range(9)}
    screen = report(frame_of(curves, lr=[3, 20, 1], **wide))
    screen.open_tab("Table")
    runs, loss = (screen.panel.locator(f"td:nth-child({n})") for n in (1, 2))
    expect(loss).to_have_text(["10at 1", "✕NaNat 1", "9at 0"])
    for heading, order in (("loss", "cab"), ("loss", "acb"), ("lr", "cab"), ("lr", "bac")):
        screen.panel.get_by_role("button", name=heading).click()
        expect(runs).to_have_text(list(order))
    screen.panel.get_by_label("Value of loss").select_option("least")
    expect(loss).to_have_text(["✕0.5at 0", "1at 0", "9at 0"])

    left = runs.first.bounding_box()["x"]
    assert screen.find("table").evaluate("table => (table.scrollLeft = 500, table.scrollLeft)")
    assert runs.first.bounding_box()["x"] == left
    runs.first.click()
    expect(screen.run_row("b").get_by_role("checkbox")).not_to_be_checked()


def test_the_sweep_ranks_hyperparameters_and_brushing_selects(report):
    curves = {f"r{n}": [9.0, n // 4 * 10.0 + n % 2] for n in range(8)} | {"r8": [5.0, math.nan]}
    lr, seed = [n // 4 % 2 for n in range(9)], [n % 4 for n in range(9)]
    screen = report(frame_of(curves, seed=seed, lr=lr, same=[1] * 9))
    screen.open_tab("Sweep")
    expect(screen.titles()).to_have_text(["lr", "seed"])
    # Of the ranks, with the diverged run last: 1 - (41.8 / 7) / (58 / 8).
    expect(screen.card("lr")).to_contain_text("importance 18%")
    expect(screen.panel).to_contain_text("A cross marks the 1 run that diverged.")
    screen.drag("lr", (0.55, 0.01), (0.95, 0.5))
    screen.open_tab("Charts")
    eventually(lambda: screen.drawn("loss") == ["r4", "r5", "r6", "r7"])


def test_the_sweep_has_only_the_values_of_runs_with_a_score_and_centres_their_dots(report):
    frame = frame_of({"a": [1.0], "b": [2.0], "c": [3.0], "d": [4.0]}, lr=[1, 2, 2, None])
    screen = report(frame.assign(tag=["loss"] * 3 + ["other"]), tags="loss")
    screen.open_tab("Sweep")
    [a], [b], [c] = eventually(lambda: screen.drawn("lr", "x"))
    assert (a, (b + c) / 2) == pytest.approx((0, 1))
    assert b != c
    assert screen.chart("lr")["x"]["range"] == [-0.5, 1.5]


def test_a_tall_image_fits_with_its_caption_and_its_long_tag_is_whole(report, tmp_path):
    tag = "train/sequential/dense_1/kernel/image"
    with SummaryWriter(tmp_path / "logs" / "a") as writer:
        writer.add_image(tag, np.zeros((3, 64, 8)), 0)
    screen = report(tmp_path / "logs")
    expect(screen.panel.locator("img")).to_have_js_property("naturalHeight", 64)
    expect(screen.panel.locator("figcaption")).to_be_in_viewport(ratio=1)
    assert screen.panel.get_by_role("combobox").bounding_box()["width"] > 6 * len(tag)


def test_histograms_images_audio_text_and_pr_curves(report, tmp_path):
    with SummaryWriter(tmp_path / "logs" / "a") as writer:
        for step in range(3):
            writer.add_histogram("weights", np.linspace(-1, 1, 999) + 5 * step, step, bins=50)
            writer.add_image("samples", np.full((3, 600, 700 + step), 0.5), step)
            writer.add_text("notes", f"note {step}", step)
            writer.add_pr_curve("pr", np.array([0, 1, 1]), np.array([0.5, 0.25, 0.75]), step)
    with wave.open(clip := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    audio = {"sample_rate": 8000, "encoded_audio_string": clip.getvalue()}
    write(tmp_path / "logs" / "b", summary(0, tag="speech", audio=audio))
    screen = report(tmp_path / "logs", runs="*")

    picture = screen.panel.locator("img")
    expect(picture).to_have_js_property("naturalWidth", 702)
    slider = screen.panel.get_by_label("Step", exact=True).bounding_box()
    screen.page.mouse.move(slider["x"] + slider["width"] / 2, slider["y"] + slider["height"] / 2)
    screen.page.mouse.down()
    expect(picture).to_have_js_property("naturalWidth", 701)  # Before the button is released.
    screen.page.mouse.up()
    picture.click()
    expect(screen.root.locator("dialog img")).to_have_js_property("width", 701)
    screen.page.keyboard.press("Escape")

    screen.open_tab("Histograms")
    assert eventually(lambda: screen.drawn("a", "y")) == [pytest.approx([0, 5, 10], abs=0.05)]
    screen.open_tab("Audio")
    expect(screen.panel.locator("audio")).to_have_js_property("duration", 0.5)
    screen.open_tab("Text")
    expect(screen.panel.locator("pre")).to_have_text("note 2")
    screen.open_tab("PR curves")
    [line] = eventually(lambda: screen.chart("pr: precision"))["lines"]
    points = {(x, round(y, 2)) for x, y in zip(line["x"], line["y"], strict=True)}
    assert points == {(1, 0.67), (0.5, 0.5), (0.5, 1)}


def test_names_stay_text(report, tmp_path):
    write_hostile_names(tmp_path / "logs")
    check_names_stay_text(report(tmp_path / "logs"), expect)
