"""Log folders as people really have them."""

import errno
import gzip
import io
import os
import tarfile

import pytest

import tbframe
from tests.events import (
    NAME,
    T0,
    curve,
    flipped,
    image,
    joined,
    read_every_way,
    start,
    version,
    write,
)
from tests.platforms.marks import not_on_windows

RECORDS = [version(), *curve(range(500))]
LOG = joined(RECORDS)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"


def skipped(logs, match):
    """The statuses that a read reports; the good run's rows must all be there."""
    write(logs / "good", LOG)
    with pytest.warns(tbframe.CorruptLogWarning, match=match) as caught:
        assert read_every_way(logs)["step"].tolist() == list(range(500))
    return caught[0].message.problems["status"].tolist()


@pytest.mark.parametrize("contents", [b"", version(), version()[:12]])
def test_a_run_that_has_logged_nothing_is_an_empty_frame(logs, contents):
    write(logs, contents)
    frame = read_every_way(logs, on_corrupt="raise")
    assert frame.empty
    assert list(frame.columns) == ["run", "tag", "step", "wall_time", "value"]
    assert tbframe.Logs(logs).runs()["run"].tolist() == ["logs"]


def tar_of(data):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        member = tarfile.TarInfo(NAME)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (LFS, "git lfs pull"),
        (b"<html>404 Not Found</html>", "no event record"),
        (b"hello", "no event record"),
        (tar_of(LOG), "unpack it"),
        (gzip.compress(tar_of(LOG)), "unpack it"),
    ],
    ids=["lfs", "html", "tiny", "tar", "tar.gz"],
)
def test_a_foreign_file_is_named_with_its_cause(logs, contents, cause):
    write(logs / "other", contents)
    assert skipped(logs, f"other/{NAME}.*{cause}") == ["not_event_file"]


@pytest.mark.parametrize("target", ["gone", NAME])
@not_on_windows("symbolic links")
def test_a_dangling_or_looping_link_is_unreadable(logs, target):
    (logs / "other").mkdir(parents=True)
    (logs / "other" / NAME).symlink_to(target)
    assert skipped(logs, "link") == ["unreadable"]


@pytest.mark.parametrize(
    "name",
    [
        f"._{NAME}",
        f".{NAME}.crc",
        f".{NAME}.swp",
        f"{NAME}~",
        f"{NAME}:Zone.Identifier",
        f"{NAME}.metadata",
        f"{NAME}.lock",
        f"{NAME}.dvc",
        f".{NAME}.icloud",
        f"{NAME}.md5",
        f"{NAME}.sagemaker-uploaded",
        f"{NAME}_.gstmp",
        f".{NAME}.Xa3bQ9",
        f"{NAME}.part",
        f".syncthing.{NAME}.tmp",
        f"{NAME}.profile-empty",
    ],
)
def test_sidecars_and_unfinished_transfers_add_nothing_and_say_nothing(logs, name):
    write(logs / "a", LOG)
    for contents in (b"[ZoneTransfer]\r\nZoneId=3", b"", bytes(4096), LOG[:5000] + bytes(99)):
        write(logs / "a", contents, name=name)
        assert read_every_way(logs)["step"].tolist() == list(range(500))
    write(logs / "litter", b"x" * 20, name=name)
    assert tbframe.Logs(logs).runs()["run"].tolist() == ["a"]


def test_a_real_log_is_read_even_if_named_like_a_sidecar(logs):
    write(logs, LOG, name="events.out.tfevents.1.host.tmp")
    assert len(read_every_way(logs)) == 500


@pytest.mark.parametrize(
    "copy", [LOG, LOG[:7001], gzip.compress(LOG)], ids=["same", "stale", "gzip"]
)
def test_a_copy_in_the_same_run_is_read_once(logs, copy):
    write(logs / "a", LOG)
    write(logs / "a", copy, name=f"{NAME} (1)")
    write(logs / "b", LOG)
    frame = read_every_way(logs, restarts="keep")
    assert frame["step"].tolist() == [*range(500), *range(500)]


def test_a_damaged_copy_is_reported_and_adds_nothing(logs):
    write(logs / "good", flipped(LOG, len(version()) + 20), name=f"{NAME} copy")
    assert skipped(logs, "copy") == ["bad_checksum"]


def test_a_stale_copy_beside_a_damaged_log_adds_no_duplicates(logs):
    write(logs, RECORDS[:21], flipped(RECORDS[21], 20), RECORDS[22:])
    write(logs, RECORDS[:51], name=f"{NAME}.bak")
    with pytest.warns(tbframe.CorruptLogWarning):
        assert read_every_way(logs)["step"].tolist() == [*range(20), *range(21, 500)]


