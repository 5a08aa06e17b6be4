"""Label files as people save them: a file name and a text on each line."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .. import files
from ..errors import DataError
from .images import SUFFIXES

_SEPARATORS = "\t,;| "
_LABEL_HEADS = {"label", "labels", "text", "word", "words", "gt", "transcription", "transcript", "groundtruth"}


class _Quoted(str):
    """A last cell whose spaces are meant."""


class Line(NamedTuple):
    number: int
    name: str
    label: str


def read_labels(path: Path, is_image: Callable[[str], bool]) -> list[Line]:
    """The separator is the one that makes the most lines name an image."""
    text = files.read_text(path)
    readings = {separator: _rows(text, separator) for separator in _SEPARATORS}
    separator = max(readings, key=lambda key: sum(_names_image(row, is_image) for _, row in readings[key]))
    rows = readings[separator]
    start = next((i for i, (_, row) in enumerate(rows) if _names_image(row, is_image)), None)
    if start is None:
        raise DataError(f"{path}: no line names an image; expected UTF-8 lines such as 1.png,Hello")
    for number, row in rows[:start]:  # titles and a header may come first, a lost image may not
        if row[0].strip().lower().endswith(SUFFIXES):
            raise DataError(f"{path}, line {number}: there is no image {row[0]!r}; expected one for each line")
    header = [re.sub(r"[\W_]", "", cell).lower() for cell in rows[start - 1][1]] if start else []
    _check_quotes(path, text, separator)
    return _lines(path, rows[start:], header, separator, is_image)


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their line numbers. A row never spans lines."""
    rows = []
    for number, line in enumerate(io.StringIO(text), 1):
        try:
            row = _split(line, separator)
        except csv.Error:  # a quote that is part of the label, as in "Hello" she said
            row = line.rstrip("\n").split(separator)
        if any(cell.strip() for cell in row):
            rows.append((number, [*row[:-1], _Quoted(row[-1])] if line.rstrip().endswith('"') else row))
    return rows


def _split(line: str, separator: str) -> list[str]:
    padded_quote = bool(re.search(rf'{re.escape(separator)} +"', line)) and separator != " "
    line = line.strip(" \n")
    return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=padded_quote), [])


def _check_quotes(path: Path, text: str, separator: str) -> None:
    """A quoted cell that runs over a line end would otherwise be cut silently."""
    opening = re.compile(rf'{re.escape(separator)}"[^"\n]*\n[^"\n{re.escape(separator)}]*"$', re.MULTILINE)
    if match := opening.search(text):
        number = text.count("\n", 0, match.start()) + 1
        raise DataError(f"{path}, line {number}: a quoted label spans lines; expected one line a label")


def _names_image(row: list[str], is_image: Callable[[str], bool]) -> bool:
    return len(row) > 1 and any(is_image(cell.strip()) for cell in row[:3])


def _rest(cells: list[str], separator: str, padded: bool) -> str:
    """`padded` says that a spreadsheet ended every line with empty cells."""
    if len(cells) == 1 and isinstance(cells[0], _Quoted):
        return str(cells[0])
    return separator.join(cells).rstrip(separator + " " if padded else None).strip()


def _lines(
    path: Path, rows: list[tuple[int, list[str]]], header: list[str], separator: str, is_image: Callable[[str], bool]
) -> list[Line]:
    width = max(len(row) for _, row in rows)
    cells = [[cell.strip() for cell in row] + [""] * (width - len(row)) for _, row in rows]
    # A row counter can look like image names too, so full file names count for more.
    names = max(range(min(width, 3)), key=lambda c: sum(is_image(row[c]) * (1 + ("." in row[c])) for row in cells))
    others = [c for c in range(width) if c != names and any(row[c] for row in cells)]
    headed = [c for c, head in enumerate(header) if head in _LABEL_HEADS and c != names]
    if headed and (headed[0] < names or any(header[headed[0] + 1 :])):
        for number, row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise DataError(f"{path}, line {number}: more cells than the header has; quote the label")
        labels = [row[headed[0]] if headed[0] < width else "" for row in cells]
    elif not headed and others and others[0] < names and len(others) == 1:
        labels = [row[others[0]] for row in cells]
    else:  # the label is the rest of the line, separators included
        first = headed[0] if headed else names + 1
        columns = [c for c in others if all(row[c] for row in cells)]
        if not headed and separator != " " and len(columns) > 1 and (len(rows) > 1 or names):
            raise DataError(f"{path} has several columns that could be the label; name it `label` in a header")
        padded = all(len(row) > first + 1 and not row[-1].strip() for _, row in rows)
        labels = [_rest(row[first:], separator, padded) for _, row in rows]
    return [Line(number, row[names], label) for (number, _), row, label in zip(rows, cells, labels, strict=True)]
