import numpy as np
import pytest
from scipy import stats

from harness.records import metrics, statistics
from tests.support import made_up


def test_worked_examples():
    assert statistics.proportion(81, 263)[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
    assert statistics.proportion(0, 20)[1:] == pytest.approx((0, 0.1611), abs=1e-4)
    assert statistics.mcnemar(1, 9) == pytest.approx(2 * 11 / 1024)
    assert statistics.mcnemar(0, 0) == 1
    assert statistics.holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.pooled_psnr([np.array([0.005, 0.015] * 3), np.array([0.001] * 2)]).value == pytest.approx(22.5)


def test_against_scipy():
    values = np.random.default_rng(0).random(12)
    assert statistics.mean(values)[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert statistics.proportion(7, 30)[1:] == pytest.approx(
        tuple(stats.binomtest(7, 30).proportion_ci(method="wilson"))
    )
    assert statistics.mcnemar(40, 61) == pytest.approx(stats.binomtest(40, 101).pvalue)


def paired(rng):
    cells = rng.choice(4, 500, p=[0.45, 0.08, 0.05, 0.42])
    return statistics.paired_difference(cells < 2, cells % 2 == 0)


@pytest.mark.parametrize(
    ("truth", "estimate"),
    [
        (0.47, lambda rng: statistics.proportion(rng.binomial(500, 0.47), 500)),
        (0.7, lambda rng: statistics.mean(rng.beta(7, 3, 500))),
        (0.4, lambda rng: statistics.mean_share(rng.binomial(3, rng.beta(0.4, 0.6, 500)) / 3)),
        (24, lambda rng: statistics.pooled_psnr([rng.exponential(0.01, 600), rng.exponential(0.001, 400)])),
        (0.03, paired),
    ],
)
def test_intervals_cover_95_percent(truth, estimate):
    rng = np.random.default_rng(0)
    estimates = [estimate(rng) for _ in range(2000)]
    assert np.mean([found.low <= truth <= found.high for found in estimates]) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("recognizers", [1, 3])
def test_equal_methods_are_rarely_told_apart_and_unequal_ones_are(recognizers):
    rng = np.random.default_rng(0)

    def board(shares):
        scores = rng.binomial(recognizers, np.array(shares)[:, None], (len(shares), 400))
        return statistics.wins(scores.astype(bool) if recognizers == 1 else scores)

    assert np.mean([board([0.5] * 6).any() for _ in range(600)]) <= 0.06
    assert statistics.rank_ranges(board([0.9, 0.5, 0.5, 0.1])) == [(1, 1), (2, 3), (2, 3), (4, 4)]


def test_the_panel_test_is_the_paired_t_test():
    rng = np.random.default_rng(1)
    for a, b in rng.binomial(3, [[0.56], [0.5]], (100, 2, 150)):
        assert statistics.wins(np.stack([a, b])).any() == (stats.ttest_rel(a, b).pvalue < 0.05)


def test_summary_and_comparison():
    a, b = (made_up(name, sizes={"easy": 3, "hard": 1}, labels=["Cat", "dogs!", "--", "elephant"]) for name in "ab")
    a.samples["crnn-lite"], b.samples["crnn-lite"] = ["cat", "dog", "", "x"], ["cut", "DOGS", "a", "x"]
    assert [a.value("accuracy", "crnn-lite", s) for s in ("easy", "hard", "all")] == pytest.approx([200 / 3, 0, 50])
    assert a.value("edit_distance", "crnn-lite") == pytest.approx((0 + 0.25 + 0 + 1) / 4)
    assert [a.value(f"accuracy_length_{n}", "crnn-lite") for n in ("0-3", "4-6", "7-9")] == [100, 0, 0]
    whole = metrics.compare(a, b).iloc[-1]
    assert (whole.difference, whole.fixed, whole.broken, whole.p) == (25, 2, 1, 1)
