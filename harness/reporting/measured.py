"""The tables of one board."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from ..records import metrics, statistics
from ..records.record import Record
from ..records.schema import UPPER_BOUND, Rate, Timing, digest
from . import notes
from .escaping import spreadsheet_text
from .table import Cell, Number, Table, mark_best
from .view import Reading, View, accuracy, names_in

Headers = list[tuple[str, str] | str]
FIDELITY = {"psnr": ".2f", "ssim": ".4f"}
BEST = "Bold is the best and underlined (italic in Markdown) the second best, whether or not the gap is significant."
SEEDS = "Intervals and tests cover the choice of test images, not the training seed."
_FREE_IN_A_GROUP = ("seed", "score", "chosen_at", "subset_fingerprints")  # not all weights have the last


def subset_title(subset: str) -> str:
    return "avg" if subset == "all" else subset


def accuracy_cell(record: Record | None, reading: Reading, subset: str) -> Cell:
    return Number(found.value) if (found := accuracy(record, reading, subset)) else None


def interval(estimate: statistics.Estimate | None, form: str = ".1f") -> str:
    known = estimate and np.isfinite([estimate.low, estimate.high]).all()
    return f"[{estimate.low:{form}}, {estimate.high:{form}}]" if estimate and known else ""


def estimate_of(record: Record, metric: str, subset: str) -> statistics.Estimate:
    return statistics.Estimate(*(record.value(metric + end, "", subset) for end in ("", "_low", "_high")))


def rank_text(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best}-{worst}"


def _by_row(
    view: View,
    records: Sequence[Record],
    caption: str,
    headers: Headers,
    cells: Callable[[Record], list[Cell]],
    read: bool,
) -> Table:
    rows = [[view.row_title(record), *cells(record)] for record in records]
    bound = [number for number, record in enumerate(records) if record.name == UPPER_BOUND]
    footnotes = notes.footnotes(view, records, recognizers=read)
    return Table(f"{caption} on {view.title}", ["Method", *headers], rows, footnotes, bound, view.origin)


def _marked(table: Table) -> Table:
    mark_best([row for number, row in enumerate(table.rows) if number not in table.breaks])
    table.notes.append(BEST)
    return table


def accuracy_table(view: View, records: Sequence[Record]) -> Table:
    columns = [(reading, subset) for reading in view.recognizers for subset in view.subsets]
    headers: Headers = [(reading.title, subset_title(subset)) for reading, subset in columns]
    return _marked(
        _by_row(view, records, "Word accuracy (%)", headers, lambda r: [accuracy_cell(r, *c) for c in columns], True)
    )


def fidelity_table(view: View, records: Sequence[Record]) -> Table:
    columns = [(metric, subset) for metric in FIDELITY for subset in view.subsets]
    headers: Headers = [(metric.upper(), subset_title(subset)) for metric, subset in columns]

    def cells(record: Record) -> list[Cell]:
        return [Number(record.value(metric, "", subset), FIDELITY[metric]) for metric, subset in columns]

    scored = [record for record in records if record.name != UPPER_BOUND]
    return _marked(_by_row(view, scored, "PSNR (dB) and SSIM", headers, cells, False))


def ranking_table(view: View) -> Table:
    reading = view.headline
    ranked, beats = view.standings(reading, "all")
    ranks = dict(zip(ranked, statistics.rank_ranges(beats), strict=True))

    def cells(record: Record) -> list[Cell]:
        line: list[Cell] = [rank_text(*ranks[record]) if record in ranks else ""]
        line += [accuracy_cell(record, reading, "all"), interval(accuracy(record, reading))]
        for metric, form in FIDELITY.items():
            found = estimate_of(record, metric, "all")
            line += [Number(found.value, form), interval(found, form)] if record.name != UPPER_BOUND else ["", ""]
        return [*line, gap_closed(view, record, reading, "all")]

    headers: Headers = [
        "Rank",
        *((name, part) for name in ("Accuracy", "PSNR", "SSIM") for part in ("", "95% interval")),
    ]
    table = _by_row(
        view, view.by_accuracy, f"Ranks and intervals ({reading.title})", [*headers, "Gap closed (%)"], cells, True
    )
    table.notes += [f"A rank is the range that paired tests with Holm's correction allow. {SEEDS}"]
    table.notes += ["The gap is from BICUBIC's accuracy to HR's."]
    return table


def gap_closed(view: View, record: Record, reading: Reading, subset: str) -> Number | None:
    ours, low, high = (accuracy(row, reading, subset) for row in (record, view.baseline, view.built_in(UPPER_BOUND)))
    if ours and low and high and high.value > low.value:
        return Number(100 * (ours.value - low.value) / (high.value - low.value))
    return None


def words_table(view: View) -> Table:
    reading = view.headline
    columns = {"edit_distance": ".3f"} | {f"accuracy_length_{name}": ".1f" for name in metrics.LENGTHS}

    def cells(record: Record) -> list[Cell]:
        whole = record.summary.query("subset == 'all'")
        means = whole[whole.recognizer.isin(names_in(record, reading))].groupby("metric").value.mean()
        return [Number(means.get(metric, np.nan), form) for metric, form in columns.items()]

    headers: Headers = ["Normalised edit distance", *(("Accuracy (%) by length", name) for name in metrics.LENGTHS)]
    return _by_row(view, view.records, f"Near misses and word length ({reading.title})", headers, cells, True)


def agreement_table(view: View) -> Table:
    """Kendall's tau-b between the orders in which two recognizers put the methods."""
    rows: list[list[Cell]] = []
    for a, b in combinations(view.recognizers, 2):
        pairs = [(x.value, y.value) for r in view.contenders if (x := accuracy(r, a)) and (y := accuracy(r, b))]
        if len(pairs) > 2:
            tau = pd.DataFrame(pairs).corr("kendall").iloc[0, 1]
            rows.append([a.title, b.title, Number(len(pairs), ".0f"), Number(float(str(tau)), ".2f")])
    headers = ["Recognizer", "Other recognizer", "Methods", "Kendall's tau"]
    return Table(f"Agreement among the recognizers' rankings on {view.title}", headers, rows, origin=view.origin)


