"""The literature's figures, and an audit of their arithmetic."""

import tomllib
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from ..errors import unknown
from ..records.schema import TEXTZOOM_SIZES, Model
from .table import Cell, Number, Table

RECOGNIZERS = ("aster", "moran", "crnn")
SLIP = 0.15  # more than rounding three subsets and their average can explain


class Source(Model):
    title: str
    url: str


class PublishedRow(Model):
    key: str
    title: str
    sources: list[str]
    accuracy: dict[str, list[float]]
    plain_mean: bool = False
    psnr: list[float] = []
    ssim: list[float] = []
    note: str = ""

    def weighted(self, recognizer: str) -> float:
        """The average that the row's own subsets give."""
        return float(np.average(self.accuracy[recognizer][:3], weights=list(TEXTZOOM_SIZES.values())))

    def slips(self, recognizer: str) -> bool:
        return abs(self.weighted(recognizer) - self.accuracy[recognizer][3]) > SLIP


class PublishedTable(Model):
    """Cells are text, so that they keep their printed digits."""

    caption: str
    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = []
    implied_parameters: dict[str, int] = {}

    def cell(self, labels: list[str], column: str) -> float | None:
        """The figure in the row that starts with `labels`, if the paper has one."""
        found = [row for row in self.rows if row[: len(labels)] == labels and column in self.columns]
        return float(found[0][self.columns.index(column)].replace(",", "")) if found else None

    def as_table(self) -> Table:
        rows = [[_printed(text) for text in row] for row in self.rows]
        return Table(f"{self.caption}, as published", self.columns, rows, list(self.notes), origin="published")


class Literature(Model):
    sources: dict[str, Source]
    claims: dict[str, str]
    rows: list[PublishedRow]
    tables: dict[str, PublishedTable]

    def row(self, name: str) -> PublishedRow:
        for row in self.rows:
            if name.lower() in (row.key, row.title.lower()):
                return row
        raise unknown("published row", name, [row.key for row in self.rows])

    def source_notes(self, rows: list[PublishedRow]) -> list[str]:
        keys = dict.fromkeys(key for row in rows for key in row.sources)
        return [f"{key}: {self.sources[key].title}." for key in keys]


@cache
def load() -> Literature:
    return Literature.model_validate(tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")))


def _printed(text: str) -> Cell:
    if not text.replace(",", "").replace(".", "").isdigit():
        return text
    return Number(float(text.replace(",", "")), f"{',' * (',' in text)}.{len(text.partition('.')[2])}f")


def accuracy_table(rows: list[PublishedRow], caption: str) -> Table:
    """Each printed average stands beside the one that its subsets give."""
    parts = (*TEXTZOOM_SIZES, "printed avg", "weighted avg")
    headers: list[tuple[str, str] | str] = [(name.upper(), part) for name in RECOGNIZERS for part in parts]
    lines: list[list[Cell]] = []
    for row in rows:
        cells = [
            cell for name in RECOGNIZERS for cell in (*map(printed, row.accuracy[name]), Number(row.weighted(name)))
        ]
        lines.append([row.title, *cells, ", ".join(row.sources)])
    notes = ["The weighted average is recomputed from the printed subsets (1,619, 1,411 and 1,343 images)."]
    notes += [f"{row.title}: {row.note}." for row in rows if row.note] + load().source_notes(rows)
    return Table(f"{caption}, as published", ["Method", *headers, "Source"], lines, notes, origin="published")


def printed(value: float) -> Number:
    return Number(value, ".1f" if value == round(value, 1) else ".2f")


def fidelity_table(caption: str) -> Table:
    rows = [row for row in load().rows if row.psnr]
    headers = [(metric, subset) for metric in ("PSNR", "SSIM") for subset in TEXTZOOM_SIZES]
    lines: list[list[Cell]] = [
        [row.title, *(Number(v, ".2f") for v in row.psnr), *(Number(v, ".4f") for v in row.ssim)] for row in rows
    ]
    return Table(f"{caption}, as published", ["Method", *headers], lines, duplicates(), origin="published")


def duplicates() -> list[str]:
    return [
        f"{a.title} and {b.title} have the same {what}, so one is probably a copy."
        for a, b in combinations(load().rows, 2)
        for what, x, y in (("PSNR and SSIM", a.psnr + a.ssim, b.psnr + b.ssim), ("accuracies", a.accuracy, b.accuracy))
        if x and x == y
    ]


def audit() -> Table:
    """Every printed average that its own subsets do not give, and every duplicated row."""
    lines: list[list[Cell]] = []
    for row in load().rows:
        for name in filter(row.slips, RECOGNIZERS):
            *subsets, average = row.accuracy[name]
            cause = "a plain mean" if row.plain_mean and abs(np.mean(subsets) - average) <= SLIP else "unexplained"
            figures = (printed(average), Number(row.weighted(name)), Number(row.weighted(name) - average, "+.1f"))
            lines.append([row.title, ", ".join(row.sources), name.upper(), *figures, cause])
    headers = ["Method", "Source", "Recognizer", "Printed", "From its subsets", "Difference", "Cause"]
    caption = f"Published averages that differ from their own subsets by more than {SLIP}"
    return Table(caption, headers, lines, duplicates(), origin="published")
