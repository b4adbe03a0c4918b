"""The panels in a browser. Where Python has to answer, the page is that of ``tbframe serve``."""

import re
import shutil

import numpy as np
import pytest
from tensorboardX import SummaryWriter

from tests.events import T0, append, curve, scalar, start, write
from tests.notebook.browser import Screen, eventually
from tests.notebook.page import frame_of
from tests.notebook.served import serving

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def _server(tmp_path_factory):
    home = tmp_path_factory.mktemp("panels")
    (logs := home / "logs").mkdir()
    with serving(logs, "--cache", home / "cache", "--interval", 0.2) as server:
        yield server, logs


@pytest.fixture
def logs(_server):
    """The folder that is served, emptied."""
    shutil.rmtree(_server[1])
    return _server[1]


@pytest.fixture
def visit(browser, _server):
    screen = Screen(browser)

    def visit():
        screen.page.goto(_server[0].url)
        return screen

    yield visit
    screen.page.close()
    assert not screen.errors


def tag_row(screen, tag):
    return screen.root.locator(f'.tbframe-tags .tbframe-row[title="{tag}"]')


def test_the_tables_extremes_are_of_every_attempt(logs, visit):
    first = [scalar("loss", step, value) for step, value in enumerate([9.0, 0.5, 4.0, 3.0])]
    again = scalar("loss", 2, 5.0, T0 + 60), scalar("loss", 3, 2.0, T0 + 61)
    write(logs / "a", first, start(2, T0 + 50), *again)
    screen = visit()
    screen.root.get_by_label("Restarts").select_option("keep")
    eventually(lambda: len(screen.drawn("loss")) == 2)
    screen.open_tab("Table")
    for statistic, text in (("least", "0.5at 1"), ("greatest", "9at 0"), ("last", "2at 3")):
        screen.panel.get_by_label("Value of loss").select_option(statistic)
        expect(screen.panel.locator("td:nth-child(2)")).to_have_text(text)


def test_every_ticked_tag_has_its_column_and_the_code_follows_the_search(logs, visit):
    write(logs / "a", *(curve([0, 1], f"t{n}") for n in range(30)))
    write(logs / "b", curve([0, 7], "only_b"))
    screen = visit()
    expect(screen.listed_runs()).to_have_text(["a", "b"])
    screen.find("tags").get_by_role("button", name="All").click()
    screen.run_row("b").click()
    screen.open_tab("Table")
    expect(screen.panel.get_by_role("combobox")).to_have_count(31)
    expect(screen.panel.locator("td:nth-child(2)")).to_have_text(["", "7at 7"])

    screen.root.get_by_placeholder("Search tags").fill("t?9")
    screen.open_tab("Code")
    expect(screen.find("code")).to_contain_text("tb.plot(tags=['t9', 't19', 't29']")


def test_train_with_val_takes_in_tags_that_are_ticked_or_logged_later(logs, visit):
    tags = "train/loss", "val/loss", "train/acc", "val/acc", "train/top5", "val/top1"
    path = write(logs / "a", *(curve([0, 1], tag) for tag in tags))
    screen = visit()
    search, buttons = screen.root.get_by_placeholder("Search tags"), screen.find("tags")
    expect(tag_row(screen, "val/top1")).to_be_visible()
    search.fill("loss")
    buttons.get_by_role("button", name="Only").click()
    search.fill("")
    screen.root.get_by_label("Train with val").check()
    expect(screen.titles()).to_have_text(["train/loss + val/loss"])

    buttons.get_by_role("button", name="All").click()
    pairs = ["train/acc + val/acc", "train/loss + val/loss"]
    expect(screen.titles()).to_have_text([*pairs, "train/top5", "val/top1"])
    append(path, curve([1], "val/top5"))
    expect(screen.titles()).to_have_text([*pairs, "train/top5 + val/top5", "val/top1"])


def test_importance_is_of_the_runs_that_pass_the_filters(logs, visit, report):
    # Adam's score depends on the seed alone, and SGD's is far from it.
    for optimizer in ("adam", "sgd"):
        for seed, lr in np.ndindex(2, 3):
            score = seed if optimizer == "adam" else 1000
            write(logs / f"lr={lr},optimizer={optimizer},seed={seed}", curve([0, 1], plus=score))
    for screen, seed, optimizer in (
        (visit(), "100%$", "unknown"),
        (report(logs), "0% among 12 runs, as filtered before", "88% among 12 runs"),
    ):
        screen.open_tab("Sweep")
        expect(screen.card("optimizer")).to_contain_text("importance 88%")  # Of the ranks.
        screen.root.get_by_placeholder("Filter by").fill("optimizer=adam")
        expect(screen.card("seed")).to_contain_text(re.compile(f"importance {seed}"))
        if optimizer == "unknown":
            expect(screen.titles()).to_have_text(["seed", "lr"])
        else:
            expect(screen.card("optimizer")).to_contain_text(f"importance {optimizer}")


