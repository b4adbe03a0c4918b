"""The explorer with a kernel: in JupyterLab, and briefly in Notebook 7, Voila and marimo."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import pytest
from nbconvert import HTMLExporter

from tbframe._demo import write_sweep
from tests.events import append, curve, scalar, version, write
from tests.notebook.browser import Screen, eventually
from tests.notebook.hostile import check_names_stay_text, write_hostile_names
from tests.notebook.lab import Lab, jupyter_environment, running_server, write_notebook

pytest.importorskip("jupyterlab")
expect = pytest.importorskip("playwright.sync_api").expect

LIVE_THREADS = "sum(t.name == 'tbframe-live' for t in __import__('threading').enumerate())"
HOSTILE = "import tbframe; tbframe.explore('names')"
MARIMO_APP = """import marimo

app = marimo.App(width="full")


@app.cell
def _():
    import gc, marimo, tbframe, threading, weakref

    made = []
    again = marimo.ui.button(label="Again", value=0, on_click=lambda count: count + 1)
    again


@app.cell
def _():
    _view = tbframe.explore("names", live=True)
    made.append(weakref.ref(_view))
    count = again.value + 1
    _view


@app.cell
def _():
    gc.collect()
    _threads = sum(thread.name == "tbframe-live" for thread in threading.enumerate())
    marimo.md(f"{count} made, {sum(each() is not None for each in made)} kept, {_threads} live")
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(home):
    with running_server(home) as server:
        write_sweep(home / "root" / "logs")
        write_hostile_names(home / "root" / "names")
        yield server


@pytest.fixture(scope="module")
def _lab(browser, home, server):
    with closing(Lab(browser, home, server)) as lab:
        yield lab


@pytest.fixture
def lab(_lab):
    _lab.errors.clear()
    yield _lab
    assert not _lab.errors
    expect(_lab.page.locator(".tbframe-failure")).to_have_count(0)


@pytest.fixture
def screen(browser):
    screen = Screen(browser, viewport={"width": 1366, "height": 900})
    yield screen
    screen.page.close()


def explore(lab, arguments, then=""):
    lab.run(f"import tbframe\nview = tbframe.explore({arguments})\n{then}\nview")


def test_seeds_are_grouped_by_all_the_other_hyperparameters(lab):
    explore(lab, "'logs/*', tags='val/loss', hue='optimizer'")
    colour = lab.root.get_by_role("combobox", name="Colour")
    colour.select_option(label="optimizer and lr")
    eventually(lambda: lab.value("view.hue") == ("optimizer", "lr"))

    colour.select_option(label="all but seed")
    groups = [f"lr={lr}, optimizer={name}" for lr in (0.001, 0.01) for name in ("adam", "sgd")]
    eventually(lambda: lab.drawn("val/loss") == groups)
    means = "view.frame.query('step == 2000').groupby(['lr', 'optimizer'])['value'].mean().tolist()"
    assert [y[-1] for y in lab.drawn("val/loss", "y")] == pytest.approx(lab.value(means))
    assert len(set(lab.drawn("val/loss", "colour"))) == 4

    colour.select_option(label="by run")
    eventually(lambda: lab.value("view.hue") is None)


