"""Exactly the untouched records come back, and the rest is reported."""

import struct
from itertools import accumulate

import numpy as np
import pytest

import tbframe
from tests.events import (
    NAME,
    append,
    curve,
    event,
    flipped,
    header,
    image,
    joined,
    read_and_warnings,
    read_every_way,
    record,
    scalar,
    version,
    write,
)
from tests.platforms.marks import not_on_windows

RECORDS = curve(range(100))
OFFSETS = [0, *accumulate(map(len, RECORDS))]
AT, SIZE = OFFSETS[50], len(RECORDS[50])
BEFORE, MIDDLE, AFTER = RECORDS[:50], RECORDS[50], RECORDS[51:]
PAYLOAD = MIDDLE[12:-4]


def check(logs, lost, *problems):
    """The steps in ``lost`` are missing, and these (offset, length, status) are reported."""
    with pytest.warns(tbframe.CorruptLogWarning) as caught:
        frame = read_every_way(logs)
    assert frame["step"].tolist() == frame["value"].tolist() == sorted(set(range(100)) - set(lost))
    [warning] = [each.message for each in caught]
    assert f"{(logs / NAME).as_posix()}: at byte {problems[0][0]:,}" in str(warning)
    opened = tbframe.Logs(logs)
    for table in (warning.problems, opened.problems(), opened.verify()):
        assert list(table[["offset", "length", "status"]].itertuples(False, None)) == list(problems)
        assert set(table["file"]) == {(logs / NAME).as_posix()}
    assert opened.records()["length"].sum() == (logs / NAME).stat().st_size


@pytest.mark.parametrize(
    ("middle", "status"),
    [
        pytest.param(flipped(MIDDLE, -5), "bad_checksum", id="flipped value"),
        pytest.param(flipped(MIDDLE, -1), "bad_checksum", id="flipped payload checksum"),
        pytest.param(flipped(MIDDLE, 0), "bad_framing", id="flipped length"),
        pytest.param(flipped(MIDDLE, 9), "bad_framing", id="flipped length checksum"),
        pytest.param(bytes(3 << 20), "bad_framing", id="hole of several chunks"),
        pytest.param(b"Epoch 3: loss 0.25\n", "bad_framing", id="printed text"),
        pytest.param(MIDDLE[:5], "bad_framing", id="torn in the header"),
        pytest.param(MIDDLE[:20], "bad_framing", id="torn in the payload"),
        pytest.param(header(2**60) + b"x", "bad_framing", id="2**60 bytes"),
        pytest.param(header(10**6) + b"x", "bad_framing", id="more than is left"),
        pytest.param(header(3 * SIZE - 4), "bad_framing", id="torn, ending on a boundary"),
        pytest.param(record(b"\xff\xff\xff"), "undecodable", id="invalid protobuf"),
        pytest.param(record(PAYLOAD[:-1]), "undecodable", id="short protobuf"),
        pytest.param(record(PAYLOAD.replace(b"loss", b"lo\xffs")), "undecodable", id="not UTF-8"),
        pytest.param(record(bytes(2 << 20)), "undecodable", id="large invalid protobuf"),
        pytest.param(flipped(image("i", 0, bytes(2 << 20)), 999), "bad_checksum", id="large image"),
        pytest.param(
            flipped(image("i", 0, joined(curve([777, 778]))), 14),
            "bad_checksum",
            id="records inside a damaged payload",
        ),
    ],
)
def test_one_damaged_place(logs, middle, status):
    write(logs, BEFORE, middle, AFTER)
    check(logs, [50], (AT, len(middle), status))


