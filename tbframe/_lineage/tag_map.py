"""The names that a subfolder's tags take in its run."""

from collections.abc import Iterable
from typing import NamedTuple

from tbframe._conventions import is_training_phase
from tbframe._events import HPARAMS, PLACEHOLDER, Series

_RENAMED = ("text", PLACEHOLDER)


class TagMap(NamedTuple):
    """Turns a series as it was written into the series that a frame shows."""

    prefix: str = ""
    suffix: str = ""
    #: Whether it is for a folder of ``add_hparams``, whose metrics go under ``hparams/``.
    is_hparams: bool = False

    def __call__(self, series: Series, number: int = 0) -> Series:
        """A ``number`` marks values that are set apart from their tag, as ``tag#1``."""
        kind, tag = series
        if kind == HPARAMS:
            return series
        if kind == "text":
            tag = tag.removesuffix("/text_summary")
        if self.is_hparams and not tag.startswith("hparam"):
            tag = f"hparams/{tag}"
        tag = f"{self.prefix}{tag}{self.suffix}"
        return "scalars" if kind == PLACEHOLDER else kind, f"{tag}#{number}" if number else tag

    @property
    def is_main(self) -> bool:
        """Whether it is for a training's own folder, or for its ``train`` subfolder."""
        return self[1:] == ("", False) and (not self.prefix or is_training_phase(self.prefix[:-1]))

    @property
    def is_trainings_own(self) -> bool:
        """Whether the training itself writes there, as it also does with ``add_scalars``."""
        return self.is_main or (bool(self.suffix) and not self.prefix)

    def changes(self, written: Iterable[Series]) -> dict[Series, Series]:
        """Those of some series that are shown as another, with that other. Most are not."""
        if not any(self):
            written = [each for each in written if each[0] in _RENAMED]
        return {each: self(each) for each in written}
