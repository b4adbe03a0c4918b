"""Calls to an fsspec file system, retried after a transient failure."""

import copy
import io
import os
import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, TypeVar

import fsspec

from tbframe._storage.files import Stamp
from tbframe._storage.remote.archives import LocalArchive
from tbframe._storage.remote.backends import backend_for
from tbframe._storage.remote.failures import FileChanged, ServerBusy, Transient, explain
from tbframe._storage.urls import Site

T = TypeVar("T")

#: The waits between attempts. A busy server gets ``_BUSY_FACTOR`` times as long.
BACKOFF_SECONDS = (0.1, 0.2, 0.4, 0.8)
_BUSY_FACTOR = 6
#: No attempt starts once a call, or every call to a site, has been failing for this long.
PATIENCE_SECONDS = 15.0

_REDACTED = (
    "Credentials are not saved in a pickle: open the logs with them first, as with "
    "tbframe.Logs(url, storage_options=...)"
)


class _Outage(NamedTuple):
    """Transient failures with no answer between them."""

    start: float
    end: float
    failure: OSError


class Connection:
    """One site's file system, made when first needed and again after a fork."""

    def __init__(self, site: Site, options: Mapping[str, Any], is_redacted: bool = False) -> None:
        self.site, self.options = site, dict(options)
        #: Whether it comes from a pickle that its credentials were left out of.
        self.is_redacted = is_redacted
        self.backend = backend_for(site.protocol)
        self.system_class: Any = fsspec.get_filesystem_class(site.protocol)
        #: Other backends have one socket or one cursor, which threads would garble.
        self.is_concurrent = self.system_class.async_impl or self.backend.is_thread_safe
        #: Of an archive on a disk, when its table of contents was read.
        self.archive_stamp: Stamp | None = None
        self._lock = threading.RLock()
        self._system: Any = None
        self._process = os.getpid()
        self._outage: _Outage | None = None

    def invalidate(self) -> None:
        """Drop what is remembered, which would hide growth, new files and a server's recovery."""
        self._outage = None
        if self.site.container:  # An archive's table of contents is read only on opening it.
            self._system = None
        elif self._system is not None:
            self._system.invalidate_cache()

    def call(self, request: Callable[[Any], T]) -> T:
        """Call a function with the file system. Raises only ``OSError``, free of credentials."""
        if self._process != os.getpid():
            self._process, self._lock, self._system = os.getpid(), threading.RLock(), None
        start, waits = time.monotonic(), iter(BACKOFF_SECONDS)
        if outage := self._outage:
            if start - outage.end > PATIENCE_SECONDS / 3:
                self._outage = None
            elif outage.end - outage.start > PATIENCE_SECONDS:
                raise copy.copy(outage.failure)  # Or each of 1,000 files would wait in its turn.
        while True:
            try:
                with self.exclusive():
                    result = request(self._connected())
                self._outage = None
                return result
            except FileChanged:
                raise
            except Exception as error:
                failure = explain(error, self.site, self.options)
            if isinstance(failure, PermissionError) and self.is_concurrent:
                # Or credentials that the user sets next would not be looked for.
                self.system_class.clear_instance_cache()
                self._system = None
            if not isinstance(failure, Transient):
                if self.is_redacted:
                    failure.strerror = f"{failure.strerror}. {_REDACTED}"
                raise failure
            now = time.monotonic()
            outage = self._outage = _Outage((self._outage or (start,))[0], now, failure)
            if now - min(start, outage.start) > PATIENCE_SECONDS or not (wait := next(waits, 0)):
                raise failure
            if not self.is_concurrent:  # Its one socket may be what broke.
                self._system = None
            wait *= _BUSY_FACTOR if isinstance(failure, ServerBusy) else 1
            time.sleep(wait * random.SystemRandom().uniform(0.5, 1.5))

    def exclusive(self) -> AbstractContextManager[object]:
        return nullcontext() if self.is_concurrent else self._lock

    def _connected(self) -> Any:
        with self._lock:
            if (system := self._system) is None:
                system = self._connect()
                system.invalidate_cache()
                self.backend.limit_retries(system)
                self._system = system
            return system

    def _connect(self) -> Any:
        options = self._layered_options()
        if self.backend.is_archive and self.site.protocols[1:] == ["file"]:
            archive = LocalArchive(self.site.container.removeprefix("::"))
            self.archive_stamp = archive.stamp
            file = io.BufferedReader(archive, 1 << 16)
            return self.system_class(fo=file, **options[self.site.protocol])
        return fsspec.core.url_to_fs(self.site.url, **options)[0]

    def _layered_options(self) -> dict[str, Any]:
        """Options by protocol. Those not under a protocol's name are for the innermost store."""
        protocols = self.site.protocols
        layers = {*protocols, "simplecache", "filecache", "blockcache"}
        loose = {name: each for name, each in self.options.items() if name not in layers}
        layered = {name: dict(self.options.get(name, {})) for name in protocols}
        layered[protocols[0] if protocols[-1] == "file" else protocols[-1]].update(loose)
        if not self.is_concurrent:
            layered[protocols[0]]["skip_instance_cache"] = True
        return {name: _with_defaults(name, options) for name, options in layered.items()}


def _with_defaults(protocol: str, options: dict[str, Any]) -> dict[str, Any]:
    options = fsspec.config.conf.get(protocol, {}) | options
    for name, ours in backend_for(protocol).options(options).items():
        theirs = options.get(name)
        if isinstance(ours, dict):
            options[name] = {**ours, **(theirs or {})}
        elif theirs is None:
            options[name] = ours
    return options
