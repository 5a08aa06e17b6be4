"""Intervals and paired tests. They cover the choice of test images, not the training seed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.05
_Z = float(special.ndtri(1 - ALPHA / 2))


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> Estimate:
        return Estimate(*(factor * number for number in self))


def proportion(successes: float, count: float) -> Estimate:
    """Wilson's score interval."""
    centre = (successes + _Z**2 / 2) / (count + _Z**2)
    half = _Z * np.sqrt(successes * (count - successes) / count + _Z**2 / 4) / (count + _Z**2)
    share = successes / count
    return Estimate(share, min(max(centre - half, 0), share), max(min(centre + half, 1), share))


def _around(value: float, variance: float, count: int) -> Estimate:
    half = special.stdtrit(count - 1, 1 - ALPHA / 2) * np.sqrt(variance) if count > 1 else np.nan
    return Estimate(value, value - half, value + half)


def _variance_of_mean(values: np.ndarray) -> float:
    return float(values.var(ddof=1)) / len(values) if len(values) > 1 else np.nan


def mean(values: np.ndarray) -> Estimate:
    """Student's interval."""
    return _around(float(values.mean()), _variance_of_mean(values), len(values))


def mean_share(shares: np.ndarray) -> Estimate:
    """The mean of per-image shares in [0, 1]: Wilson's interval at the sample size that their spread implies."""
    share, variance = float(shares.mean()), float(shares.var())
    count = len(shares) * (share * (1 - share) / variance if variance > 1e-12 else 1)
    return proportion(share * count, count)


def pooled_psnr(errors: Sequence[np.ndarray]) -> Estimate:
    """The size-weighted mean of each subset's PSNR from its pooled MSE. The interval is the delta method's."""
    if any(not part.any() for part in errors):
        return Estimate(np.inf, np.inf, np.inf)
    count = sum(map(len, errors))
    value = sum(-10 * np.log10(part.mean()) * len(part) / count for part in errors)
    variance = sum(
        _variance_of_mean(part) * (10 / np.log(10) / part.mean() * len(part) / count) ** 2 for part in errors
    )
    return _around(float(value), variance, count)


def mcnemar(fixed: ArrayLike, broken: ArrayLike) -> np.ndarray:
    """The exact two-sided p-value, from the numbers of words that only one of two rows reads."""
    total = np.add(fixed, broken)
    return np.minimum(1, 2 * special.bdtr(np.minimum(fixed, broken), total, 0.5))


def paired_difference(a: np.ndarray, b: np.ndarray) -> Estimate:
    """The share right in `a` less that in `b`, with Agresti and Min's (2005) interval."""
    fixed, broken, count = int((a & ~b).sum()), int((b & ~a).sum()), len(a) + 2
    centre = (fixed - broken) / count
    half = _Z * np.sqrt(fixed + broken + 1 - (fixed - broken) ** 2 / count) / count
    return Estimate((fixed - broken) / len(a), max(centre - half, -1), min(centre + half, 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted for being tested together."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def wins(scores: np.ndarray) -> np.ndarray:
    """From RxN scores an image, the RxR matrix of which row beats which, after Holm's correction.

    Right-or-wrong scores get McNemar's exact test. Counts over several recognizers get the paired
    t-test, whose unit is still the image.
    """
    values = scores.astype(float)
    count, totals, products = values.shape[1], values.sum(1), values @ values.T
    gaps = totals[:, None] - totals
    if scores.dtype == bool:
        only = (totals[:, None] - products).astype(int)
        p_values = mcnemar(only, only.T)
    else:
        squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.abs(gaps) / np.sqrt((squares - gaps**2 / count) * count / (count - 1))
        # With no spread the statistic is infinite; no test can beat the signs of `count` images.
        p_values = np.maximum(np.nan_to_num(2 * special.stdtr(count - 1, -t), nan=1), 2.0 ** (1 - count))
    upper = np.triu_indices(len(values), 1)
    significant = np.zeros(gaps.shape, bool)
    significant[upper] = holm(p_values[upper]) < ALPHA
    return (significant | significant.T) & (gaps > 0)


def rank_ranges(beats: np.ndarray) -> list[tuple[int, int]]:
    """Each row's best and worst rank that the tests allow."""
    return [(1 + int(above), len(beats) - int(below)) for above, below in zip(beats.sum(0), beats.sum(1), strict=True)]
