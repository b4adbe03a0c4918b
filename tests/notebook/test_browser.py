"""The explorer in JupyterLab, checked on the page and in the kernel."""

import re
import subprocess
import sys

import pytest

from tbframe._demo import write_sweep
from tests.events import append, curve, image, write
from tests.notebook.lab import eventually, find_chromium, running_lab

pytest.importorskip("jupyterlab")
expect = pytest.importorskip("playwright.sync_api").expect

LIVE_THREADS = "sum(t.name == 'tbframe-live' for t in __import__('threading').enumerate())"
APPEND_ON_REQUEST = """if True:
    import sys
    from tbframe._events.writer import EventWriter

    with EventWriter(sys.argv[1], append=True) as writer:
        for line in sys.stdin:
            writer.scalar("loss", float(line), int(line))
            writer.flush()
"""


@pytest.fixture(scope="module")
def _lab(tmp_path_factory):
    if find_chromium() is None:
        pytest.skip("no browser: install chromium, or name one in TBFRAME_TEST_CHROMIUM")
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(_lab):
    _lab.errors.clear()
    yield _lab
    assert not _lab.errors
    expect(_lab.page.locator(".tbframe-failure")).to_have_count(0)


def explore(lab, arguments, then=""):
    lab.run(f"import tbframe\nview = tbframe.explore({arguments})\n{then}\nview")


def drawn(lab, tag, field="name"):
    return [line[field] for line in lab.lines(tag) or ()]


def open_tab(lab, title):
    lab.page.locator(".tbframe-main").get_by_role("tab", name=title).click()


def place_in_chart(lab, across, down):
    # There is no box while the chart is being drawn again.
    box = eventually(lab.page.locator(".tbframe-plot .nsewdrag").first.bounding_box)
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def test_filter_pick_smooth_and_sort(lab):
    write_sweep(lab.root / "logs")
    page, runs = lab.page, lab.page.locator(".tbframe-runs")
    explore(lab, "'logs/*'", then="view.tags.value = 'val/loss'")
    eventually(lambda: len(drawn(lab, "val/loss")) == 12)
    expect(page.locator(".tbframe-title")).to_have_text(["val/loss"])
    colours = dict(zip(drawn(lab, "val/loss"), drawn(lab, "val/loss", "colour"), strict=True))

    runs.locator(".tbframe-search input").fill("sgd.*[01]$")
    runs.locator(".tbframe-where input").fill("lr>0.005")
    chosen = ["lr=0.01,optimizer=sgd,seed=0", "lr=0.01,optimizer=sgd,seed=1"]
    expect(runs.locator("option")).to_have_text([f"{run} · step 2,000" for run in chosen])
    runs.get_by_role("button", name="Only").click()
    eventually(lambda: drawn(lab, "val/loss") == chosen)
    expect(runs).to_contain_text("2 of 12 selected")
    assert lab.value("list(view.frame['run'].unique())") == chosen

    open_tab(lab, "Table")
    last = lab.value("view.frame.tb.summary()['last'].tolist()")
    for falling in (False, True):
        page.locator(".tbframe-table").get_by_role("button", name="val/loss").click()
        cells = page.locator(".tbframe-table td:nth-child(2)")
        expect(cells).to_have_text([f"{value:.5g}" for value in sorted(last, reverse=falling)])
    open_tab(lab, "Charts")

    runs.locator("option").nth(1).click()
    eventually(lambda: drawn(lab, "val/loss") == chosen[1:])
    assert drawn(lab, "val/loss", "colour") == [colours[chosen[1]]]
    [raw] = drawn(lab, "val/loss", "y")
    assert lab.value("view.frame['value'].tolist()") == raw

    page.locator(".tbframe-smoothing .noUi-handle").hover()
    page.mouse.down()
    page.mouse.move(page.locator(".tbframe-smoothing .widget-readout").bounding_box()["x"] - 40, 0)
    page.mouse.up()
    eventually(lambda: drawn(lab, "val/loss", "y") != [raw])
    weight = lab.value("view.smoothing")
    [smoothed] = drawn(lab, "val/loss", "y")
    assert weight > 0.5
    assert smoothed[1] == pytest.approx((weight * raw[0] + raw[1]) / (1 + weight))
    assert lab.value("view.frame[['value', 'raw']].T.to_numpy().tolist()") == [smoothed, raw]

    page.get_by_label("Log y").check()
    page.wait_for_function("document.querySelector('.tbframe-plot').layout.yaxis.type == 'log'")


def test_zoom_fetches_detail_and_a_double_click_undoes_it(lab):
    write(lab.root / "long" / "a", curve(range(4000)))
    explore(lab, "'long'")
    [whole] = eventually(lambda: drawn(lab, "loss", "x"))
    assert len(whole) <= 1000

    mouse = lab.page.mouse
    mouse.move(*place_in_chart(lab, 0.4, 0.5))
    mouse.down()
    mouse.move(*place_in_chart(lab, 0.5, 0.5), steps=4)
    mouse.up()
    eventually(lambda: drawn(lab, "loss", "x") != [whole])
    low, high = lab.value("view.x_range")
    assert (low, high) == pytest.approx((1600, 2000), abs=20)
    assert drawn(lab, "loss", "x") == [list(range(int(low), int(high) + 2))]
    assert lab.value("len(view.frame)") == 4000

    mouse.dblclick(*place_in_chart(lab, 0.5, 0.2), delay=30)
    eventually(lambda: drawn(lab, "loss", "x") == [whole])


