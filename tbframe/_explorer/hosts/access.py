"""Who may use the server: whoever has its token, under a name that it knows, from its own page."""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True, slots=True)
class Access:
    token: str
    #: The host names that it answers to, in lower case. Ports do not count: a tunnel has its own.
    names: frozenset[str]
    #: If so, it answers to no other address than a loopback one.
    is_loopback: bool

    def refusal(self, request: HTTPConnection) -> str | None:
        """Why a request is not answered, if it is not."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._knows(_name_in(f"//{host}")):
            return "This server has another name. Behind a proxy, start it with --allow-host NAME."
        # A proxy may have rewritten Host. Then the browser's own word, which no page can set, does.
        is_own_page = (
            origin in (None, f"http://{host}", f"https://{host}")
            or request.headers.get("sec-fetch-site") == "same-origin"
            or _name_in(origin or "") in self.names - {"localhost"}
        )
        if not is_own_page:
            return "This came from another site. Behind a proxy, start it with --allow-host NAME."
        token = request.query_params.get("token", "")
        if not secrets.compare_digest(token.encode(), self.token.encode()):
            return "The token is missing or old. Open the URL that tbframe serve printed."
        return None

    def _knows(self, name: str) -> bool:
        """Another site can have its own name lead here, but it cannot pose as an address."""
        try:
            return name in self.names or ipaddress.ip_address(name).is_loopback >= self.is_loopback
        except ValueError:
            return False


class Guard:
    """Middleware that lets no request past unless ``Access`` allows it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope["type"] != "lifespan" and self._access.refusal(HTTPConnection(scope))
        respond = PlainTextResponse(refusal, 403) if refusal else self._app
        await respond(scope, receive, send)


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
