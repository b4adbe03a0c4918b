"""``tbframe serve``."""

import os
import signal
import sys
from argparse import Namespace

from tbframe._cli.commands import unopened
from tbframe._cli.terminal import complain
from tbframe._explorer import LogsOrigin, Server, Session, check_interval
from tbframe._util.garbage import collection_paused


def serve(arguments: Namespace) -> None:
    check_interval(arguments.interval)
    snapshot = unopened(arguments)
    logs = LogsOrigin(arguments.paths, snapshot)
    logs.check_path()

    def new_session() -> Session:
        origin = LogsOrigin(arguments.paths, snapshot)
        origin.read_as(origin.join, arguments.restarts)
        runs, tags, interval = arguments.runs, arguments.tags, arguments.interval
        return Session(origin, runs, tags, live=True, interval=interval)

    host, allowed = arguments.host, arguments.allow_host
    with collection_paused():  # It imports the server's libraries.
        server = Server(new_session, host, arguments.port, arguments.path_prefix, allowed)
    try:
        print(server.url, flush=True)
        if not server.is_loopback:
            complain(
                "warning",
                f"Anyone on a network that reaches {host!r} can now connect to port {server.port}, "
                "and with the token read these logs. Neither is encrypted: an SSH tunnel is safer.",
            )
        server.thread.start()
        logs.refresh()  # While the user opens the URL.
        while server.thread.is_alive():
            server.thread.join(0.2)  # Windows interrupts no endless wait.
    except (KeyboardInterrupt, SystemExit) as ending:
        # Python's own exit would wait for the reads that pages have asked for.
        sys.stderr.flush()
        os._exit(getattr(ending, "code", 128 + signal.SIGINT))
