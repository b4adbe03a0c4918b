"""What a panel tells the explorer about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tbframe._explorer.view import Scene
from tbframe._kinds import Kind


@dataclass(frozen=True, slots=True)
class Panel:
    #: Tabs are in the order of these.
    place: int
    #: It has a tab only if the source has this kind. With None it always has one.
    kind: Kind | None
    #: Makes what the page gets as ``store.contents[name]``.
    content: Callable[[Scene], dict[str, Any]]
    #: Whether it also needs hyperparameters that tell runs apart.
    needs_hparams: bool = False
