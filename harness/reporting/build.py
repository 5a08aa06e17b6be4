"""Writes `reports/`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tabulate import tabulate

from .. import files
from ..errors import RecordError
from ..records.schema import UPPER_BOUND
from ..records.store import Store
from . import figures, library, measured, notes, own, papers, published, site
from .library import Library
from .table import Table
from .view import View

_FORMATS = {"md": Table.markdown, "tex": Table.latex, "csv": Table.csv}
_MANIFEST = ".generated"


def _as_files(folder: str, tables: Mapping[str, Table]) -> Iterator[tuple[str, str]]:
    for name, table in tables.items():
        for suffix, write in _FORMATS.items():
            yield f"{folder}/{files.slug(name)}.{suffix}", write(table)


def _contents(stored: Library) -> dict[str, str | bytes]:
    contents: dict[str, str | bytes] = dict(_as_files("papers", papers.tables(stored)))
    for view in stored.views:
        tables = measured.tables(view)
        if calibration := papers.calibration(view):
            tables["calibration"] = calibration
        contents.update(_as_files(view.name, tables))
        contents[f"{view.name}/summary.csv"] = measured.summary(view)
        contents.update((f"{view.name}/{name}", content) for name, content in figures.render(view))
    contents["index.html"] = site.render(stored, list(contents))
    return contents


def write_all(out: Path) -> Library:
    """Write every report, and remove those of an earlier call whose records are gone."""
    store, reports = Store(out), out / "reports"
    if not store.results.is_dir():
        raise RecordError(f"{store.results} does not exist; expected `run-all` first, or another --out")
    with store.locked():
        stored = library.load(out)
        if not stored.views and not stored.studies:
            raise RecordError(" ".join(stored.problems) or f"{store.results} has no records; expected `run-all` first")
        contents, manifest = _contents(stored), reports / _MANIFEST
        earlier = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
        for path in reports.glob("*/*"):
            if path.relative_to(reports).as_posix() in earlier - contents.keys():
                path.unlink()
        for name, content in (contents | {_MANIFEST: "\n".join(sorted(contents)) + "\n"}).items():
            encoded = content.encode() if isinstance(content, str) else content
            if not (reports / name).exists() or (reports / name).read_bytes() != encoded:
                files.write(reports / name, encoded)
    return stored


def write_own_table(out: Path, board: str | None, rows: list[str], published_rows: list[str]) -> str:
    """Write `table.{tex,md,csv,bib}` into the board's folder. Returns the table, and where it went."""
    chosen = [published.load().row(name) for name in published_rows]
    view = library.load(out).view_with(board, rows) if rows else None
    records = [view.record(name) for name in rows] if view else []
    table, folder = own.table(view, records, chosen), view.name if view else "papers"
    for name, content in (
        *_as_files(folder, {"table": table}),
        (f"{folder}/table.bib", own.bibliography(records, chosen)),
    ):
        files.write(out / "reports" / name, content)
    return f"{table.text()}\nWrote {out / 'reports' / folder / 'table.tex'}, and .bib, .md and .csv beside it"


def study_table(stored: Library, name: str) -> Table:
    if name not in stored.studies:
        raise RecordError(" ".join(stored.problems))
    return papers.study_table(*stored.studies[name])


def overview(view: View) -> str:
    """The board, for a terminal."""
    subsets = " / ".join(map(measured.subset_title, view.subsets))
    lines = []
    for record in view.records:
        accuracies = [
            " / ".join(str(measured.accuracy_cell(record, reading, subset) or "-").rjust(4) for subset in view.subsets)
            for reading in view.recognizers
        ]
        fidelity = [f"{record.value(m):{form}}" * (record.name != UPPER_BOUND) for m, form in measured.FIDELITY.items()]
        speed = str(measured.fps_cell(view.rate(record, None, large=True)) or "")
        lines.append([view.row_title(record), *accuracies, *fidelity, speed])
    headers = ["Method", *(reading.title for reading in view.recognizers), "PSNR", "SSIM", "FPS"]
    text = [f"\n{view.title}: accuracy in percent, {subsets}\n", tabulate(lines, headers, disable_numparse=True), ""]
    calibration = papers.calibration(view)
    return "\n".join(text + notes.footnotes(view, view.records) + ([f"\n{calibration.text()}"] if calibration else []))
