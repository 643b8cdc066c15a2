"""Finds the quiet water column at the start of an echo."""

import math

import numpy as np
import scipy

from sonarfuse._base.arrays import Array, Floats, Integers

_CONTRASTS = (4, 100)  # of bed to water: the least that counts, and the most that matters
_PULSE_SHARE = 0.1  # of the range, within which the outgoing pulse has died away


def magnitude(samples: Array) -> Floats:
    """Return the samples' absolute values, with 0 for any that is not finite."""
    return np.abs(np.where(np.isfinite(samples), samples, 0).astype(np.float64))


def bottom_indices(profiles: Floats) -> Integers:
    """Return where in each row the quiet after the outgoing pulse ends for good, or else -1."""
    places = np.arange(length := profiles.shape[1])
    window = max(length // 200, 3) | 1
    smooth = scipy.ndimage.uniform_filter1d(profiles, window)
    near = smooth[:, : math.ceil(length * _PULSE_SHARE)]
    bed = row_quantiles(smooth, 0.9)
    water = np.maximum(row_quantiles(near, 0.25), bed / _CONTRASTS[1])
    threshold = np.sqrt(np.abs(water * bed))[:, None]
    # Staying loud tells the bed from the thin echo of the surface.
    run = 4 * window + 1
    loud: Array = scipy.ndimage.minimum_filter1d(smooth >= threshold, run, origin=-(run // 2))
    loud &= places >= np.argmax(near < threshold, axis=1, keepdims=True)
    start = np.argmax(loud, axis=1, keepdims=True)
    rises = (profiles >= threshold) & (places >= start) & (places < start + window)
    found = np.maximum(np.argmax(rises, axis=1), start[:, 0])  # undo smoothing
    return np.where((bed > np.maximum(water * _CONTRASTS[0], 0)) & loud.any(axis=1), found, -1)


def row_quantiles(rows: Floats, share: float) -> Floats:
    """Return what `np.quantile` does. For short rows, sorting is several times faster."""
    place, part = divmod(share * (rows.shape[1] - 1), 1)
    nearest = np.sort(rows)[:, int(place) : int(place) + 2]
    return np.asarray(nearest[:, 0] + part * (nearest[:, -1] - nearest[:, 0]))