def test_filter_pick_smooth_and_read_the_table(lab):
    explore(lab, "'logs/*'", then="view.tags.value = 'val/loss'")
    eventually(lambda: len(lab.drawn("val/loss")) == 12)
    expect(lab.titles()).to_have_text(["val/loss"])
    expect(lab.page.locator(".tbframe-picture")).to_be_hidden()

    lab.root.get_by_placeholder("Search runs").press_sequentially("sgd.*[01]$")
    lab.root.get_by_placeholder("Filter by").fill("lr>0.005")
    chosen = ["lr=0.01,optimizer=sgd,seed=0", "lr=0.01,optimizer=sgd,seed=1"]
    eventually(lambda: lab.drawn("val/loss") == chosen)
    lab.find("runs").get_by_role("button", name="Only").click()
    eventually(lambda: lab.value("list(view.frame['run'].unique())") == chosen)
    assert lab.value("view.runs.search") == "sgd.*[01]$"

    lab.open_tab("Table")
    last = lab.value("view.frame.tb.summary()['last'].tolist()")
    expect(lab.find("value")).to_have_text([f"{value:.5g}" for value in last])
    lab.panel.get_by_text(chosen[0]).click()
    lab.open_tab("Charts")
    eventually(lambda: lab.drawn("val/loss") == chosen[1:])
    [raw] = lab.drawn("val/loss", "y")

    lab.root.get_by_label("Smoothing").fill("0.75")
    eventually(lambda: lab.value("view.smoothing") == 0.75)
    [smoothed] = lab.drawn("val/loss", "y")
    assert smoothed[1] == pytest.approx((0.75 * raw[0] + raw[1]) / 1.75)
    assert lab.value("view.frame['value'].tolist()") == pytest.approx(smoothed)

    lab.open_tab("Images")
    expect(lab.panel.locator("figcaption")).to_contain_text("step 2,000")
    lab.panel.get_by_role("slider").fill("1")
    expect(lab.panel.locator("figcaption")).to_contain_text("step 500")
    lab.open_tab("Code")
    expect(lab.find("code")).to_contain_text("selection.tb.smooth(0.75)")


def test_zoom_fetches_detail_csv_has_every_point_and_x_resets_the_zoom(lab):
    write(lab.folder / "long" / "a", curve(range(4000)))
    explore(lab, "'long'")
    [whole] = eventually(lambda: lab.drawn("loss", "x"))
    assert len(whole) <= 1000
    assert pd.read_csv(lab.download("loss", "CSV").path())["value"].tolist() == list(range(4000))

    lab.drag("loss", (0.4, 0.2), (0.5, 0.8))
    eventually(lambda: set(lab.drawn("loss", "x")[0]) >= set(range(1620, 1980)))
    assert lab.value("view.x_range") == pytest.approx((1600, 2000), abs=20)
    lab.page.mouse.dblclick(*lab.place("loss", 0.5, 0.2))
    eventually(lambda: lab.drawn("loss", "x") == [whole])

    y_range = lab.chart("loss")["y"]["range"]
    lab.drag("loss", (0.5, 0.2), (0.5, 0.8))
    eventually(lambda: lab.chart("loss")["y"]["range"] != y_range)
    lab.root.get_by_label("X", exact=True).select_option("wall time")
    eventually(lambda: lab.chart("loss")["x"]["range"][0] > 1e9)
    assert lab.chart("loss")["y"]["range"] == y_range


def test_scrolling_fetches_further_charts(lab):
    write(lab.folder / "tags" / "a", *(curve([0, 1], f"t{n}") for n in range(60)))
    explore(lab, "'tags', tags='*'")
    eventually(lambda: lab.drawn("t0"))
    lab.find("scroller").evaluate("grid => grid.scrollTop = grid.scrollHeight")
    eventually(lambda: lab.drawn("t59"))


