"""The leaderboard: one static page. Every figure is computed and formatted here; the script only arranges them."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from ..api import Citation
from ..records import statistics
from ..records.record import Record
from ..records.schema import UPPER_BOUND
from . import figures, gallery, measured, notes, papers, published
from .library import Library
from .view import Reading, View, accuracy, names_in

_MOST_PICTURES = 900  # on the page, at about 2 KB each
_MOST_TEXTS = 12_000  # predictions, on one board


def _cell(text: str, order: float | None = None, below: str = "") -> dict[str, Any]:
    """What a cell shows, and what it sorts by."""
    return {"text": text, "below": below, "order": None if order is None or not np.isfinite(order) else round(order, 5)}


def _accuracy_cells(view: View, reading: Reading, subset: str) -> dict[str, Any]:
    ranked, beats = view.standings(reading, subset)
    ranks = dict(zip(ranked, statistics.rank_ranges(beats), strict=True))
    baseline, cells, points = accuracy(view.baseline, reading, subset), [], {}
    for number, record in enumerate(view.records):
        ours, rank = accuracy(record, reading, subset), ranks.get(record)
        gain = ours.value - baseline.value if ours and baseline and record is not view.baseline else None
        if rank and ours and (rate := view.rate(record, None, large=True)):
            points[number] = rate.median, ours.value
        cells.append(
            {
                "rank": _cell(measured.rank_text(*rank).replace("-", "\u2013"), sum(rank)) if rank else _cell(""),
                "accuracy": _cell(f"{ours.value:.1f}", ours.value, measured.interval(ours))
                if ours
                else _cell("not read"),
                "gain": _cell("" if gain is None else f"{gain:+.1f}", 0 if record is view.baseline else gain),
                "range": [round(ours.low, 2), round(ours.high, 2)] if ours else None,
            }
        )
    return {
        "cells": cells,
        "ranked": [view.records.index(record) for record in ranked],
        "beats": ["".join(line) for line in np.where(beats, "1", "0")],
        "front": [list(points)[index] for index in figures.pareto_front(list(points.values()))],
    }


def _fidelity_cells(record: Record, subset: str) -> dict[str, Any]:
    cells = {metric: _cell("") for metric in measured.FIDELITY}
    for metric, form in measured.FIDELITY.items() if record.name != UPPER_BOUND else ():
        found = measured.estimate_of(record, metric, subset)
        cells[metric] = _cell(f"{found.value:{form}}", min(found.value, 999), measured.interval(found, form))
    return cells


def _count(number: int) -> str:
    return f"{number / 1e6:.2f} M" if number >= 1e6 else f"{number / 1e3:.0f} k" if number >= 1e4 else f"{number:,}"


def _row(view: View, record: Record) -> dict[str, Any]:
    row, rate = record.info.row, view.rate(record, None, large=True)
    citation = row.citation
    if isinstance(citation, Citation):
        citation = f"{citation.authors.replace(' and ', '; ')}. {citation.title}. {citation.venue}, {citation.year}."
    samples = notes.budget(row)
    return {
        "title": view.row_title(record),
        "bound": record.name == UPPER_BOUND,
        "baseline": record is view.baseline,
        "note": "upper bound" if record.name == UPPER_BOUND else row.note,
        "cautions": notes.cautions(view, record),
        "cells": {
            "method": {**_cell(view.row_title(record)), "order": view.row_title(record).casefold()},
            "fps": _cell(str(measured.fps_cell(rate) or ""), rate.median if rate else None),
            "parameters": _cell("" if row.parameters is None else _count(row.parameters), row.parameters),
            "training": _cell(f"{samples:,} samples", samples, str(row.training.get("data")))
            if samples
            else _cell(notes.training(row)),
        },
        "facts": {
            "Paper": citation,
            "Options": ", ".join(f"{key}={value}" for key, value in row.options.items()),
            "Training": notes.training(row) + (f", seed {row.training['seed']}" if "seed" in row.training else ""),
            "Weights (SHA-256)": row.weights_sha256,
            "Software": ", ".join(f"{name} {version}" for name, version in record.info.versions.items()),
        },
        "command": notes.command(view, record),
    }


def _inline(path: Path) -> str:
    with Image.open(path) as image:
        image.save(buffer := io.BytesIO(), "webp", quality=92, method=2)
    return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()


def _explorer(view: View, pictures: int) -> list[dict[str, Any]]:
    """Some samples with what each recognizer read, and with images where they were saved."""
    shown = gallery.samples(view)
    most = _MOST_TEXTS // (len(view.records) * len(view.recognizers))
    if gallery.picture_paths(view, None, shown):
        most = min(most, pictures // (len(view.records) + 1))
    shown = shown[:: -(-len(shown) // max(most, 1))]
    paths = [gallery.picture_paths(view, record, shown) for record in (None, *view.records)]
    samples = []
    for number, sample in enumerate(shown):
        label = view.records[0].filtered["label"][sample.position]
        readings = {
            reading.id: [
                gallery.spelling(record.filtered[names[0]][sample.position], label)
                if (names := names_in(record, reading))
                else None
                for record in view.records
            ]
            for reading in view.recognizers
        }
        lr, *outputs = (_inline(listed[number]) if listed else None for listed in paths)
        shown_label = view.records[0].samples["label"].iloc[sample.position]
        samples.append(
            {
                "subset": sample.subset,
                "index": sample.number,
                "label": shown_label,
                "lr": lr,
                "images": outputs,
                "read": readings,
            }
        )
    return samples


def _downloads(names: list[str], folder: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in (Path(name) for name in names if Path(name).parent.name == folder):
        found.setdefault(path.stem, []).append(path.suffix[1:])
    return found


def _board(view: View, names: list[str], pictures: int) -> dict[str, Any]:
    calibration, batches = (papers.calibration(view), [rate.batch for rate in view.timing.rates] if view.timing else [])
    return {
        "name": view.name,
        "title": view.title,
        "synthetic": view.board.synthetic,
        "budget_warnings": notes.budget_warnings(view.records),
        "size": len(view.records[0].samples),
        "subsets": ["all", *view.subsets[:-1]],
        "readings": [
            {
                "id": r.id,
                "title": r.title,
                "panel": r.panel,
                "lite": r.panel.startswith("Lite"),
                "first": _first(view, r),
            }
            for r in view.readings
        ],
        "headline": view.headline.id,
        "order": [view.records.index(record) for record in view.by_accuracy],
        "rows": [_row(view, record) for record in view.records],
        "accuracy": {
            r.id: {subset: _accuracy_cells(view, r, subset) for subset in view.subsets} for r in view.readings
        },
        "fidelity": {subset: [_fidelity_cells(record, subset) for record in view.records] for subset in view.subsets},
        "machine": f"SR alone at batch {max(batches)} on {view.timing.machine}" if view.timing and batches else "",
        "notes": notes.footnotes(view, []) + (calibration.notes if calibration else []),
        "samples": _explorer(view, pictures),
        "downloads": _downloads(names, view.name),
    }


def _first(view: View, reading: Reading) -> str:
    """The recognizer whose predictions the explorer shows: for a mean, the first of its panel."""
    return next(single.id for single in view.recognizers if single.columns[0] is reading.columns[0])


def render(library: Library, names: list[str]) -> str:
    """`names` are the other files of the report, which the page links to."""
    illustrated = sum((view.folder / "images").is_dir() for view in library.views)
    boards = [_board(view, names, _MOST_PICTURES // max(illustrated, 1)) for view in library.views]
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("index.html").render(
        boards=boards,
        seeds={view.name: measured.seeds_table(view) for view in library.views},
        agreement={view.name: measured.agreement_table(view) for view in library.views},
        literature=published.load(),
        audit=published.audit(),
        paper_downloads=_downloads(names, "papers"),
        problems=[problem.replace(str(library.results), "results") for problem in library.problems],
    )
