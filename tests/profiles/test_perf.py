import gzip
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tbframe.errors import ProfileError, ProfileWarning
from tbframe.profiles import read_perf_report
from tests.profiles.traces import DATA

PERF = DATA / "perf"
BEFORE = (PERF / "before.txt").read_text()
SHARES = {
    "__libc_start_call_main": [0, 1],
    "main": [0, 1],
    "step": [0, 1],
    "multiply": [0.8247, 0.8247],
    "add": [0.1753, 0.1753],
}


def shares(report):
    return {row.name: [row.self_share, row.total_share] for row in report.itertuples()}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "report.txt").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return read_perf_report(tmp_path / "report.txt")

    return read


@pytest.mark.parametrize(
    ("version", "count", "share"), [("0.4", 46604750000, 0.1462), ("0.5.1", 38010500000, 0.1486)]
)
def test_corpus_reports(corpus, version, count, share):
    path = corpus / "perf" / f"deepvariant-{version}.txt"
    report = read_perf_report(path)

    assert report["name"].tolist() == re.findall(r",\[\.\] (.*)", path.read_text())
    word = report.set_index("name").loc["sw_sse2_word"]
    assert word[["object", "event", "self_share"]].tolist() == ["libssw.so", "cpu-clock", share]
    assert word["self_amount"] == pytest.approx(share * count)


@pytest.mark.parametrize("layout", ["before", "separated", "folded", "verbose", "header"])
def test_layouts_of_one_recording_agree(layout):
    report = read_perf_report(PERF / f"{layout}.txt").set_index("name", drop=False)

    assert shares(report) == SHARES
    assert report["object"]["__libc_start_call_main"] == "libc.so.6"
    assert set(report["command"]) == {"work"}
    assert report["self_amount"]["add"] == pytest.approx(13_500_000, rel=1e-3)
    assert report["total_amount"]["main"] == 77_000_000
    assert report["hardware"].notna().all() == (layout == "header")


def test_what_a_report_leaves_out_is_missing():
    report = read_perf_report(PERF / "self-only.txt")
    assert report["self_share"].tolist() == [0.8247, 0.1753]
    assert report[["object", "total_share", "total_amount"]].isna().all(axis=None)

    with pytest.warns(ProfileWarning, match="no amounts"):
        report = read_perf_report(PERF / "quiet.txt")
    assert shares(report) == SHARES
    assert report["self_amount"].isna().all()


def test_each_event_has_its_own_rows_and_count():
    def used(name):
        report = read_perf_report(PERF / name).query("self_share > 0")
        return report.set_index(["event", "name"]).sort_index()

    separate, grouped = used("two-events.txt"), used("group-periods.txt")
    assert grouped["self_amount"].groupby("event").sum().tolist() == [52_500_000, 56]
    pd.testing.assert_frame_equal(separate, grouped, rtol=1e-2)

    with pytest.warns(ProfileWarning, match="--no-group"):
        assert used("group.txt")["self_share"].equals(separate["self_share"])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: re.sub(r"(\d)\.(\d\d%)", r"\1,\2", text),
        lambda text: re.sub(r"(\S+%)", "\x1b[31m\\1\x1b[m", text),
        lambda text: re.sub(" +", " ", text),
        lambda text: re.sub(
            "(?m)^", "    ", f"Here is mine, at 12.5% of the time:\n```\n{text}```"
        ),
    ],
    ids=["powershell", "bom", "gzip", "decimal comma", "colour", "web page", "markdown"],
)
def test_a_report_survives_the_way_it_was_saved(read, saved):
    pd.testing.assert_frame_equal(read(saved(BEFORE)), read(BEFORE))


@pytest.mark.parametrize("gap", ["  ", " ,", "\t", "|", ":", " "])
def test_names_keep_their_spaces_and_separators(read, gap):
    symbol = "std::map<int, long>::operator|(a [.] b)"
    lines = [
        "# Event count (approx.): 200",
        gap.join(["# Overhead", "Command", "Shared Object", "Symbol"]),
        gap.join(["  50.00%", "Web Content", "libxul.so", f"[.] {symbol}"]),
    ]
    [row] = read("\n".join(lines)).itertuples()
    assert (row.command, row.object, row.name) == ("Web Content", "libxul.so", symbol)
    assert row.self_amount == 100


def test_a_blank_source_and_a_quiet_separated_report(read):
    titles = "# Event count (approx.): 10\n# Overhead  Symbol size  Symbol  Source File\n"
    rows = "  60.00%  164  [.] main    a.c\n  40.00%  unknown  [.] f(a b)       \n"
    assert read(titles + rows)["name"].tolist() == ["main", "f(a b)"]

    with pytest.warns(ProfileWarning, match="no amounts"):
        assert shares(read(" 82.47% , 17.53% ,work ,libc.so.6,[.] f\n")) == {"f": [0.1753, 0.8247]}


def test_the_ipc_column_is_not_part_of_the_name(read):
    report = read(
        "# Event count (approx.): 10\n"
        "# Overhead  Symbol      IPC   [IPC Coverage]\n"
        "    60.00%  [.] main    -      -\n"
        "    40.00%  [k] f(a b)  1.10  [ 54.8%]\n"
    )
    assert report["name"].tolist() == ["main", "f(a b)"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no symbol rows"),
        ("step,loss\n1,0.5\n", "no symbol rows"),
        (b"PERFILE2\x68\0\0", "a perf recording"),
        ((PERF / "hierarchy.txt").read_text(), "without --hierarchy"),
        (BEFORE[: BEFORE.index("[.] multiply")], "line 39"),
    ],
    ids=range(5),
)
def test_other_files_are_errors_that_name_the_cause(read, content, cause):
    with pytest.raises(ProfileError, match=rf"report\.txt .*{cause}"):
        read(content)


def test_a_path_must_name_one_file(tmp_path):
    with pytest.raises(ValueError, match="Pass one report"):
        read_perf_report(PERF)
    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        read_perf_report(tmp_path / "absent.txt")


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_a_fresh_report_accounts_for_all_its_events(tmp_path, read):
    def perf(*arguments):
        command = ["perf", "--buildid-dir", tmp_path / "ids", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)

    work = [sys.executable, "-c", "sum(range(3 * 10**6))"]
    if perf("record", "-o", "perf.data", "-N", "-g", "-e", "cpu-clock:u", "--", *work).returncode:
        pytest.skip("perf may not record here")
    text = perf("report", "-i", "perf.data", "--stdio", "--show-total-period").stdout
    report = read(text)

    assert report["self_amount"].sum() == int(re.search(rb"approx\.\): (\d+)", text)[1])
    separated = read(perf("report", "-i", "perf.data", "--stdio", "-t", "\t").stdout)
    assert separated[["name", "object", "self_share"]].equals(
        report[["name", "object", "self_share"]]
    )
