"""Turn whatever a backend raises into an ``OSError`` that gives the true cause, and no secret."""

import errno
import re
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

from tbframe._storage.files import describe
from tbframe._storage.remote.backends import backend_for
from tbframe._storage.remote.credentials import scrub
from tbframe._storage.urls import Site

_CREDENTIAL_ERRORS = re.compile(r"Credential|Authenticat|Token|SSO|ProfileNotFound|Gated|BadHost")
_PERMANENT_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    NotImplementedError,
    ImportError,
    IsADirectoryError,
    zipfile.BadZipFile,
    zlib.error,
)


class FileChanged(OSError):
    """A file is no longer what was listed. Asking again will not help; opening again may."""


class Transient(OSError):
    """Asking again may help."""


class ServerBusy(Transient):
    """The server answered, but is failing or limits requests."""


class MissingOrPrivate(OSError):
    """The server does not say which. Unlike a missing file, it must not pass for an empty one."""


def explain(error: BaseException, site: Site, options: Mapping[str, Any]) -> OSError:
    chain, status = _causes(error), http_status(error)
    names = " ".join(type(each).__name__ for each in chain)
    store = backend_for(site.protocols[-1])
    if "RepositoryNotFound" in names and "Gated" not in names:
        cause = f"the repository does not exist, or is private. {store.login_advice}"
        return MissingOrPrivate(errno.ENOENT, cause)
    # fsspec's web backend calls every failure a missing file.
    if isinstance(error, FileNotFoundError) and store.is_web:
        error = next((each for each in chain if not isinstance(each, FileNotFoundError)), error)
    if status in (404, 410) or isinstance(error, FileNotFoundError | NotADirectoryError):
        return FileNotFoundError(errno.ENOENT, "it does not exist")
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    cause = scrub(str(words), site, options).rstrip(".")
    if (
        status in (401, 403)
        or isinstance(error, PermissionError)
        or _CREDENTIAL_ERRORS.search(names)
        or (store.refusal and cause.startswith(store.refusal))
    ):
        return PermissionError(errno.EACCES, f"access was refused ({cause}). {store.login_advice}")
    if status == 429 or (status == 503 and re.search("(?i)request rate|slow ?down|busy", cause)):
        remedy = "Wait and try again, with fewer workers or logged in"
        return ServerBusy(errno.EIO, f"the server limits requests (HTTP {status}). {remedy}")
    if status >= 500:
        cause = f"the server failed (HTTP {status}: {cause}). Wait and try again"
        return ServerBusy(errno.EIO, cause)
    is_transient = status in (200, 206, 408) if status else not isinstance(error, _PERMANENT_ERRORS)
    if is_transient or isinstance(error, ConnectionError):
        return Transient(errno.EIO, cause)
    return OSError(errno.EINVAL, cause)


def listing_failure(location: str, error: OSError) -> OSError:
    """The built-in error that a user gets for one from ``explain``."""
    message = f"{location!r} cannot be listed: {describe(error)}."
    if isinstance(error, ServerBusy):
        return ConnectionError(message)
    if isinstance(error, Transient):
        return ConnectionError(f"{message} Check the address and the network, and try again.")
    if error.errno == errno.ENOENT:
        return FileNotFoundError(message)
    if isinstance(error, PermissionError):
        return PermissionError(message)
    return OSError(f"{message} Check the URL and storage_options.")


def http_status(error: BaseException) -> int:
    """The HTTP status behind an error, as any of the clients gives it; else 0."""
    for each in _causes(error):
        if isinstance(response := getattr(each, "response", None), Mapping):
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        else:
            status = getattr(response, "status_code", None) or getattr(each, "status", None)
        if isinstance(status := status or vars(each).get("code"), int) and status >= 200:
            return status
    return 0


def _causes(error: BaseException | None, depth: int = 5) -> list[BaseException]:
    return [error, *_causes(error.__cause__, depth - 1)] if error is not None and depth else []
