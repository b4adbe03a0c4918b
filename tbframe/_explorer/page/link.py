"""The anywidget that carries the explorer to a notebook's page. notebook.js is the other end.

State goes to the page in traits, so that a reloaded page gets it too. Changes come back as numbered
messages, and the page keeps each in force until the state says that it has been answered: synced
traits would let a thread's update undo what the user did while the kernel was busy.
"""

import json
import threading
from collections.abc import Mapping
from typing import Any

import anywidget
import traitlets

from tbframe._explorer.page.bundle import script, style_sheet
from tbframe._explorer.page.wire import pack

_MOST_PAGES = 8


class Link(anywidget.AnyWidget):  # type: ignore[misc]
    _catalog = traitlets.Bytes().tag(sync=True)
    _progress = traitlets.Bytes().tag(sync=True)
    _selection = traitlets.Bytes().tag(sync=True)
    _settings = traitlets.Bytes().tag(sync=True)
    _content = traitlets.Bytes().tag(sync=True)
    _notices = traitlets.Bytes().tag(sync=True)

    def __init__(self) -> None:
        self._esm = f"{script('notebook.js')}\nexport default entry;"
        self._css = style_sheet()
        super().__init__()
        #: By page, the number of its latest message.
        self._answered: dict[str, int] = {}
        #: The traits that the live thread sent, which not every host passes on.
        self._sent_by_thread: set[str] = set()
        self.on_msg(self._on_message)

    def _serve(self, request: str, message: Mapping[str, Any]) -> Any:
        """Do what the page asks and publish the outcome. A result is sent as the reply."""
        raise NotImplementedError

    def _publish(self, parts: Mapping[str, Any]) -> None:
        """Send, in one message, those of the parts that differ from what the page has."""
        with self.hold_sync():
            for name, part in parts.items():
                data = pack(part | {"answered": self._answered} if name == "settings" else part)
                if data != getattr(self, f"_{name}"):
                    setattr(self, f"_{name}", data)
                    if threading.current_thread() is not threading.main_thread():
                        self._sent_by_thread.add(f"_{name}")

    def _on_message(self, _: object, content: Mapping[str, str], buffers: object) -> None:
        message = json.loads(content["json"])
        sender = {"page": message["page"], "number": message["number"]}
        if (reply := self._serve(message["request"], message)) is not None:
            self.send(sender, [pack(reply)])

    def _acknowledge(self, message: Mapping[str, Any]) -> None:
        others = [pair for pair in self._answered.items() if pair[0] != message["page"]]
        self._answered = dict([*others, (message["page"], message["number"])][-_MOST_PAGES:])

    def _resend(self) -> None:
        names, self._sent_by_thread = self._sent_by_thread, set()
        self.send_state(names)

    def _beat(self) -> None:
        """Let the page hear the live thread, or else it takes to asking for updates."""
        self.send({})