def test_while_a_cell_trains_the_page_works_and_says_what_waits(lab):
    paths = [write(lab.folder / "live" / run, curve(range(1, 101))) for run in ("a", "b")]
    explore(lab, "'live', live=True, interval=0.1")
    eventually(lambda: lab.drawn("loss") == ["a", "b"])
    with lab.training():
        lab.run_row("b").click()
        lab.drag("loss", (0.5, 0.5), (0.9, 0.5))
        lab.root.get_by_label("Log y").check()
        axis = lab.root.get_by_label("X", exact=True)
        expect(lab.find("busy")).to_be_visible()

        append(paths[0], curve([101]))
        eventually(lambda: [x[-1] for x in lab.drawn("loss", "x")] == [101])
        chart = lab.chart("loss")
        assert chart["x"]["range"] == pytest.approx([50.5, 90.1], abs=0.5)
        assert chart["y"]["log"]
        expect(lab.root.get_by_label("Live")).to_be_checked()
        lab.page.mouse.move(*lab.place("loss", 0.5, 0.43))
        expect(lab.tooltip).to_contain_text("70")

        axis.select_option("elapsed")
        expect(lab.find("waiting")).to_contain_text("elapsed")
        append(paths[0], curve([102]))
        eventually(lambda: [x[-1] for x in lab.drawn("loss", "x")] == [102])
        expect(axis).to_have_value("elapsed")
    expect(lab.find("busy")).to_have_count(0)
    assert lab.value("(view.runs.value, view.x, view.logy)") == (("a",), "elapsed", True)
    assert lab.value(LIVE_THREADS) == 1

    explore(lab, "'nothing yet'")
    expect(lab.find("status")).to_contain_text("Waiting for event files")
    assert lab.value(LIVE_THREADS) == 1
    lab.run("pass")
    assert lab.value(LIVE_THREADS) == 0


def test_the_page_asks_for_updates_where_a_threads_are_not_shown(lab):
    path = write(lab.folder / "colab" / "a", curve([0]))
    drop = (
        "import threading; send = view.comm.send\n"
        "view.comm.send = lambda *a, **k: "
        "threading.current_thread().name == 'tbframe-live' or send(*a, **k)"
    )
    explore(lab, "'colab', live=True, interval=0.1", then=drop)
    eventually(lambda: lab.drawn("loss", "x") == [[0]])
    append(path, curve([1]))
    eventually(lambda: lab.drawn("loss", "x") == [[0, 1]])


def test_the_run_list_stays_scrolled_while_live_rewrites_it(lab):
    paths = [write(lab.folder / "many" / f"run{n}", curve([0])) for n in range(60)]
    explore(lab, "'many', runs='run0', live=True, interval=0.1")
    eventually(lambda: lab.drawn("loss") == ["run0"])
    runs = lab.find("list").first
    runs.evaluate("list => list.scrollTop = 300")
    append(paths[20], curve([1], time=time.time()))
    expect(lab.run_row("run20")).to_contain_text("●")
    assert runs.evaluate("list => list.scrollTop") == 300


def test_reruns_send_little_and_leave_little(lab):
    write(lab.folder / "small" / "a", curve([0, 1]))
    inspector = lab.page.context.new_cdp_session(lab.page)

    def rerun(number):
        explore(lab, f"'small', smoothing=0.{number}1")
        expect(lab.root.locator("output")).to_have_text(f"0.{number}10")
        return lab.received

    def heap():
        inspector.send("HeapProfiler.collectGarbage")
        usage = inspector.send("Runtime.getHeapUsage")
        return usage["usedSize"] + usage.get("backingStorageSize", 0)

    widgets = "len(__import__('tests.notebook.page').notebook.page.open_widgets())"
    received, used, count = rerun(9), heap(), lab.value(widgets)
    assert ([rerun(number) for number in range(4)][-1] - received) / 4 < 400_000
    assert heap() - used < 12_000_000
    assert lab.value(widgets) == count


def test_keys_stay_in_the_pickers_and_the_explorer(lab):
    cell_type = "jupyterapp.shell.currentWidget.content.widgets[0].model.type"
    for widget, target in (("RunPicker", "option"), ("explore", ".tbframe-row input")):
        lab.run(f"import tbframe; tbframe.{widget}('logs')")
        lab.page.locator(f".jp-OutputArea {target}").first.click()
        lab.page.keyboard.press("r")
        assert lab.page.evaluate(cell_type) == "code"


def test_names_stay_text_in_jupyterlab(lab):
    lab.run(HOSTILE)
    check_names_stay_text(lab, expect)


def test_the_readmes_snippet_shows_the_explorer(lab):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    lab.run(
        next(code for code in re.findall("```python(.*?)```", readme, re.S) if "explore(" in code)
    )
    eventually(lambda: len(lab.drawn("train/loss")) == 12)


