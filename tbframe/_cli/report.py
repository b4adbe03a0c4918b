"""``tbframe report``."""

from argparse import Namespace

from traitlets import TraitError

from tbframe._cli.commands import unopened
from tbframe._cli.output import local_file, whole_or_not_at_all
from tbframe._explorer import LogsOrigin, Session, to_html


def report(arguments: Namespace) -> None:
    output = local_file(arguments.output)
    origin = LogsOrigin(arguments.paths, unopened(arguments))
    origin.read_as(origin.join, arguments.restarts)
    origin.open(required=True)
    same = {name: getattr(arguments, name) for name in ("runs", "tags", "x", "logx", "logy")}
    try:
        session = Session(origin, smoothing=arguments.smooth, hue=arguments.by, **same)
    except TraitError as error:
        raise ValueError(str(error)) from None
    if arguments.tags is None:
        session.tags.value = None
    origin.warn_of(session.runs.value)
    with whole_or_not_at_all(output) as file:
        file.write(str(to_html(session, text=arguments.text)).encode())
