"""Figures for papers, as PDF and PNG."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, HPacker, TextArea
from matplotlib.ticker import NullFormatter, ScalarFormatter
from matplotlib.transforms import Bbox
from PIL import Image

from ..records.schema import UPPER_BOUND
from . import gallery, notes
from .view import View, accuracy, names_in

_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "savefig.pad_inches": 0.04,
}
_BLUE, _RED, _GREY = "#2457a6", "#c62828", "#777777"
_MOST_ROWS = 24
_PLACES = [(side, rise) for rise in (0, 3, -3, 7, -7, 14, -14) for side in (5, -5)]  # of a label, in points


def pareto_front(points: list[tuple[float, float]]) -> list[int]:
    """The (speed, accuracy) points that no other beats on both, from slow to fast."""
    front: list[int] = []
    for index in sorted(range(len(points)), key=lambda i: points[i], reverse=True):
        if not front or points[index][1] > points[front[-1]][1]:
            front.append(index)
    return front[::-1]


def _by_subset(view: View) -> Figure:
    reading = view.headline
    records = [record for record in view.records if names_in(record, reading)]
    figure = Figure((1.2 + 1.5 * len(view.subsets), 0.9 + 0.2 * len(records)), layout="constrained")
    panels = figure.subplots(1, len(view.subsets), sharex=True, sharey=True)
    for axes, subset in zip(panels, view.subsets, strict=True):
        value, low, high = np.array([accuracy(record, reading, subset) for record in records]).T
        colours = [_GREY if record.name == UPPER_BOUND else _BLUE for record in records]
        axes.hlines(range(len(records)), low, high, colours, linewidth=1)
        axes.scatter(value, range(len(records)), 12, colours)
        if baseline := accuracy(view.baseline, reading, subset):
            axes.axvline(baseline.value, color=_GREY, linewidth=0.6, linestyle="--")
        axes.set_title(subset, fontsize=8)
    panels[0].set_yticks(range(len(records)), [notes.label(view, record) for record in records])
    panels[0].set_ylim(len(records) - 0.5, -0.5)
    caption = f"Accuracy (%) with 95% interval on {view.title}; {reading.title}; dashed: BICUBIC"
    figure.supxlabel(caption + notes.label_key(view), fontsize=8)
    return figure


def _label(axes: Axes, labels: list[tuple[str, tuple[float, float]]]) -> None:
    """From the top down, put each label beside its point, where it covers the fewest points and other labels."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken = [Bbox([axes.transData.transform(point)] * 2).padded(4) for _, point in labels]
    for text, point in sorted(labels, key=lambda label: -label[1][1]):
        tries = [
            axes.annotate(text, point, place, textcoords="offset points", fontsize=7, va="center", in_layout=False)
            for place in _PLACES
        ]
        for label in tries[1::2]:
            label.set_horizontalalignment("right")
        best = min(tries, key=lambda label: label.get_window_extent().count_overlaps(taken))
        taken.append(best.get_window_extent())
        for label in tries:
            if label is not best:
                label.remove()


def _against_speed(view: View) -> Figure | None:
    found = [(r, view.rate(r, None, large=True), accuracy(r, view.headline)) for r in view.contenders]
    timed = [(record, rate, right) for record, rate, right in found if rate and right]
    if not timed or not view.timing:
        return None
    figure = Figure((6, 3.8), layout="constrained")
    axes = figure.subplots()
    points = [(rate.median, right.value) for _, rate, right in timed]
    front = pareto_front(points)
    axes.plot(
        *np.array(points)[front].T,
        "o-",
        color=_RED,
        linewidth=0.8,
        markersize=7,
        fillstyle="none",
        label="Pareto front",
    )
    for _, rate, right in timed:
        axes.vlines(rate.median, right.low, right.high, "#c5d2e6", linewidth=1, zorder=0)
        axes.plot(rate.median, right.value, "o", color=_BLUE, markersize=4)
    axes.set(xscale="log", title=view.title, ylabel=f"Accuracy (%), {view.headline.title}", xmargin=0.12)
    axes.set_xlabel(
        f"Images a second, SR alone at batch {timed[0][1].batch}\n{view.timing.machine}{notes.label_key(view)}"
    )
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, loc="lower right")
    named = range(len(timed)) if len(timed) <= _MOST_ROWS else front
    _label(axes, [(notes.label(view, timed[index][0]), points[index]) for index in named])
    return figure


def _strip(view: View) -> Figure | None:
    """LR, each method and HR, with what the first recognizer reads."""
    shown, reading = gallery.samples(view), view.recognizers[0]
    shown = shown[len(shown) // 12 :: max(1, len(shown) // 6)][:6]
    rows = [(r, paths) for r in (None, *view.records) if (paths := gallery.picture_paths(view, r, shown))][:_MOST_ROWS]
    if len(rows) < 2:
        return None
    figure = Figure((1.1 + 1.15 * len(shown), 0.35 + 0.46 * len(rows)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    sheet = Image.new("RGB", (134 * len(shown), 54 * len(rows)), "white")
    for line, (record, paths) in enumerate(rows):
        axes.text(-6, 54 * line + 16, notes.label(view, record) if record else "LR", ha="right", va="center")
        for column, (sample, path) in enumerate(zip(shown, paths, strict=True)):
            sheet.paste(Image.open(path).resize((128, 32), Image.Resampling.NEAREST), (134 * column, 54 * line))
            label = view.records[0].filtered["label"][sample.position]
            names = names_in(record, reading) if record else []
            runs = (
                gallery.spelling(record.filtered[names[0]][sample.position], label)
                if record and names
                else [label * (not record)]
            )
            parts = [TextArea(run, textprops={"color": _RED if odd % 2 else "black"}) for odd, run in enumerate(runs)]
            box = HPacker(children=list(parts), align="baseline", pad=0, sep=0)
            axes.add_artist(AnnotationBbox(box, (134 * column + 64, 54 * line + 42), frameon=False))
    axes.imshow(sheet, interpolation="none", aspect="auto", extent=(0, sheet.width, sheet.height, 0))
    axes.set(xlim=(-125, sheet.width), ylim=(sheet.height, -36))
    caption = f"{view.title}. Under LR, the label; elsewhere what {reading.title} reads."
    axes.text(0, -16, caption + notes.label_key(view))
    return figure


def render(view: View) -> Iterator[tuple[str, bytes]]:
    """File names and contents, the same bytes each time."""
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):  # missing glyphs
        drawn = {"accuracy-by-subset": _by_subset(view), "accuracy-fps": _against_speed(view), "strip": _strip(view)}
        for name, figure in drawn.items():
            if figure is None:
                continue
            for kind, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
                figure.savefig(buffer := io.BytesIO(), format=kind, dpi=160, metadata=metadata, bbox_inches="tight")
                figure.set_layout_engine("none")
                yield f"{name}.{kind}", buffer.getvalue()
