"""The command line's grammar and help."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from tbframe._cli import commands
from tbframe._cli.best import best
from tbframe._cli.copy import copy
from tbframe._cli.export import export
from tbframe._cli.formats import FORMATS
from tbframe._cli.plot import PICTURES, plot
from tbframe._cli.report import report
from tbframe._kinds import KINDS
from tbframe._query.steps import Steps
from tbframe._runs.snapshot import ON_CORRUPT
from tbframe._storage.urls import without_credentials
from tbframe._util.messages import printable

_X_HELP = "step (the default), wall_time, elapsed, active, or a tag"
_NAME_HELP = "an exact name, else a glob; may be repeated"
_RESTARTS, _ONE_ATTEMPT = ("drop", "keep", "split"), ("drop", "split")
_JOINS: dict[str, bool | str] = {"both": True, "subfolders": "subfolders", "resumes": "resumes"}


class _Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Keep a bare ``--join`` from taking the path after it for its value."""
        words = list(sys.argv[1:] if args is None else args)
        for at, word in enumerate(words):
            if word == "--join" and "".join(words[at + 1 : at + 2]) not in _JOINS:
                words[at] = "--join=both"
        return super().parse_known_args(words, namespace)

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized"):  # A misspelled option may have a secret after it.
            message = re.sub(r"=\S+", "=...", without_credentials(message))
        print(
            f"{self.prog}: error: {printable(message)}. See '{self.prog} --help'.", file=sys.stderr
        )
        sys.exit(2)


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="tbframe",
        description="List, plot, rank, export, copy, follow and verify TensorBoard logs.",
        epilog="Exit status: 0 if all is well, 1 for damaged logs, 2 for any other failure.",
    )
    version = import_module("tbframe").__version__
    top.add_argument("--version", action="version", version=f"tbframe {version}")
    group = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (
        _add_ls,
        _add_plot,
        _add_report,
        _add_best,
        _add_export,
        _add_copy,
        _add_tail,
        _add_verify,
        _add_cache,
        _add_demo,
    ):
        add(group)
    return top


def _command(
    group: Any, name: str, run: Callable[[argparse.Namespace], bool | None], example: str
) -> argparse.ArgumentParser:
    """Add a command that its function's docstring describes."""
    about = "\n".join(line.strip() for line in (run.__doc__ or "").splitlines())
    command: argparse.ArgumentParser = group.add_parser(
        name,
        help=about.partition("\n")[0],
        description=about,
        epilog=f"example: tbframe {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.set_defaults(command=run)
    return command


def _add_ls(group: Any) -> None:
    command = _command(group, "ls", commands.ls, "ls logs --tags 'val/*'")
    for name in ("runs", "tags"):
        command.add_argument(
            f"--{name}", action="append", nargs="?", const="*", metavar="NAME",
            help=f"list only {name}, all or those named: {_NAME_HELP}",
        )  # fmt: skip
    command.add_argument(
        "--files", action="store_true",
        help="list event files instead: what restarts made of each, and why folders were joined",
    )  # fmt: skip
    _add_restarts(command, _ONE_ATTEMPT)
    _add_reading(command)


def _add_plot(group: Any) -> None:
    command = _command(group, "plot", plot, "plot logs --tags '*loss' --smooth 0.9 --logy")
    add = command.add_argument
    add("--smooth", type=float, metavar="WEIGHT", help="as TensorBoard's slider, from 0 to below 1")
    add("--logy", action="store_true", help="a logarithmic y axis")
    add("--logx", action="store_true", help="a logarithmic x axis")
    add("-x", default="step", help=_X_HELP)
    add("--by", action="append", metavar="NAME",
        help="average the runs that share this hyperparameter; may be repeated")  # fmt: skip
    add("-o", "--output", metavar="FILE", help=f"write a picture: {', '.join(PICTURES)}")
    add("-f", "--follow", action="store_true", help="draw again as values are logged, until Ctrl-C")
    _add_following(command)
    _add_selection(command)
    _add_reading(command)


def _add_report(group: Any) -> None:
    command = _command(group, "report", report, "report logs -o report.html --smooth 0.6")
    add = command.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="the page to write")
    add("--smooth", type=float, default=0.0, metavar="WEIGHT", help="from 0 to 0.999")
    add("--logy", action="store_true", help="a logarithmic y axis")
    add("--logx", action="store_true", help="a logarithmic x axis")
    add("-x", default="step", help=_X_HELP)
    add("--by", action="append", metavar="NAME",
        help="average the runs that share this hyperparameter; may be repeated")  # fmt: skip
    for name in ("runs", "tags"):
        add(f"--{name}", action="append", metavar="NAME", help=_NAME_HELP)
    add("--restarts", choices=_RESTARTS, default="drop", help="default: drop")
    _add_reading(command)


