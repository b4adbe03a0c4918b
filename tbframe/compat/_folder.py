"""What TensorBoard's class takes a path to mean: one event file, or one folder's own files."""

from tbframe._runs.source import Source, is_event_name, nothing_found
from tbframe._storage.files import NameFilter, Pattern, StoredFile, describe


class Folder(Source):
    """A source of at most one run, which does not search subfolders or expand wildcards."""

    def find(
        self, wanted: NameFilter = is_event_name, *, required: str | None = None
    ) -> dict[str, list[StoredFile]]:
        [place] = self._places
        root, parts, is_file = place.pattern
        pattern = place.pattern if is_file else Pattern(root, ("*tfevents*",))
        files = [file for file in place.storage.find(pattern, wanted) if file.folder == root]
        if (parts and not is_file) or not (files or (not is_file and self._exists())):
            raise nothing_found(str(self), "event files", exists=False)
        return {str(self): sorted(files, key=lambda file: file.name)} if files else {}

    def _exists(self) -> bool:
        [place] = self._places
        # Remote storage knows of a folder only from a listing of all of it.
        listing = place.storage.find(place.pattern, is_event_name)
        return next(listing, None) is not None or place.storage.has_root(place.pattern)

    def assets(self, plugin: str) -> list[str]:
        [place] = self._places
        folder = f"{place.pattern.root}/plugins/{plugin}"
        files = place.storage.find(Pattern(folder), lambda name: True)
        return sorted({file.path[len(folder) + 1 :].partition("/")[0] for file in files})

    def asset(self, plugin: str, name: str) -> str:
        [place] = self._places
        path = f"{place.pattern.root}/plugins/{plugin}/{name}"
        try:
            if file := place.storage.stat(path):
                with file.open() as reader:
                    return reader.read(0, reader.size).decode()
            cause = "there is no such file"
        except OSError as error:
            cause = describe(error)
        raise KeyError(f"The asset {place.storage.location(path)!r} cannot be read: {cause}.")
