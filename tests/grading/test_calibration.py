import numpy as np
import pytest

from grading.calibration import Channels, Sample, calibrate, outliers
from grading.limits import Limits, Zone
from grading.references import block_peaks, summarise
from grading.whole import NAMES, learn_appearance, odd_ones
from grading.zones import limits_along

CHANNELS = Channels(np.arange(24) // 4, np.zeros(24))


def evidence(rng, count, tail):
    """Boxes that each hold the greatest of 40 responses."""
    return tail(rng, (count, 24, 12, 6, 40)).max(axis=-1).astype(np.float32) * rng.uniform(0.9, 1.1, (count, 1, 1, 1))


def gaussian(rng, shape):
    return rng.standard_normal(shape, np.float32)


def long_tailed(rng, shape):
    return gaussian(rng, shape) * rng.lognormal(0, 0.25, (*shape[:-1], 1))


def sample_of(slates):
    return Sample(np.array([block_peaks(one) for one in slates]), np.array([summarise(one).typical for one in slates]))


@pytest.mark.parametrize("tail", [gaussian, long_tailed])
@pytest.mark.parametrize("count", [10, 30])
def test_unseen_good_slates_are_rejected_no_more_often_than_stated(tail, count):
    rng = np.random.default_rng(count)
    unseen, rates, highs = [summarise(one) for one in evidence(rng, 300, tail)], [], []
    for _ in range(4):
        references, (low, high) = calibrate(sample_of(evidence(rng, count, tail)), CHANNELS)
        rates.append(np.mean([references.score(references.excess(summary)).max() > 1 for summary in unseen]))
        highs.append(high)
        assert low < high
    assert (np.array(rates) <= highs).all()
    assert np.mean(rates) < 0.025


def test_a_response_well_past_the_grain_scores_over_one_whatever_the_grains_strength():
    rng = np.random.default_rng(1)
    references, _ = calibrate(sample_of(evidence(rng, 30, gaussian)), CHANNELS)
    for slate in evidence(rng, 5, gaussian):
        slate[3, 5, 2] = 9
        assert references.score(references.excess(summarise(slate))).max() > 1


def test_references_with_the_same_defect_do_not_hide_each_other():
    slates = evidence(np.random.default_rng(1), 30, gaussian)
    slates[:4, 3, 5, 2] = 12
    assert outliers(sample_of(slates), CHANNELS, most=6) == [0, 1, 2, 3]


def test_evidence_that_is_not_a_number_is_refused():
    slate = evidence(np.random.default_rng(1), 1, gaussian)[0]
    slate[5, 3, 3] = np.nan
    with pytest.raises(FloatingPointError):
        summarise(slate)


def test_one_batch_of_references_leaves_room_for_the_next_and_a_varied_one_widens_it():
    rng, lighter = np.random.default_rng(1), np.eye(len(NAMES))[0]
    alike = learn_appearance(rng.normal(0, 0.002, (30, len(NAMES))))
    assert alike.scores(0.13 * lighter, Limits()).max() < 1 < alike.scores(0.18 * lighter, Limits()).max()
    varied = rng.normal(0, 0.1, (30, len(NAMES)))
    assert learn_appearance(varied).scores(0.3 * lighter, Limits()).max() < 1


def test_two_references_of_the_wrong_shade_are_both_found():
    measures = np.random.default_rng(1).uniform(-0.05, 0.05, (20, len(NAMES)))
    assert odd_ones(measures, most=4) == {}
    measures[[3, 11], 0] = 0.25
    assert odd_ones(measures, most=4) == {3: "shade", 11: "shade"}


@pytest.mark.parametrize(
    ("tail_first", "expected"),
    [([True], [1, 1, 1, 0.5, 0.5, 0.5]), ([False], [0.5, 0.5, 0.5, 1, 1, 1]), ([True, False], [1] * 6)],
)
def test_the_stricter_zone_holds_in_a_shared_row_and_where_the_ends_cannot_be_told_apart(tail_first, expected):
    limits = Limits(zones=[Zone(from_mm=250, to_mm=900, sensitivity=0.5, smallest_defect_mm2=20)])
    sensitivity, smallest = limits_along(limits, 600, 6, tail_first)
    assert sensitivity.tolist() == expected
    assert smallest.tolist() == [0.5 if value == 1 else 20 for value in expected]