def test_run_all_again_is_live_and_its_frame_is_whole(lab):
    write(lab.folder / "again" / "first", curve(range(264), time=time.time() - 300))
    explore(lab, "'again', interval=0.1")
    expect(lab.root.get_by_label("Live")).to_be_checked()
    with lab.training():
        write(lab.folder / "again" / "second", curve(range(264), time=time.time() - 264))
        eventually(lambda: lab.drawn("loss") == ["first", "second"])
    assert lab.value("len(view.frame)") == 528


def test_an_explorer_of_quiet_logs_goes_live_after_a_cell_that_trained(lab):
    write(lab.folder / "quiet" / "first", curve([0, 1]))
    explore(lab, "'quiet'")
    expect(lab.root.get_by_label("Live")).not_to_be_checked()
    with lab.training():
        write(lab.folder / "quiet" / "second", curve([0, 1], time=time.time()))
        time.sleep(0.6)
    expect(lab.root.get_by_label("Live")).to_be_checked()
    assert lab.value("len(view.frame)") == 4


def test_x_may_be_a_tag_to_come_and_a_deleted_pick_selects_no_other_run(lab):
    write(lab.folder / "epochs" / "a", version())
    explore(lab, "'epochs', x='epoch', tags='loss', live=True, interval=0.1")
    paths = [write(lab.folder / "epochs" / run, version(), curve([0, 10])) for run in "ab"]
    expect(lab.find("warning")).to_contain_text("No selected run has logged 'epoch'")
    eventually(lambda: lab.drawn("loss", "x") == [[0, 10]] * 2)
    for path in paths:
        append(path, scalar("epoch", 0, 0.0), scalar("epoch", 10, 1.0))
    eventually(lambda: lab.drawn("loss", "x") == [[0, 1]] * 2)

    lab.run_row("b").click()
    eventually(lambda: lab.value("view.runs.value") == ("a",))
    shutil.rmtree(paths[0].parent)
    expect(lab.find("status")).to_have_text("Select some runs.")
    assert lab.value("(view.runs.value, len(view.frame))") == ((), 0)


def test_each_call_of_interact_ends_the_explorer_before(lab):
    write(lab.folder / "small" / "a", curve([0, 1]))
    lab.run(
        "import ipywidgets, tbframe, weakref\n"
        "made = []\n"
        "@ipywidgets.interact(weight=['0.1', '0.2', '0.3'])\n"
        "def show(weight):\n"
        "    view = tbframe.explore('small', smoothing=float(weight), live=True)\n"
        "    made.append(weakref.ref(view))\n"
        "    return view"
    )
    for weight in ("0.2", "0.3"):
        lab.page.get_by_label("weight").select_option(weight)
        expect(lab.root.locator("output")).to_have_text(f"{weight}00")
    assert lab.value(LIVE_THREADS) == 1
    lab.value("__import__('gc').collect()")
    assert lab.value("[each() is None for each in made[:2]]") == [True, True]


def test_switching_joining_keeps_the_choices(lab):
    keras = str(Path(__file__).parents[1] / "data" / "frameworks" / "keras")
    explore(lab, f"{keras!r}, join=True, runs='run-1', tags='validation/epoch_loss'")
    [joined] = eventually(lambda: lab.drawn("validation/epoch_loss", "y"))
    lab.root.get_by_label("Join").select_option(label="no")
    eventually(lambda: joined in lab.drawn("epoch_loss", "y"))
    assert lab.value("{run.split('/')[0] for run in view.runs.value}") == {"run-1"}
    lab.root.get_by_label("Join").select_option(label="all parts")
    expect(lab.titles()).to_have_text(["validation/epoch_loss"])
    assert lab.value("view.runs.value") == ("run-1",)


def picture_in(notebook):
    html = [output.get("data", {}).get("text/html", "") for output in notebook.cells[0].outputs]
    return next(iter(re.findall('<img src="(.*?)"', "".join(html))), None)


