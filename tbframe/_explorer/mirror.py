"""Give a widget the traits of the plain object that it shows."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import traitlets


class Mirror(traitlets.HasTraits):
    """A value that is set here is checked and kept by the original, whose changes come back.

    ``traitlets.link`` would keep a value here that the original has refused.
    """

    def _mirror(
        self, original: traitlets.HasTraits, names: Sequence[str], lock: AbstractContextManager[Any]
    ) -> None:
        def pass_on(_: object, proposal: Any) -> Any:
            with lock:
                setattr(original, proposal["trait"].name, proposal["value"])
                return getattr(original, proposal["trait"].name)

        def pass_on_none(change: Any) -> None:
            if change["new"] is None:  # Which traitlets shows to no validator.
                setattr(original, change["name"], None)

        for name in names:
            setattr(self, name, getattr(original, name))
        traitlets.validate(*names)(pass_on).instance_init(self)
        self.observe(pass_on_none, names)
        original.observe(lambda change: setattr(self, change["name"], change["new"]), names)
