"""Sessions over HTTP, one for each tab of a browser. page/http.js is the other end.

There is one address. GET gives the page, and the page POSTs its changes, or none if it only polls.
The answer has the parts of its state that differ from those it was last sent. Nothing is read
unless a page asks, and a page whose session is gone opens another from the view in its URL.
"""

import asyncio
import json
import secrets
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import xxhash
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tbframe._explorer.hosts.access import Access, Guard
from tbframe._explorer.page.document import document
from tbframe._explorer.page.wire import pack
from tbframe._explorer.session import Session

#: Room for the names of 50,000 selected runs.
_MOST_MESSAGE_BYTES = 8_000_000
_MOST_TABS = 32
#: A tab that has been silent for this long has been closed or hidden, and gives up its rows.
_IDLE_SECONDS = 60.0
#: The page's address holds the token.
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Message(msgspec.Struct, forbid_unknown_fields=True):
    #: None asks for a new session.
    tab: str | None
    changes: dict[str, Any] = {}
    #: The tags to send with all their points.
    lines: list[str] | None = None


class Tab:
    """A session, and what its page has of it."""

    def __init__(self, session: Session) -> None:
        self.name, self.heard_at = secrets.token_hex(8), time.monotonic()
        self._session, self._is_stale = session, True
        self._digests: dict[str, int] = {}
        session.on_change = self._mark_stale

    def answer(self, message: Message) -> bytes:
        session = self._session
        with session.origin.lock:
            if message.changes:
                session.apply(message.changes)
            elif message.tab and session.live:
                session.look()
            lines = None if message.lines is None else session.whole_lines(message.lines)
            parts = self._new_parts() if self._is_stale or message.lines else {}
        self.heard_at = time.monotonic()
        return pack({"tab": self.name, "parts": parts, "lines": lines})

    def close(self) -> None:
        self._session.close()

    def _mark_stale(self) -> None:
        self._is_stale = True

    def _new_parts(self) -> dict[str, bytes]:
        parts = {name: pack(part) for name, part in self._session.parts().items()}
        before, self._is_stale = self._digests, False
        self._digests = {name: xxhash.xxh3_64_intdigest(data) for name, data in parts.items()}
        return {name: parts[name] for name in parts if self._digests[name] != before.get(name)}


class Tabs:
    def __init__(self, new_session: Callable[[], Session]) -> None:
        self._new_session = new_session
        self._by_name: dict[str, Tab] = {}
        self._lock = threading.Lock()

    def answer(self, message: Message) -> bytes:
        if message.tab is None:
            self.drop_idle()
            tab = Tab(self._new_session())
            with self._lock:
                self._by_name[tab.name] = tab
        elif known := self._by_name.get(message.tab):
            tab = known
        else:
            raise HTTPException(410, "This tab's session has ended. Open another.")
        return tab.answer(message)

    def drop_idle(self) -> None:
        """Close those that have gone silent, and at the limit the one that was heard least late."""
        with self._lock:
            tabs = sorted(self._by_name.values(), key=lambda tab: tab.heard_at, reverse=True)
            recent = [tab for tab in tabs if time.monotonic() - tab.heard_at < _IDLE_SECONDS]
            self._by_name = {tab.name: tab for tab in recent[: _MOST_TABS - 1]}
            dropped = tabs[len(self._by_name) :]
        for tab in dropped:
            tab.close()


def application(new_session: Callable[[], Session], access: Access, prefix: str) -> Starlette:
    """``prefix`` is empty, or a path with a slash at its start and none at its end."""
    tabs, page = Tabs(new_session), document("tbframe", "http.js", may_connect=True)

    async def respond(request: Request) -> Response:
        if request.method != "POST":
            return HTMLResponse(page, headers=_HEADERS)
        answer = await run_in_threadpool(tabs.answer, await _message_in(request))
        return Response(answer, headers=_HEADERS, media_type="application/octet-stream")

    async def tidy() -> None:
        while True:
            await asyncio.sleep(_IDLE_SECONDS / 4)
            await run_in_threadpool(tabs.drop_idle)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        tidying = asyncio.create_task(tidy())
        yield
        tidying.cancel()

    paths = {prefix or "/", f"{prefix}/"}
    routes = [Route(path, respond, methods=["GET", "POST"]) for path in paths]
    return Starlette(routes=routes, middleware=[Middleware(Guard, access)], lifespan=lifespan)


async def _message_in(request: Request) -> Message:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MOST_MESSAGE_BYTES:
                raise HTTPException(413, f"A message takes at most {_MOST_MESSAGE_BYTES:,} bytes.")
        # msgspec's own parser refuses the lone surrogates that stand for a file name's odd bytes.
        message = msgspec.convert(json.loads(body), Message)
        json.dumps(message.changes, allow_nan=False)
    except (ValueError, RecursionError, msgspec.ValidationError, ClientDisconnect) as error:
        raise HTTPException(400, f"This is no message of the explorer's page: {error!a}") from None
    return message
