"""The kernels that draw a mosaic, each beside a slow twin."""

import numpy as np
import pytest
import scipy

from sonarfuse._base.box import Box
from sonarfuse.formats.raster.means import box_means
from sonarfuse.formats.write.sparse_geotiff import _halved
from sonarfuse.geo.calibration.correction import LineCorrection
from sonarfuse.geo.seams import blend_in, seam_weights
from sonarfuse.geo.track_search import find_abeam


@pytest.mark.parametrize("size", [(1, 1), (1, 1.65), (7.5, 3.4), (30, 30)])
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_a_box_mean_weighs_valid_pixels_by_their_shared_area(size, gaps):
    rng = np.random.default_rng(0)
    values, valid = rng.random((12, 17, 3), np.float32), rng.random((12, 17)) >= gaps
    values[~valid] = np.nan
    rows, cols = rng.random((2, 600)) * [[12], [17]]
    means, has_mean = box_means(values, valid, rows, cols, *size)
    assert (has_mean == valid[rows.astype(int), cols.astype(int)]).all()
    for mean, *point in zip(means[has_mean], rows[has_mean], cols[has_mean], strict=True):
        tall, wide = (
            np.diff(np.arange(n + 1).clip(middle - side / 2, middle + side / 2))
            for n, middle, side in zip(valid.shape, point, size, strict=True)
        )
        assert mean == pytest.approx(np.average(values[valid], 0, np.outer(tall, wide)[valid]))


@pytest.mark.parametrize("turn", [0, 0.002, 0.02])
def test_a_point_is_found_abeam_whichever_points_come_with_it(turn):
    """In the sharpest turn the rows cross within their reach."""
    angles = 0.3 + turn * np.arange(129)
    ahead = np.column_stack([np.sin(angles), np.cos(angles)])
    edges = np.column_stack([0.2 * ahead.cumsum(0), ahead, np.full(129, 3.0), np.full(129, 20.0)])
    stretches = np.arange(0, 128, 32)[:, None] + [0, 32]
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(-20, 30, 0.31), np.arange(0, 30, 3.1)))
    found = find_abeam(x, y, edges, stretches, 0.1, False, 400)
    alone = [find_abeam(x[[n]], y[[n]], edges, stretches, 0.1, False, 400) for n in range(len(x))]
    assert found.points.tolist() == [n for n, one in enumerate(alone) if len(one.points)]
    assert found.rows.tolist() == [row for one in alone for row in one.rows]
    assert len(found.points) > 500
    at = np.array([np.interp(found.rows, range(129), column) for column in edges.T])
    across = (found.cols - 200) * 0.1
    assert at[0] + across * at[3] == pytest.approx(x[found.points], abs=0.01)
    assert at[1] - across * at[2] == pytest.approx(y[found.points], abs=0.01)


def test_seam_weights_are_the_blurred_winners():
    scores = np.zeros((3, 30, 40))
    scores[0, :, :25], scores[1, 5:, 12:], scores[2, 9:12, 9:12] = 1, 2, 0.5
    peak = np.outer(*[np.bartlett(9) / 4] * 2)
    weights = np.zeros(scores.shape)
    for number, box, own in seam_weights([(Box(0, 0, 30, 40), x) for x in scores], (30, 40), 3):
        weights[number, *box.slices] = own
    for number, own in enumerate(scores):
        won, sees = (
            scipy.ndimage.correlate(1.0 * x, peak, mode="constant")
            for x in ((own > 0) & (own == scores.max(axis=0)), own > 0)
        )
        expected = won * np.maximum(2 * sees - 1, 0.03) ** 2
        assert weights[number] == pytest.approx(expected, abs=1e-6)


def test_looks_blend_to_their_weighted_mean():
    rng = np.random.default_rng(0)
    values, weights = rng.random((2, 4, 5, 6), np.float32)
    seen, shows = rng.random((2, 4, 5, 6)) < 0.7
    means, totals = np.zeros((8, 9, 1), np.float32)[..., 0], np.zeros((8, 9), np.float32)
    for n, at in enumerate(seen):
        blend_in(means, totals, (1, 2), at, weights[n], values[n][at], shows[n][at])
    expected = np.ma.average(np.ma.array(values, mask=~(seen & shows)), 0, weights).filled(0)
    assert means == pytest.approx(np.pad(expected, ((1, 2), (2, 1))), abs=1e-6)


@pytest.mark.parametrize("slant", [True, False])
def test_a_correction_adds_up_its_three_curves(slant):
    port, starboard, by_range, by_ping = (
        (0, 3, -2),
        (1, -4, 2),
        [(1, 20), (5, -5)],
        [(0, 9), (1, 2)],
    )
    terms = LineCorrection(80, 0.5, slant, False, port, starboard, *by_range, *by_ping)
    heights, across = np.linspace(2, 6, 10)[:, None], np.arange(-19.75, 20, 0.5)
    ranges = np.maximum(abs(across), heights) if slant else np.hypot(across, heights)
    angles = np.degrees(np.arcsin(heights / ranges))
    beam = np.where(across > 0, *(np.interp(angles, (0, 45, 90), x) for x in (starboard, port)))
    expected = beam + np.interp(ranges, *by_range) + np.interp(range(10), *by_ping)[:, None]
    added = terms.added(np.arange(10), np.arange(80), heights[:, 0])
    assert added == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("dtype", "fill"), [(np.float32, np.nan), (np.uint8, 0)])
def test_an_overview_averages_the_known_values(dtype, fill):
    rng = np.random.default_rng(0)
    values = np.ma.array(rng.integers(1, 256, (16, 16)), dtype, mask=rng.random((16, 16)) < 0.6)
    expected = values.reshape(8, 2, 8, 2).mean(axis=(1, 3))
    expected = (expected if np.isnan(fill) else expected.round()).filled(fill)
    assert _halved(values.filled(fill), fill, True) == pytest.approx(expected, nan_ok=True)
