"""Take URLs apart, and keep their credentials out of sight."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

_URL = re.compile(r"(?:[a-z][\w+.-]+::)*[a-z][\w+.-]+://", re.IGNORECASE)
_FILE_URL = re.compile(r"(?:file|local)://(?:localhost(?=/))?(?:/(?=[a-z]:))?", re.IGNORECASE)
# These answer from copies that they never check, and the index does their job.
CACHING_LAYERS = re.compile(r"^(?:(?:simplecache|filecache|blockcache|cached)(?:://)?::)+")
# The second form is a password with a slash in it, as opposed to a port.
USER = re.compile(r"(?<=://)(?:[^/\s]*|[^/@:\s]*:(?![\d:]*/)[^@\s]*)@")
WEB_QUERY = re.compile(r"(https?://[^\s?]*)(\?[^\s'\"]*)")


@dataclass(frozen=True, slots=True)
class Site:
    """All of a URL but its path, which for us starts with "/". Pickled images hold these fields."""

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
    def url(self) -> str:
        return f"{self.protocol}://{self.host or ''}{self.container}"

    @property
    def protocols(self) -> list[str]:
        """One for each layer, outermost first."""
        layers = self.container.split("::")[1:]
        return [self.protocol, *map(protocol_of, layers)]

    def location(self, path: str) -> str:
        return f"{self.public[0]}{path or '/'}{self.public[1]}"

    def backend_path(self, path: str) -> str:
        return f"{self.lead}{path[1:]}{self.query}"

    def own_path(self, name: str) -> str:
        return "/" + name.removeprefix(self.lead)


def local_path(path: str) -> str | None:
    """Return the path on disk that a path or a ``file://`` URL names, or None for other URLs."""
    if not _URL.match(path) or os.path.lexists(path):
        return path
    path = CACHING_LAYERS.sub("", path)
    if match := _FILE_URL.match(path):
        path = path[match.end() :]
        return path if os.path.lexists(path) else unquote(path)
    return None


def without_credentials(text: str) -> str:
    """Remove users, passwords and web queries from the URLs in a text."""
    return USER.sub("", WEB_QUERY.sub(r"\1", text))


def protocol_of(layer: str) -> str:
    if "://" in layer:
        return layer.partition("://")[0]
    return layer if CACHING_LAYERS.match(f"{layer}::") else "file"