@pytest.mark.parametrize("then", ["", "view.close()"])
def test_a_notebook_that_is_saved_at_once_has_its_picture(lab, then):
    folder = f"at once {len(then)}"
    explore(lab, f"'{folder}', interval=3600")
    expect(lab.find("status")).to_contain_text("Waiting for event files")
    write(lab.folder / folder / "a", curve([0, 1]))
    lab.other_cell(then or "pass")
    lab.page.locator(".tbframe-picture img").wait_for(state="attached", timeout=1000)
    assert picture_in(lab.saved())


def test_the_picture_outlives_reloads_and_the_kernel(lab, screen):
    explore(lab, "'pair', interval=0.1")
    expect(lab.find("status")).to_contain_text("Waiting for event files")
    picture = lab.page.locator(".tbframe-picture img")
    with lab.training():
        for run in "ab":
            write(lab.folder / "pair" / run, curve([0, 1]))
        picture.wait_for(state="attached")
        lab.reload()
        expect(picture).to_be_visible()
    eventually(lambda: lab.drawn("loss") == ["a", "b"])
    expect(picture).to_be_hidden()

    lab.run_row("a").click()
    lab.root.get_by_label("Log y").check()
    eventually(lambda: lab.value("view.logy"))
    lab.other_cell("pass")
    eventually(lambda: picture_in(lab.saved()) in lab.value("view._picture.html"))

    lab.kernel.execute("import os; os._exit(1)")
    expect(lab.find("failure")).to_contain_text("The kernel has stopped")
    expect(lab.root.get_by_label("Live")).to_be_hidden()
    lab.page.reload()
    lab.wait_for_kernel()
    expect(picture).to_be_visible()
    expect(lab.page.get_by_text("model not found")).to_be_hidden()

    exported, _ = HTMLExporter().from_notebook_node(lab.saved())
    screen.page.set_content(exported, wait_until="domcontentloaded")
    assert screen.page.locator(".tbframe-picture img").bounding_box()["width"] > 300


def test_notebook_7(screen, home, server):
    write_notebook(home / "root" / "seven.ipynb", HOSTILE)
    screen.page.goto(f"{server['url']}notebooks/seven.ipynb?token={server['token']}")
    screen.page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    screen.page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-cell') }")
    check_names_stay_text(screen, expect)


def test_voila(screen, home, server):
    write_notebook(home / "root" / "voila.ipynb", HOSTILE)
    screen.page.goto(f"{server['url']}voila/render/voila.ipynb?token={server['token']}")
    check_names_stay_text(screen, expect)
    expect(screen.page.locator(".tbframe-picture")).to_be_hidden()


def test_marimo(screen, tmp_path):
    write_hostile_names(tmp_path / "names")
    (tmp_path / "app.py").write_text(MARIMO_APP)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    homes = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"], str(tmp_path))
    # The variable has a new name from some version on.
    quiet = dict.fromkeys(["MARIMO_SKIP_UPDATE_CHECK", "MARIMO_SERVER_SKIP_UPDATE_CHECK"], "1")
    environment = jupyter_environment(tmp_path) | homes | quiet
    command = [sys.executable, "-m", "marimo", "run", "app.py", "--headless"]
    command += ["--host=127.0.0.1", f"--port={port}"]

    def is_listening():
        assert marimo.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment) as marimo:
        try:
            eventually(is_listening)
            screen.page.goto(f"http://127.0.0.1:{port}")
            check_names_stay_text(screen, expect)
            for count in (2, 3):
                screen.page.get_by_role("button", name="Again").click()
                expect(screen.page.get_by_text(f"{count} made")).to_be_visible()
            expect(screen.page.get_by_text("3 made")).to_have_text("3 made, 1 kept, 1 live")
            expect(screen.titles()).to_have_count(1)
        finally:
            marimo.terminate()
