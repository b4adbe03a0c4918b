"""The page as an HTML document that loads nothing else."""

from tbframe._explorer.page.bundle import script, style_sheet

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
<title>{title}</title>
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; --tbframe-height: 100vh; }}
body {{ margin: 0; }}
body > .tbframe-explorer {{ resize: none; }}
{styles}
</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="module">
{script}
entry.render({{ el: document.body, data: "{data}" }});
</script>
</body>
</html>
"""


def document(title: str, entry: str, data: str = "", *, may_connect: bool = False) -> str:
    """The module ``entry`` renders ``data``, which must be base64."""
    styles, code = style_sheet(), script(entry)
    policy = f"{_POLICY}; connect-src 'self'" if may_connect else _POLICY
    return _PAGE.format(title=title, policy=policy, styles=styles, script=code, data=data)
