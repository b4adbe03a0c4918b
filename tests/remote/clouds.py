"""A stand-in for the reading half of Google Cloud Storage, Azure Blob Storage and the Hub.

Each folder in ``root`` is a bucket, a container and the repository ``me/<folder>``.
"""

import base64
import gzip
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from xml.sax.saxutils import escape

from tests.remote.servers import SECRET, Server

AZURE_KEY = base64.b64encode(SECRET.encode()).decode()
PAGE = 7
DATE = "Tue, 14 Nov 2023 22:13:20 GMT"


def options_for(protocol, endpoint):
    azure = f"AccountName=azure;AccountKey={AZURE_KEY};BlobEndpoint={endpoint}/azure;"
    return {
        "gs": {"endpoint_url": endpoint, "token": "anon"},
        "az": {"connection_string": f"DefaultEndpointsProtocol=http;{azure}"},
        "hf": {"endpoint": endpoint, "token": SECRET},
    }[protocol]


class Cloud(Server):
    def __init__(self, root):
        super().__init__(_Handler)
        self.root = root
        #: Files that were uploaded with ``Content-Encoding: gzip``.
        self.encoded = set()
        #: Repositories that need the token.
        self.private = set()
        self.client_waits = []


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        address = urlsplit(self.path)
        self.query = dict(parse_qsl(address.query))
        for pattern, method in [
            (r"(/download)?/storage/v1/b/([^/]+)(/o)?/?(.*)", self.google),
            (r"/azure/([^/]+)/?(.*)", self.azure),
            (r"/api/(?:model|dataset)s/me/([^/]+)(?:/(tree|revision)/[^/]+/?(.*))?", self.hub),
            (r"(?:/datasets)?/me/([^/]+)/(resolve)/[^/]+/(.*)", self.hub),
        ]:
            if match := re.fullmatch(pattern, address.path):
                return method(*map(unquote, match.groups("")))
        return self.reply(404)

    do_HEAD = do_GET

    def reply(self, status, body=b"", headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def send_range(self, data, headers=()):
        if not (wanted := self.headers["Range"] or self.headers["x-ms-range"]):
            return self.reply(200, data, headers)
        first, last = map(int, wanted.removeprefix("bytes=").split("-"))
        if first >= len(data):
            return self.reply(416)
        span = f"bytes {first}-{min(last, len(data) - 1)}/{len(data)}"
        return self.reply(206, data[first : last + 1], {"Content-Range": span, **dict(headers)})

    def stored(self, path):
        """The bytes at rest, their version and their encoding."""
        data, encoding = path.read_bytes(), "gzip" if path in self.server.encoded else ""
        data = gzip.compress(data, mtime=0) if encoding else data
        return data, hashlib.sha1(data).hexdigest(), encoding

    def page(self, top, prefix, is_shallow, marker):
        """Some names of files, and of folders with a "/"; and the next page's marker."""
        names = (path.relative_to(top).as_posix() for path in top.rglob("*") if path.is_file())
        names = [name for name in names if name.startswith(prefix)]
        if is_shallow:
            names = [prefix + "".join(name[len(prefix) :].partition("/")[:2]) for name in names]
        names, at = sorted(set(names)), int(self.query.get(marker, 0))
        return names[at : at + PAGE], str(at + PAGE) if at + PAGE < len(names) else ""

    def objects(self, top, marker):
        return self.page(top, self.query.get("prefix", ""), "delimiter" in self.query, marker)

    def google(self, is_download, bucket, has_objects, key):
        top = self.server.root / bucket

        def details(name):
            data, version, encoding = self.stored(top / name)
            found = {"name": name, "size": str(len(data)), "generation": str(int(version[:12], 16))}
            return found | ({"contentEncoding": encoding} if encoding else {})

        if not ((top / key).is_file() if key else top.is_dir()):
            return self.reply(404)
        if is_download and top / key in self.server.encoded:  # Unpacked, and Range is ignored.
            return self.reply(200, (top / key).read_bytes())
        if is_download:
            return self.send_range((top / key).read_bytes())
        if key or not has_objects:
            return self.reply(200, details(key) if key else {"name": bucket})
        names, marker = self.objects(top, "pageToken")
        listing = {
            "kind": "storage#objects",
            "items": [details(name) for name in names if not name.endswith("/")],
            "prefixes": [name for name in names if name.endswith("/")],
        }
        return self.reply(200, listing | ({"nextPageToken": marker} if marker else {}))

    def azure(self, container, key):
        top = self.server.root / container

        def entry(name):
            if name.endswith("/"):
                return f"<BlobPrefix><Name>{escape(name)}</Name></BlobPrefix>"
            data, version, encoding = self.stored(top / name)
            return (
                f"<Blob><Name>{escape(name)}</Name><Properties><Etag>{version}</Etag>"
                f"<Last-Modified>{DATE}</Last-Modified><Content-Length>{len(data)}</Content-Length>"
                f"<Content-Encoding>{encoding}</Content-Encoding><BlobType>BlockBlob</BlobType>"
                f"</Properties></Blob>"
            )

        if not ((top / key).is_file() if key else top.is_dir()):
            missing = "BlobNotFound" if top.is_dir() else "ContainerNotFound"
            return self.reply(404, headers={"x-ms-error-code": missing})
        if key:
            data, version, encoding = self.stored(top / key)
            headers = {"ETag": f'"{version}"', "Last-Modified": DATE, "x-ms-blob-type": "BlockBlob"}
            return self.send_range(
                data, headers | ({"Content-Encoding": "gzip"} if encoding else {})
            )
        names, marker = self.objects(top, "marker")
        listing = (
            f'<?xml version="1.0" encoding="utf-8"?><EnumerationResults ServiceEndpoint="/" '
            f'ContainerName="{container}"><Prefix>{escape(self.query.get("prefix", ""))}</Prefix>'
            f"<Blobs>{''.join(map(entry, names))}</Blobs>"
            f"<NextMarker>{marker}</NextMarker></EnumerationResults>"
        )
        return self.reply(200, listing.encode(), {"Content-Type": "application/xml"})

    def hub(self, repository, action, key):
        top = self.server.root / repository

        def entry(name):
            if name.endswith("/"):
                return {"type": "directory", "path": name[:-1], "oid": "0"}
            data, version, _ = self.stored(top / name)
            return {"type": "file", "path": name, "size": len(data), "oid": version}

        is_hidden = top in self.server.private and SECRET not in str(self.headers["Authorization"])
        if is_hidden or not top.is_dir():
            return self.reply(401, headers={"X-Error-Code": "RepoNotFound"})
        if not ((top / key).is_file() if action == "resolve" else (top / key).is_dir()):
            return self.reply(404, headers={"X-Error-Code": "EntryNotFound"})
        if action == "resolve":
            return self.send_range((top / key).read_bytes())
        if action != "tree":
            return self.reply(200, {"id": f"me/{repository}"})
        is_shallow = self.query.get("recursive", "").lower() != "true"
        names, marker = self.page(top, key and f"{key}/", is_shallow, "cursor")
        query = urlencode(self.query | {"cursor": marker})
        link = f'<http://{self.headers["Host"]}{urlsplit(self.path).path}?{query}>; rel="next"'
        return self.reply(200, list(map(entry, names)), {"Link": link} if marker else {})
