"""Recognize files that are named like event files but are something else."""

from tbframe._scan.checksums import HEADER, declared_length

_ARCHIVE = "an archive or a compressed file; unpack it first"
_SIGNATURES = [
    (0, b"version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to fetch the log"),
    (0, b"/annex/objects/", "a git-annex pointer; run `git annex get` to fetch the log"),
    (0, b"\x00\x05\x16\x07", "macOS metadata about another file"),
    (0, b"b0VIM ", "an editor's swap file"),
    (0, b"PK\x03\x04", _ARCHIVE),
    (257, b"ustar", _ARCHIVE),
    (0, b"\x28\xb5\x2f\xfd", _ARCHIVE),
    (0, b"\xfd7zXZ\x00", _ARCHIVE),
    (0, b"7z\xbc\xaf", _ARCHIVE),
    (0, b":W&B", "a Weights & Biases (W&B) run, not a TensorBoard log"),
    (0, b"BZh", _ARCHIVE),
    (0, b"\x1f\x8b\x08", _ARCHIVE),
]


def starts_with_record(head: bytes) -> bool:
    return declared_length(head[:HEADER]) is not None


def is_gzip(head: bytes) -> bool:
    return head.startswith(b"\x1f\x8b\x08") and not starts_with_record(head)


def known_foreign(head: bytes) -> str | None:
    """Say what a file is, if its first bytes show that it is no log.

    Such a file is not searched for records: those in an archive belong to many runs.
    """
    if starts_with_record(head):
        return None
    return next((what for at, magic, what in _SIGNATURES if head.startswith(magic, at)), None)
