"""A pandas Styler of plain text, for a notebook and for LaTeX."""

import copy
import html
import re
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import Any

import pandas as pd
from pandas.io.formats.style import Styler

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"`": r"\textasciigrave{}"}
)
#: Our formatters ask this, so that ``to_latex`` need not replace those that a user has set since.
_FOR_LATEX = ContextVar("for_latex", default=False)


class _Note(str):
    """The caption that we give a table, which a paper words for itself."""


class ResultsTable(Styler):
    """A Styler of text, which escapes it for LaTeX or for HTML, whichever is asked for."""

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        table: Any = copy.deepcopy(self)
        if isinstance(table.caption, _Note):
            table.caption = None
        if not options.get("hrules"):  # Those are booktabs' rules; these need no package.
            rules: Any = [
                {"selector": f"{at}rule", "props": ":hline;"} for at in ("top", "mid", "bottom")
            ]
            table.set_table_styles(rules, overwrite=False)
        token = _FOR_LATEX.set(True)
        try:
            return Styler.to_latex(table, buf, **{"convert_css": True, **options})
        finally:
            _FOR_LATEX.reset(token)

    def __repr__(self) -> str:
        return self.data.to_string(index=False)  # type: ignore[attr-defined, no-any-return]


def _escaped(text: object) -> str:
    return _latex(text) if _FOR_LATEX.get() else html.escape(str(text))


def _latex(text: object) -> str:
    escaped = re.sub(r"(?<![\w-])-(?=\d)", "$-$", str(text).translate(_LATEX))
    escaped = re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would become a dash.
    # At the start of a row, these would be read as options of the line break before it.
    return f"{{}}{escaped}" if escaped.lstrip().startswith(("[", "*")) else escaped


def styled(cells: Mapping[str, list[str]], bold: Iterable[Any], note: str | None) -> Styler:
    """A table of these columns. Each of ``bold`` is some rows and a column."""
    styler = ResultsTable(pd.DataFrame(cells, dtype=object)).hide(axis="index")
    styler.format(_escaped).format_index(_escaped, axis="columns")
    # The classes keep MathJax away from dollar signs.
    styler.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')
    for subset in bold:
        styler.set_properties(subset, **{"font-weight": "bold"})
    return styler.set_caption(_Note(note)) if note else styler
