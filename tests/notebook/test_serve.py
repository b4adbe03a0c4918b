"""``tbframe serve``: the real server on 127.0.0.1, by itself and in a browser."""

import http.server
import json
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pandas as pd
import pytest

from tbframe._cli import main
from tests.events import append, curve, write
from tests.notebook.browser import Screen, eventually
from tests.notebook.hostile import check_names_stay_text, write_hostile_names
from tests.notebook.served import Tab, command, serving

pytest.importorskip("uvicorn")
expect = pytest.importorskip("playwright.sync_api").expect

OPEN = json.dumps({"tab": None})
FORGET_TABS_SOON = "import tbframe._explorer.hosts.http as http; http._IDLE_SECONDS = 0.4"


@pytest.fixture(scope="module")
def _server(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    (logs := home / "logs").mkdir()
    options = "--interval", 0.1, "--path-prefix", "/user/me/", "--allow-host", "Hub.example"
    with serving(logs, "--cache", home / "cache", *options) as server:
        server.logs = logs
        yield server
        server.process.kill()
        assert server.process.stderr.read() == ""


@pytest.fixture
def server(_server):
    """Its logs hold the runs a and b, in ``files``, and nothing else."""
    shutil.rmtree(_server.logs)
    _server.files = {run: write(_server.logs / run, curve(range(3))) for run in "ab"}
    return _server


@pytest.fixture
def visit(browser):
    screens = []

    def visit(url):
        screens.append(screen := Screen(browser))
        screen.page.goto(url)
        return screen

    yield visit
    for screen in screens:
        screen.page.close()
        assert not screen.errors


def test_it_prints_one_url_with_a_long_token(server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/user/me/\?token=[\w-]{32}", server.url)
    assert server.request()[0] == server.request(server.target.replace("/?", "?"))[0] == 200


@pytest.mark.parametrize("body", [None, OPEN])
@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%C3%A9%FF"])
def test_nothing_is_given_without_the_token(server, query, body):
    status, said = server.request(f"/user/me/{query}", body)
    assert status == 403
    assert b"Open the URL that tbframe serve printed" in said


@pytest.mark.parametrize("body", [None, OPEN])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "hub.example", "Origin": "https://hub.example"}, 200),
        ({"Origin": "http://hub.example:8000"}, 200),
        ({"Origin": "https://proxy.example", "Sec_Fetch_Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9", "Sec_Fetch_Site": "same-site"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(server, headers, status, body):
    assert server.request(body=body, **headers)[0] == status


def test_no_path_but_the_pages_is_served(server):
    name, query = server.files["a"].name, server.target.partition("?")[2]
    paths = ["/", "/user/", f"/user/me/a/{name}", "/user/me/http.js", "/user/me/../me/a"]
    for path in [*paths, "/user/me/%2e%2e/logs", str(server.files["a"])]:
        assert server.request(f"{path}?{query}") == (404, b"Not Found")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"\xff{", 400),
        (b"[]", 400),
        (b"[" * 100_000, 400),
        (b'{"tab": 1}', 400),
        (b'{"tab": null, "lines": "loss"}', 400),
        (b'{"tab": null, "changes": {"smoothing": NaN}}', 400),
        (b'{"tab": "unknown"}', 410),
        (b" " * 8_000_001, 413),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_message_is_refused_and_harms_nobody(server, body, status):
    tab = Tab(server)
    assert server.request(body=body)[0] == status
    assert tab.send() == set()


@pytest.mark.parametrize(
    "change",
    [{"x": "nope"}, {"focus": 5}, {"panel": []}, {"runs": 1}, {"y_ranges": 3}, {"join": [1]}],
)
def test_a_bad_change_is_reported_and_the_others_are_made(server, change):
    tab = Tab(server, smoothing=0.5, run_search="b", **change)
    [failure] = tab.parts["notices"]["failures"]
    assert failure.startswith("Could not do as the page asked")
    assert (tab.parts["settings"]["smoothing"], tab.parts["settings"]["run_search"]) == (0.5, "b")
    assert tab.steps()["b"] == [0, 1, 2]


def test_ten_tabs_at_once_are_independent_and_live(server):
    runs = ["ab"[number % 2] for number in range(10)]
    with ThreadPoolExecutor(10) as pool:
        tabs = list(pool.map(lambda run: Tab(server, runs=[run]), runs))
        assert not any(pool.map(Tab.send, tabs))
        tabs[0].send(live=False)
        append(server.files["a"], curve([3]))
        list(pool.map(Tab.send, tabs))
    steps = {"a": [0, 1, 2, 3], "b": [0, 1, 2]}
    assert [tab.steps() for tab in tabs] == [{"a": [0, 1, 2]}, *({r: steps[r]} for r in runs[1:])]


def test_a_link_and_a_reload_show_the_same_view(server, visit):
    screen = visit(server.url)
    eventually(lambda: screen.drawn("loss") == ["a", "b"])
    append(server.files["b"], curve(range(3, 2000)))
    eventually(lambda: screen.drawn("loss", "x")[1][-1] == 1999)
    screen.run_row("a").click()
    screen.root.get_by_label("Log y").check()
    assert pd.read_csv(screen.download("loss", "CSV").path())["step"].tolist() == list(range(2000))
    screen.drag("loss", (0.25, 0.5), (0.5, 0.5))
    eventually(lambda: "x_range=%5B" in screen.page.evaluate("location.hash"))

    linked = visit(screen.page.url)
    screen.page.reload()
    for each in (screen, linked):
        chart = eventually(lambda each=each: each.chart("loss"))
        assert (each.drawn("loss"), chart["y"]["log"]) == (["b"], True)
        assert chart["x"]["range"] == pytest.approx([500, 1000], abs=10)
    linked.open_tab("Table")
    expect(linked.find("value")).to_have_text(["2", "1,999"])
    assert screen.drawn("loss") == ["b"]


@contextmanager
def proxy_to(server):
    """Another local port, as a tunnel has. Like nginx, it puts the server's address in Host."""

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            status, answer = server.request(self.path.replace("/outer", ""), body, **headers)
            self.send_response(status)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(answer)

        do_POST = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}/outer{server.target}"
        finally:
            proxy.shutdown()


