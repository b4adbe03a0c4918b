"""Calls to an fsspec file system: retried after a transient failure, and explained otherwise."""

import errno
import os
import random
import re
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import fsspec

from tbframe._storage.remote.backends import backend_for
from tbframe._storage.urls import Site, scrub

T = TypeVar("T")

#: The waits between attempts.
BACKOFF_SECONDS = (0.1, 0.2, 0.4, 0.8)

_CREDENTIAL_ERRORS = re.compile(r"Credential|Authenticat|Token|SSO|ProfileNotFound|Gated|BadHost")
_PERMANENT_ERRORS = (
    ValueError, TypeError, LookupError, NotImplementedError, ImportError, IsADirectoryError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip


class FileChanged(OSError):
    """A file is no longer what was listed. Asking again will not help; opening again may."""


class Connection:
    """One site's file system, made when first needed and again after a fork."""

    def __init__(self, site: Site, options: Mapping[str, Any]) -> None:
        self.site = site
        self._options = dict(options)
        self.backend = backend_for(site.protocol)
        self.system_class: Any = fsspec.get_filesystem_class(site.protocol)
        #: Other backends have one socket or one cursor, which threads would garble.
        self.is_concurrent = self.system_class.async_impl or self.backend.is_thread_safe
        self._lock = threading.RLock()
        self._system: Any = None
        self._process = os.getpid()

    def invalidate(self) -> None:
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
                with self.exclusive():
                    return request(self._connected())
            except FileChanged:
                raise
            except Exception as error:
                failure, retry = self._explain(error)
            if isinstance(failure, PermissionError) and self.is_concurrent:
                # Or credentials that the user sets next would not be looked for.
                self.system_class.clear_instance_cache()
                self._system = None
            if not retry or (wait := next(waits, None)) is None:
                raise failure
            if not self.is_concurrent:  # Its one socket may be what broke.
                self._system = None
            time.sleep(wait * random.SystemRandom().uniform(0.5, 1.5))

    def exclusive(self) -> AbstractContextManager[object]:
        return nullcontext() if self.is_concurrent else self._lock

    def _connected(self) -> Any:
        with self._lock:
            if (system := self._system) is None:
                system = fsspec.core.url_to_fs(self.site.url, **self._layered_options())[0]
                system.invalidate_cache()
                vars(system).update(self.backend.attributes)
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
        return {name: _with_defaults(name, options) for name, options in layered.items()}

    def _explain(self, error: BaseException) -> tuple[OSError, bool]:
        """Return the error to raise, and whether another attempt may succeed."""
        chain, status = _causes(error), http_status(error)
        store = backend_for(self.site.protocols[-1])
        # fsspec's web backend calls every failure a missing file.
        if isinstance(error, FileNotFoundError) and store.is_web:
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
            message = f"access was refused ({cause}). {store.login_advice}"
            return PermissionError(errno.EACCES, message), False
        if status:
            retry = status >= 500 or status in (200, 206, 408, 429)
        else:
            retry = isinstance(error, ConnectionError) or not isinstance(error, _PERMANENT_ERRORS)
        return OSError(errno.EIO if retry else errno.EINVAL, cause), retry


def _with_defaults(protocol: str, options: dict[str, Any]) -> dict[str, Any]:
    options = fsspec.config.conf.get(protocol, {}) | options
    for name, ours in backend_for(protocol).options.items():
        options[name] = {**ours, **(options.get(name) or {})} if isinstance(ours, dict) else ours
    return options


def _causes(error: BaseException | None, depth: int = 5) -> list[BaseException]:
    return [error, *_causes(error.__cause__, depth - 1)] if error is not None and depth else []


def http_status(error: BaseException) -> int:
    """The HTTP status behind an error, as aiohttp, gcsfs, requests or botocore give it; else 0."""
    for each in _causes(error):
        if isinstance(response := getattr(each, "response", None), Mapping):
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        else:
            status = getattr(response, "status_code", None) or getattr(each, "status", None)
        if isinstance(status := status or vars(each).get("code"), int) and status >= 200:
            return status
    return 0
