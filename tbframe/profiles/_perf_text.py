"""Parse the text that ``perf report --stdio`` prints."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tbframe._util.messages import printable
from tbframe.profiles._files import Malformed

_COLOR = re.compile(r"\x1b\[[0-9;]*[mK]")
_EVENT = re.compile(r"#\s*Samples:.*? of events? '(.*)'")
_EVENT_COUNT = re.compile(r"#\s*Event count \(approx\.\):\s*(\d+)")
_PROCESSOR = re.compile(r"#\s*cpudesc\s*:\s*(.+)")
_GROUP = re.compile(r"(?:.*\{)?(.*?)\}?$")
_TITLE = re.compile(
    r"(?:Pid|Tgid):Command|Source:Line|Symbol size|IPC\s+\[IPC Coverage\]"
    r"|(?:(?:Source|Target|Data|Parent) )?(?:Shared Object|[A-Za-z]+)"
)
_SHARE_TITLES = ("Overhead", "Children", "Self", "Latency", "sys", "usr")
_COUNT_TITLES = ("Samples", "Period")

_SHARE = r"\d+[.,]\d+%?"
#: A symbol follows its privilege level and, after --verbose, an address and its origin.
_SYMBOL_PREFIX = r"(?:0x[0-9a-f]+\s+\S\s+)?\[[.kguH?]\]\s"
_DEFAULT_ROW = re.compile(
    rf"\d+[.,]\d+% *+(?P<separator>[,;:|\t]?) *+(?P<second>\d+[.,]\d+%)?.*{_SYMBOL_PREFIX}"
)
_LOOKS_LIKE_ROW = re.compile(r"\d+[.,]\d+%(?:\s\s|\s*[,;|\t])|.*\d%.*\[[.kguH?]\]\s")


class Row(NamedTuple):
    """A symbol under one event. Whatever the report leaves out is None or NaN."""

    name: str
    object: str | None
    command: str | None
    event: str | None
    self_share: float
    total_share: float
    self_amount: float
    total_amount: float
    hardware: str | None


@dataclass(slots=True)
class _Section:
    """What the comments above a table say about it."""

    #: Several for an event group, whose cells hold one number for each.
    events: list[str | None] = field(default_factory=lambda: [None])
    #: For a group perf prints the sum over its events, which is of no use.
    event_count: float = math.nan
    titles: list[str] = field(default_factory=list)
    #: Tried in order on each line.
    patterns: list[re.Pattern[str]] = field(default_factory=list)

    def set_columns(self, titles: list[str], separator: str) -> None:
        self.titles = titles
        if separator:
            mark = re.escape(separator)
            layouts = [(rf" *{mark} *", rf"(?:(?!{mark}).)*?")]
        else:
            # Pasting into a web page leaves one space where perf put two or more.
            layouts = [(r"\s\s+", r"\S+(?: \S+)*"), (r"\s+", r"\S+")]
        self.patterns = []
        for gap, text in layouts:
            *cells, last = (self._cell(title, text) for title in titles)
            # A source that perf does not know is blank, and blanks at the end have been stripped.
            optional = "?" if titles[-1].startswith("Source") else ""
            self.patterns.append(
                re.compile(f"{gap.join(cells)}(?:{gap}{last}){optional}(?:{gap})?")
            )

    def _cell(self, title: str, text: str) -> str:
        if title in _SHARE_TITLES or title in _COUNT_TITLES:
            number = rf"(?:{_SHARE}|N/A)" if title in _SHARE_TITLES else r"\d+"
            return rf"({number}(?:\s+{number}){{{len(self.events) - 1}}})"
        if title == "Symbol":
            return rf'"?{_SYMBOL_PREFIX}(.*?\S)"?'
        if title.startswith("IPC"):
            return r"(-\s+-|[\d.]+\s*\[[^\]]*\])"
        return r"(.+?)" if title == "Command" and text == r"\S+" else f"({text})"

    def split(self, line: str) -> dict[str, str] | None:
        for pattern in self.patterns:
            if match := pattern.fullmatch(line):
                # Of two columns with one title, the first counts.
                return dict(reversed(list(zip(self.titles, match.groups(), strict=True))))
        return None

    def rows(self, cells: dict[str, str], hardware: str | None) -> Iterator[Row]:
        for position, event in enumerate(self.events):
            own = _number(cells.get("Self") or cells.get("Overhead"), position) / 100
            total = _number(cells.get("Children"), position) / 100
            period = _number(cells.get("Period"), position)
            yield Row(
                name=cells["Symbol"],
                object=cells.get("Shared Object"),
                command=cells.get("Command"),
                event=event,
                self_share=round(own, 10),
                total_share=round(total, 10),
                self_amount=round(own * self.event_count, 4) if math.isnan(period) else period,
                total_amount=round(total * self.event_count, 4),
                hardware=hardware,
            )


def parse(data: bytes) -> list[Row]:
    """Return the symbol rows of all the tables in a report."""
    rows: list[Row] = []
    section, hardware = _Section(), None
    for number, raw_line in enumerate(_lines(data), start=1):
        line = raw_line.strip()
        if match := _EVENT.match(line):
            section = _Section(events=_events(match[1], "of events" in line))
        elif match := _EVENT_COUNT.match(line):
            section.event_count = float(match[1]) if len(section.events) == 1 else math.nan
        elif match := _PROCESSOR.match(line):
            hardware = match[1]
        elif line.startswith("#"):
            _read_titles(line.lstrip("# \t"), section)
        else:
            if not section.titles:
                _guess_titles(line, section)
            if cells := section.split(line):
                rows.extend(section.rows(cells, hardware))
            elif section.titles and _LOOKS_LIKE_ROW.match(line):
                raise Malformed(
                    f"has a row that does not fit its columns ({', '.join(section.titles)}) at "
                    f"line {number:,}: '{printable(line[:100])}'. Save the whole output of "
                    "perf report --stdio again, unedited"
                )
    if not rows:
        raise Malformed(
            "has no symbol rows of a perf report. Save the output of perf report --stdio"
        )
    return rows


def _lines(data: bytes) -> list[str]:
    if data.startswith((b"PERFILE2", b"2ELIFREP")):
        raise Malformed(
            "is a perf recording, not a report. Save the output of perf report --stdio -i FILE"
        )
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="backslashreplace")
    return re.split(r"\r*\n|\r", _COLOR.sub("", text).replace("\N{NO-BREAK SPACE}", " "))


def _events(text: str, may_be_group: bool) -> list[str | None]:
    match = _GROUP.match(text)
    if not (may_be_group and match):
        return [text]
    # A comma inside one event, as in cpu/event=1,umask=2/, has no space after it.
    return [event.strip() for event in match[1].split(", ")]


def _read_titles(line: str, section: _Section) -> None:
    found = list(_TITLE.finditer(line))
    titles = [match[0] for match in found]
    if not set(titles) & {"Overhead", "Children", "Self"} or not line.startswith(titles[0]):
        return
    if " / " in line or "Symbol" not in titles:
        if section.titles or section.events == [None]:
            return
        raise Malformed(
            "has no column of symbols. Run perf report --stdio without --hierarchy, "
            "and with sym among any --sort keys"
        )
    section.set_columns(titles, line[found[0].end() : found[1].start()].strip(" "))


def _guess_titles(line: str, section: _Section) -> None:
    """Assume perf's default columns for a report without comments, as --quiet prints it."""
    if match := _DEFAULT_ROW.match(line):
        shares = ["Children", "Self"] if match["second"] else ["Overhead"]
        section.set_columns([*shares, "Command", "Shared Object", "Symbol"], match["separator"])


def _number(cell: str | None, position: int) -> float:
    text = "N/A" if cell is None else cell.split()[position]
    return math.nan if text == "N/A" else float(text.rstrip("%").replace(",", "."))
