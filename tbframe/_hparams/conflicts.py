"""Which differences in hyperparameters make two trainings, and which a resume may bring."""

import re
from functools import lru_cache

from tbframe._hparams.values import Values

_INCIDENTAL = re.compile(
    r"""
    # Where files are, and what is loaded from them.
      (.*_)?(dirs?|dirpath|paths?|folder|root|files?|filename) | .*(dir|ckpt|resume|restore).*
    | .*checkpoint(?!ing|_activations).* | load|save|output|weights
    # When, where and as what the job ran.
    | (.*_)?(date|datetime|timestamp|time|host|hostname|port|addr|pid|workers)
    | (run|exp|experiment|job|trial|wandb|slurm_job)_?(name|id) | attempt|version|restart
    | (local|global|node)_(rank|process_index) | process_index
    # How far it has come, and how far it may go.
    | (max|total|start|begin|initial|(max_|num_)?train(ing)?)_
      (epochs?|steps?|iters?|iterations?|timesteps|updates|samples)
    | (n_|num_|nb_)?epochs | steps|iters|iterations?|curr_iteration|consumed_.*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PATH_OR_TIME = re.compile(r"(\.{0,2}|~)/|[a-z]:\\|\w+://|.*20\d\d-?\d\d-?\d\d[-_T ]\d\d", re.I)


def settings(values: Values) -> Values:
    """The values that say what was trained: not paths, times, or limits such as ``max_epochs``."""
    return {
        key: value
        for key, value in values.items()
        if not _is_incidental(key)
        and value == value  # NaN would differ from itself.
        and not (isinstance(value, str) and _PATH_OR_TIME.match(value))
    }


def conflicts(one: Values, other: Values, *, parallel: bool = False) -> list[str]:
    """The settings that both state, and differently. ``parallel`` writers each have a rank."""
    if one == other:
        return []
    differing = {key: one[key] for key in one if key in other and one[key] != other[key]}
    keys = settings(differing).keys() & settings({key: other[key] for key in differing})
    return sorted(keys - {"rank", "gpu", "device"} if parallel else keys)


@lru_cache(maxsize=1 << 14)
def _is_incidental(key: str) -> bool:
    name = re.split("[./]", key)[-1].replace("-", "_")
    return bool(_INCIDENTAL.fullmatch(name)) and not re.search("direct|dirichlet", name)
