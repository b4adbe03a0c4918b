"""Write event files that TensorBoard reads."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

from tbframe._events.schema import SESSION_START, event_class
from tbframe._scan import framed


class EventWriter:
    """Writes summaries to a new file, in PyTorch's encodings. It never overwrites one."""

    def __init__(
        self, path: str | os.PathLike[str], *, wall_time: float | None = None, append: bool = False
    ) -> None:
        self._file = open(path, "ab" if append else "xb")  # noqa: SIM115 - closed by close()
        self._event = event_class()
        if not self._file.tell():
            self._write(0, wall_time, file_version=b"brain.Event:2")

    def scalar(self, tag: str, value: float, step: int, wall_time: float | None = None) -> None:
        self.value({"tag": tag, "simple_value": value}, step, wall_time)

    def image(
        self, tag: str, png: bytes, size: tuple[int, int], step: int, wall_time: float | None = None
    ) -> None:
        image = {"width": size[0], "height": size[1], "colorspace": 3, "encoded_image_string": png}
        self.value({"tag": tag, "image": image}, step, wall_time)

    def histogram(
        self,
        tag: str,
        edges: Sequence[float],
        counts: Sequence[float],
        step: int,
        wall_time: float | None = None,
    ) -> None:
        histogram = {
            "min": edges[0],
            "max": edges[-1],
            "num": sum(counts),
            "bucket_limit": edges[1:],
            "bucket": counts,
        }
        self.value({"tag": tag, "histo": histogram}, step, wall_time)

    def text(self, tag: str, text: str, step: int, wall_time: float | None = None) -> None:
        tensor = {"dtype": 7, "string_val": [text.encode()]}
        metadata = {"plugin_data": {"plugin_name": b"text"}}
        self.value({"tag": tag, "tensor": tensor, "metadata": metadata}, step, wall_time)

    def value(self, fields: Mapping[str, Any], step: int, wall_time: float | None = None) -> None:
        """Write one summary value, given as the fields of its message."""
        self._write(step, wall_time, summary={"value": [fields]})

    def start(self, step: int, wall_time: float | None = None) -> None:
        """Mark a restart: readers drop the earlier points from ``step`` on."""
        self._write(step, wall_time, session_log={"status": SESSION_START})

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _write(self, step: int, wall_time: float | None, **fields: Any) -> None:
        when = time.time() if wall_time is None else wall_time
        event = self._event(wall_time=when, step=step, **fields)
        self._file.write(framed(event.SerializeToString()))
