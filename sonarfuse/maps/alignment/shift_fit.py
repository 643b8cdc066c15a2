"""The shifts that bring ties together, by least squares that false ties do not sway."""

from dataclasses import dataclass

import numpy as np
import scipy

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.groups import connected_groups

_ALONG = 0.1  # what a metre along a pipeline counts for, against one across it
_CUT_OFF = 4.0  # in median residuals: Tukey's usual 4.7 standard deviations
_MOST_STEPS, _SETTLED = 50, 1e-3  # metres
_LEAST_WEIGHT = 1e-6  # so that an image whose ties are all set aside still has an answer


@dataclass(frozen=True)
class ShiftFit:
    shifts: Floats  # (images, 2), in metres
    held: Bools  # the images that the others were brought to
    before: Floats  # metres, for each tie
    after: Floats
    used: Bools  # or else it was set aside as false


def fit_shifts(
    ties: Array, is_mosaic: Bools, tolerance: float, usable: Bools | None = None
) -> ShiftFit:
    """Fit a shift to each image. A tie that ends within ``tolerance`` is never set aside.

    Mosaics stay where they are, but among mosaics alone only the first does. Any other group
    of tied images keeps its mean place. Ties that are not ``usable`` are only measured.
    """
    usable = np.ones(len(ties), bool) if usable is None else usable
    group = connected_groups(len(is_mosaic), ties["images"][usable])
    is_first = np.isin(np.arange(len(group)), np.unique(group, return_index=True)[1])
    held = is_mosaic & (is_first | np.isin(group, group[~is_mosaic]))
    floats = ~np.isin(group, group[held])
    free = ~(held | (is_first & floats))
    scales = tie_scales(ties)
    gaps = (scales @ (ties["points"][:, 0] - ties["points"][:, 1])[..., None]).ravel()
    design = _design(ties["images"], scales, len(group))[:, np.flatnonzero(free.repeat(2))]

    if not free.any():
        before = np.hypot(*gaps.reshape(-1, 2).T)
        return ShiftFit(np.zeros((len(group), 2)), held, before, before, usable)

    def lengths(values: Floats) -> Floats:
        return np.asarray(np.hypot(*(gaps + design @ values).reshape(-1, 2).T))

    def solve(weights: Floats) -> Floats:
        weighed = design.T @ scipy.sparse.diags_array((weights * ties["weight"] * usable).repeat(2))
        return np.asarray(scipy.sparse.linalg.spsolve((weighed @ design).tocsc(), -weighed @ gaps))

    # Least distances come first: they have one minimum, which is near the true ties.
    values, cut_off = solve(np.ones(len(ties))), np.inf
    for is_last in (False, True):
        for _ in range(_MOST_STEPS):
            left = lengths(values)
            weights = 1 / np.maximum(left, tolerance / 20)
            if is_last:
                weights = _LEAST_WEIGHT * weights + (1 - (left / cut_off) ** 2).clip(0) ** 2
            previous, values = values, solve(weights)
            if np.abs(values - previous).max(initial=0) < _SETTLED:
                break
        if not is_last:
            cut_off = max(_CUT_OFF * float(np.median(lengths(values)[usable])), tolerance)
    shifts = np.zeros((len(group), 2))
    shifts[free] = values.reshape(-1, 2)
    means = np.column_stack([np.bincount(group, x) for x in shifts.T]) / np.bincount(group)[:, None]
    shifts -= means[group] * floats[:, None]
    after = lengths(values)
    return ShiftFit(shifts, held, lengths(0 * values), after, usable & (after < cut_off))


def tie_scales(ties: Array) -> Floats:
    """Return for each tie the 2 × 2 matrix that shrinks what lies along its pipeline."""
    return np.asarray(np.eye(2) - (1 - _ALONG) * ties["along"][:, :, None] * ties["along"][:, None])


def _design(images: Integers, scales: Floats, n_images: int) -> "scipy.sparse.csr_array":
    """Return the matrix that takes all the shifts to the change in each tie's gap."""
    blocks = np.stack([scales, -scales], axis=1).reshape(-1, 2, 2)
    starts, shape = 2 * np.arange(len(images) + 1), (2 * len(images), 2 * n_images)
    return scipy.sparse.bsr_array((blocks, images.ravel(), starts), shape).tocsr()
