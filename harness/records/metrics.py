"""Every figure of one record, and the comparison of two."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from ..errors import RecordError
from . import statistics
from .record import Record

LENGTHS = {"0-3": (0, 3), "4-6": (4, 6), "7-9": (7, 9), "10+": (10, np.inf)}
SUMMARY_COLUMNS = ["method", "recognizer", "subset", "metric", "value"]


def _with_interval(metric: str, estimate: statistics.Estimate) -> Iterator[tuple[str, float]]:
    yield from zip((metric, f"{metric}_low", f"{metric}_high"), estimate, strict=True)


def _fidelity(record: Record, subset: str) -> Iterator[tuple[str, float]]:
    mse, ssim = (record.samples[name].to_numpy() for name in ("mse", "ssim"))
    pooled = [mse[part] for name, part in record.parts.items() if name != "all" and subset in (name, "all")]
    yield from _with_interval("psnr", statistics.pooled_psnr(pooled))
    with np.errstate(divide="ignore"):
        yield "psnr_per_image", float(-10 * np.log10(mse[record.parts[subset]]).mean())
    yield from _with_interval("ssim", statistics.mean(ssim[record.parts[subset]]))


def _reading(record: Record, recognizer: str, part: slice) -> Iterator[tuple[str, float]]:
    correct, labels = record.correct[recognizer][part], record.filtered["label"][part]
    yield from _with_interval("accuracy", statistics.proportion(int(correct.sum()), len(correct)).scaled(100))
    texts = record.filtered[recognizer][part]
    yield ("edit_distance", cpdist(labels, texts, scorer=Levenshtein.normalized_distance, dtype=np.float64).mean())
    lengths = np.fromiter(map(len, labels), int)
    for name, (shortest, longest) in LENGTHS.items():
        if (chosen := (shortest <= lengths) & (lengths <= longest)).any():
            yield f"accuracy_length_{name}", 100 * correct[chosen].mean()


def summarise(record: Record) -> pd.DataFrame:
    lines = [(record.name, "", subset, *figure) for subset in record.parts for figure in _fidelity(record, subset)]
    for recognizer in record.columns:
        for subset, part in record.parts.items():
            lines += [(record.name, recognizer, subset, *figure) for figure in _reading(record, recognizer, part)]
    return pd.DataFrame(lines, columns=SUMMARY_COLUMNS)


def compare(a: Record, b: Record) -> pd.DataFrame:
    """A against B on the same images, for each recognizer that read both with the same weights."""
    if a.info.board.key != b.info.board.key:
        raise RecordError(f"{a.name} and {b.name} are on different boards; expected the same data and protocol")
    shared = [(x.name, y.name) for x in a.info.recognizers for y in b.info.recognizers if x.key == y.key]
    if not shared:
        raise RecordError(f"{a.name} and {b.name} share no recognizer; expected one with the same weights")
    lines = []
    for ours, theirs in shared:
        for subset, part in a.parts.items():
            x, y = a.correct[ours][part], b.correct[theirs][part]
            fixed, broken = int((x & ~y).sum()), int((y & ~x).sum())
            difference = statistics.paired_difference(x, y).scaled(100)
            p_value = float(statistics.mcnemar(fixed, broken))
            lines.append((ours, subset, 100 * x.mean(), 100 * y.mean(), *difference, p_value, fixed, broken))
    columns = ["recognizer", "subset", "a", "b", "difference", "low", "high", "p", "fixed", "broken"]
    return pd.DataFrame(lines, columns=columns)
