"""Keep credentials out of messages and saved pickles."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import FrameType
from typing import Any
from urllib.parse import unquote

from tbframe._storage.remote.backends import backend_for
from tbframe._storage.urls import USER, WEB_QUERY, Site, protocol_of, without_credentials
from tbframe._util.messages import printable

_SECRET_OPTION = re.compile(r"key|secret|token|pass|auth|cred|cookie|header|connection_str|sas")
#: The only options whose text is saved: they say where the files are, or whose login to look for.
_PUBLIC_OPTIONS = {
    "account_host",
    "account_name",
    "addressing_style",
    "compression",
    "endpoint",
    "endpoint_url",
    "host",
    "profile",
    "project",
    "region_name",
    "requester_pays",
    "signature_version",
    "username",
    "verify",
}
#: Values of gcsfs's ``token`` that name a way to log in.
_LOGIN_METHODS = ("anon", "cache", "cloud", "google_default")
#: Modules that pickle only to pass an object on to another process or a copy.
_TRANSPORTS = {
    "copy",
    "dask.local",
    "dask.multiprocessing",
    "distributed.protocol.pickle",
    "joblib.externals.loky.backend.reduction",
    "multiprocessing.reduction",
}


def scrub(text: str, site: Site, options: Mapping[str, Any]) -> str:
    """Remove credentials from what a backend says."""
    text = without_credentials(text)
    passwords = [user[:-1].partition(":")[2] for user in USER.findall(site.url)]
    secrets = {*passwords, *map(unquote, passwords), site.query, *_secrets(options, False)}
    for secret in sorted(secrets, key=len, reverse=True):
        if secret:  # A short one could be part of any word.
            edge = r"\b" if len(secret) < 8 and secret.isalnum() else ""
            text = re.sub(edge + re.escape(secret) + edge, "***", text)
    return printable(" ".join(text.split()))


def without_users(url: str) -> str:
    """Remove the user and password from each layer of a URL."""
    return "::".join(
        USER.sub("", layer) if backend_for(protocol_of(layer)).has_user else layer
        for layer in url.split("::")
    )


def public_site(site: Site) -> Site:
    host = site.host and without_users(f"{site.protocol}://{site.host}").partition("://")[2]
    container = WEB_QUERY.sub(r"\1", without_users(site.container))
    return replace(site, host=host, lead=without_users(site.lead), query="", container=container)


def public_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Keep only what is known not to be a credential."""
    kept: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, bool | None) or (name == "token" and value in _LOGIN_METHODS):
            kept[name] = value
        elif _SECRET_OPTION.search(str(name).lower()):
            continue
        elif isinstance(value, Mapping):
            kept[name] = public_options(value)
        elif isinstance(value, int | float):
            kept[name] = value
        elif isinstance(value, str) and name in _PUBLIC_OPTIONS:
            kept[name] = without_credentials(value)
    return kept


def is_pickled_for_transport() -> bool:
    """In ``__reduce__``: whether the pickle goes straight to a worker, rather than to a file.

    Dask and multiprocessing use the plain pickler, so only the caller tells. When in doubt, no.
    """
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").endswith("cloudpickle"):
        frame = frame.f_back
    return frame is not None and frame.f_globals.get("__name__") in _TRANSPORTS


def _secrets(value: object, is_secret: bool) -> Iterator[str]:
    if isinstance(value, str) and is_secret:
        yield value
    elif isinstance(value, Mapping):
        for name, each in value.items():
            yield from _secrets(each, is_secret or bool(_SECRET_OPTION.search(str(name).lower())))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _secrets(each, is_secret)
