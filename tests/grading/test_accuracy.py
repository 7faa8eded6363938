import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, binomtest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from grading.accuracy import (
    Overlap,
    Rate,
    auroc,
    count_over,
    kappa,
    p_chart,
    roc,
    share_among,
    trials_to_prove,
)

quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)
tied_scores = st.lists(st.integers(0, 8).map(float), min_size=1, max_size=20)


@pytest.mark.parametrize(("count", "total", "percent"), [(0, 123, 2.41), (2, 112, 5.51), (0, 59, 4.95), (5, 5, 100)])
def test_one_sided_upper_limits_match_published_values(count, total, percent):
    assert round(100 * Rate(count, total).upper(), 2) == percent


@quick
@given(st.integers(0, 300), st.integers(1, 300))
def test_intervals_match_scipy(count, rest):
    expected = binomtest(count, count + rest).proportion_ci(0.95, "exact")
    assert Rate(count, count + rest).interval() == pytest.approx(tuple(expected), abs=1e-9)


def test_no_trials_prove_nothing():
    assert (Rate(0, 0).value, Rate(0, 0).interval()) == (None, (0, 1))
    with pytest.raises(ValueError, match="3 of 2"):
        Rate(3, 2)


@pytest.mark.parametrize(("rate", "trials"), [(0.1, 29), (0.05, 59), (0.01, 299), (0.001, 2995)])
def test_success_run_sizes(rate, trials):
    assert trials_to_prove(rate) == trials
    assert Rate(0, trials).upper() <= rate < Rate(0, trials - 1).upper()


def test_the_upper_limit_is_the_rate_that_makes_the_sample_unlikely():
    assert binom.cdf(2, 112, Rate(2, 112).upper()) == pytest.approx(0.05)


@quick
@given(tied_scores, tied_scores)
def test_auroc_is_the_chance_of_outscoring_a_good_slate(good, defective):
    expected = (np.sign(np.subtract.outer(defective, good)).mean() + 1) / 2
    rejected, found = roc(good, defective)
    assert auroc(good, defective) == pytest.approx(expected)
    assert np.trapezoid(found, rejected) == pytest.approx(expected)
    assert (rejected[0], found[0], rejected[-1], found[-1]) == (0, 0, 1, 1)


def test_auroc_needs_both_classes():
    assert auroc([], [1.0]) is None
    assert auroc([1.0], []) is None


def test_a_score_at_the_threshold_passes():
    assert count_over([0.5, 1.0, 1.5], [0.4, 1.0, 1.5]).tolist() == [3, 1, 0]


def test_kappa():
    assert kappa([[20, 5], [10, 15]]) == pytest.approx(0.4)
    assert kappa([[7, 0], [0, 0]]) is None
    truth, said = np.random.default_rng(1).choice(list("abc"), (2, 50)).tolist()
    assert kappa(confusion_matrix(truth, said)) == pytest.approx(cohen_kappa_score(truth, said))


def test_overlap():
    overlap = Overlap.of(np.array([1, 1, 0, 0], bool), np.array([0, 1, 1, 1], bool))
    assert (overlap.precision, overlap.recall) == (1 / 2, 1 / 3)
    assert (Overlap(0, 0, 0).precision, Overlap(0, 0, 0).recall) == (None, None)


def test_p_chart_limits_follow_each_subgroups_size():
    centre, lower, upper = p_chart([10, 90], [100, 900])
    assert centre == pytest.approx(0.1)
    assert lower == pytest.approx([0.01, 0.07])
    assert upper == pytest.approx([0.19, 0.13])
    assert p_chart([1], [4])[1].tolist() == [0]


def test_the_lines_miss_rate_is_covered_by_its_limits():
    passes, fails, escaping, confirmed = 90_000, 4_000, 0.004, 0.8
    true = passes * escaping / (passes * escaping + fails * confirmed)
    rng = np.random.default_rng(2)
    samples = zip(rng.binomial(900, escaping, 200).tolist(), rng.binomial(100, confirmed, 200).tolist(), strict=True)
    estimates = [share_among(Rate(missed, 900), passes, Rate(real, 100), fails) for missed, real in samples]
    assert np.mean([estimate.low <= true <= estimate.high for estimate in estimates]) >= 0.95
    assert np.mean([estimate.value for estimate in estimates]) == pytest.approx(true, rel=0.1)
    assert np.median([estimate.high for estimate in estimates]) < 3 * true
    assert share_among(Rate(0, 0), passes, Rate(80, 100), fails) is None
