"""A row's saved images: all of them on request, and on the sample board a few for the leaderboard."""

import shutil
from pathlib import Path

from .. import files
from .schema import Row, digest

GALLERY = 16  # images a subset
LR = Row(name="lr", title="LR", spec="lr", target="lr")


def gallery(size: int) -> range:
    """The 1-based indices that the leaderboard shows of a subset."""
    return range(1, size + 1, -(-size // GALLERY))


class Pictures:
    """`<subset>/<index>.png`, and a stamp that says which row made them."""

    def __init__(self, folder: Path, row: Row) -> None:
        self.folder = folder
        self._stamp, self._identity = folder / ".row", digest([row.key, row.source_sha256])

    def path(self, subset: str, index: int) -> Path:
        return self.folder / subset / f"{index}.png"

    def cover(self, everything: bool) -> bool:
        """Whether the gallery, or with `everything` each sample, is there and belongs to the row."""
        extents = ("all",) if everything else ("all", "gallery")
        return self._stamp.exists() and self._stamp.read_text() in [f"{self._identity} {e}" for e in extents]

    def discard(self) -> None:
        """Only a folder that the harness filled is emptied."""
        if self._stamp.exists():
            shutil.rmtree(self.folder)

    def stamp(self, everything: bool) -> None:
        files.write(self._stamp, f"{self._identity} {'all' if everything else 'gallery'}")
