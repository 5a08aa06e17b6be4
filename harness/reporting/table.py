"""One table, three formats."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import isinf, isnan

from tabulate import tabulate

from .escaping import latex_text, markdown_text, spreadsheet_text


@dataclass
class Number:
    """`place` is 1 for the best of its column and 2 for the second best."""

    value: float
    form: str = ".1f"
    place: int = 0

    def __str__(self) -> str:
        return "" if isnan(self.value) else "inf" if isinf(self.value) else format(self.value, self.form)


Cell = Number | str | None


def mark_best(rows: Sequence[Sequence[Cell]]) -> None:
    """Mark the two highest printed values of each column, ties alike."""
    for column in zip(*rows, strict=True):
        numbers = [cell for cell in column if isinstance(cell, Number) and str(cell)]
        best = sorted({float(str(cell)) for cell in numbers}, reverse=True)[:2]
        for cell in numbers if len(numbers) > 1 else ():
            cell.place = best.index(float(str(cell))) + 1 if float(str(cell)) in best else 0


@dataclass
class Table:
    """A header is (group, name), or a name alone. `breaks` are the rows with a rule above them.

    The first `published_rows` rows are from the literature; `origin` describes the others.
    """

    caption: str
    headers: Sequence[tuple[str, str] | str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    breaks: Sequence[int] = ()
    origin: str = "measured"
    published_rows: int = 0

    @property
    def _pairs(self) -> list[tuple[str, str]]:
        return [("", header) if isinstance(header, str) else header for header in self.headers]

    @property
    def names(self) -> list[str]:
        return [" ".join(pair).strip() for pair in self._pairs]

    def _is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)

    def _laid_out(self, names: list[str], rows: list[list[str]], style: str) -> str:
        aligned = ["right" if self._is_numeric(column) else "left" for column in range(len(self.headers))]
        return tabulate(rows, names, style, disable_numparse=True, colalign=aligned if rows else None)

    def text(self) -> str:
        """For a terminal."""
        names = ["\n".join(pair) for pair in self._pairs] if any(group for group, _ in self._pairs) else self.names
        body = self._laid_out(names, [[str(cell or "") for cell in row] for row in self.rows], "simple")
        return "\n".join([self.caption, "", body, "", *self.notes])

    def markdown(self) -> str:
        def show(cell: Cell) -> str:
            if isinstance(cell, Number):
                return {1: "**{}**", 2: "_{}_"}.get(cell.place, "{}").format(cell)
            return markdown_text(cell or "")

        body = self._laid_out(list(map(markdown_text, self.names)), [list(map(show, row)) for row in self.rows], "pipe")
        notes = "".join(f"- {markdown_text(note)}\n" for note in self.notes)
        return f"**{markdown_text(self.caption)}**\n\n{body}\n" + (f"\n{notes}" if notes else "")

    def csv(self) -> str:
        """The last column says whether the figures are measured or published, and on what."""

        def show(cell: Cell) -> str:
            return str(cell).replace(",", "").lstrip("+") if isinstance(cell, Number) else spreadsheet_text(cell or "")

        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(map(spreadsheet_text, [*self.names, "Origin"]))
        for number, row in enumerate(self.rows):
            writer.writerow([*map(show, row), "published" if number < self.published_rows else self.origin])
        return buffer.getvalue()

    def latex(self) -> str:
        """Needs the packages booktabs and graphicx. A table wider than the page is scaled down."""

        def show(cell: Cell) -> str:
            if isinstance(cell, Number):
                text = str(cell).replace("-", "$-$").replace("e$-$", "e-")
                return {1: rf"\textbf{{{text}}}", 2: rf"\underline{{{text}}}"}.get(cell.place, text)
            return latex_text(cell or "")

        def line(cells: Sequence[Cell]) -> str:
            return " & ".join(map(show, cells)) + r" \\"

        columns = "".join("r" if self._is_numeric(column) else "l" for column in range(len(self.headers)))
        body = [(r"\midrule " if number in self.breaks else "") + line(row) for number, row in enumerate(self.rows)]
        notes = " ".join(map(latex_text, self.notes))
        lines = [
            r"% \usepackage{booktabs,graphicx}",
            r"\begin{table*}[tp]\centering",
            rf"\caption{{{latex_text(self.caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}\toprule",
            *self._latex_groups(),
            line([name for _, name in self._pairs]) + r" \midrule",
            *body,
            r"\bottomrule\end{tabular}}",
            *([rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}"] if notes else []),
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    def _latex_groups(self) -> list[str]:
        cells, rules, start = [], [], 1
        for group, members in groupby(self._pairs, key=lambda pair: pair[0]):
            span = len(list(members))
            cells.append(rf"\multicolumn{{{span}}}{{c}}{{{latex_text(group)}}}")
            rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] * bool(group)
            start += span
        return [" & ".join(cells) + r" \\", "".join(rules)] if rules else []
