"""One row's outcomes on every sample, and the figures that follow from them."""

import csv
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..text import normalise
from .schema import COLUMNS, Column, RecordInfo


@dataclass(frozen=True, eq=False)
class Record:
    """`samples` has the columns subset, index, label, mse, ssim, and one of text for each recognizer."""

    info: RecordInfo
    samples: pd.DataFrame

    @property
    def name(self) -> str:
        return self.info.row.name

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.info.recognizers}

    @cached_property
    def filtered(self) -> dict[str, np.ndarray]:
        """Labels and predictions as they are compared."""
        texts = {name: self.samples[name].tolist() for name in ("label", *self.columns)}
        return {name: np.array([normalise(text) for text in texts[name]], dtype=object) for name in texts}

    @cached_property
    def correct(self) -> dict[str, np.ndarray]:
        return {name: self.filtered[name] == self.filtered["label"] for name in self.columns}

    @cached_property
    def parts(self) -> dict[str, slice]:
        """Where each subset lies among the samples; `all` comes last."""
        ends = np.cumsum([subset.size for subset in self.info.board.subsets]).tolist()
        parts = {s.name: slice(end - s.size, end) for s, end in zip(self.info.board.subsets, ends, strict=True)}
        return parts | {"all": slice(0, ends[-1])}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Columns method, recognizer, subset, metric, value: the lines of summary.csv."""
        from .metrics import summarise

        return summarise(self)

    @cached_property
    def _values(self) -> dict[tuple[str, str, str], float]:
        lines = self.summary.itertuples(index=False, name=None)
        return {(metric, recognizer, subset): value for _, recognizer, subset, metric, value in lines}

    def value(self, metric: str, recognizer: str = "", subset: str = "all") -> float:
        """One figure of the summary, such as `value("accuracy", "crnn-lite")` or `value("psnr")`."""
        return self._values[metric, recognizer, subset]

    def save(self, out: Path | str = ".", force: bool = False) -> Path:
        """Store the record under `out`/results, where `report` finds it. Returns its JSON file."""
        from .store import Store

        return Store(Path(out)).save(self, force)

    def figures(self) -> list[str]:
        """The headline figures, as text."""
        accuracies = [f"{name} {self.value('accuracy', name):.1f}%" for name in self.columns]
        return [*accuracies, f"PSNR {self.value('psnr'):.2f}", f"SSIM {self.value('ssim'):.4f}"]

    def __repr__(self) -> str:
        return f"<Record {self.name} on {self.info.board.folder_name}: {', '.join(self.figures())}>"


def _as_line(cells: tuple[object, ...]) -> str:
    """Python's writer leaves a lone carriage return unquoted unless it is part of the line end."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\r\n").writerow(cells)
    return buffer.getvalue()[:-2] + "\n"


def to_csv(samples: pd.DataFrame) -> bytes:
    return "".join(map(_as_line, [tuple(samples.columns), *samples.itertuples(index=False, name=None)])).encode()


def from_csv(content: bytes) -> pd.DataFrame:
    """Text stays text: `007`, `null` and the empty string come back as they went in."""
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    return pd.DataFrame(rows, columns=header).astype(dict(zip(COLUMNS, (str, int, str, float, float), strict=True)))
