"""Take URLs apart, and keep their credentials out of sight."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from tbframe._util.messages import printable

_URL = re.compile(r"(?:[a-z][\w+.-]+::)*[a-z][\w+.-]+://", re.IGNORECASE)
_FILE_URL = re.compile(r"(?:file|local)://(?:localhost(?=/))?(?:/(?=[a-z]:))?", re.IGNORECASE)
# These answer from copies that they never check, and the index does their job.
_CACHING_LAYERS = re.compile(r"^(?:(?:simplecache|filecache|blockcache|cached)(?:://)?::)+")
# The second form is a password with a slash in it, as opposed to a port.
_USER = re.compile(r"(?<=://)(?:[^/\s]*|[^/@:\s]*:(?![\d:]*/)[^@\s]*)@")
_WEB_QUERY = re.compile(r"(https?://[^\s?]*)(\?[^\s'\"]*)")
_SIGNATURE = re.compile(
    r"(x-amz-.*|x-goog-.*|\w*token|signature|expires|policy|key-pair-id|\w*access\w*id|s[a-z]{1,4})=.*",
    re.IGNORECASE,
)
_SECRET_OPTION = re.compile(r"key|secret|token|pass|auth|cred|cookie|header|connection_str|sas")

#: Before the "@", these name a container or a repository rather than a user.
_NO_USER = {"abfs", "abfss", "az", "wasb", "wasbs", "github", "hf"}
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}


@dataclass(frozen=True, slots=True)
class Site:
    """All of a URL but its path. Our paths start with "/", whatever the backend's do."""

    protocol: str
    #: The server with any credentials. None where the first name is a folder, such as a bucket.
    host: str | None = field(repr=False)
    #: What the backend's paths have in place of our first "/".
    lead: str = field(repr=False)
    #: Of a web address, with its "?". It may be a credential.
    query: str = field(repr=False)
    #: For an archive: "::" and the archive's own URL.
    container: str = field(repr=False)
    #: What goes before and after a path to make its location.
    public: tuple[str, str]

    @property
    def is_web(self) -> bool:
        return self.protocol in ("http", "https")

    @property
    def url(self) -> str:
        return f"{self.protocol}://{self.host or ''}{self.container}"

    @property
    def protocols(self) -> list[str]:
        """One for each layer, outermost first."""
        layers = self.container.split("::")[1:]
        return [self.protocol, *map(_protocol_of, layers)]

    def location(self, path: str) -> str:
        return f"{self.public[0]}{path or '/'}{self.public[1]}"

    def their_path(self, path: str) -> str:
        return f"{self.lead}{path[1:]}{self.query}"

    def our_path(self, name: str) -> str:
        return "/" + name.removeprefix(self.lead)


def local_path(path: str) -> str | None:
    """Return the path on disk that a path or a ``file://`` URL names, or None for other URLs."""
    if not _URL.match(path) or os.path.lexists(path):
        return path
    path = _CACHING_LAYERS.sub("", path)
    if match := _FILE_URL.match(path):
        path = path[match.end() :]
        return path if os.path.lexists(path) else unquote(path)
    return None


def split_url(url: str) -> tuple[Site, str]:
    """Split into a site and a path. This makes no request."""
    first, *inner = _CACHING_LAYERS.sub("", url).split("::")
    protocol, _, rest = first.partition("://")
    protocol, query = protocol.lower(), ""
    if is_web := protocol in ("http", "https"):
        rest, mark, query = rest.partition("#")[0].partition("?")
        query = mark + query
    name, slash, path = rest.partition("/")
    for layer in inner:
        _backend(_protocol_of(layer), url)
    if inner and (archive := local_path(inner[-1])) is not None:
        inner[-1] = os.path.abspath(os.path.expanduser(archive))
    container = "".join(f"::{layer}" for layer in inner)

    backend = _backend(protocol, url)
    user = None if inner or protocol in (*_NO_USER, "memory") else _USER.search(first)
    if user and "/" in user[0]:
        raise _misplaced_credentials(url)
    lead: str = backend._strip_protocol(f"{protocol}://{name}/x").removesuffix("x")
    after = _fingerprint(query) + _public(container)
    if not is_web and lead.strip("/") == name and lead != "/":
        if user:
            raise _misplaced_credentials(url)
        lead = "/" if lead.startswith("/") else ""
        site = Site(protocol, None, lead, "", container, (f"{protocol}:/", after))
        return site, f"/{rest.lstrip('/')}".rstrip("/")
    site = Site(protocol, name, lead, query, container, (_public(f"{protocol}://{name}"), after))
    return site, slash + path if is_web else (slash + path).rstrip("/")


def without_credentials(text: str) -> str:
    """Remove users, passwords and web queries from the URLs in a text."""
    return _USER.sub("", _WEB_QUERY.sub(r"\1", text))


def scrub(text: str, site: Site, options: Mapping[str, Any]) -> str:
    """Remove credentials from what a backend says."""
    text = without_credentials(text)
    passwords = [user[:-1].partition(":")[2] for user in _USER.findall(site.url)]
    secrets = {*passwords, *map(unquote, passwords), site.query, *_secrets(options, False)}
    for secret in sorted(secrets, key=len, reverse=True):
        if secret:  # A short one could be part of any word.
            edge = r"\b" if len(secret) < 8 and secret.isalnum() else ""
            text = re.sub(edge + re.escape(secret) + edge, "***", text)
    return printable(" ".join(text.split()))


def _secrets(value: object, is_secret: bool) -> Iterator[str]:
    if isinstance(value, str) and is_secret:
        yield value
    elif isinstance(value, Mapping):
        for name, each in value.items():
            yield from _secrets(each, is_secret or bool(_SECRET_OPTION.search(str(name).lower())))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _secrets(each, is_secret)


def _public(url: str) -> str:
    layers = (
        layer if _protocol_of(layer) in _NO_USER else _USER.sub("", layer)
        for layer in url.split("::")
    )
    return "::".join(_WEB_QUERY.sub(lambda m: m[1] + _fingerprint(m[2]), each) for each in layers)


def _fingerprint(query: str) -> str:
    """Stand in for a query, which may tell two files apart. A new signature is the same file."""
    kept = [each for each in query[1:].split("&") if each and not _SIGNATURE.fullmatch(each)]
    return f"?{xxh3_64_hexdigest(ascii(kept).encode())[:8]}" if kept else ""


def _protocol_of(layer: str) -> str:
    if "://" in layer:
        return layer.partition("://")[0]
    return layer if _CACHING_LAYERS.match(f"{layer}::") else "file"


def _backend(protocol: str, url: str) -> Any:
    import fsspec

    try:
        return fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        remedy = f"{str(error).rstrip('.')}."
        if extra := _EXTRAS.get(protocol):
            remedy = (
                f"It comes with tbframe[{extra}]: run pip install '.[{extra}]' in tbframe's source "
                f"folder, or pip install {extra}fs."
            )
        raise ImportError(
            f"{_public(url)!r} needs fsspec's {protocol} backend, which is not installed. {remedy}"
        ) from error
    except ValueError:
        raise ValueError(
            f"{_public(url)!r} has a protocol that fsspec does not know: {protocol!r}. Use one "
            f"such as s3, gs, hf, sftp, zip or https, or install the package that provides it."
        ) from None


def _misplaced_credentials(url: str) -> ValueError:
    return ValueError(
        f"The credentials in the URL {_public(url)!r} cannot be used there. Pass them in "
        f"storage_options."
    )