def seed_groups(view: View) -> list[list[Record]]:
    """Rows that differ only in their training seed."""
    groups: dict[str, dict[int, Record]] = {}
    for record in (r for r in view.records if "seed" in r.info.row.training and names_in(r, view.headline)):
        row = record.info.row
        shared = {key: value for key, value in row.training.items() if key not in _FREE_IN_A_GROUP}
        groups.setdefault(digest([row.target, row.options, shared]), {})[row.training["seed"]] = record
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def seeds_table(view: View) -> Table:
    rows: list[list[Cell]] = []
    for group in (groups := seed_groups(view)):
        found = np.array(
            [[(accuracy(r, view.headline) or (np.nan,))[0], r.value("psnr"), r.value("ssim")] for r in group]
        )
        figures = zip(found.mean(0), found.std(0, ddof=1), (".2f", ".2f", ".4f"), strict=True)
        cells = [Number(value, form) for mean, spread, form in figures for value in (mean, spread)]
        rows.append([", ".join(map(view.row_title, group)), Number(len(group), ".0f"), *cells])
    headers: Headers = [(name, part) for name in ("Accuracy", "PSNR", "SSIM") for part in ("mean", "sd")]
    caption = f"Rows that differ only in seed ({view.headline.title}) on {view.title}"
    footnotes = notes.footnotes(view, [record for group in groups for record in group])
    return Table(caption, ["Rows", "Seeds", *headers], rows, footnotes, origin=view.origin)


def fps_cell(rate: Rate | None) -> Cell:
    return Number(rate.median, ",.0f" if rate.median >= 100 else ".1f") if rate else None


