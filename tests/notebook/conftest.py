import pytest

import tbframe
from tests.notebook.browser import Screen, chromium, find_chromium
from tests.notebook.page import sent


@pytest.fixture
def explore():
    """``tbframe.explore``, with its explorers closed afterwards."""
    opened = []

    def explore(*arguments, **options):
        opened.append(tbframe.explore(*arguments, **options))
        return opened[-1]

    yield explore
    for view in opened:
        view.close()


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright keeps an event loop running, which other tests trip on."""
    if find_chromium() is None:
        pytest.skip("no browser: install chromium, or name one in TBFRAME_TEST_CHROMIUM")
    with chromium() as browser:
        yield browser


@pytest.fixture
def report(browser, explore, tmp_path):
    """Open the report that ``explore``'s arguments give, with the network off."""
    screens, requests = [], []

    def report(source, *, scheme="light", text="*", **options):
        view = explore(source, **options)
        screens.append(screen := Screen(browser, offline=True, color_scheme=scheme))
        screen.page.on("request", lambda request: requests.append(request.url))
        text = text if "text" in sent(view, "catalog")["panels"] else None
        screen.page.goto(view.to_html(tmp_path / "report.html", text=text).as_uri())
        screen.panel.wait_for()
        return screen

    yield report
    for screen in screens:
        screen.page.close()
        assert not screen.errors
    assert not [url for url in requests if not url.startswith(("file:", "blob:", "data:"))]
