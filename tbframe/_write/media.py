"""Write images, audio and text as files named by run, tag and step."""

import io
import os
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from xxhash import xxh32_hexdigest

from tbframe._analysis import SCALAR_COLUMNS, need_columns
from tbframe._events import Audio, Image, extension_of, frames_of, read_all
from tbframe._util.filenames import UNSAFE_ANYWHERE, escaped, local_folder
from tbframe._util.messages import require
from tbframe._write.undo import all_or_none, make_folder

_LONGEST_NAME_BYTES = 120
_GIF_FRAME_MILLISECONDS = 200


def save(frame: pd.DataFrame, folder: str | os.PathLike[str], *, gif: bool = False) -> pd.DataFrame:
    """Write each ``value`` to a file, and return the frame with ``path`` in its place.

    With ``gif``, the images of one run, tag and sample share one file.
    """
    root = local_folder("folder", folder)
    need_columns(frame, SCALAR_COLUMNS, "save")
    values = frame["value"].tolist()
    if not all(isinstance(value, Image if gif else Image | Audio | str) for value in values):
        needs = "save(gif=True) needs images" if gif else "save() needs images, audio or text"
        raise TypeError(f"{needs} in the column 'value'. Read them with kind='images', say.")
    stems = _stems(frame, root, gif)
    _check_free(root, set(stems))

    paths = [""] * len(values)
    files = _animations(frame, stems) if gif else _stills(values)
    with all_or_none(folder) as made:
        for rows, extension, data in files:
            path = Path(f"{stems[rows[0]]}{extension}")
            make_folder(path.parent, made)
            with path.open("xb") as file:
                made.append(path)
                file.write(data)
            for row in rows:
                paths[row] = str(path)
    rest = frame.rename(columns={"path": "hparam_path"})
    return rest.assign(value=pd.array(paths, dtype=str)).rename(columns={"value": "path"})


def _stills(values: list[Any]) -> Iterator[tuple[list[int], str, bytes]]:
    """Yield each file's rows, extension and contents."""
    lazy = [row for row, value in enumerate(values) if not isinstance(value, str)]
    for at, data in read_all([values[row] for row in lazy]):
        yield [lazy[at]], extension_of(data), data
    for row, value in enumerate(values):
        if isinstance(value, str):
            yield [row], ".txt", value.encode(errors="backslashreplace")


def _animations(frame: pd.DataFrame, stems: list[Path]) -> Iterator[tuple[list[int], str, bytes]]:
    images, steps = frame["value"].tolist(), frame["step"].tolist()
    series: dict[Path, list[int]] = {}
    for row in sorted(range(len(images)), key=steps.__getitem__):
        series.setdefault(stems[row], []).append(row)
    for rows in series.values():
        encoded = [data for _, data in sorted(read_all([images[row] for row in rows]))]
        try:
            data = _gif_of(encoded)
        except (OSError, SyntaxError):  # Pillow's, which name no file.
            run, tag = (str(frame[name].iloc[rows[0]]) for name in ("run", "tag"))
            raise ValueError(
                f"An image of {tag!r} in run {run!r} cannot be decoded, so nothing was written. "
                "Leave that tag out, or save its images as they are, without a GIF."
            ) from None
        yield rows, ".gif", data


def _gif_of(encoded: list[bytes]) -> bytes:
    pictures = [require("PIL.Image", "notebook").open(io.BytesIO(data)) for data in encoded]
    size = max(each.width for each in pictures), max(each.height for each in pictures)
    frames = _on_white(pictures, size)
    next(frames).save(
        file := io.BytesIO(),
        "GIF",
        save_all=True,
        append_images=frames,
        loop=0,
        duration=_GIF_FRAME_MILLISECONDS,
    )
    return file.getvalue()


def _on_white(pictures: list[Any], size: tuple[int, int]) -> Iterator[Any]:
    """Give every frame one size, and no transparency for the frame before to show through."""
    for picture in pictures:
        with picture:
            # Pillow would clip 16-bit grey, and so turn nearly all of it white.
            is_deep = picture.mode.startswith("I")
            scaled = picture.convert("I").point(lambda grey: grey / 257) if is_deep else picture
            for frame in frames_of(scaled, "RGBA"):
                canvas = require("PIL.Image", "notebook").new("RGB", size, "white")
                canvas.paste(frame, mask=frame)
                yield canvas


def _stems(frame: pd.DataFrame, root: Path, gif: bool) -> list[Path]:
    """A path less its extension for each row. Only the rows of one GIF share theirs."""
    series = list(zip(map(str, frame["run"]), map(str, frame["tag"]), strict=True))
    own = list(frame.columns[: frame.columns.get_loc("value")])  # The rest are hyperparameters.
    samples = frame["sample"].tolist() if "sample" in own else [0] * len(frame)
    batched = {each for each, sample in zip(series, samples, strict=True) if sample}
    names = _Names(root)
    for run, _ in series:  # First, so that no tag takes the name of a run below its own.
        names.folder(run.split("/"))
    stems = []
    for row, ((run, tag), step) in enumerate(zip(series, frame["step"], strict=True)):
        parent, flat = names.folder(run.split("/")), tag.replace("/", "_")
        sample = f"_{samples[row]}" if (run, tag) in batched else ""
        if gif:
            stems.append(names.claim(parent, flat + sample, owner=(tag, sample)))
        else:
            parent = names.claim(parent, flat, owner=(tag,))
            stems.append(names.claim(parent, str(step).zfill(8) + sample, owner=row))
    return stems


class _Names:
    """Gives out names that are valid and distinct on any system, whatever its rules of case."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._given: dict[tuple[Path, object], Path] = {}
        self._numbers: dict[tuple[Path, str], Iterator[int]] = {}
        self._taken: set[tuple[Path, str]] = set()

    def folder(self, parts: Sequence[str]) -> Path:
        path = self._root
        for part in parts:
            path = self.claim(path, part, owner=part)
        return path

    def claim(self, parent: Path, name: str, owner: object) -> Path:
        """The same owner gets the same path. Another's is ``name~2``, then ``name~3``."""
        if (parent, owner) not in self._given:
            # With "tfevents" in its name, a file would be taken for a log.
            name = escaped(name, UNSAFE_ANYWHERE).replace("tfevents", "%74fevents")
            free = name = _shortened(name)
            numbers = self._numbers.setdefault((parent, name), count(2))
            while (parent, _folded(free)) in self._taken:
                free = f"{name}~{next(numbers)}"
            self._taken.add((parent, _folded(free)))
            self._given[parent, owner] = parent / free
        return self._given[parent, owner]


def _folded(name: str) -> str:
    """macOS also takes an accented letter for the same letter followed by its accent."""
    return unicodedata.normalize("NFD", name).casefold()


def _shortened(name: str) -> str:
    if len(data := name.encode()) <= _LONGEST_NAME_BYTES:
        return name
    return f"{data[: _LONGEST_NAME_BYTES - 9].decode(errors='ignore')}-{xxh32_hexdigest(data)}"


def _check_free(root: Path, stems: set[Path]) -> None:
    for parent in {stem.parent for stem in stems}:
        if not parent.resolve().is_relative_to(root.resolve()):
            raise ValueError(
                f"{str(parent)!r} is a link that leads outside {str(root)!r}. Nothing was "
                "written. Use a new folder."
            )
        for path in parent.iterdir() if parent.is_dir() else ():
            if path.suffix and path.with_suffix("") in stems:
                raise FileExistsError(
                    f"{str(path)!r} exists already. Nothing was written. Use a new folder."
                )
