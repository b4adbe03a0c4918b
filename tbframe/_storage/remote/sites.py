"""Split a URL into a site and a path."""

import os
import re
from typing import Any

import fsspec
from xxhash import xxh3_64_hexdigest

from tbframe._storage.remote.backends import backend_for
from tbframe._storage.remote.credentials import without_users
from tbframe._storage.spelling import as_on_disk, without_long_prefix
from tbframe._storage.urls import CACHING_LAYERS, USER, WEB_QUERY, Site, local_path, protocol_of

_SIGNATURE = re.compile(
    r"(x-amz-.*|x-goog-.*|\w*token|signature|expires|policy|key-pair-id|\w*access\w*id|s[a-z]{1,4})=.*",
    re.IGNORECASE,
)


def split_url(url: str) -> tuple[Site, str]:
    """Split into a site and a path. This makes no request."""
    first, *inner = CACHING_LAYERS.sub("", url).split("::")
    protocol, _, rest = first.partition("://")
    protocol, query = protocol.lower(), ""
    backend = backend_for(protocol)
    if backend.is_web:
        rest, mark, query = rest.partition("#")[0].partition("?")
        query = mark + query
    rest = rest.removeprefix(backend.optional_prefix)
    name, slash, path = rest.partition("/")
    for layer in inner:
        _file_system_class(protocol_of(layer), url)
    if inner and (archive := local_path(inner[-1])) is not None:
        archive = os.path.abspath(without_long_prefix(os.path.expanduser(archive)))
        inner[-1] = as_on_disk(archive.replace(os.sep, "/"))
    container = "".join(f"::{layer}" for layer in inner)

    user = USER.search(first) if backend.has_user and not inner else None
    lead: str = (
        _file_system_class(protocol, url)
        ._strip_protocol(f"{protocol}://{name}/x")
        .removesuffix("x")
    )
    lead = lead.lstrip("/") if backend.is_archive else lead  # Older tar backends keep the slash.
    after = _fingerprint(query) + _public(container)
    is_bucket = not backend.is_web and lead.strip("/") == name and lead != "/"
    if user and (is_bucket or "/" in user[0]):
        raise ValueError(
            f"The credentials in the URL {_public(url)!r} cannot be used there. Pass them in "
            f"storage_options."
        )
    if is_bucket:
        lead = "/" if lead.startswith("/") else ""
        site = Site(protocol, None, lead, "", container, (f"{protocol}:/", after))
        return site, f"/{rest.lstrip('/')}".rstrip("/")
    site = Site(protocol, name, lead, query, container, (_public(f"{protocol}://{name}"), after))
    return site, slash + path if backend.is_web else (slash + path).rstrip("/")


def _public(url: str) -> str:
    """The URL without its credentials."""
    layers = without_users(url).split("::")
    return "::".join(WEB_QUERY.sub(lambda m: m[1] + _fingerprint(m[2]), each) for each in layers)


def _fingerprint(query: str) -> str:
    """Stand in for a query, which may tell two files apart. A new signature is the same file."""
    kept = [each for each in query[1:].split("&") if each and not _SIGNATURE.fullmatch(each)]
    return f"?{xxh3_64_hexdigest(ascii(kept).encode())[:8]}" if kept else ""


def _file_system_class(protocol: str, url: str) -> Any:
    try:
        return fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        remedy = f"{str(error).rstrip('.')}."
        if names := backend_for(protocol).extra:
            extra, package = names
            remedy = (
                f"It comes with tbframe[{extra}]: run pip install '.[{extra}]' in tbframe's source "
                f"folder, or pip install {package}."
            )
        raise ImportError(
            f"{_public(url)!r} needs fsspec's {protocol} backend, which is not installed. {remedy}"
        ) from error
    except ValueError:
        raise ValueError(
            f"{_public(url)!r} has a protocol that fsspec does not know: {protocol!r}. Use one "
            f"such as s3, gs, hf, sftp, zip or https, or install the package that provides it."
        ) from None
