"""A stock Firefox that looks up no name, driven by WebDriver BiDi: Playwright cannot."""

import itertools
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.notebook.browser import PATIENCE_SECONDS, eventually

_QUIET = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


def find_firefox():
    names = os.environ.get("TBFRAME_TEST_FIREFOX", "firefox-esr"), "firefox"
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def running_firefox(profile):
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _QUIET.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [find_firefox(), "--headless", "--no-remote", "--profile", profile]
    with (profile / "output.log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--remote-debugging-port=0"],
            env=os.environ | {"HOME": str(profile)},
            stdout=log,
            stderr=log,
        )
    server = profile / "WebDriverBiDiServer.json"
    try:
        port = json.loads(eventually(lambda: server.exists() and server.read_text()))["ws_port"]
        with connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None) as socket:
            yield Firefox(socket)
    finally:
        process.terminate()
        process.wait()


class Firefox:
    """One tab."""

    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        #: What the page has thrown, or logged as an error.
        self.errors = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send("browsingContext.getTree")["contexts"][0]["context"]
        viewport = {"width": 1366, "height": 768}
        self._send("browsingContext.setViewport", context=self._tab, viewport=viewport)

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def each(self, selector, function):
        """The answers of a JavaScript function for the visible elements that match."""
        expression = (
            f"JSON.stringify([...document.querySelectorAll({json.dumps(selector)})]"
            f".filter(node => node.checkVisibility()).map({function}))"
        )
        answer = self._send(
            "script.evaluate",
            expression=expression,
            target={"context": self._tab},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def texts(self, selector):
        return self.each(selector, "node => node.textContent")

    def point(self, *pixels, pressed=False):
        """Move the mouse through these pixels, perhaps with its button down."""
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in pixels]
        if pressed:
            moves.insert(1, {"type": "pointerDown", "button": 0})
            moves.append({"type": "pointerUp", "button": 0})
        self._act({"type": "pointer", "id": "mouse", "actions": moves})

    def click(self, selector, at=0):
        box = eventually(lambda: self.each(selector, "node => node.getBoundingClientRect()"))[at]
        self.point((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), pressed=True)

    def type(self, text):
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self._act({"type": "key", "id": "keyboard", "actions": keys})

    def _act(self, source):
        self._send("input.performActions", context=self._tab, actions=[source])

    def _send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE_SECONDS))).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