def speed_table(view: View, timing: Timing | None, records: Sequence[Record]) -> Table:
    batches = sorted({rate.batch for rate in timing.rates}) if timing else []
    readers = [("SR alone", None), *((f"with {r.title}", r.columns[0]) for r in view.recognizers)]
    readers = [(t, c) for t, c in readers if any(view.rate(r, c, False, timing) for r in (None, *records))]
    rows: list[list[Cell]] = []
    spreads = []
    for record in (None, *records):
        rates = [view.rate(record, column, batch > 1, timing) for _, column in readers for batch in batches]
        spreads += [(rate.high - rate.low) / rate.median for rate in rates if rate]
        if any(rates):
            count = Number(record.info.row.parameters or 0, ",.0f") if record else None
            rows.append([view.row_title(record) if record else "No SR", count, *map(fps_cell, rates)])
    headers: Headers = [(title, f"batch {batch}") for title, _ in readers for batch in batches]
    footnotes = ["Speed was not measured."]
    if timing and spreads:
        footnotes = [
            f"{timing.machine}. Medians after warm-up, networks only. The interquartile range is "
            f"{np.median(spreads):.0%} of the median in the middle cell and {max(spreads):.0%} in the worst.",
            "Parameters are those of the scored weights; bundled ones have no training-only spatial transformer.",
        ]
    return Table(
        f"Images a second on {view.title}", ["Method", "Parameters", *headers], rows, footnotes, origin=view.origin
    )


def comparison(view: View, a: Record, b: Record) -> Table:
    rows: list[list[Cell]] = []
    for line in metrics.compare(a, b).to_dict("records"):
        difference = statistics.Estimate(line["difference"], line["low"], line["high"])
        figures: list[Cell] = [
            Number(line["a"]),
            Number(line["b"]),
            Number(difference.value, "+.2f"),
            interval(difference, "+.2f"),
        ]
        counts = [Number(line["p"], ".2g"), Number(line["fixed"], ".0f"), Number(line["broken"], ".0f")]
        rows.append([line["recognizer"], line["subset"], *figures, *counts])
    headers = ["Recognizer", "Subset", a.name, b.name, "Difference", "95% interval", "McNemar p", "Fixed", "Broken"]
    footnotes = [
        f"Fixed: read from {a.name} and not from {b.name}; broken: the reverse.",
        f"P-values are not corrected. {SEEDS}",
        *(f"Caution, {record.name}: {text}." for record in (a, b) for text in notes.cautions(view, record)),
        *notes.budget_warnings([a, b]),
    ]
    return Table(f"Accuracy (%) of {a.name} against {b.name} on {view.title}", headers, rows, footnotes)


def summary(view: View) -> str:
    """summary.csv. A recognizer whose name stands for several weights on the board is told apart by a hash."""
    frames = []
    for record in view.records:
        ids = {
            name: reading.id
            for reading in view.recognizers
            for name in names_in(record, reading)
            if name == reading.columns[0].name
        }
        closed = [
            (record.name, name, subset, "gap_closed", share.value)
            for reading in view.recognizers
            for name in names_in(record, reading)
            for subset in view.subsets
            if (share := gap_closed(view, record, reading, subset))
        ]
        lines = [*record.summary.itertuples(index=False, name=None), *closed]
        frames += [
            (spreadsheet_text(row), spreadsheet_text(ids.get(name, name)), spreadsheet_text(subset), *rest)
            for row, name, subset, *rest in lines
        ]
    return pd.DataFrame(frames, columns=metrics.SUMMARY_COLUMNS).to_csv(
        index=False, float_format="%.8g", lineterminator="\n"
    )


def tables(view: View) -> dict[str, Table]:
    found = {
        "accuracy": accuracy_table(view, view.records),
        "fidelity": fidelity_table(view, view.records),
        "speed": speed_table(view, view.timing, view.contenders),
        "ranks": ranking_table(view),
        "words": words_table(view),
    }
    others = [timing for timing in view.timings if timing is not view.timing]
    found |= {f"speed-{n}": speed_table(view, timing, view.contenders) for n, timing in enumerate(others, 2)}
    optional = {"agreement": agreement_table(view), "seeds": seeds_table(view)}
    return found | {name: table for name, table in optional.items() if table.rows}