def test_live_follows_another_process_and_ends_when_its_cell_is_run_again(lab):
    path = write(lab.root / "live" / "job", curve([0, 1]))
    explore(lab, "'live', interval=0.1")
    eventually(lambda: drawn(lab, "loss") == ["job"])
    command = [sys.executable, "-c", APPEND_ON_REQUEST, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as job:
        lab.page.locator(".tbframe-live").click()
        print(2, file=job.stdin, flush=True)
        eventually(lambda: drawn(lab, "loss", "y") == [[0, 1, 2]])
        expect(lab.page.locator(".tbframe-runs option")).to_have_text("● job · step 2")

        # The chart moves even while a cell keeps the kernel busy.
        lab.kernel.execute("import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)")
        try:
            print(3, file=job.stdin, flush=True)
            eventually(lambda: drawn(lab, "loss", "y") == [[0, 1, 2, 3]])
        finally:
            (lab.root / "go").touch()
    assert lab.value("view.frame['value'].tolist()") == [0, 1, 2, 3]
    assert lab.value(LIVE_THREADS) == 1

    explore(lab, "'nothing yet'")
    expect(lab.page.locator(".tbframe-status")).to_contain_text("Waiting for event files")
    assert lab.value(LIVE_THREADS) == 1
    lab.run("pass")
    assert lab.value(LIVE_THREADS) == 0


def test_the_run_list_stays_scrolled_while_its_lines_are_rewritten(lab):
    paths = [write(lab.root / "many" / f"run{n}", curve([0])) for n in range(30)]
    explore(lab, "'many', runs='run0', live=True, interval=0.1")
    eventually(lambda: drawn(lab, "loss") == ["run0"])
    runs = lab.page.locator(".tbframe-runs select")
    runs.evaluate("list => new Promise(done => { list.onscroll = done; list.scrollTop = 150 })")

    append(paths[0], curve([1]))
    expect(runs).to_contain_text("●")
    eventually(lambda: drawn(lab, "loss", "x") == [[0, 1]])
    lab.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 100)))")
    assert runs.evaluate("list => list.scrollTop") == pytest.approx(150, abs=20)


def test_names_appear_as_text_everywhere(lab):
    name, tag = "<img src=x onerror=window.hit=1>", "<b>$x$ %{y} &amp;</b>"
    for run in (name, "$a$ <b>%{y}"):
        write(lab.root / "names" / run, curve(range(9), tag), image(tag + "!", 0, b"GIF89a"))
    (lab.root / "names" / name / "hparams.yaml").write_text(f"'<i>': '{name}'")
    (lab.root / "names" / name / "events.out.tfevents.2").write_text("<b>no log</b>" * 9)
    page = lab.page

    def shows(selector, text):
        expect(
            page.locator(selector).filter(has_text=re.compile(re.escape(text)))
        ).not_to_have_count(0)
        markup = ":is(img[src=x], i, mjx-container, .MathJax, b:not(.tbframe-count b))"
        expect(page.locator(f".tbframe-explorer {markup}")).to_have_count(0)

    explore(lab, "'names'")
    eventually(lambda: len(drawn(lab, tag)) == 2)
    shows(".tbframe-legend", name)
    shows(".tbframe-title", tag)
    shows(".tbframe-warning", name)
    assert name in page.locator(".tbframe-runs select").inner_text().replace("\xa0", " ")
    for run in (name, "$a$ <b>%{y}"):
        lab.value(f"setattr(view.runs, 'value', {run!r})")
        expect(page.locator(".tbframe-legend")).to_have_text(run)
        page.mouse.move(0, 0)
        page.mouse.move(*place_in_chart(lab, 0.5, 0.5), steps=3)
        shows(".hovertext", run)
    lab.value("setattr(view.runs, 'value', None)")
    page.locator(".tbframe-hue select").select_option(label="<i>")
    shows(".tbframe-legend", f"<i>={name}")
    for title, selector in [("Table", "table"), ("Images", "cards"), ("Code", "code")]:
        lab.value(f"setattr(view.runs, 'value', {name!r})")
        open_tab(lab, title)
        shows(f".tbframe-{selector}", name)
    assert page.evaluate("window.hit") is None


def test_a_reloaded_page_shows_what_the_kernel_holds(lab):
    for run in "ab":
        write(lab.root / "pair" / run, curve([0, 1]))
    explore(lab, "'pair'", then="view.runs.value = 'b'")
    eventually(lambda: drawn(lab, "loss") == ["b"])
    lab.reload()
    eventually(lambda: drawn(lab, "loss") == ["b"])
