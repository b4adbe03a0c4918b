"""``--json``."""

import json
import math
from pathlib import Path

import pytest

from tests.events import NAME, curve, flipped, scalar, write

LOGS = Path("logs")


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def _logs(cli):
    write(LOGS / "lr=1", curve(range(3), plus=1))
    write(LOGS / "lr=2", scalar("loss", 0, 0.5), scalar("é\x9b", 1, math.inf))


def test_ls_gives_one_table(cli):
    first, second = strictly(cli("ls", "logs", "--json").out)
    assert (first["run"], first["count"], second["run"]) == ("lr=1", 3, "lr=2")
    assert first["last_time"] == "2023-11-14T22:13:22.000000Z"
    tags = cli("ls", "logs", "--tags", "--json").out
    assert tags.isascii()
    assert [(row["tag"], row["runs"]) for row in strictly(tags)] == [("loss", 2), ("é\x9b", 1)]
    files = strictly(cli("ls", "logs", "--files", "--json").out)
    assert Path(files[0]["file"]).samefile(LOGS / "lr=1" / NAME)
    nothing = cli("ls", "logs", "--tags", "none", "--json")
    assert (strictly(nothing.out), "No tag matches" in nothing.err) == ([], True)


def test_best_gives_null_for_what_is_unknown(cli):
    groups = strictly(cli("best", "logs", "loss", "min", "--by", "lr", "--json").out)
    assert [(row["lr"], row["mean"], row["std"]) for row in groups] == [
        (2, 0.5, None),
        (1, 1, None),
    ]


def test_tail_gives_a_line_for_each_row(cli):
    write(LOGS / "lr=3", scalar("loss", 9, math.nan))
    lines = cli("tail", "logs", "--timeout", 0, "--json").out.splitlines()
    assert [strictly(line)["value"] for line in lines] == [0.5, "Infinity", 3, None]


def test_verify_gives_the_problems_and_its_status(cli):
    assert cli("verify", "logs", "--json") == (0, "[]\n", "")
    first, second = curve(range(2))
    write(LOGS / "lr=1", first, flipped(second, 20), first)
    done = cli("verify", "logs", "--json")
    [problem] = strictly(done.out)
    assert (done.status, problem["offset"], problem["status"]) == (1, len(first), "bad_checksum")


def test_cache_info(cli, cache_dir):
    cli("ls", "logs")
    [info] = strictly(cli("cache", "info", "--json").out)
    assert (info["path"], info["files"]) == (str(cache_dir), 2)
