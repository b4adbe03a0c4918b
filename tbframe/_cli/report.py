"""``tbframe report``."""

from argparse import Namespace
from contextlib import closing
from dataclasses import asdict

from tbframe._cli.commands import unopened
from tbframe._cli.output import local_file, whole_or_not_at_all
from tbframe._logs import Logs, snapshot_of
from tbframe._query.plan import open_plan
from tbframe._query.query import Query


def report(arguments: Namespace) -> None:
    """Write the explorer as one HTML file that works offline.

    By default it holds the 20 runs that were written to last, with all their tags.
    """
    from traitlets import TraitError

    from tbframe._explorer.explorer import explore

    output, options = local_file(arguments.output), asdict(unopened(arguments).options)
    logs = Logs(arguments.paths, storage_options=dict(arguments.storage_options), **options)
    same = {n: getattr(arguments, n) for n in ("runs", "tags", "x", "logx", "logy", "restarts")}
    try:
        view = explore(logs, smoothing=arguments.smooth, hue=arguments.by, **same)
    except TraitError as error:
        raise ValueError(str(error)) from None
    with closing(view):
        if arguments.tags is None:
            view.tags.value = None
        query = Query.parse(runs=view.runs.value, restarts=arguments.restarts)
        with open_plan(snapshot_of(logs), query) as plan:
            plan.report()
        with whole_or_not_at_all(output) as file:
            file.write(str(view.to_html()).encode())