def test_every_flipped_bit_costs_exactly_its_record(logs):
    for bit in range(0, 8 * SIZE, 3):
        write(logs, RECORDS[48:50], flipped(MIDDLE, bit // 8, 1 << bit % 8), RECORDS[51:53])
        frame, said = read_and_warnings(logs, cache=False)
        assert frame["value"].tolist() == [48, 49, 51, 52]
        assert [warning.problems["offset"].tolist() for warning in said] == [[2 * SIZE]]


def test_a_hole_across_records(logs):
    data = joined(RECORDS)
    write(logs, data[: AT + 20], bytes(500), data[AT + 520 :])
    lost = range(50, 51 + 519 // SIZE)
    check(logs, lost, (AT, len(lost) * SIZE, "bad_framing"))


def test_the_first_and_last_records_can_be_damaged_too(logs):
    write(logs, flipped(RECORDS[0], 1), RECORDS[1:-1], flipped(RECORDS[-1], 20))
    check(logs, [0, 99], (0, OFFSETS[1], "bad_framing"), (OFFSETS[99], SIZE, "bad_checksum"))


def test_one_bad_value_costs_its_whole_record_and_no_more(logs):
    values = [{"tag": "loss", "simple_value": 50}, {"tag": "oops", "simple_value": 1}]
    bad = record(event(50, summary={"value": values})[12:-4].replace(b"oops", b"oo\xc3s"))
    write(logs, BEFORE, bad, AFTER)
    check(logs, [50], (AT, len(bad), "undecodable"))


@pytest.mark.parametrize("cut", [1, 4, 5, SIZE - 12, SIZE - 1])
def test_a_half_written_record_is_no_damage_and_appears_once_whole(logs, cut):
    path = write(logs, BEFORE, MIDDLE[:-cut])
    assert len(read_every_way(logs, on_corrupt="raise")) == 50
    problems = tbframe.Logs(logs).problems()
    assert problems[["offset", "length", "status"]].to_numpy().tolist() == [
        [AT, SIZE - cut, "incomplete"]
    ]
    append(path, MIDDLE[-cut:])
    assert read_every_way(logs, on_corrupt="raise")["value"].tolist() == list(range(51))
    assert tbframe.Logs(logs).problems().empty


@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize("hole", [slice(500, 510), slice(990, 1000)], ids=["middle", "tail"])
def test_zeros_that_fill_in_later(logs, hole, grows):
    records = curve(range(1000))
    offset, missing = len(joined(records[: hole.start])), joined(records[hole])
    path = write(logs, records[: hole.start], bytes(len(missing)), records[hole.stop :])
    with pytest.warns(tbframe.CorruptLogWarning, match="zeros in place of records"):
        assert len(read_every_way(logs)) == 990
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(missing)
    append(path, curve([1000] * grows))
    assert read_every_way(logs)["step"].tolist() == list(range(1000 + grows))


def test_lasting_damage_does_not_force_a_rescan(logs):
    path = write(logs, BEFORE, flipped(MIDDLE, 20), curve(range(51, 5000)))
    opened = tbframe.Logs(logs)
    append(path, curve([5000]))
    assert opened.refresh().stats.files_extended == 1
    assert opened.stats.bytes_read < 20_000
    assert opened.problems()["offset"].tolist() == [AT]


def test_a_half_written_payload_that_holds_records_is_judged_again(logs):
    outer = image("i", 0, joined(curve([777]), bytes(9000)))
    path = write(logs, BEFORE, outer[:-100])
    tbframe.Logs(logs)
    append(path, outer[-100:])
    assert read_every_way(logs)["step"].tolist() == list(range(50))


def test_concatenated_files(logs):
    write(logs, version(), BEFORE, version(), MIDDLE, AFTER)
    assert read_every_way(logs)["step"].tolist() == list(range(100))


def test_on_corrupt(logs):
    write(logs / "bad", BEFORE, flipped(MIDDLE, 20), AFTER)
    write(logs / "good", RECORDS)
    for _ in ("cold", "warm"):
        with pytest.raises(
            tbframe.CorruptLogError, match=r'(?s)byte .*on_corrupt="warn"'
        ) as caught:
            tbframe.read_tfevents(logs, on_corrupt="raise")
        assert caught.value.problems["offset"].tolist() == [AT]
    assert len(read_every_way(logs, on_corrupt="ignore")) == 199
    assert len(tbframe.Logs(logs, on_corrupt="raise").read(runs="good")) == 100


def test_an_unchecked_index_never_answers_a_checked_read(logs):
    write(logs, BEFORE, MIDDLE[:-8] + struct.pack("<f", 2e11) + MIDDLE[-4:], AFTER)
    unchecked = tbframe.Logs(logs, checksum=False)
    assert set(unchecked.records()["status"]) == {"unchecked"}
    assert unchecked.read()["value"].max() == np.float32(2e11)
    check(logs, [50], (AT, SIZE, "bad_checksum"))
    assert unchecked.verify()["status"].tolist() == ["bad_checksum"]


def test_verify_sees_a_change_in_the_middle_of_a_file_that_grew(logs):
    records = curve(range(1000))
    path = write(logs, records)
    opened = tbframe.Logs(logs)
    with path.open("r+b") as file:
        file.write(joined(records[:500], flipped(records[500], 20), records[501:], curve([1000])))
    assert opened.refresh().problems().empty
    assert opened.verify()["status"].tolist() == ["bad_checksum"]
    assert opened.stats.bytes_read >= path.stat().st_size
    with pytest.warns(tbframe.CorruptLogWarning):
        assert 500 not in read_every_way(logs)["step"].tolist()


@pytest.mark.parametrize("between", ["nothing", "whole records"])
def test_recovery_reads_a_bounded_multiple_of_the_file(logs, between):
    """Thousands of valid headers, each claiming all the rest of the file."""
    count, tail = 1500, image("i", 0, bytes(3 << 20))
    whole = scalar("loss", 1, 1.0) if between == "whole records" else b""
    unit = 12 + len(whole)
    lies = [header((count - at) * unit + len(tail) - 16) + whole for at in range(count)]
    path = write(logs, lies, tail)
    opened = tbframe.Logs(logs, on_corrupt="ignore")
    assert opened.stats.bytes_read < 20 * path.stat().st_size
    assert len(opened.read()) == (count if whole else 0)
    assert len(opened.read(kind="images")) == 1


@not_on_windows("a control character in a name")
def test_a_name_cannot_drive_the_terminal(logs):
    write(logs / "a\x1b[2J", BEFORE, b"printed text")
    _, [warning] = read_and_warnings(logs)
    assert "\x1b" not in str(warning)
