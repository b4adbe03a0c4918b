"""Calls to an fsspec file system: made again if they fail in passing, and explained if not."""

import errno
import os
import random
import re
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from tbframe._storage.urls import Site, scrub

T = TypeVar("T")

#: Requests in flight for whole files, where the backend allows several.
CONCURRENCY = 32
#: The waits between attempts.
BACKOFF_SECONDS = (0.1, 0.2, 0.4, 0.8)

_CREDENTIAL_ERRORS = re.compile(r"Credential|Authenticat|Token|SSO|ProfileNotFound|Gated|BadHost")
_LASTING_ERRORS = (
    ValueError, TypeError, LookupError, NotImplementedError, ImportError, IsADirectoryError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip
_REMEDIES = {
    "s3": "Check the AWS_* variables or your profile, or pass key and secret in storage_options "
    "(anon=True for a public bucket)",
    "gs": "Run 'gcloud auth application-default login', or pass token in storage_options "
    "(token='anon' for a public bucket)",
    "hf": "Set HF_TOKEN, or pass token in storage_options",
}
_ALIASES = {"s3a": "s3", "gcs": "gs"}


class Changed(OSError):
    """A file is no longer what was listed. Asking again will not help; opening again may."""


class Connection:
    """One site's file system, made when first needed and again after a fork or a pickle."""

    def __init__(self, site: Site, options: Mapping[str, Any]) -> None:
        import fsspec

        self.site = site
        self._options = dict(options)
        self.backend: Any = fsspec.get_filesystem_class(site.protocol)
        #: Other backends have one socket or one cursor, which threads would garble.
        self.is_concurrent = bool(self.backend.async_impl) or site.protocol == "hf"
        self._lock = threading.RLock()
        self._system: Any = None
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.site, self._options)

    def forget(self) -> None:
        """Drop what the backend remembers, which would hide growth and new files."""
        if self.site.container:  # An archive's table of contents is read only on opening it.
            self._system = None
        elif self._system is not None:
            self._system.invalidate_cache()

    def call(self, request: Callable[[Any], T]) -> T:
        """Call a function with the file system. Raises only ``OSError``, free of credentials."""
        if self._process != os.getpid():
            self._process, self._lock, self._system = os.getpid(), threading.RLock(), None
        waits = iter(BACKOFF_SECONDS)
        while True:
            try:
                with self.turn():
                    return request(self._connected())
            except Changed:
                raise
            except Exception as error:
                failure, may_pass = self._explain(error)
            if isinstance(failure, PermissionError) and self.is_concurrent:
                # Or credentials that the user sets next would not be looked for.
                self.backend.clear_instance_cache()
                self._system = None
            if not may_pass or (wait := next(waits, None)) is None:
                raise failure
            if not self.is_concurrent:  # Its one socket may be what broke.
                self._system = None
            time.sleep(wait * random.SystemRandom().uniform(0.5, 1.5))

    def turn(self) -> AbstractContextManager[object]:
        return nullcontext() if self.is_concurrent else self._lock

    def _connected(self) -> Any:
        import fsspec

        with self._lock:
            system = self._system
            if system is None:
                system = fsspec.core.url_to_fs(self.site.url, **self._layered_options())[0]
                system.invalidate_cache()
                if _ALIASES.get(self.site.protocol, self.site.protocol) == "s3":
                    system.retries = 1  # Its attempts would multiply botocore's and ours.
                self._system = system
            return system

    def _layered_options(self) -> dict[str, Any]:
        """Options by protocol. Those not under a protocol's name are for the innermost store."""
        protocols = self.site.protocols
        layers = {*protocols, "simplecache", "filecache", "blockcache"}
        loose = {name: each for name, each in self._options.items() if name not in layers}
        layered = {name: dict(self._options.get(name, {})) for name in protocols}
        layered[protocols[0] if protocols[-1] == "file" else protocols[-1]].update(loose)
        if not self.is_concurrent:
            layered[protocols[0]]["skip_instance_cache"] = True
        return {name: _tuned(name, options) for name, options in layered.items()}

    def _explain(self, error: BaseException) -> tuple[OSError, bool]:
        """Return the error to raise, and whether another attempt may succeed."""
        chain, status = list(_causes(error)), http_status(error)
        # fsspec's web backend calls every failure a missing file.
        if isinstance(error, FileNotFoundError) and self.site.protocols[-1] in ("http", "https"):
            error = next((e for e in chain if not isinstance(e, FileNotFoundError)), error)
        if status in (404, 410) or isinstance(error, FileNotFoundError | NotADirectoryError):
            return FileNotFoundError(errno.ENOENT, "it does not exist"), False
        words = getattr(error, "strerror", None) or str(error) or type(error).__name__
        cause = scrub(str(words), self.site, self._options).rstrip(".")
        if (
            status in (401, 403)
            or isinstance(error, PermissionError)
            or any(_CREDENTIAL_ERRORS.search(type(each).__name__) for each in chain)
        ):
            store = self.site.protocols[-1]
            remedy = _REMEDIES.get(
                _ALIASES.get(store, store), "Check the credentials in the URL or in storage_options"
            )
            return PermissionError(errno.EACCES, f"access was refused ({cause}). {remedy}"), False
        if status:
            may_pass = status >= 500 or status in (200, 206, 408, 429)
        else:
            may_pass = isinstance(error, ConnectionError) or not isinstance(error, _LASTING_ERRORS)
        return OSError(errno.EIO if may_pass else errno.EINVAL, cause), may_pass


def _tuned(protocol: str, options: dict[str, Any]) -> dict[str, Any]:
    """Add defaults that suit many small ranged reads of files that change."""
    protocol = _ALIASES.get(protocol, protocol)
    if protocol in ("http", "https"):  # A range of a compressed reply is not a range of the file.
        options["headers"] = {"Accept-Encoding": "identity", **options.get("headers", {})}
    if protocol in ("s3", "gs"):
        options["use_listings_cache"] = False
    if protocol == "s3":
        import fsspec.config

        configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {
            "max_pool_connections": 2 * CONCURRENCY,
            "retries": {"total_max_attempts": 2},
            **(options.get("config_kwargs") or configured),
        }
    return options


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(5):
        if error is not None:
            yield error
            error = error.__cause__


def http_status(error: BaseException) -> int:
    """The HTTP status behind an error, as aiohttp, gcsfs, requests or botocore give it; else 0."""
    return next(filter(None, map(_own_status, _causes(error))), 0)


def _own_status(error: BaseException) -> int:
    response = getattr(error, "response", None)
    if isinstance(response, Mapping):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:
        status = getattr(response, "status_code", None) or getattr(error, "status", None)
        status = status or vars(error).get("code")
    return status if isinstance(status, int) and status >= 200 else 0