def test_a_stale_copy_does_not_undo_a_restart(logs):
    write(logs, LOG, start(50, T0 + 999), RECORDS[1][:20])
    write(logs, LOG, name="tfevents")
    with pytest.warns(tbframe.RestartWarning):
        assert len(read_every_way(logs)) == 50


def test_a_transfer_with_holes_does_not_displace_the_log(logs):
    write(logs, RECORDS[:301])
    write(
        logs,
        RECORDS[:101],
        bytes(len(joined(RECORDS[101:201]))),
        RECORDS[201:],
        name=f"{NAME}.part",
    )
    assert read_every_way(logs)["step"].tolist() == list(range(300))


def test_a_set_aside_log_is_read_even_if_its_start_is_damaged(logs):
    write(logs, flipped(LOG, 20), name=f"{NAME}.old")
    with pytest.warns(tbframe.CorruptLogWarning):
        assert len(read_every_way(logs)) == 500


def test_files_that_differ_in_one_value_are_not_copies(logs):
    write(logs, RECORDS)
    write(
        logs, RECORDS[:251], curve([250], plus=0.5, time=T0 + 250), RECORDS[252:], name="b.tfevents"
    )
    assert len(read_every_way(logs)) == 1000


def test_a_gzipped_log_gives_every_kind(logs):
    write(logs, gzip.compress(LOG), gzip.compress(image("i", 1, b"pixels")), name=f"{NAME}.gz")
    assert read_every_way(logs)["step"].tolist() == list(range(500))
    assert read_every_way(logs, kind="images")["value"][0].read() == b"pixels"


def test_a_truncated_gzip_gives_its_start_and_a_warning(logs):
    write(logs, gzip.compress(LOG)[:-500], name=f"{NAME}.gz")
    with pytest.warns(tbframe.CorruptLogWarning, match="ends early"):
        steps = read_every_way(logs)["step"].tolist()
    assert 300 < len(steps) < 500
    assert steps == list(range(len(steps)))


@not_on_windows("named pipes")
def test_a_folder_or_pipe_named_like_an_event_file(logs):
    write(logs / NAME, LOG)
    os.mkfifo(logs / f"{NAME}.pipe")
    assert set(read_every_way(logs)["run"]) == {NAME}


def test_no_permission_is_reported_and_tried_again(logs, unprivileged):
    write(logs / "good", LOG)
    forbidden = [write(logs / "file", LOG), write(logs / "folder", LOG).parent]
    for path in forbidden:
        path.chmod(0)
    said = unprivileged(f"print(len(tbframe.read_tfevents({str(logs)!r})))")
    assert said.stdout.split() == ["500"]
    assert said.stderr.count("Permission denied") == 2
    for path in forbidden:
        path.chmod(0o755)
    assert len(read_every_way(logs)) == 1500


@pytest.mark.parametrize("fault", ["vanishes", "shrinks", "fails"])
def test_a_file_that_changes_between_listing_and_reading(logs, monkeypatch, fault):
    write(logs / "good", LOG)
    victim = write(logs / "victim", LOG)
    real_open = open

    class Faulty(io.FileIO):
        def readinto(self, buffer):
            if fault == "fails":
                raise OSError(errno.EIO, "Input/output error")
            os.truncate(victim, len(joined(RECORDS[:11])))
            return super().readinto(buffer)

    def interfering_open(path, *args, **kwargs):
        if path != victim.as_posix():
            return real_open(path, *args, **kwargs)
        if fault == "vanishes":
            victim.unlink()
        return Faulty(path)

    with monkeypatch.context() as patch:
        patch.setattr("builtins.open", interfering_open)
        opened = tbframe.Logs(logs, on_corrupt="ignore")
    assert len(opened.read()) == (510 if fault == "shrinks" else 500)
    assert opened.problems()["status"].tolist() == ([] if fault == "shrinks" else ["unreadable"])
    assert len(opened.refresh().read()) == {"vanishes": 500, "shrinks": 510, "fails": 1000}[fault]


def test_copies_are_found_among_many_files_with_one_wall_time(logs):
    for number in range(300):
        write(logs, curve([0], f"tag{number}"), name=f"{NAME}.{number}")
    write(logs, curve([0], "tag7"), name=f"{NAME}.7.copy")
    frame = read_every_way(logs)
    assert len(frame) == frame["tag"].nunique() == 300


def test_copies_are_found_among_many_files_that_share_their_first_point(logs):
    for rank in range(40):
        records = [*curve([0]), *curve(range(1, 5), plus=rank / 64, time=T0 + 1)]
        write(logs, records, name=f"tfevents.{rank}")
        if rank in (7, 30):
            write(logs, records[: rank // 7 + 1], name=f"tfevents.{rank}.stale")
    assert len(read_every_way(logs, restarts="keep")) == 40 * 5
