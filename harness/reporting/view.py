"""One board, arranged for reading: its rows in order, its recognizers, ranks and speeds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import unknown
from ..records import statistics
from ..records.record import Record
from ..records.schema import BASELINE, NO_SR, UPPER_BOUND, Board, Column, Rate, Timing
from ..records.statistics import Estimate

# Rows are listed as the papers list them; any other comes after these, and HR last.
_ORDER = (NO_SR, BASELINE, "srcnn", "vdsr", "srresnet", "edsr", "lapsrn", "tsrn", "tsrgan", "tbsrn", "mtsr", "tsrman")
_FAMILIES = ("aster", "moran", "crnn")


class Reading(NamedTuple):
    """One recognizer, or the mean of a panel. Recognizers are told apart by weights and options, not by name."""

    id: str
    title: str
    panel: str
    columns: tuple[Column, ...]


def _place(name: str, order: tuple[str, ...]) -> tuple[int, str]:
    return (*order, name).index(name), name


def _panel(column: Column) -> str:
    lite = column.target in [f"{family}-lite" for family in _FAMILIES]
    return "Released recognizers" if column.is_released else "Lite recognizers" if lite else "Other recognizers"


@dataclass
class View:
    name: str
    folder: Path
    records: list[Record]
    timings: list[Timing] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.records = sorted(self.records, key=lambda r: (r.name == UPPER_BOUND, _place(r.name, _ORDER)))

    @property
    def board(self) -> Board:
        return self.records[0].info.board

    @property
    def subsets(self) -> list[str]:
        return list(self.records[0].parts)

    @property
    def title(self) -> str:
        board = self.board
        data = "TextZoom" if board.has_textzoom_sizes else "Sample set" if board.data == "sample" else board.data
        qualities = (
            "synthetic" * board.synthetic,
            f"first {board.limit} of each subset" * bool(board.limit),
            "8-bit output" * board.protocol.eight_bit,
            "unaligned corners" * (not board.protocol.align_corners),
            self.name[-8:] * (self.name[-8:] == board.key[:8]),
        )
        return f"{data} ({', '.join(filter(None, qualities))})" if any(qualities) else data

    @property
    def origin(self) -> str:
        return "measured on synthetic data" if self.board.synthetic else "measured"

    @property
    def contenders(self) -> list[Record]:
        """Every row but the upper bound."""
        return [record for record in self.records if record.name != UPPER_BOUND]

    def record(self, name: str) -> Record:
        if found := [record for record in self.records if record.name == name]:
            return found[0]
        raise unknown(f"row on the board {self.name}:", name, [record.name for record in self.records])

    def built_in(self, name: str) -> Record | None:
        """The row of a registered method, under its own name."""
        return next((r for r in self.records if r.name == r.info.row.target == name), None)

    @property
    def baseline(self) -> Record | None:
        return self.built_in(BASELINE)

    def row_title(self, record: Record) -> str:
        row = record.info.row
        is_shared = sum(other.info.row.title == row.title for other in self.records) > 1
        return (row.name if is_shared else row.title) + " (8-bit)" * row.eight_bit

    @cached_property
    def recognizers(self) -> list[Reading]:
        columns = {column.key: column for record in self.records[::-1] for column in record.info.recognizers}
        names = Counter(column.name for column in columns.values())
        readings = []
        for key, column in columns.items():
            tag = f"@{key[:6]}" * (names[column.name] > 1)
            readings.append(Reading(column.name + tag, column.title + tag, _panel(column), (column,)))
        panels = ("Released recognizers", "Lite recognizers")
        return sorted(
            readings,
            key=lambda r: (_place(r.panel, panels), _place(r.columns[0].target.removesuffix("-lite"), _FAMILIES), r.id),
        )

    @cached_property
    def readings(self) -> list[Reading]:
        """The recognizers, each whole trio led by its mean."""
        found = []
        for panel in dict.fromkeys(reading.panel for reading in self.recognizers):
            members = [reading for reading in self.recognizers if reading.panel == panel]
            columns = tuple(reading.columns[0] for reading in members)
            if tuple(column.target.removesuffix("-lite") for column in columns) == _FAMILIES:
                kind = panel.split()[0].lower()
                found.append(Reading(f"mean-{kind}", f"Mean of 3 {kind} recognizers", panel, columns))
            found += members
        return found

    @cached_property
    def headline(self) -> Reading:
        """The first of the readings that cover the most rows."""
        return max(self.readings, key=lambda reading: sum(bool(names_in(r, reading)) for r in self.records))

    @property
    def by_accuracy(self) -> list[Record]:
        """The best first, and the upper bound last."""
        return sorted(self.records, key=lambda r: (r.name == UPPER_BOUND, -(accuracy(r, self.headline) or (-1,))[0]))

    def standings(self, reading: Reading, subset: str) -> tuple[list[Record], np.ndarray]:
        """The contenders that have this reading, and which of them beats which."""
        ranked = [record for record in self.contenders if names_in(record, reading)]
        if not ranked:
            return [], np.zeros((0, 0), bool)
        return ranked, statistics.wins(np.stack([scores(record, reading, subset) for record in ranked]))

    @cached_property
    def timing(self) -> Timing | None:
        """FPS is compared on one machine only: the one that timed the most rows."""
        keys = {record.info.row.key for record in self.records}
        return max(self.timings, key=lambda t: len(keys & {rate.method for rate in t.rates}), default=None)

    def rate(
        self, record: Record | None, column: Column | None, large: bool, timing: Timing | None = None
    ) -> Rate | None:
        """A speed, unless it was taken of another version of the network."""
        row, timing = record.info.row if record else None, timing or self.timing
        wanted = row and row.key, column and column.key, Rate.source_of(row, column), large
        rates = timing.rates if timing else []
        return next((r for r in rates if (r.method, r.recognizer, r.source, r.batch > 1) == wanted), None)


def names_in(record: Record, reading: Reading) -> list[str]:
    """The record's columns for a reading; none unless it has them all."""
    by_key = {column.key: column.name for column in record.info.recognizers}
    names = [by_key[column.key] for column in reading.columns if column.key in by_key]
    return names if len(names) == len(reading.columns) else []


def scores(record: Record, reading: Reading, subset: str) -> np.ndarray:
    """Right or wrong for each image; for a panel, how many recognizers read it."""
    correct = [record.correct[name][record.parts[subset]] for name in names_in(record, reading)]
    return correct[0] if len(correct) == 1 else np.sum(correct, axis=0)


def accuracy(record: Record | None, reading: Reading, subset: str = "all") -> Estimate | None:
    """In percent; None where the row lacks the reading."""
    if record is None or not names_in(record, reading):
        return None
    right = scores(record, reading, subset)
    if right.dtype == bool:
        return statistics.proportion(int(right.sum()), len(right)).scaled(100)
    return statistics.mean_share(right / len(reading.columns)).scaled(100)
