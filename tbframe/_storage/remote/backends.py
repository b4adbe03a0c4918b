"""How each fsspec backend differs from the rest. One that is not listed gets the defaults."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

#: Requests in flight for whole files, where the backend allows several.
CONCURRENCY = 32


def _seek_and_read(file: Any, offset: int, length: int) -> Any:
    file.seek(offset)
    return file.read(length)


class Backend(NamedTuple):
    login_advice: str = "Check the credentials in the URL or in storage_options"
    #: tbframe's extra that installs it.
    extra: str = ""
    #: Whether a URL names one file, may have a query, and cannot be listed.
    is_web: bool = False
    #: Whether the text before an "@" is a user, rather than a container or a repository.
    has_user: bool = True
    #: Whether threads may share it even if it is not asynchronous.
    is_thread_safe: bool = False
    #: Whether ``find`` is one listing. The generic one takes a folder that fails for an empty one.
    lists_recursively: bool = False
    #: Defaults for ``storage_options``, and attributes to set on the file system.
    options: Mapping[str, Any] = {}
    attributes: Mapping[str, Any] = {}
    #: Reads a range of an open file. None to ask ``cat_file``, as asynchronous backends always do.
    read: Callable[[Any, int, int], Any] | None = _seek_and_read
    #: A folder that paths may leave out if everything is in it.
    implicit_folder: str = ""
    #: Returns the details of the archive, whose version stands for that of each member.
    archive_details: Callable[[Any], Any] | None = None


_UNCACHED: dict[str, Any] = {"use_listings_cache": False}
_BOTOCORE = {"max_pool_connections": 2 * CONCURRENCY, "retries": {"total_max_attempts": 2}}
_TABLE = {
    ("s3", "s3a"): Backend(
        "Check the AWS_* variables or your profile, or pass key and secret in storage_options "
        "(anon=True for a public bucket)",
        extra="s3",
        lists_recursively=True,
        options=_UNCACHED | {"config_kwargs": _BOTOCORE},
        attributes={"retries": 1},  # Its attempts would multiply botocore's and ours.
    ),
    ("gs", "gcs"): Backend(
        "Run 'gcloud auth application-default login', or pass token in storage_options "
        "(token='anon' for a public bucket)",
        extra="gcs",
        lists_recursively=True,
        options=_UNCACHED,
    ),
    ("az", "abfs", "abfss", "wasb", "wasbs"): Backend(has_user=False, lists_recursively=True),
    ("hf",): Backend(
        "Set HF_TOKEN, or pass token in storage_options",
        has_user=False,
        is_thread_safe=True,
        lists_recursively=True,
    ),
    # A range of a compressed reply is not a range of the file.
    ("http", "https"): Backend(is_web=True, options={"headers": {"Accept-Encoding": "identity"}}),
    ("github",): Backend(has_user=False),
    ("memory",): Backend(has_user=False, read=None),
    # A plain read waits for each 32 KiB in turn.
    ("sftp", "ssh"): Backend(read=lambda file, *span: b"".join(file.readv([span]))),
    ("zip",): Backend(lists_recursively=True),
    # "tar -C logs ." makes a folder named ".". Members have no checksum, and often a fixed time.
    ("tar",): Backend(implicit_folder="/.", archive_details=lambda fs: fs.of.fs.info(fs.of.path)),
}


def backend_for(protocol: str) -> Backend:
    return next((row for names, row in _TABLE.items() if protocol in names), Backend())
