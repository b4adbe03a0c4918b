"""The page's smoke test, in Firefox: as a report, and from ``tbframe serve``."""

import pandas as pd
import pytest

from tests.notebook.browser import DRAWN, eventually
from tests.notebook.served import serving

pytest.importorskip("websockets")
from tests.notebook.firefox import find_firefox, running_firefox


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if find_firefox() is None:
        pytest.skip("no Firefox: install firefox-esr, or name one in TBFRAME_TEST_FIREFOX")
    with running_firefox(tmp_path_factory.mktemp("firefox")) as firefox:
        yield firefox


@pytest.fixture(params=["report", "serve"])
def url(request, sweep, explore):
    if request.param == "report":
        yield explore(sweep).to_html(sweep.parent / "report.html", text="*").as_uri()
    else:
        with serving(sweep) as server:
            yield server.url


def test_filter_hover_zoom_and_every_tab(firefox, url):
    def charts():
        return list(filter(None, firefox.each(".tbframe-plot", DRAWN)))

    def open_tab(title):
        firefox.click("[role=tab]", firefox.texts("[role=tab]").index(title))

    firefox.goto(url)
    eventually(lambda: [len(chart["lines"]) for chart in charts()] == [12] * 4)
    open_tab("Sweep")
    eventually(lambda: [len(chart["lines"]) for chart in charts()] == [12] * 3)
    open_tab("Charts")
    firefox.click("[placeholder^=Filter]")
    firefox.type("lr<0.01 optimizer=sgd and seed=2")
    run = "lr=0.001,optimizer=sgd,seed=2"
    eventually(lambda: firefox.texts(".tbframe-name") == [run])
    logged = pd.read_tfevents("logs", runs=run, tags="val/loss")["value"].tolist()
    eventually(lambda: [line["y"] for line in charts()[3]["lines"]] == [logged])
    colours = firefox.each(
        ".tbframe-plot canvas:first-child",
        """canvas => new Set(new Uint32Array(canvas.getContext("2d")
            .getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size""",
    )
    assert min(colours) > 10

    [line] = charts()[3]["lines"]
    pixels = list(zip(line["across"], line["down"], strict=True))
    firefox.point(pixels[20])
    eventually(lambda: firefox.texts(".tbframe-tooltip td") == [run, f"{logged[20]:.5g}", "1,000"])
    firefox.point(pixels[10], (pixels[30][0], pixels[10][1]), pressed=True)
    eventually(lambda: charts()[0]["x"]["range"] == pytest.approx([500, 1500], abs=10))

    open_tab("Table")
    eventually(lambda: f"{logged[-1]:.5g}" in firefox.texts(".tbframe-value"))
    open_tab("Histograms")
    eventually(lambda: [len(chart["lines"]) for chart in charts()] == [1])
    open_tab("Images")
    eventually(lambda: any(firefox.each("figure img", "image => image.naturalWidth")))
    open_tab("Text")
    eventually(lambda: firefox.texts(".tbframe-text pre"))
    assert not firefox.errors