def _add_best(group: Any) -> None:
    command = _command(group, "best", best, "best logs val/loss min --by lr")
    _add_selection(command, tags=False, restarts=_ONE_ATTEMPT)
    _add_reading(command)
    add = command.add_argument
    add("tag", metavar="TAG", help="the exact name of a scalar")
    add("mode", choices=("min", "max"), help="which value is best")
    add("--by", action="append", metavar="NAME", help="a hyperparameter; may be repeated")
    add("-n", "--top", type=_count, default=sys.maxsize, metavar="N", help="print only the first N")


def _add_copy(group: Any) -> None:
    command = _command(
        group, "copy", copy, "copy logs small --drop images --rename loss=train/loss"
    )
    selection = _add_selection(command, thins=True)
    for flag, dest, about in (("--kind", "kinds", "copy only"), ("--drop", "drop", "leave out")):
        selection.add_argument(
            flag, dest=dest, action="append", choices=tuple(KINDS), metavar="KIND",
            help=f"{about} this kind; may be repeated: {', '.join(KINDS)}",
        )  # fmt: skip
    _add_reading(command)
    add = command.add_argument
    add("dest", metavar="DEST", help="a new local folder")
    add("--rename", action="append", default=[], type=_renaming, metavar="OLD=NEW",
        help="give a tag another name; may be repeated")  # fmt: skip
    command.set_defaults(drop=[])


def _add_export(group: Any) -> None:
    example = "export logs -o val.parquet --tags 'val/*' --hparams"
    command = _command(group, "export", export, example)
    add = command.add_argument
    add("-o", "--output", required=True, metavar="FILE",
        help=f"ends in {', '.join(FORMATS)}; or - for CSV on standard output; or a folder, for "
        "images, audio and text as files")  # fmt: skip
    _add_selection(command, tuple(KINDS), thins=True)
    add("--final", action="store_true", help="a row for each run, with each tag's last value")
    add("--gif", action="store_true", help="in a folder, make each series of images one GIF")
    add("--wide", action="store_true", help="a row for each run and step, a column for each tag")
    add("--hparams", action="store_true", help="add a column for every hyperparameter")
    add("--varying", action="store_true", help="add only those that differ between the runs")
    add("--hparam", action="append", metavar="NAME", help="add only this one; may be repeated")
    _add_reading(command)


def _add_tail(group: Any) -> None:
    command = _command(group, "tail", commands.tail, "tail logs --tags '*loss'")
    add = command.add_argument
    add("-n", "--points", type=_count, default=1, metavar="N",
        help="begin with the last N points of each series (default: 1)")  # fmt: skip
    _add_following(command)
    _add_selection(command, ("scalars", "text"))
    _add_reading(command)


def _add_verify(group: Any) -> None:
    command = _command(group, "verify", commands.verify, "verify s3://bucket/sweep")
    _add_reading(command, may_skip_checks=False)
    command.set_defaults(checksum=True, on_corrupt="ignore")


def _add_cache(group: Any) -> None:
    about = "Describe or clear the index."
    cache = group.add_parser("cache", help=about, description=about)
    actions = cache.add_subparsers(title="commands", metavar="{info,clear}", required=True)
    info = _command(actions, "info", commands.cache_info, "cache info")
    clear = _command(actions, "clear", commands.cache_clear, "cache clear logs/old-sweep")
    clear.add_argument("paths", nargs="*", metavar="PATH", help="forget only these logs")
    _add_storage_option(clear)
    for command in (info, clear):
        _add_cache_option(command)


def _add_demo(group: Any) -> None:
    command = _command(group, "demo", commands.demo, "demo logs")
    command.add_argument("folder", nargs="?", metavar="DIR", help="keep the sweep in this folder")


def _add_following(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--interval", type=float, default=2.0, metavar="SECONDS", help="between looks (default: 2)")
    add("--timeout", type=float, metavar="SECONDS", help="stop after this long with nothing new")


def _add_selection(
    command: argparse.ArgumentParser, kinds: tuple[str, ...] = (), *, tags: bool = True,
    thins: bool = False, restarts: tuple[str, ...] = _RESTARTS,
) -> Any:  # fmt: skip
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
        "--restarts", choices=choices, default="drop",
        help="what to do with rows that a restart superseded; split makes a run of each training "
        "in a folder (default: drop)",
    )  # fmt: skip


def _add_reading(command: argparse.ArgumentParser, *, may_skip_checks: bool = True) -> None:
    command.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder, glob or URL")
    group = command.add_argument_group("how to read")
    add = group.add_argument
    add("--join", nargs="?", const="both", default=False, type=_join, metavar="subfolders|resumes",
        help="make a run of each training, not of each folder; alone, it joins both")  # fmt: skip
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
        "--cache", default=True, metavar="DIR",
        help="the index's folder (default: TBFRAME_CACHE_DIR, else your cache folder)",
    )  # fmt: skip


def _add_storage_option(group: Any) -> None:
    group.add_argument(
        "--storage-option", dest="storage_options", action="append", default=[],
        type=_storage_option, metavar="KEY=VALUE",
        help="for fsspec, such as anon=true; VALUE is text or JSON; may be repeated",
    )  # fmt: skip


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


def _steps(text: str) -> Steps:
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
