"""The explorer as one HTML file that needs no kernel and no network."""

import base64
import gzip
from collections.abc import Mapping
from typing import Any

from tbframe._explorer.page.bundle import script, style_sheet
from tbframe._explorer.page.wire import pack

_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src blob: data:; media-src blob:"
)
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>tbframe report</title>
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; --tbframe-height: 100vh; }}
body {{ margin: 0; }}
body > .tbframe-explorer {{ resize: none; }}
{styles}
</style>
</head>
<body>
<noscript>This report needs JavaScript.</noscript>
<script type="module">
{script}
entry.render({{ el: document.body, data: "{data}" }});
</script>
</body>
</html>
"""


def html_of(parts: Mapping[str, Any]) -> str:
    """All of the users' text is in ``data``, as base64, where none can be taken for markup."""
    data = base64.b64encode(gzip.compress(pack(parts), 4, mtime=0)).decode()
    return _PAGE.format(policy=_POLICY, styles=style_sheet(), script=script("report.js"), data=data)
