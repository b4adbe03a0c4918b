"""The command line's grammar and help. It imports nothing heavy, so that help is instant."""

import argparse
import json
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, get_args

from tbframe._util.choices import Kind
from tbframe._util.messages import printable
from tbframe._version import __version__

KINDS = get_args(Kind)
ON_CORRUPT = ("warn", "raise", "ignore")
PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")

_X_HELP = "step (the default), wall_time, elapsed, active, or a tag"
_NAME_HELP = "an exact name, else a glob; may be repeated"
_RESTARTS, _ONE_ATTEMPT = ("drop", "keep", "split"), ("drop", "split")
_JOINS: dict[str, bool | str] = {"both": True, "subfolders": "subfolders", "resumes": "resumes"}


class _Parser(ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Keep a bare ``--join`` from taking the path after it for its value."""
        words = list(sys.argv[1:] if args is None else args)
        for at, word in enumerate(words):
            if word == "--join" and "".join(words[at + 1 : at + 2]) not in _JOINS:
                words[at] = "--join=both"
        return super().parse_known_args(words, namespace)

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized"):  # A misspelled option may have a secret after it.
            from tbframe._storage import without_credentials

            message = re.sub(r"=\S+", "=...", without_credentials(message))
        print(
            f"{self.prog}: error: {printable(message)}. See '{self.prog} --help'.", file=sys.stderr
        )
        sys.exit(2)


def parser() -> ArgumentParser:
    top = _Parser(
        prog="tbframe",
        description="List, plot, serve, rank, export, copy, follow and verify TensorBoard logs.",
        epilog="Exit status: 0 if all is well, 1 for damage or a failed check, 2 for an error.",
    )
    top.add_argument("--version", action="version", version=f"tbframe {__version__}")
    group = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_command(group, "ls", "commands:ls", _ls, "logs --tags 'val/*'")
    _add_command(group, "status", "health:status", _status, "logs -f")
    _add_command(group, "plot", "plot:plot", _plot, "logs --tags '*loss' --smooth 0.9 --logy")
    _add_command(group, "report", "report:report", _report, "logs -o report.html --smooth 0.6")
    _add_command(group, "serve", "serve:serve", _serve, "logs --port 6060")
    _add_command(group, "best", "best:best", _best, "logs val/loss min --by lr")
    _add_command(group, "diff", "health:diff", _diff, "logs before after --tolerance 1e-6")
    _add_command(group, "check", "health:check", _check, "new --baseline old --tag val/loss min")
    _add_command(group, "export", "export:export", _export, "logs -o val.parquet --hparams")
    _add_command(group, "copy", "copy:copy", _copy, "logs small --drop images")
    _add_command(group, "tail", "commands:tail", _tail, "logs --tags '*loss'")
    _add_command(group, "verify", "commands:verify", _verify, "s3://bucket/sweep")
    about = "Describe or clear the index."
    cache = group.add_parser("cache", help=about, description=about)
    actions = cache.add_subparsers(title="commands", metavar="{info,clear}", required=True)
    _add_command(actions, "info", "commands:cache_info", _cache_info, "")
    _add_command(actions, "clear", "commands:cache_clear", _cache_clear, "logs/old-sweep")
    _add_command(group, "demo", "commands:demo", _demo, "logs")
    return top


def _add_command(
    group: Any, name: str, function: str, grammar: Callable[[ArgumentParser], None], example: str
) -> None:
    """Add a command, whose help is the docstring of ``grammar``.

    ``function``, as ``module:name`` in this package, runs it. If that returns true, the exit
    status is 1.
    """
    about = "\n".join(line.strip() for line in (grammar.__doc__ or "").splitlines())
    command = group.add_parser(
        name,
        help=about.partition("\n")[0],
        description=about,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.epilog = f"example: {command.prog} {example}".rstrip()
    command.set_defaults(command=function)
    grammar(command)


def _ls(command: ArgumentParser) -> None:
    """List runs and tags, or event files.

    With --json it lists one table: the runs, unless --tags or --files is given.
    """
    _add_json(command)
    for name in ("runs", "tags"):
        command.add_argument(
            f"--{name}",
            action="append",
            nargs="?",
            const="*",
            metavar="NAME",
            help=f"list only {name}, all or those named: {_NAME_HELP}",
        )
    command.add_argument(
        "--files",
        action="store_true",
        help="list event files instead: what restarts made of each, and why folders were joined",
    )
    _add_restarts(command, _ONE_ATTEMPT)
    _add_reading(command)


def _status(command: ArgumentParser) -> None:
    """Say which trainings are running, finished, diverged or unfinished.

    Each has how far it is, when it should end, and what its restarts cost. Those that need
    attention come first, with the reason.
    """
    _add_json(command)
    add = command.add_argument
    add("--runs", action="append", metavar="NAME", help=_NAME_HELP)
    add("-f", "--follow", action="store_true", help="print again as runs move on, until Ctrl-C")
    _add_following(command)
    _add_reading(command)


def _diff(command: ArgumentParser) -> None:
    """List the settings in which two runs differ, and the step at which each curve parts."""
    _add_json(command)
    _add_reading(command)
    add = command.add_argument
    add("a", metavar="A", help="a run's name, or a glob that matches one")
    add("b", metavar="B", help="likewise")
    add("--tolerance", type=float, default=0.0, metavar="T", help="values this close are the same")


def _check(command: ArgumentParser) -> None:
    """Exit with 1 if a run diverged or is unfinished, or if a score is worse than a baseline's.

    It prints a line for each finding. The score is the mean of the runs' best values.
    """
    _add_json(command)
    add = command.add_argument
    add("--runs", action="append", metavar="NAME", help=_NAME_HELP)
    add("--baseline", metavar="PATH", help="the logs to compare with")
    add("--tag", nargs=2, metavar=("TAG", "min|max"), help="the score, and which value is best")
    add("--tolerance", type=float, metavar="T", help="how much worse it may be (default: 0)")
    add("--window", type=int, default=1, metavar="N", help="go by the mean of N points in a row")
    _add_reading(command)


def _plot(command: ArgumentParser) -> None:
    """Draw scalars in the terminal, or to a picture: a panel for each tag, a line for each run.

    In a pipe or under NO_COLOR, each run has a mark of its own in place of a colour.
    """
    add = command.add_argument
    add("--smooth", type=float, metavar="WEIGHT", help="as TensorBoard's slider, from 0 to below 1")
    _add_chart(command)
    add("-o", "--output", metavar="FILE", help=f"write a picture: {', '.join(PICTURES)}")
    add("-f", "--follow", action="store_true", help="draw again as values are logged, until Ctrl-C")
    _add_following(command)
    _add_selection(command)
    _add_reading(command)


def _report(command: ArgumentParser) -> None:
    """Write the explorer as one HTML file that works offline.

    By default it holds the 20 runs that were written to last, with all their tags,
    and no logged text, which can hold secrets.
    """
    add = command.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="the page to write")
    add("--smooth", type=float, default=0.0, metavar="WEIGHT", help="from 0 to 0.999")
    _add_chart(command)
    for name in ("runs", "tags"):
        add(f"--{name}", action="append", metavar="NAME", help=_NAME_HELP)
    add("--text", action="append", metavar="TAG", help=f"include this logged text: {_NAME_HELP}")
    _add_restarts(command, _RESTARTS)
    _add_reading(command)


def _serve(command: ArgumentParser) -> None:
    """Show the explorer in a browser, live, until Ctrl-C.

    It prints one URL. Whoever has its token and can reach the port can read these logs.
    From another machine, forward the port: ssh -L 6060:127.0.0.1:6060 HOST
    """
    add = command.add_argument
    add("--port", type=int, metavar="N", help="0 for any (default: 6060 if it is free, else any)")
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--path-prefix", default="", metavar="PREFIX", help="the path that a proxy passes on")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="also answer to this host name, such as a proxy's; may be repeated",
    )
    add("--interval", type=float, default=2.0, metavar="SECONDS", help="between looks (default: 2)")
    for name in ("runs", "tags"):
        add(f"--{name}", action="append", metavar="NAME", help=f"selected at first: {_NAME_HELP}")
    _add_restarts(command, _RESTARTS)
    _add_reading(command)


def _best(command: ArgumentParser) -> None:
    """Rank runs by the best value of a tag, with the hyperparameters that differ.

    With --by, rank groups of runs by the mean of their best values.
    """
    _add_json(command)
    _add_selection(command, tags=False, restarts=_ONE_ATTEMPT)
    _add_reading(command)
    add = command.add_argument
    add("tag", metavar="TAG", help="the exact name of a scalar")
    add("mode", choices=("min", "max"), help="which value is best")
    add("--by", action="append", metavar="NAME", help="a hyperparameter; may be repeated")
    add("--window", type=int, default=1, metavar="N", help="go by the mean of N points in a row")
    add(
        "--unfinished",
        choices=("drop", "keep"),
        default="drop",
        help="whether groups count the runs that ended early (default: drop)",
    )
    add("-n", "--top", type=_count, default=sys.maxsize, metavar="N", help="print only the first N")


def _copy(command: ArgumentParser) -> None:
    """Write a selection as new event files that TensorBoard opens.

    Damage and the rows that restarts superseded are left out, and hyperparameters come along.
    DEST must not exist, and appears whole or not at all.
    """
    selection = _add_selection(command, thins=True)
    for flag, dest, about in (("--kind", "kinds", "copy only"), ("--drop", "drop", "leave out")):
        selection.add_argument(
            flag,
            dest=dest,
            action="append",
            choices=KINDS,
            metavar="KIND",
            help=f"{about} this kind; may be repeated: {', '.join(KINDS)}",
        )
    _add_reading(command)
    add = command.add_argument
    add("dest", metavar="DEST", help="a new local folder")
    add(
        "--rename",
        action="append",
        default=[],
        type=_renaming,
        metavar="OLD=NEW",
        help="give a tag another name; may be repeated",
    )
    command.set_defaults(drop=[])


def _export(command: ArgumentParser) -> None:
    """Write rows to Parquet, CSV, JSON Lines or Feather, or media to a folder.

    Memory follows the largest run. A file appears whole or not at all.
    """
    add = command.add_argument
    add(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="ends in .parquet, .csv, .jsonl or .feather; or - for CSV on standard output; or a "
        "folder, for images, audio and text as files",
    )
    _add_selection(command, KINDS, thins=True)
    add("--final", action="store_true", help="a row for each run, with its last values and status")
    add("--gif", action="store_true", help="in a folder, make each series of images one GIF")
    add("--wide", action="store_true", help="a row for each run and step, a column for each tag")
    add("--hparams", action="store_true", help="add a column for every hyperparameter")
    add("--varying", action="store_true", help="add only those that differ between the runs")
    add("--hparam", action="append", metavar="NAME", help="add this one; may be repeated")
    _add_reading(command)


def _tail(command: ArgumentParser) -> None:
    """Print values as they are logged, until Ctrl-C."""
    _add_json(command)
    add = command.add_argument
    add(
        "-n",
        "--points",
        type=_count,
        default=1,
        metavar="N",
        help="begin with the last N points of each series (default: 1)",
    )
    _add_following(command)
    _add_selection(command, ("scalars", "text"))
    _add_reading(command)


def _verify(command: ArgumentParser) -> None:
    """Read and check every byte again; exit with 1 if there is damage.

    The index is mended. A half-written last record is listed, but is not damage.
    """
    _add_json(command)
    _add_reading(command, may_skip_checks=False)
    command.set_defaults(checksum=True, on_corrupt="ignore")


def _cache_info(command: ArgumentParser) -> None:
    """Say where the index is and how large."""
    _add_json(command)
    _add_cache_option(command)


def _cache_clear(command: ArgumentParser) -> None:
    """Empty the index, or forget some logs. Only tbframe's own files are removed."""
    command.add_argument("paths", nargs="*", metavar="PATH", help="forget only these logs")
    _add_storage_option(command)
    _add_cache_option(command)


def _demo(command: ArgumentParser) -> None:
    """Write a small sweep, and time opening it cold, warm and after an append."""
    command.add_argument("folder", nargs="?", metavar="DIR", help="keep the sweep in this folder")


def _add_chart(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--logy", action="store_true", help="a logarithmic y axis")
    add("--logx", action="store_true", help="a logarithmic x axis")
    add("-x", default="step", help=_X_HELP)
    add(
        "--by",
        action="append",
        metavar="NAME",
        help="average the runs that share this hyperparameter; may be repeated",
    )


def _add_json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print an object for each row")


def _add_following(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--interval", type=float, default=2.0, metavar="SECONDS", help="between looks (default: 2)")
    add("--timeout", type=float, metavar="SECONDS", help="stop after this long with nothing new")


def _add_selection(
    command: ArgumentParser,
    kinds: tuple[str, ...] = (),
    *,
    tags: bool = True,
    thins: bool = False,
    restarts: tuple[str, ...] = _RESTARTS,
) -> Any:
    group = command.add_argument_group("which rows")
    add = group.add_argument
    if kinds:
        add("--kind", choices=kinds, default="scalars", help="default: scalars")
    add("--runs", action="append", metavar="NAME", help=_NAME_HELP)
    if tags:
        add("--tags", action="append", metavar="NAME", help=_NAME_HELP)
    add("--steps", type=_steps, help="START:STOP[:STRIDE] without STOP itself; 1,5,9; or last")
    _add_restarts(group, restarts)
    if thins:
        add(
            "--max-points",
            type=int,
            metavar="N",
            help="thin series, keeping ends and extremes",
        )
    return group


def _add_restarts(group: Any, choices: tuple[str, ...]) -> None:
    group.add_argument(
        "--restarts",
        choices=choices,
        default="drop",
        help="what to do with rows that a restart superseded; split makes a run of each training "
        "in a folder (default: drop)",
    )


def _add_reading(command: ArgumentParser, *, may_skip_checks: bool = True) -> None:
    command.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder, glob or URL")
    group = command.add_argument_group("how to read")
    add = group.add_argument
    add(
        "--join",
        nargs="?",
        const="both",
        default=True,
        type=_join,
        metavar="subfolders|resumes",
        help="join only a job's subfolders, or only jobs that go on from each other; default: both",
    )
    add("--no-join", dest="join", action="store_false", help="keep folders apart")
    add("--join-by", metavar="KEY", help="make one run of the folders with one value of a setting")
    add("--exclude", action="append", metavar="NAME", help=f"runs to leave out: {_NAME_HELP}")
    if may_skip_checks:
        add("--on-corrupt", choices=ON_CORRUPT, default="warn", help="default: warn")
        lazy = "lazy: check large images and clips only when they are opened"
        add("--checksum", choices=["lazy"], default=True, help=lazy)
        add("--no-checksum", dest="checksum", action="store_false", help="do not check payloads")
    _add_cache_option(group)
    add("--no-cache", dest="cache", action="store_false", help="neither use nor write an index")
    add("--workers", type=int, metavar="N", help="how many files to read at once")
    _add_storage_option(group)


def _add_cache_option(group: Any) -> None:
    group.add_argument(
        "--cache",
        default=True,
        metavar="DIR",
        help="the index's folder (default: TBFRAME_CACHE_DIR, else your cache folder)",
    )


def _add_storage_option(group: Any) -> None:
    group.add_argument(
        "--storage-option",
        dest="storage_options",
        action="append",
        default=[],
        type=_storage_option,
        metavar="KEY=VALUE",
        help="for fsspec, such as anon=true; VALUE is text or JSON; may be repeated",
    )


def _storage_option(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError("use KEY=VALUE")
    if not re.search("key|secret|token|pass|user", key) or not re.match(r"[-\d]", value):
        with suppress(ValueError):
            return key, json.loads({"True": "true", "False": "false"}.get(value, value))
    return key, value


def _join(text: str) -> bool | str:
    if text not in _JOINS:
        raise argparse.ArgumentTypeError(f"{text!r} is not valid. Use subfolders or resumes")
    return _JOINS[text]


def _renaming(text: str) -> str:
    if "=" not in text.strip("="):
        raise argparse.ArgumentTypeError(f"{text!r} is not valid. Use OLD=NEW")
    return text


def _steps(text: str) -> slice | list[int] | str:
    with suppress(ValueError, TypeError):
        if ":" in text:
            return slice(*(_whole(part) if part else None for part in text.split(":")))
        return "last" if text == "last" else [_whole(part) for part in text.split(",")]
    raise argparse.ArgumentTypeError(f"{text!r} is not valid. Use 0:1000, 0:1000:10, 1,5,9 or last")


def _whole(text: str) -> int:
    return int(float(text)) if re.fullmatch(r"\d+e\d{1,2}", text) else int(text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not valid. Use a whole number, 0 or more")
    return int(text)
