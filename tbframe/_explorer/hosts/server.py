"""The web server of ``tbframe serve``: its socket, its URL and its thread."""

import ipaddress
import os
import secrets
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import quote

from tbframe._explorer.session import Session
from tbframe._util.messages import require

_USUAL_PORT = 6060


class Server:
    """It listens from the start, and answers once ``thread`` has been started."""

    def __init__(
        self,
        new_session: Callable[[], Session],
        host: str,
        port: int | None,
        prefix: str,
        allowed_hosts: Iterable[str],
    ) -> None:
        uvicorn = require("uvicorn", "serve")
        require("starlette", "serve")
        from tbframe._explorer.hosts.access import Access
        from tbframe._explorer.hosts.http import application

        listener = _listen(host, port)
        address, self.port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        self.is_loopback = bound.is_loopback
        names = {"localhost", *allowed_hosts}
        if not self.is_loopback:
            host = socket.gethostname() if bound.is_unspecified else host
            names |= {host, socket.gethostname()}
        elif host != "localhost":
            host = address

        token = secrets.token_urlsafe(24)
        access = Access(token, frozenset(map(str.lower, names)), self.is_loopback)
        prefix = f"/{prefix.strip('/')}".rstrip("/")
        host = f"[{host}]" if ":" in host else host
        self.url = f"http://{host}:{self.port}{quote(prefix)}/?token={token}"
        # No log of requests, whose addresses hold the token.
        app = application(new_session, access, prefix)
        config = uvicorn.Config(app, log_level="error", access_log=False, ws="none", loop="asyncio")
        run = uvicorn.Server(config).run
        self.thread = threading.Thread(target=run, args=([listener],), daemon=True)


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port, on the usual one if that is free, and else on any."""
    if port is None:
        with suppress(OSError):
            return _listen(host, _USUAL_PORT)
        port = 0
    if not 0 <= port < 2**16:
        raise ValueError(f"--port {port} is not valid. Use a number from 0 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise OSError(
            f"Cannot listen on port {port} of {host!r}: {cause}. Use another --port or --host"
        ) from None
    # Or each small answer waits 40 ms for the acknowledgement of its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
