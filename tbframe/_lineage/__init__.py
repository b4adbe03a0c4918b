"""Which training each file belongs to, and what it gives to it."""

from tbframe._lineage.attempts import subfolders_of
from tbframe._lineage.forks import forks_of
from tbframe._lineage.independence import any_may_go_on, families
from tbframe._lineage.options import RESTART_POLICIES, Join, Joining, RestartPolicy
from tbframe._lineage.pieces import kept, pieces_of, runs_going_backward
from tbframe._lineage.settings import settings_of
from tbframe._lineage.settled import Settled, SettledRun
from tbframe._lineage.table import Edit, Fate, Fork, Lineage, Member, Row, Run
from tbframe._lineage.tag_map import TagMap
from tbframe._lineage.tracing import trace_lineage

__all__ = [
    "RESTART_POLICIES",
    "Edit",
    "Fate",
    "Fork",
    "Join",
    "Joining",
    "Lineage",
    "Member",
    "RestartPolicy",
    "Row",
    "Run",
    "Settled",
    "SettledRun",
    "TagMap",
    "any_may_go_on",
    "families",
    "forks_of",
    "kept",
    "pieces_of",
    "runs_going_backward",
    "settings_of",
    "subfolders_of",
    "trace_lineage",
]
