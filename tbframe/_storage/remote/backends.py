"""How each fsspec backend differs from the rest. One that is not listed gets the defaults."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

#: Requests in flight for whole files, where the backend allows several.
CONCURRENCY = 32
#: How long a server may say nothing before the request counts as failed.
SILENCE_SECONDS = 25


def _seek_and_read(file: Any, offset: int, length: int) -> Any:
    file.seek(offset)
    return file.read(length)


class Backend(NamedTuple):
    login_advice: str = "Check the credentials in the URL or in storage_options"
    #: tbframe's extra that installs it, and the package in that extra.
    extra: tuple[str, str] | None = None
    #: Whether a URL names one file, may have a query, and cannot be listed.
    is_web: bool = False
    #: Whether the text before an "@" is a user, rather than a container or a repository.
    has_user: bool = True
    #: A start of a path that the backend accepts, but leaves out of the names that it returns.
    optional_prefix: str = ""
    #: Whether threads may share it even if it is not asynchronous.
    is_thread_safe: bool = False
    #: Whether ``find`` is one listing. The generic one takes a folder that fails for an empty one.
    lists_recursively: bool = False
    #: Returns defaults for ``storage_options``, given the user's.
    options: Callable[[dict[str, Any]], dict[str, Any]] = lambda given: {}
    #: Turns off the new file system's own retries, which would multiply ours.
    limit_retries: Callable[[Any], None] = lambda system: None
    #: Reads a range of an open file. None to ask ``cat_file``, as asynchronous backends always do.
    read: Callable[[Any, int, int], Any] | None = _seek_and_read
    #: Returns a listed file's Content-Encoding, if that makes it come unpacked.
    encoding: Callable[[Any], str | None] = lambda details: None
    #: How the message of a refusal starts, if nothing else marks it as one.
    refusal: str | None = None
    #: Whether it takes its archive as an open file, in the option ``fo``.
    is_archive: bool = False
    #: A folder that paths may leave out if everything is in it.
    implicit_folder: str = ""
    #: Returns the details of a remote archive, if its members have no version of their own.
    archive_details: Callable[[Any], Any] | None = None


def _s3_options(_given: dict[str, Any]) -> dict[str, Any]:
    botocore = {"max_pool_connections": 2 * CONCURRENCY, "retries": {"total_max_attempts": 2}}
    return {"use_listings_cache": False, "config_kwargs": botocore}


def _timeout() -> Any:
    import aiohttp

    return aiohttp.ClientTimeout(sock_connect=SILENCE_SECONDS, sock_read=SILENCE_SECONDS)


def _web_options(_given: dict[str, Any]) -> dict[str, Any]:
    # A range of a compressed reply is not a range of the file.
    return {"headers": {"Accept-Encoding": "identity"}, "client_kwargs": {"timeout": _timeout()}}


def _gcs_options(given: dict[str, Any]) -> dict[str, Any]:
    # Older versions put requests_timeout in place of the session's even if it is None. A number
    # would limit a whole download.
    timeout = (given.get("session_kwargs") or {}).get("timeout") or _timeout()
    session = _gcs_session()
    return {"use_listings_cache": False, "session_kwargs": session, "requests_timeout": timeout}


@functools.cache  # fsspec reuses a file system only for the same objects.
def _gcs_session() -> dict[str, Any]:
    """gcsfs retries for over 30 s and has no option against it, but lets other errors through."""
    import aiohttp

    async def on_reply(reply: Any) -> None:
        if reply.status >= 500 or reply.status in (408, 429):
            error = ConnectionError(reply.reason)
            vars(error)["status"] = reply.status
            reply.release()
            raise error

    async def on_failure(_session: Any, _context: Any, event: Any) -> None:
        if isinstance(event.exception, aiohttp.ClientError):
            raise ConnectionError(str(event.exception)) from event.exception

    class Reply(aiohttp.ClientResponse):
        async def read(self) -> bytes:
            try:
                return await super().read()
            except aiohttp.ServerTimeoutError as error:
                raise ConnectionError(str(error)) from error

    hooks = aiohttp.TraceConfig()
    hooks.on_request_exception.append(on_failure)
    return {"raise_for_status": on_reply, "trace_configs": [hooks], "response_class": Reply}


def _limit_azure_retries(system: Any) -> None:
    # adlfs passes no retry option to its client, whose default waits add up to a minute.
    with suppress(AttributeError):
        system.service_client._config.retry_policy.total_retries = 0


_TABLE = {
    ("s3", "s3a"): Backend(
        "Check the AWS_* variables or your profile, or pass key and secret in storage_options "
        "(anon=True for a public bucket)",
        extra=("s3", "s3fs"),
        lists_recursively=True,
        options=_s3_options,
        limit_retries=lambda system: setattr(system, "retries", 1),
    ),
    ("gs", "gcs"): Backend(
        "Run 'gcloud auth application-default login', or pass token in storage_options "
        "(token='anon' for a public bucket)",
        extra=("gcs", "gcsfs"),
        lists_recursively=True,
        options=_gcs_options,
        encoding=lambda details: details.get("contentEncoding"),
        refusal="Forbidden",
    ),
    ("az", "abfs", "abfss", "wasb", "wasbs"): Backend(
        "Run 'az login', or pass connection_string, account_key or sas_token in storage_options "
        "(anon=True for a public container)",
        extra=("azure", "adlfs"),
        has_user=False,
        lists_recursively=True,
        options=lambda given: {"read_timeout": SILENCE_SECONDS},
        limit_retries=_limit_azure_retries,
        encoding=lambda details: getattr(details.get("content_settings"), "content_encoding", None),
    ),
    ("hf",): Backend(
        "Log in with 'hf auth login', set HF_TOKEN, or pass token in storage_options",
        extra=("hf", "huggingface_hub"),
        has_user=False,
        optional_prefix="models/",
        is_thread_safe=True,
        lists_recursively=True,
    ),
    ("http", "https"): Backend(is_web=True, options=_web_options),
    ("github",): Backend(has_user=False),
    ("memory",): Backend(has_user=False, read=None),
    # A plain read waits for each 32 KiB in turn.
    ("sftp", "ssh"): Backend(read=lambda file, *span: b"".join(file.readv([span]))),
    ("zip",): Backend(lists_recursively=True, is_archive=True),
    ("tar",): Backend(
        is_archive=True,
        implicit_folder="/.",  # As "tar -C logs ." makes it.
        archive_details=lambda system: system.of.fs.info(system.of.path),
    ),
}


def backend_for(protocol: str) -> Backend:
    return next((row for names, row in _TABLE.items() if protocol in names), Backend())
