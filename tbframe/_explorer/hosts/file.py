"""A session as one HTML file that needs no kernel and no network."""

import base64
import gzip
import os
from pathlib import Path

from tbframe._explorer.page.document import document
from tbframe._explorer.page.wire import pack
from tbframe._explorer.session import Session
from tbframe._util.names import Selection


class FileExplorer(Session):
    """What ``explore`` returns where there is no widget package: it can only be saved."""

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, text: Selection = None
    ) -> Path | str:
        return to_html(self, path, text=text)

    def __repr__(self) -> str:
        return "<tbframe explorer: to display it, install tbframe[notebook]>"


def to_html(
    session: Session, path: str | os.PathLike[str] | None = None, *, text: Selection = None
) -> Path | str:
    """Write the report and return its path, or with no path return the report."""
    # As base64, in which none of the users' text can be taken for markup.
    data = base64.b64encode(gzip.compress(pack(session.report(text)), 4, mtime=0)).decode()
    page = document("tbframe report", "report.js", data)
    if path is None:
        return page
    target = Path(path).expanduser()
    target.write_text(page, encoding="utf-8")
    return target