def test_behind_a_proxy_it_works_and_names_stay_text(server, visit):
    shutil.rmtree(server.logs)
    write_hostile_names(server.logs)
    with proxy_to(server) as url:
        check_names_stay_text(visit(url), expect)


def test_tabs_that_vanish_are_forgotten_and_ctrl_c_ends_it_at_once(tmp_path, visit):
    path = write(tmp_path / "a", curve([0, 1]))
    with serving(tmp_path, "--interval", 1, first=FORGET_TABS_SOON) as server:
        screen, tab = visit(f"{server.url}#smoothing=0.5"), Tab(server)
        with socket.create_connection(("127.0.0.1", server.port)) as torn:
            head = f"POST {server.target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
            torn.sendall(head.encode())
        eventually(lambda: time.sleep(0.6) or server.request(body=tab.message())[0] == 410)

        # The page is forgotten between any two polls, and comes back with its view.
        append(path, curve([2]))
        eventually(lambda: screen.drawn("loss", "x") == [[0, 1, 2]])
        assert screen.drawn("loss", "y")[0][1] == pytest.approx(1 / 1.5)

        with socket.create_connection(("127.0.0.1", server.port)) as unfinished:
            unfinished.sendall(head.encode())
            server.process.send_signal(signal.SIGINT)
            assert server.process.communicate(timeout=30) == ("", "")
        assert server.process.returncode == 130
    expect(screen.find("failure")).to_contain_text("tbframe serve does not answer")
    expect(screen.root.get_by_label("Live")).to_be_hidden()


def test_it_takes_the_reading_options_and_says_who_can_reach_it(tmp_path):
    write(tmp_path / "logs" / "a", curve([0]), curve([0], "other"))
    options = "--tags", "other", "--restarts", "keep", "--cache", tmp_path / "index"
    with serving(tmp_path / "logs", "--host", "0.0.0.0", *options) as server:
        assert f"//{socket.gethostname()}:" in server.url
        assert "Anyone on a network that reaches" in server.process.stderr.readline()
        parts = Tab(server).parts
        assert (parts["selection"]["tags"], parts["settings"]["restarts"]) == (["other"], "keep")
        assert server.request(Host="192.0.2.1")[0] == server.request(Host=socket.gethostname())[0]
        assert server.request(Host="other.example")[0] == 403
    assert any((tmp_path / "index").iterdir())


def test_a_port_in_use_and_a_bad_path_get_one_line(server, tmp_path, capsys):
    for arguments, message in [
        ([tmp_path, "--port", server.port], "Address already in use. Use another --port"),
        ([tmp_path, "--port", 70_000], "from 0 to 65535"),
        ([tmp_path, "--interval", 0], "seconds above 0"),
        ([tmp_path / "nowhere"], "nowhere"),
    ]:
        assert main(["serve", *map(str, arguments)]) == 2
        printed, complaint = capsys.readouterr()
        assert (printed, complaint.count("\n")) == ("", 1)
        assert message in complaint


def test_a_missing_extra_gets_one_line(tmp_path):
    line = command(tmp_path, first="sys.modules['uvicorn'] = None")
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "tbframe[serve]" in done.stderr
