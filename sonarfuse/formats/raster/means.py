"""Means of pixels in blocks, or in a box round any point, without the no-data."""

import math

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Floats
from sonarfuse._base.box import Shape
from sonarfuse._base.jit import kernel

_BATCH = 256  # points, whose shares stay in the fastest memory


def block_means(values: Array, weights: Array, block: Shape) -> tuple[Array, Array]:
    """Return the weighted mean of each block of (rows, cols, bands), and the sum of its weights.

    The weights are flags or counts. Blocks at the far edges may be smaller, and empty ones give 0.
    """
    exact: type = np.float32 if values.dtype.itemsize <= 2 else np.float64
    if weights.dtype == bool and weights.all():
        sides = (
            np.diff(np.arange(0, n, by), append=n).astype(np.float32)
            for n, by in zip(weights.shape, block, strict=True)
        )
        counts = np.outer(*sides)
    else:
        counts = _block_sums(weights, block, np.float32)
        if weights.dtype != bool:
            values = values * weights[..., None].astype(exact)
        elif values.dtype.kind == "f":  # no-data may be NaN
            values = np.where(weights[..., None], values, 0)
        else:
            values = values * weights[..., None]
    if values.dtype == np.uint8 and block[0] * block[1] <= 256:
        exact = np.uint16
    with np.errstate(over="ignore", invalid="ignore"):
        means = _block_sums(values, block, exact) / np.maximum(counts, 1)[..., None]
        return means.astype(np.float32, copy=False), counts


def _block_sums(array: Array, block: Shape, dtype: type) -> Array:
    for axis, by in enumerate(block):
        lines = array.swapaxes(0, axis)
        total: Array = lines[::by].astype(dtype)
        for first in range(1, min(by, len(lines))):
            more = lines[first::by]
            total[: len(more)] += more
        array = total.swapaxes(0, axis)
    return array


def box_means(
    values: Array, valid: Bools, rows: Floats, cols: Floats, height: float, width: float
) -> tuple[Array, Bools]:
    """Average the valid pixels in a box round each point, by the area that they share with it.

    Also mark the points that have a mean, which are those whose own pixel is valid.
    """
    (n_rows, n_cols), has_mean, gaps = valid.shape, np.ones(len(rows), bool), np.zeros(0, bool)
    if not valid.all():
        values, gaps = np.where(valid[..., None], values, 0), ~valid.ravel()
        has_mean = valid[rows.astype(int).clip(0, n_rows - 1), cols.astype(int).clip(0, n_cols - 1)]
    bands = np.ascontiguousarray(values.reshape(valid.size, -1).T, np.float32)
    means = np.empty((len(bands), len(rows)), np.float32)
    # Every box goes through as many pixels, some with no share, so a batch is worked on together.
    tall = np.empty((min(math.ceil(height) + 1, n_rows), _BATCH))
    wide = np.empty((min(math.ceil(width) + 1, n_cols), _BATCH))
    for band, out in zip(bands, means, strict=True):
        _box_means(band, gaps, valid.shape, rows, cols, (height, width), tall, wide, out)
    means[:, ~has_mean] = 0
    return means.T, has_mean


@kernel
def _box_means(
    values: Array,
    gaps: Bools,
    shape: Shape,
    rows: Floats,
    cols: Floats,
    size: tuple[float, float],
    tall: Floats,
    wide: Floats,
    means: Array,
) -> None:
    """Fill ``means`` from pixels in reading order. ``gaps`` is empty if there are none."""
    corners, totals, areas = np.empty(_BATCH, np.int64), np.empty(_BATCH), np.empty(_BATCH)
    for start in range(0, len(rows), _BATCH):
        n = min(len(rows) - start, _BATCH)
        for point in range(n):
            corners[point] = totals[point] = areas[point] = 0
        _overlaps(rows[start : start + n], size[0], shape[0], corners, tall)
        _overlaps(cols[start : start + n], size[1], shape[1], corners, wide)
        for down in range(len(tall)):
            for across in range(len(wide)):
                for point in range(n):
                    pixel = np.uint64(corners[point] + down * shape[1] + across)
                    share = (
                        0.0
                        if len(gaps) and gaps[pixel]
                        else tall[down, point] * wide[across, point]
                    )
                    totals[point] += share * values[pixel]
                    areas[point] += share
        out = means[start : start + n]
        for point in range(n):
            out[point] = totals[point] / areas[point]


@kernel
def _overlaps(middles: Floats, size: float, length: int, corners: Array, shares: Floats) -> None:
    """Along one axis, find each box's first pixel, and its share of that and the next ones.

    The pixel is added to ``corners`` as one more index in reading order.
    """
    for point in range(len(middles)):
        first = max(min(int(middles[point] - size / 2), length - len(shares)), 0)
        corners[point] = corners[point] * length + first
    for step in range(len(shares)):
        for point in range(len(middles)):
            start = middles[point] - size / 2
            pixel = float(max(min(int(start), length - len(shares)), 0) + step)
            shares[step, point] = max(min(start + size, pixel + 1) - max(start, pixel), 0.0)
