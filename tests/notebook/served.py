"""The real ``tbframe serve`` on 127.0.0.1, and a client that speaks as its page does."""

import http.client
import json
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from tests.notebook.page import unpack


def command(*arguments, first=""):
    """``first`` is Python to run before it, in the same process."""
    script = f"import sys\n{first}\nfrom _tbframe_command import main\nsys.exit(main())"
    return [sys.executable, "-c", script, "serve", *map(str, arguments)]


@contextmanager
def serving(*arguments, first=""):
    """Yields the running server. By default it takes a free port."""
    line = command("--port", 0, *arguments, first=first)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, **pipes) as process:
        try:
            yield Served(process, process.stdout.readline().strip())
        finally:
            process.kill()


class Served:
    def __init__(self, process, url):
        assert url, process.stderr.read()
        self.process, self.url = process, url
        parts = urlsplit(url)
        self.port, self.target = parts.port, f"{parts.path}?{parts.query}"

    def request(self, target=None, body=None, **headers):
        """The status and body of a GET, or with a body of a POST."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            method = "GET" if body is None else "POST"
            connection.request(method, target or self.target, body, headers)
            response = connection.getresponse()
            return response.status, response.read()


class Tab:
    """Keeps the ``parts`` that it is sent."""

    def __init__(self, served, **changes):
        self.served, self.name, self.parts = served, None, {}
        self.send(**changes)

    def message(self, **changes):
        return json.dumps({"tab": self.name, "changes": changes})

    def send(self, **changes):
        """With no changes it polls. Returns the names of the parts that came."""
        status, body = self.served.request(body=self.message(**changes))
        assert status == 200, body
        answer = unpack(body)
        self.name = answer["tab"]
        self.parts |= {name: unpack(part) for name, part in answer["parts"].items()}
        return set(answer["parts"])

    def steps(self):
        """By run, the steps in the first chart."""
        charts = self.parts["content"]["charts"]["charts"]
        return {line["run"]: line["x"] for chart in charts[:1] for line in chart["lines"]}
