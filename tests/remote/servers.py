"""Real servers on 127.0.0.1, and a proxy that counts, delays and spoils their replies."""

import http.client
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY, SECRET = "tbframe-test-key", "tbframe-test-secret"
RCLONE = os.environ.get("TBFRAME_TEST_RCLONE") or shutil.which("rclone")
NO_RCLONE = "rclone is not on PATH, and TBFRAME_TEST_RCLONE does not name it"

#: Keeps every client from looking for credentials, or a proxy, anywhere else.
ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_GCE_CHECK": "true",
    "GCSFS_NO_TELEMETRY": "1",  # It may ask a metadata server where it runs.
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",  # It would fetch a list from the real Hub.
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "HF_HUB_DISABLE_XET": "1",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


def s3_options(port, secret=SECRET):
    return {"endpoint_url": f"http://127.0.0.1:{port}", "key": KEY, "secret": secret}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def rclone(protocol, folder, *flags):
    """Serve a folder, and yield the port. For S3, its subfolders are the buckets."""
    port = free_port()
    login = ["--auth-key", f"{KEY},{SECRET}"] if protocol == "s3" else []
    command = [RCLONE, "serve", protocol, str(folder), "--addr", f"127.0.0.1:{port}", *login]
    server = subprocess.Popen([*command, "--config", "", "--log-file", os.devnull, *flags])
    try:
        deadline = time.monotonic() + 60
        while True:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            assert server.poll() is None, "rclone exited"
            assert time.monotonic() < deadline, "rclone did not start"
            time.sleep(0.02)
        yield port
    finally:
        server.kill()
        server.wait()


class Request(NamedTuple):
    method: str
    path: str

    @property
    def is_listing(self):
        return bool(re.search(r"list-type=2|comp=list|/o\?|/tree/", self.path))


class Server(ThreadingHTTPServer):
    """Serves from a thread inside a ``with`` block."""

    request_queue_size = 256

    def __init__(self, handler, port=0):
        super().__init__(("127.0.0.1", port), handler)
        self.port = self.server_port

    def handle_error(self, request, client_address):
        """Clients hang up in the tests that make them."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Proxy(Server):
    """``fault(request)`` gives a status, "drop", "cut", "short", "whole", "unsized" or "gzip".

    "silent" sends nothing and "stalled" only a part, until the client hangs up. "slow" trickles.
    """

    def __init__(self, upstream_port, *, port=0, delay=0.0):
        super().__init__(_Handler, port)
        self.upstream_port, self.delay = upstream_port, delay
        self.reset()

    def reset(self):
        self.fault = lambda request: None
        #: Each request, with the length of its reply.
        self.log = []

    @property
    def fetched_bytes(self):
        return sum(length for request, length in self.log if not request.is_listing)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
        try:
            super().handle()
        finally:
            self.upstream.close()

    def do_GET(self):
        request = Request(self.command, self.path)
        fault = self.server.fault(request)
        time.sleep(self.server.delay)
        status, headers, body = (fault, {}, b"") if isinstance(fault, int) else self.forward(fault)
        self.server.log.append((request, len(body)))
        self.close_connection = fault in ("drop", "cut", "unsized")
        if fault == "drop":
            return
        if fault == "short":  # Well-formed, but less than was asked for.
            body = body[: len(body) // 2]
        if fault == "gzip":
            headers["content-encoding"] = "gzip"
        if fault == "unsized":
            headers.pop("content-length", None)
            headers["connection"] = "close"
        elif self.command == "GET" or not headers:
            headers["content-length"] = len(body)
        lines = [f"HTTP/1.1 {status} -", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        reply = "\r\n".join(lines).encode() + body
        if fault == "slow":
            for at in range(0, len(reply), step := len(reply) // 12):
                self.wfile.write(reply[at : at + step])
                time.sleep(0.1)
        elif fault != "silent":
            self.wfile.write(reply[:-1] if fault in ("cut", "stalled") else reply)

    do_HEAD = do_GET

    def forward(self, fault):
        headers = {
            k: v for k, v in self.headers.items() if (fault, k.title()) != ("whole", "Range")
        }
        self.upstream.request(self.command, self.path, headers=headers)
        reply = self.upstream.getresponse()
        kept = {k.lower(): v for k, v in reply.getheaders() if k != "Transfer-Encoding"}
        return reply.status, kept, reply.read()
