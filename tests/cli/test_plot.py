"""``tbframe plot``, in a pipe and on a pseudo-terminal."""

import math
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.events import append, curve, scalar, write

LOGS = Path("logs")
ESCAPE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
DOTS = re.compile("[\u2801-\u28ff]")


@pytest.fixture
def terminal(cli, monkeypatch):
    """Run the command as if on a terminal of some size."""

    def run(columns, lines, *arguments):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("LINES", str(lines))
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        return cli(*arguments)

    monkeypatch.delenv("NO_COLOR", raising=False)
    return run


def labelled_rows(out):
    """The labels of the y axis, from the top, each with what is drawn in its row."""
    return [(float(m[1]), m[2]) for m in re.finditer(r"^ *(\S+) │(.*)│$", out, re.MULTILINE)]


def test_a_pipe_gets_a_mark_for_each_run_where_its_values_are(cli):
    write(LOGS / "rising", curve(range(101)))
    write(LOGS / "falling", [scalar("loss", step, 100 - step) for step in range(101)])
    done = cli("plot", "logs")
    assert (done.status, done.err) == (0, "")
    assert "\x1b" not in done.out
    assert done.out.splitlines()[0] == "loss"
    assert done.out.splitlines()[-1] == "x: step  ** falling  oo rising"
    (high, top), *_, (low, bottom) = labelled_rows(done.out)
    assert (high, top[0], top[-1]) == (100, "*", "o")
    assert (low, bottom[0], bottom[-1]) == (0, "o", "*")


def test_a_log_axis_is_labelled_with_values_and_says_what_it_leaves_out(cli):
    write(LOGS / "a", [scalar("loss", at, value) for at, value in enumerate([1e4, 1, 0, 1e-7])])
    out = cli("plot", "logs", "--logy").out
    assert [label for label, _ in labelled_rows(out)] == [1e4, 1, 1e-3, 1e-7]
    assert "loss: a log axis leaves out values of 0 or less" in out


def test_smoothing_and_filters_change_what_is_drawn(cli):
    write(LOGS / "a", scalar("loss", 0, 4), scalar("loss", 1, 1), scalar("loss", 2, 99))
    write(LOGS / "b", curve(range(3), "other"))
    out = cli("plot", "logs", "--smooth", 0.5, "--steps", ":2", "--tags", "loss").out
    labels = [label for label, _ in labelled_rows(out)]
    assert (labels[0], labels[-1]) == (4, 2)
    assert "other" not in out


def test_by_averages_the_runs_of_a_group(cli):
    for seed in range(2):
        write(LOGS / f"lr=0.1,seed={seed}", curve(range(5), plus=10 * seed))
    out = cli("plot", "logs", "--by", "lr").out
    assert (labelled_rows(out)[0][0], labelled_rows(out)[-1][0]) == (9, 5)
    assert "** lr=0.1" in out


@pytest.mark.parametrize(
    "values", [[1], [2, 2], [math.nan], [1, math.inf, 2], [-3e38, 3e38], [1, 1 + 2e-7]], ids=str
)
@pytest.mark.parametrize("flags", ["", "--logy --logx", "-x wall_time", "-x elapsed"])
def test_any_values_can_be_drawn(cli, values, flags):
    write(LOGS / "a", [scalar("loss", step, value) for step, value in enumerate(values)])
    done = cli("plot", "logs", *flags.split())
    assert (done.status, done.err) == (0, "")
    assert ("NaN or infinite in a" in done.out) == (not all(map(math.isfinite, values)))


@pytest.mark.parametrize(("columns", "lines"), [(80, 24), (200, 60), (120, 12), (40, 30)])
def test_it_fits_the_terminal_with_room_for_the_prompt(terminal, sweep, columns, lines):
    out = terminal(columns, lines, "plot", "logs").out
    shown = ESCAPE.sub("", out).splitlines()
    assert lines - 5 <= len(shown) < lines
    assert columns - 8 <= max(map(len, shown)) <= columns
    assert DOTS.search(out)
    assert "\x1b[38;5;" in out
    assert ("Choose with --tags" in out) == (out.count("┌") < 4)
    assert "loss" in shown[0]


def test_no_color_tells_runs_apart_by_marks(terminal, sweep, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    out = terminal(80, 24, "plot", "logs", "--tags", "val/loss", "--runs", "*adam,seed=0").out
    assert "\x1b" not in out
    assert re.search(r"\*\* lr=0.001.*oo lr=0.01", out)


def test_names_cannot_drive_or_overflow_the_terminal(terminal):
    write(LOGS / ("r" * 100), curve(range(3), "\x1b[2J" + "損失" * 40))
    out = terminal(60, 20, "plot", "logs").out
    assert "\x1b[2J" not in out
    shown = ESCAPE.sub("", out).splitlines()
    assert max(len(line) + line.count("損") + line.count("失") for line in shown) <= 60


def test_a_picture_is_written_in_the_format_of_its_name(cli, sweep):
    done = cli("plot", "logs", "--tags", "val/loss", "--by", "lr", "-o", "loss.png")
    assert done == (0, "", "Wrote loss.png\n")
    with Image.open("loss.png") as picture:
        assert picture.format == "PNG"
    assert "names no known format" in cli("plot", "logs", "-o", "loss.doc").err


def test_nothing_to_draw_is_an_error_with_a_hint(cli, sweep):
    done = cli("plot", "logs", "--tags", "val/los")
    assert done.status == 2
    assert "Did you mean 'val/loss'" in done.err


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_follow_draws_again_for_new_values_and_a_new_size(tmp_path):
    import termios

    path = write(tmp_path / "a", curve(range(3)))
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (20, 60))
    environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
    command = [sys.executable, "-m", "tbframe", "plot", tmp_path, "-f", "--interval", "0.05"]
    process = subprocess.Popen(
        [*command, "--timeout", "60"], stdout=theirs, env=environment | {"PYTHONUTF8": "1"}
    )
    os.close(theirs)

    def next_picture():
        data = b""
        while not re.search(rb"x: step.*\n", data):
            data += os.read(ours, 1 << 16)
        assert data.startswith(b"\x1b[H\x1b[J")
        return ESCAPE.sub("", data.decode()).replace("\r", "")

    try:
        assert labelled_rows(next_picture())[0][0] == 2
        append(path, scalar("loss", 3, 50))
        assert labelled_rows(picture := next_picture())[0][0] == 50
        assert len(picture.splitlines()) == 19
        termios.tcsetwinsize(ours, (30, 100))
        assert len(next_picture().splitlines()) == 29
    finally:
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 143
        os.close(ours)


def test_follow_ends_after_its_timeout(cli):
    write(LOGS / "a", curve(range(3)))
    done = cli("plot", "logs", "--follow", "--timeout", 0)
    assert (done.status, done.out.count("┌")) == (0, 1)


def test_a_tag_serves_as_the_x_axis(cli, tmp_path):
    tokens = [scalar("tokens", step, 1000 + 500 * step) for step in range(9)]
    write(tmp_path / "run", curve(range(9)), tokens)
    done = cli("plot", tmp_path, "--tags", "loss", "-x", "tokens")
    assert (done.status, done.err) == (0, "")
    assert done.out.count("tokens") == done.out.count("x: tokens") == 1
    assert re.search(r"\b2,?000 +3,?000 +4,?000\b", done.out)
    assert "Did you mean 'tokens'" in cli("plot", tmp_path, "-x", "token").err
    assert "no other tag" in cli("plot", tmp_path, "--tags", "tokens", "-x", "tokens").err
