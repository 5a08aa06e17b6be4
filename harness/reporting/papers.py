"""The tables of the MTSR and TSRMAN papers: as published, as measured, and side by side.

Accuracy stands beside a published figure only if a released recognizer read the same data.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, product

from ..records.record import Record
from ..records.schema import BASELINE, TEXTZOOM_SIZES, UPPER_BOUND, Protocol, Study
from . import measured, notes, published
from .library import Library
from .table import Cell, Number, Table
from .view import Reading, View, accuracy

MTSR_ROWS = (BASELINE, "srcnn", "srresnet", "edsr", "lapsrn", "tsrn", "tsrgan", "tbsrn", "mtsr")
MTSR_SHORTLIST = ("edsr", "tsrn", "tbsrn", "mtsr")  # Tables 6 and 7
TSRMAN_ROWS = (BASELINE, "srcnn", "vdsr", "srresnet", "edsr", "lapsrn", "tsrn", "tsrman")
STUDIES = {
    "mtsr-modules": "mtsr-table1",
    "mtsr-loss": "mtsr-table2",
    "mtsr-position": "mtsr-table3",
    "mtsr-wiring": "mtsr-tableA1",
    "tsrman-depth": "tsrman-table1",
    "tsrman-components": "tsrman-table2",
}
CALIBRATED_WITHIN = 1.5  # points; a corner switch alone is thought to move a subset by about 1
_BESIDE = ["Published", "Measured", "Difference"]


def _rows(view: View, names: Sequence[str]) -> list[Record]:
    return [record for name in names if (record := view.built_in(name))]


def released(view: View | None) -> list[Reading]:
    """The recognizers whose accuracy on this board may be compared with the literature."""
    return [r for r in view.recognizers if r.columns[0].is_released] if view else []


def _beside(printed: float, ours: float, form: str = ".1f") -> list[Cell]:
    return [Number(printed, form), Number(ours, form), Number(ours - printed, f"+{form}")]


def _side_by_side(caption: str, headers: list[str], rows: list[list[Cell]], footnotes: list[str]) -> Table:
    return Table(f"{caption}, published and measured", headers + _BESIDE, rows, footnotes, origin="both, by column")


def accuracy_beside(view: View, names: Sequence[str], caption: str) -> Table:
    rows: list[list[Cell]] = []
    for record in _rows(view, names):
        for reading in released(view):
            row, name = published.load().row(record.name), reading.columns[0].target
            for subset, printed in zip(view.subsets, (*row.accuracy[name][:3], row.weighted(name)), strict=True):
                if ours := accuracy(record, reading, subset):
                    rows.append([view.row_title(record), reading.title, subset, *_beside(printed, ours.value)])
    footnotes = ["A published average is recomputed from its subsets.", *notes.footnotes(view, _rows(view, names))]
    return _side_by_side(caption, ["Method", "Recognizer", "Subset"], rows, footnotes)


def calibration(view: View) -> Table | None:
    """HR and BICUBIC need no training, so they show whether the data and the checkpoints are the right ones."""
    if not view.board.is_textzoom or not (table := accuracy_beside(view, (UPPER_BOUND, BASELINE), "Calibration")).rows:
        return None
    worst = max(abs(row[-1].value) for row in table.rows if isinstance(row[-1], Number))
    verdict = "The data and checkpoints behave as in the literature."
    if worst > CALIBRATED_WITHIN:
        verdict = (
            "Check the checkpoints and the data before comparing with published rows. The literature itself has "
            "64.7 or 67.4 for BICUBIC under ASTER on easy, and --unaligned-corners moves ASTER and MORAN."
        )
    table.notes = [f"The largest difference is {worst:.1f} points. {verdict}"]
    return table


def _fidelity_beside(view: View) -> Table:
    rows: list[list[Cell]] = [
        [view.row_title(record), metric.upper(), subset, *_beside(printed, record.value(metric, "", subset), form)]
        for record in _rows(view, MTSR_ROWS)
        for metric, form in measured.FIDELITY.items()
        for subset, printed in zip(TEXTZOOM_SIZES, getattr(published.load().row(record.name), metric), strict=True)
    ]
    footnotes = notes.footnotes(view, _rows(view, MTSR_ROWS), recognizers=False) + published.duplicates()
    return _side_by_side("MTSR Table 5", ["Method", "Metric", "Subset"], rows, footnotes)


def study_table(study: Study, view: View | None) -> Table:
    """An empty accuracy cell is a variant that has not been trained."""
    records = {record.name: record for record in view.records} if view else {}
    batches = [rate.batch for rate in study.variants[0].rates]
    headers: measured.Headers = ["Variant", "Parameters", *(("FPS, SR alone", f"batch {n}") for n in batches)]
    footnotes = [f"Parameters include the training-only spatial transformer. FPS: {study.machine}."]
    rows: list[list[Cell]] = [
        [variant.label, Number(variant.parameters, ",.0f"), *map(measured.fps_cell, variant.rates)]
        for variant in study.variants
    ]
    if view is None:
        footnotes.append(f"Accuracy has not been measured; `ablate {study.name} --data DIR` does so.")
        return Table(f"Study {study.name}, measured", headers, rows, footnotes)
    reading = view.headline
    headers += [("Accuracy (%)", part) for part in (*map(measured.subset_title, view.subsets), "95% interval")]
    for row, variant in zip(rows, study.variants, strict=True):
        row += [measured.accuracy_cell(records.get(variant.label), reading, subset) for subset in view.subsets]
        row.append(measured.interval(accuracy(records.get(variant.label), reading)))
    footnotes += [f"Accuracy: {reading.title}.", *notes.footnotes(view, view.records), measured.SEEDS]
    return Table(f"Study {study.name} on {view.title}, measured", headers, rows, footnotes, origin=view.origin)


def _study_beside(paper: published.PublishedTable, study: Study, view: View | None) -> Table:
    rows: list[list[Cell]] = []
    readings = [r for r in released(view) if r.columns[0].target == "aster" and view and view.board.is_textzoom]
    records = {record.name: record for record in view.records} if view else {}
    for variant in study.variants:
        if count := paper.implied_parameters.get(variant.label) or paper.cell([variant.label], "Parameters"):
            what = "parameters (swapped back)" if variant.label in paper.implied_parameters else "parameters"
            rows.append([variant.label, what, *_beside(count, variant.parameters, ",.0f")])
        for reading, subset in ((reading, subset) for reading in readings for subset in TEXTZOOM_SIZES):
            ours, printed = (accuracy(records.get(variant.label), reading, subset), paper.cell([variant.label], subset))
            if ours and printed:
                rows.append([variant.label, f"ASTER {subset}", *_beside(printed, ours.value)])
    footnotes = [*paper.notes, *(notes.footnotes(view, view.records, recognizers=False) if view and readings else ())]
    return _side_by_side(paper.caption.partition(" (")[0], ["Variant", "Figure"], rows, footnotes)


def _robustness(views: list[View]) -> Iterator[tuple[str, Table]]:
    paper, beside = published.load().tables["mtsr-table7"], list[list[Cell]]()
    compared: dict[str, list[str]] = {}  # the footnotes of each board that has a row
    for view in views:
        kind = str(view.board.degradation)
        if kind not in ("noise", "blur"):
            continue
        yield f"mtsr-table7-measured-{view.name}", measured.accuracy_table(view, view.records)
        readings = [r for r in released(view) if r.columns[0].target == "aster" and not view.board.limit]
        for record, reading, subset in product(_rows(view, MTSR_SHORTLIST), readings, view.subsets):
            ours, printed = accuracy(record, reading, subset), paper.cell([kind, record.name.upper()], subset)
            if ours and printed:
                beside.append([view.row_title(record), kind, subset, *_beside(printed, ours.value)])
                compared[view.name] = notes.footnotes(view, _rows(view, MTSR_SHORTLIST), recognizers=False)
    footnotes = list(dict.fromkeys(chain(*compared.values())))
    yield "mtsr-table7-side-by-side", _side_by_side("MTSR Table 7", ["Method", "Degradation", "Set"], beside, footnotes)


def _on_textzoom(view: View) -> Iterator[tuple[str, Table]]:
    yield "mtsr-table4-measured", measured.accuracy_table(view, _rows(view, MTSR_ROWS))
    yield "mtsr-table4-side-by-side", accuracy_beside(view, MTSR_ROWS, "MTSR Table 4")
    yield "mtsr-table5-measured", measured.fidelity_table(view, _rows(view, MTSR_ROWS))
    yield "mtsr-table5-side-by-side", _fidelity_beside(view)
    yield "mtsr-table6-measured", measured.speed_table(view, view.timing, _rows(view, MTSR_SHORTLIST))
    table = measured.accuracy_table(view, _rows(view, TSRMAN_ROWS))
    table.notes.append(published.load().claims["tsrman"])
    yield "tsrman-table3-measured", table
    yield "tsrman-table4-measured", measured.fidelity_table(view, _rows(view, TSRMAN_ROWS))


def tables(library: Library) -> dict[str, Table]:
    """Every table that has at least one row, by file name."""
    literature = published.load()
    found = {f"{name}-published": table.as_table() for name, table in literature.tables.items()}
    found["mtsr-table4-published"] = published.accuracy_table(
        list(map(literature.row, MTSR_ROWS)), "MTSR Table 4: accuracy (%)"
    )
    found["mtsr-table5-published"] = published.fidelity_table("MTSR Table 5: PSNR (dB) and SSIM")
    found["literature-published"] = published.accuracy_table(literature.rows, "Accuracy (%) on TextZoom")
    found["audit"] = published.audit()
    found.update(_on_textzoom(library.textzoom) if library.textzoom else ())
    found.update(_robustness([view for view in library.views if view.board.protocol == Protocol()]))
    for name, (study, view) in library.studies.items():
        file = STUDIES.get(name, name)
        found[f"{file}-measured"] = study_table(study, view)
        if file in literature.tables:
            found[f"{file}-side-by-side"] = _study_beside(literature.tables[file], study, view)
    return {name: table for name, table in sorted(found.items()) if table.rows}
