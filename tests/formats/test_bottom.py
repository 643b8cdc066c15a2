"""The bottom tracker, on simulated echoes with what misleads one."""

from itertools import product

import numpy as np
import pytest

from sonarfuse._base.run_sums import run_sums
from sonarfuse.formats.sidescan.bottom import _best_path, _score_rows, track_bottom

PINGS, HALF = 600, 700
ROWS, RANGES = np.arange(PINGS)[:, None], np.arange(HALF) + 0.5
TRUE = 120 + 35 * np.sin(ROWS[:, 0] / 70) + 3 * np.sin(ROWS[:, 0] / 6)


def between(values, low, high):
    return (values >= low) & (values < high)


CLUTTER = {
    "nothing": 0,
    "a long pulse": 3 * np.exp(-RANGES / 15),
    "the surface": 3 * between(RANGES, 60, 65) + 0.1 * (RANGES > 60),
    "a wake": between(RANGES, 15, 60) * between(ROWS, 100, 500),
    "a school": 1.5 * between(RANGES, 70, 115) * between(ROWS, 60, 160),
    "fish on the bed": between(TRUE[:, None] - RANGES, 0, 30) * between(ROWS % 100, 50, 55),
    "noisy pings": 1.0 * (ROWS % 37 < 2),
}


def echoes(clutter=0, water=0.04, fading=0.5, true=TRUE):
    bed = (true[:, None] < RANGES) * (true[:, None] / RANGES) ** fading
    sides = np.array([bed, 0.6 * bed])
    sides[0, 200:400, 250:330] = 0  # a shadow
    sides = np.random.default_rng(0).rayleigh(1000 * np.hypot(np.hypot(sides, water), clutter))
    return np.hstack([sides[0, :, ::-1], sides[1]]).astype(np.uint16)


def tracked(values, recorded=None):
    return track_bottom(lambda rows: (values[rows], values[rows] > 0), values.shape, recorded)


@pytest.mark.parametrize("clutter", CLUTTER)
@pytest.mark.parametrize(("water", "fading"), [(0.04, 0.5), (0.2, 0), (0.01, 2)])
def test_the_track_passes_by_clutter(clutter, water, fading):
    errors = np.abs(tracked(echoes(CLUTTER[clutter], water, fading)).ranges - TRUE)
    assert errors.mean() < 1 and errors.max() < 6


def test_one_side_is_enough():
    values = echoes()
    values[:, HALF:] = 0
    assert np.abs(tracked(values).ranges - TRUE).max() < 4


def test_a_line_of_more_pings_than_the_path_has_rows():
    values = np.tile(np.vstack([echoes(), echoes()[::-1]]), (8, 1))
    assert np.abs(tracked(values).ranges - np.tile(np.r_[TRUE, TRUE[::-1]], 8)).max() < 3


def test_a_recorded_altitude_is_kept_only_where_the_echoes_bear_it_out():
    recorded = TRUE + 0.5
    recorded[100:150], recorded[300], recorded[400:420] = 70, 300, np.nan
    found = tracked(echoes(CLUTTER["a school"]), recorded)
    np.testing.assert_array_equal(found.recorded, recorded == TRUE + 0.5)
    assert np.abs(found.ranges - TRUE).max() < 3


def test_echoes_with_no_water_give_no_bottom_and_leave_a_recorded_one():
    values = echoes(water=1, true=np.zeros(PINGS))
    assert tracked(values) is None
    np.testing.assert_array_equal(tracked(values, TRUE).ranges, TRUE)


def in_decibels(values):
    return np.clip(60 * np.log10(values + 1.0) - 10, 1, 255).astype(np.uint8)


def test_the_bed_is_found_in_8_bit_logarithms_where_the_altimeter_lost_it():
    recorded = np.where(ROWS[:, 0] < 400, TRUE, 3 * TRUE)
    errors = np.abs(tracked(in_decibels(echoes(water=0.1)), recorded).ranges - TRUE)
    assert errors.mean() < 1 and errors.max() < 6


@pytest.mark.parametrize("stored", [in_decibels, lambda values: (values // 32).astype(np.uint8)])
def test_8_bit_echoes_with_no_water_give_no_bottom(stored):
    assert tracked(stored(echoes(water=1, true=np.zeros(PINGS)))) is None


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint16, np.int16, np.float64])
@pytest.mark.parametrize("signed", [False, True])
def test_runs_of_columns_are_added_up(dtype, signed):
    values = np.random.default_rng(0).integers(-99, 99, (3, 50)).astype(dtype)[:, ::-1]
    added = values.astype(float) if signed else abs(values.astype(float))
    expected = np.add.reduceat(added[:, :49], [1, 2, 9], axis=1)
    assert (run_sums(values, np.array([1, 2, 9, 49]), signed) == expected).all()


def test_no_path_is_better_than_the_best():
    def worth(path):
        return scores[range(5), path].sum() - 0.2 * abs(np.diff(path)).sum()

    for scores in np.random.default_rng(0).random((3, 5, 4)):
        assert tuple(_best_path(scores)) == max(product(range(4), repeat=5), key=worth)


def test_a_score_is_a_lasting_rise_less_any_later_one():
    def levels(logs):
        after = np.convolve(np.r_[logs, logs[:-3:-1]], np.ones(3) / 3, "valid")
        lasting = np.array([after[at : at + 15].min() for at in range(60)])
        return np.r_[[after[0]] * 3, after[:-3]], after, lasting

    rng, scored = np.random.default_rng(0), np.zeros((2, 1, 60), np.float32)
    both = np.repeat([-3.5, -2, -0.5], 20) + rng.uniform(-0.5, 0.5, 60)
    louder, heard, fading = both + rng.random(60), np.arange(60) != 30, rng.uniform(0.9, 1, 60)
    _score_rows(both[None], louder[None], heard[None], fading, np.empty((6, 60)), scored)
    (before, after, lasting), (ahead, _, loudest) = levels(both), levels(louder)
    whole = np.array([heard[at : at + 3].all() for at in range(60)])
    weights = np.where(heard & (both > -1), fading, 1).cumprod()
    later = np.array(
        [((loudest - ahead) * whole * weights)[n + 6 :].max(initial=0) for n in range(60)]
    )
    scores = ((lasting - before) * weights - 0.8 * later).clip(0) * np.exp(0.3 * lasting)
    assert scores.any()
    assert scored[:, 0] == pytest.approx(np.array([scores, after - before]) * whole, abs=1e-6)
