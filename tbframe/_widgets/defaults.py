"""What the explorer selects until the user chooses."""

import re
from collections.abc import Sequence

from tbframe._widgets.sources import Survey

_RUNS = 20
_TAGS = 4

_HEADLINE = re.compile(r"loss|acc|reward|return|rew_mean|error|score|perplexity|map", re.IGNORECASE)
_BOOKKEEPING = re.compile(r"^(hp_metric|epoch|step|global_step)$|^(sys|system|perf|time)/")


def first_runs(survey: Survey) -> list[str]:
    """The runs that were written to last, of those that have anything to show."""
    drawable = survey.series["run"][survey.series["kind"].isin(["scalars", "images"])]
    runs = survey.runs[survey.runs.index.isin(drawable)] if len(drawable) else survey.runs
    # Growing runs tie, or they would take turns at being the latest.
    runs = runs.assign(last_time=runs["last_time"].mask(runs["growing"].astype(bool)))
    newest = runs.sort_values(["growing", "last_time"], ascending=False, kind="stable")
    return list(newest.index[:_RUNS])


def first_tags(survey: Survey, kind: str, runs: Sequence[str]) -> list[str]:
    """Losses and scores before the rest, then the tags of most runs, then the least nested."""
    counts = survey.tags(kind, runs)

    def rank(tag: str) -> tuple[bool, bool, int, int]:
        return (
            bool(_BOOKKEEPING.search(tag)),
            not _HEADLINE.search(tag),
            -counts[tag],
            tag.count("/"),
        )

    return sorted(counts, key=rank)[:_TAGS]
