"""Updates between two snapshots."""

from tbframe._follow.follower import Follower
from tbframe._follow.updates import Update

__all__ = ["Follower", "Update"]
