"""The samples that figures and the leaderboard show."""

from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from .. import files
from ..records import pictures
from ..records.record import Record
from .view import View


class Shown(NamedTuple):
    """`position` counts through the whole board."""

    subset: str
    number: int
    position: int


def samples(view: View) -> list[Shown]:
    parts = view.records[0].parts
    subsets = view.board.subsets
    return [Shown(s.name, i, parts[s.name].start + i - 1) for s in subsets for i in pictures.gallery(s.size)]


def picture_paths(view: View, record: Record | None, shown: list[Shown]) -> list[Path] | None:
    """A row's saved images, or with None the LR ones; None unless they are there and belong to the record."""
    row = record.info.row if record else pictures.LR
    album = pictures.Pictures(view.folder / "images" / files.slug(row.name), row)
    paths = [album.path(sample.subset, sample.number) for sample in shown]
    return paths if album.cover(everything=False) and all(path.exists() for path in paths) else None


def spelling(prediction: str, label: str) -> list[str]:
    """A filtered prediction as runs that are right and wrong in turn. `_` stands for a missing letter."""
    runs = [""]
    for step in Levenshtein.opcodes(prediction, label):
        if (step.tag == "equal") != (len(runs) % 2 == 1):
            runs.append("")
        runs[-1] += prediction[step.src_start : step.src_end] or "_" * (step.dest_end - step.dest_start)
    return runs
