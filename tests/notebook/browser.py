"""A real Chromium that can reach nothing but 127.0.0.1, and an explorer as its user sees it."""

import os
import shutil
import time
from contextlib import contextmanager

PATIENCE_SECONDS = 60
_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# Pixels are the page's, so that the mouse can go to them.
DRAWN = """plot => {
    const { lines, x, y } = plot.drawn();
    const { left, top } = plot.getBoundingClientRect();
    const list = (array, shift = 0) => array ? Array.from(array, value => value + shift) : null;
    const axis = ({ range, log, start, end }, shift) =>
        ({ range, log, start: start + shift, end: end + shift });
    return x && {
        x: axis(x, left),
        y: axis(y, top),
        lines: lines.map(line => ({
            label: line.label, colour: line.colour, dash: line.dash, x: list(line.x),
            y: list(line.y), raw: list(line.raw), marks: line.marks,
            across: list(line.across, left), down: list(line.down, top),
        })),
    };
}"""


def find_chromium():
    names = os.environ.get("TBFRAME_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)


def eventually(check):
    """Return the first true answer."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (answer := check()):
        assert time.monotonic() < deadline, "what was waited for never came about"
        time.sleep(0.05)
    return answer


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        expect.set_options(timeout=1000 * PATIENCE_SECONDS)
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET_CHROMIUM)
        try:
            yield browser
        finally:
            browser.close()


class Screen:
    """A page with an explorer on it."""

    def __init__(self, browser, **options):
        self.page = browser.new_page(**{"viewport": {"width": 1366, "height": 768}} | options)
        self.page.set_default_timeout(1000 * PATIENCE_SECONDS)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.root = self.page.locator(".tbframe-explorer")
        self.panel = self.root.locator(".tbframe-panel:visible")
        self.tooltip = self.root.locator(".tbframe-tooltip")

    def find(self, name):
        return self.root.locator(f".tbframe-{name}:visible")

    def open_tab(self, title):
        self.root.get_by_role("tab", name=title).click()

    def run_row(self, label):
        name = self.page.get_by_text(label, exact=True)
        return self.root.locator(".tbframe-runs .tbframe-row").filter(has=name)

    def listed_runs(self):
        return self.root.locator(".tbframe-runs .tbframe-name")

    def titles(self):
        return self.panel.locator(".tbframe-title .tbframe-keep-end")

    def card(self, title):
        heading = self.page.locator(".tbframe-title").get_by_title(title, exact=True)
        return self.panel.locator(".tbframe-card").filter(has=heading)

    def chart(self, title):
        """The axes and lines that a chart has painted, or None before it has."""
        plots = self.card(title).locator(".tbframe-plot")
        return next(iter(plots.evaluate_all(f"plots => plots.map({DRAWN})")), None)

    def drawn(self, title, field="label"):
        return [line[field] for line in (self.chart(title) or {"lines": ()})["lines"]]

    def place(self, title, across, down):
        """The pixel at these shares of a chart's width and height."""
        chart = eventually(lambda: self.chart(title))
        x, y = chart["x"], chart["y"]
        return x["start"] + across * (x["end"] - x["start"]), y["end"] + down * (
            y["start"] - y["end"]
        )

    def drag(self, title, start, end):
        self.page.mouse.move(*self.place(title, *start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(title, *end), steps=3)
        self.page.mouse.up()

    def highlighted(self):
        """For each chart, whether anything is painted above its lines."""
        return self.panel.locator(".tbframe-plot canvas:nth-child(2)").evaluate_all(
            """canvases => canvases.map(canvas => canvas.getContext("2d")
                .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""
        )

    def download(self, title, button):
        with self.page.expect_download() as download:
            self.card(title).get_by_role("button", name=button).click()
        return download.value

    def assert_no_markup(self):
        """For pages with the names of ``write_hostile_names``."""
        markup = ":is(img[src=x], i, script, mjx-container, .MathJax, b:not(.tbframe-heading b))"
        assert self.root.locator(markup).count() == 0
        assert self.page.evaluate("window.hit") is None
