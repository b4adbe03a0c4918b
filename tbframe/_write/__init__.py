"""Write a frame as event files, or its media as files of their own."""

from tbframe._write.media import save
from tbframe._write.scalars import to_tfevents

__all__ = ["save", "to_tfevents"]
