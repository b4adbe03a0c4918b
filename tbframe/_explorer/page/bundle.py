"""The front end's files as one script and one style sheet, so that installing needs no Node."""

import posixpath
import re
from functools import cache
from importlib.resources import files

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(.+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
_STYLES = ("layout", "sidebar", "charts", "panels", "phone")


@cache
def script(entry: str) -> str:
    """JavaScript that leaves the exports of a module in ``entry``.

    Each module runs in a function of its own, after those that it imports. Modules may use only
    named imports and exported declarations, and no cycles. Nothing imports the panels, which
    announce themselves.
    """
    modules: dict[str, str] = {}

    def add(path: str) -> str:
        def imported(found: re.Match[str]) -> str:
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
            return f"const {found[1]} = {add(other)};"

        if path not in modules:
            body = _IMPORT.sub(imported, _read(path))
            names = ", ".join(found[2] for found in _EXPORT.finditer(body))
            body = _EXPORT.sub(r"\1", body)
            modules[path] = f'modules["{path}"] = (() => {{\n{body}return {{ {names} }};\n}})();'
        return f'modules["{path}"]'

    for file in sorted(file.name for file in files(__package__).joinpath("panels").iterdir()):
        if file.endswith(".js"):
            add(f"panels/{file}")
    exports = add(entry)
    return "\n".join(["const modules = {};", *modules.values(), f"const entry = {exports};"])


@cache
def style_sheet() -> str:
    return "\n".join(_read(f"styles/{name}.css") for name in _STYLES)


def _read(path: str) -> str:
    return files(__package__).joinpath(*path.split("/")).read_text(encoding="utf-8")