def test_a_flat_drag_in_the_sweep_selects_only_the_dots_that_it_touches(report):
    screen = report(frame_of({f"r{n}": [float(n // 2)] for n in range(6)}, lr=[1, 2] * 3))
    screen.open_tab("Sweep")
    eventually(lambda: screen.drawn("lr"))
    screen.drag("lr", (0.05, 0.5), (0.95, 0.5))
    screen.open_tab("Charts")
    eventually(lambda: screen.drawn("loss") == ["r2", "r3"])


def test_several_images_or_texts_at_one_step_are_shown_or_counted(logs, visit, report):
    with SummaryWriter(logs / "a") as writer:
        for step, sample in np.ndindex(2, 6):
            writer.add_image("samples", np.zeros((3, 4, 10 * step + sample + 1)), step)
            writer.add_text("notes", f"note {step}.{sample}", step)
    widths = "images => images.map(image => image.naturalWidth)"
    for screen in (visit(), report(logs, text="notes")):
        expect(screen.panel.locator("figcaption")).to_contain_text("the last 4 of 6 samples")
        images = screen.panel.locator("img")
        eventually(lambda images=images: images.evaluate_all(widths) == [13, 14, 15, 16])
        screen.open_tab("Text")
        expect(screen.panel.locator("pre")).to_have_text([f"note 1.{n}" for n in range(6)])
        screen.panel.get_by_role("slider").fill("0")
        expect(screen.panel.locator("pre")).to_have_text([f"note 0.{n}" for n in range(6)])


def test_histograms_share_a_y_axis_and_its_zoom_or_each_have_their_own(report, tmp_path):
    for run, size in (("a", 1), ("b", 10), ("c", 1000)):
        with SummaryWriter(tmp_path / "logs" / run) as writer:
            for step in range(2):
                writer.add_histogram("weights", np.linspace(0, size, 99), step, bins=10)
    screen = report(tmp_path / "logs")

    def tops_are(*expected):
        charts = (eventually(lambda run=run: screen.chart(run)) for run in "ab")
        return [chart["y"]["range"][1] for chart in charts] == pytest.approx(expected, rel=0.02)

    eventually(lambda: tops_are(1050, 1050))
    screen.run_row("c").click()
    eventually(lambda: tops_are(10.5, 10.5))
    screen.drag("a", (0.1, 0.5), (0.9, 0.9))
    eventually(lambda: tops_are(5, 5))
    screen.root.get_by_label("Same y axis").uncheck()
    eventually(lambda: tops_are(1.05, 10.5))


def luminance(rgb):
    """As WCAG 2 defines it."""
    linear = [v / 3294.6 if v <= 10 else ((v / 255 + 0.055) / 1.055) ** 2.4 for v in rgb]
    return np.dot(linear, [0.2126, 0.7152, 0.0722])


def test_every_line_stands_out_from_a_light_page_and_a_dark_one(report):
    screen = report(frame_of({f"r{n}": [1.0] for n in range(100)}), runs="*")
    colours = eventually(lambda: screen.drawn("loss", "colour"))
    lines = np.array([luminance(bytes.fromhex(colour[1:])) for colour in colours])
    for scheme in ("light", "dark"):
        screen.page.emulate_media(color_scheme=scheme)
        paper = screen.root.evaluate("root => getComputedStyle(root).backgroundColor")
        ratios = (lines + 0.05) / (luminance(map(int, re.findall(r"\d+", paper))) + 0.05)
        assert np.maximum(ratios, 1 / ratios).min() >= 3


def overlap(a, b):
    return all(
        min(a[start] + a[size], b[start] + b[size]) - max(a[start], b[start]) > 1
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_the_hover_list_leaves_the_chart_clear(report):
    frame = frame_of({f"a_run_with_a_rather_long_name_{n}"[::-1]: [n, n + 1.0] for n in range(20)})
    screen = report(frame)
    screen.root.get_by_label("Hover lists all").check()
    for across in (0.02, 0.98):
        screen.page.mouse.move(*screen.place("loss", across, 0.5))
        expect(screen.tooltip.locator("tr")).to_have_count(21)
        expect(screen.tooltip).to_be_in_viewport(ratio=1)
        assert not overlap(screen.tooltip.bounding_box(), screen.find("plot").bounding_box())


def test_a_report_fits_a_phone(report, sweep):
    screen = report(sweep)
    screen.page.set_viewport_size({"width": 375, "height": 667})
    expect(screen.run_row("lr=0.001,optimizer=adam,seed=0")).to_be_in_viewport(ratio=1)
    for tab in screen.root.get_by_role("tab").all():
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        assert screen.page.evaluate("document.documentElement.scrollWidth") == 375
        assert screen.find("scroller").bounding_box()["width"] > 340
        assert screen.find("scroller").bounding_box()["height"] > 300
    screen.open_tab("Charts")
    eventually(lambda: screen.chart("train/loss"))
    eventually(lambda: (x := screen.chart("train/loss")["x"])["end"] - x["start"] > 280)
    tag_row(screen, "train/loss").click()
    expect(screen.find("tags")).to_contain_text("3 of 4 selected")
