"""A real JupyterLab on 127.0.0.1, a real Chromium on it, and a second line to the kernel."""

import ast
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from jupyter_client import BlockingKernelClient

import tbframe

PATIENCE_SECONDS = 60
_QUIET_CHROMIUM = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}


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


def jupyter_environment(home):
    """Keep Jupyter away from the user's settings and kernels, and on this checkout."""
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    folders += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR", "TBFRAME_CACHE_DIR"]
    return {name: str(home / name) for name in folders} | {
        "PYTHONPATH": str(Path(tbframe.__file__).parent.parent)
    }


@contextmanager
def running_lab(home):
    from playwright.sync_api import expect, sync_playwright

    environment = jupyter_environment(home)
    for name, settings in _SETTINGS.items():
        path = home / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    (home / "root").mkdir()
    command = [
        sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1",
        "--port=0", f"--IdentityProvider.token={secrets.token_hex()}", "--expose-app-in-browser",
        f"--ServerApp.root_dir={home / 'root'}", "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]  # fmt: skip
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)

    def address():
        assert server.poll() is None, (home / "server.log").read_text()
        files = Path(environment["JUPYTER_RUNTIME_DIR"]).glob("jpserver-*.json")
        return next((text for file in files if (text := file.read_text()).endswith("}")), None)

    try:
        with sync_playwright() as playwright:
            expect.set_options(timeout=1000 * PATIENCE_SECONDS)
            browser = playwright.chromium.launch(
                executable_path=find_chromium(), args=_QUIET_CHROMIUM
            )
            page = browser.new_page(viewport={"width": 1366, "height": 900})
            page.set_default_timeout(1000 * PATIENCE_SECONDS)
            lab = Lab(page, home, json.loads(eventually(address)))
            try:
                yield lab
            finally:
                lab.kernel.stop_channels()
                browser.close()
    finally:
        server.terminate()
        server.wait()


class Lab:
    """One notebook of one cell, open in the browser."""

    def __init__(self, page, home, server):
        self.page, self.root = page, home / "root"
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        kernelspec = {"name": "python3", "display_name": "Python 3"}
        cells = [nbformat.v4.new_code_cell()]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
        nbformat.write(notebook, self.root / "sweep.ipynb")
        page.goto(f"{server['url']}lab/tree/sweep.ipynb?token={server['token']}")
        self.wait_for_kernel()
        if page.evaluate("!jupyterapp.shell.leftCollapsed"):
            self.command("application:toggle-left-area")
        [connection] = (home / "JUPYTER_RUNTIME_DIR").glob("kernel-*.json")
        self.kernel = BlockingKernelClient(connection_file=str(connection))
        self.kernel.load_connection_file()
        self.kernel.start_channels(iopub=False, stdin=False, hb=False, control=False)

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )

    def reload(self):
        """Load the page anew, and show the cell's widget from the state that Lab restores."""
        self.command("docmanager:save")
        self.page.reload()
        self.wait_for_kernel()
        # Lab polls 2 s for a widget, and misses one that arrives during its last pause.
        missed = self.page.get_by_text("Error displaying widget: model not found")
        missed.or_(self.page.locator(".jp-OutputArea .jupyter-widgets")).first.wait_for()
        if missed.count():
            self.page.evaluate(
                """() => {
                    const { outputs } = jupyterapp.shell.currentWidget.content.widgets[0].model;
                    outputs.fromJSON(outputs.toJSON());
                }"""
            )

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def run(self, code):
        """Put code in the cell and run it."""
        self.page.evaluate(
            """code => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = 0;
                notebook.activeCell.model.sharedModel.setSource(code);
            }""",
            code,
        )
        self.command("notebook:run-cell")

    def value(self, expression):
        """Ask the kernel, past the page."""
        reply = self.kernel.execute(
            "", silent=True, user_expressions={"it": f"repr({expression})"}, reply=True,
            timeout=PATIENCE_SECONDS,
        )  # fmt: skip
        answer = reply["content"]["user_expressions"]["it"]
        assert answer["status"] == "ok", answer
        return ast.literal_eval(ast.literal_eval(answer["data"]["text/plain"]))

    def lines(self, tag):
        """The named traces that Plotly has drawn in a chart, or None before it has."""
        return self.page.evaluate(
            """tag => [...document.querySelectorAll(".tbframe-chart")]
                .find(chart => chart.firstChild.textContent === tag)
                ?.lastChild.data?.filter(trace => trace.name)
                .map(({ name, x, y, line }) => ({ name, x, y, colour: line.color }))""",
            tag,
        )
