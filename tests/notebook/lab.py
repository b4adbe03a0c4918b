"""A real JupyterLab on 127.0.0.1, with Notebook 7 and Voila as its extensions, and a line to
the kernel that goes past the page.
"""

import ast
import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import nbformat
from jupyter_client import BlockingKernelClient

import tbframe
from tests.notebook.browser import PATIENCE_SECONDS, Screen, eventually

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
    # As in most hosts, a kernel that runs a cell answers no widget.
    "apputils-extension/kernels-settings": {"commsOverSubshells": "disabled"},
}


def jupyter_environment(home):
    """Keep Jupyter away from the user's settings and kernels, and on this checkout."""
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    folders += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR", "TBFRAME_CACHE_DIR"]
    return {name: str(home / name) for name in folders} | {
        "PYTHONPATH": str(Path(tbframe.__file__).parent.parent)
    }


@contextmanager
def running_server(home):
    """Yields the server's ``url`` and ``token``. It serves the folder ``root`` in ``home``."""
    environment = jupyter_environment(home)
    for name, settings in _SETTINGS.items():
        path = home / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    (home / "root").mkdir()
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        f"--IdentityProvider.token={secrets.token_hex()}",
        "--expose-app-in-browser",
        f"--ServerApp.root_dir={home / 'root'}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)

    def address():
        assert server.poll() is None, (home / "server.log").read_text()
        files = Path(environment["JUPYTER_RUNTIME_DIR"]).glob("jpserver-*.json")
        return next((text for file in files if (text := file.read_text()).endswith("}")), None)

    try:
        yield json.loads(eventually(address))
    finally:
        server.terminate()
        server.wait()


def write_notebook(path, code=""):
    kernelspec = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), path)


class Lab(Screen):
    """One notebook of one cell, open in the browser."""

    def __init__(self, browser, home, server):
        super().__init__(browser, viewport={"width": 1366, "height": 900})
        self.folder, page = home / "root", self.page
        #: The bytes that the kernel has sent to the page.
        self.received = 0
        page.on("websocket", lambda socket: socket.on("framereceived", self._count))
        write_notebook(self.folder / "sweep.ipynb")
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
        self.command("docmanager:save")
        self.page.reload()

    def saved(self):
        """Save the notebook, and return it."""
        self.command("docmanager:save")
        return nbformat.read(self.folder / "sweep.ipynb", 4)

    def other_cell(self, code):
        """Run code to its end, as another cell would."""
        reply = self.kernel.execute(code, reply=True, timeout=PATIENCE_SECONDS)
        assert reply["content"]["status"] == "ok", reply

    def _count(self, frame):
        self.received += len(frame)

    def close(self):
        self.kernel.stop_channels()
        self.page.close()

    @contextmanager
    def training(self):
        """Keep the kernel busy with a cell."""
        begun, done = self.folder / "begun", self.folder / "done"
        for flag in (begun, done):
            flag.unlink(missing_ok=True)
        self.kernel.execute(
            "import os, time; open('begun', 'w').close()\n"
            "while not os.path.exists('done'): time.sleep(0.05)"
        )
        try:
            eventually(begun.exists)
            yield
        finally:
            done.touch()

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
            "",
            silent=True,
            user_expressions={"it": f"repr({expression})"},
            reply=True,
            timeout=PATIENCE_SECONDS,
        )
        answer = reply["content"]["user_expressions"]["it"]
        assert answer["status"] == "ok", answer
        return ast.literal_eval(ast.literal_eval(answer["data"]["text/plain"]))
