"""Brings overlapping mosaics, or sonars, to one level, by a gain and an offset for each."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import scipy

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse._base.groups import connected_groups

Pair = tuple[float, float]

_FEWEST_POINTS = 30
_LEAST_CORRELATION = 0.4
_QUANTILES = np.linspace(0.05, 0.95, 19)


def show_the_same(first: Array, second: Array) -> bool:
    """Say whether two mosaics rise and fall together on their common ground, as depths do not."""
    if len(first) < _FEWEST_POINTS or not (np.ptp(first) and np.ptp(second)):
        return False
    ranks = [np.searchsorted(np.sort(values), values) for values in (first, second)]
    return bool(np.asarray(np.corrcoef(ranks))[0, 1] >= _LEAST_CORRELATION)


def level_sonars(
    seen: Sequence[Sequence[tuple[Integers, Array]]], stretches: Sequence[Pair]
) -> list[tuple[Pair, Pair]]:
    """Return each sonar's level and stretch, given the cells and values that its lines saw.

    Those that hang together take the values and the stretch of the first.
    """
    means, overlaps = {}, []
    for number, lines in enumerate(seen):
        if lines:
            cells, values = map(np.concatenate, zip(*lines, strict=True))
            cells, at = np.unique(cells, return_inverse=True)
            means[number] = cells, np.bincount(at, values) / np.bincount(at)
    firsts = list(range(len(seen)))
    for a, b in combinations(means, 2):
        _, in_a, in_b = np.intersect1d(means[a][0], means[b][0], return_indices=True)
        first, second = means[a][1][in_a], means[b][1][in_b]
        if len(first) < _FEWEST_POINTS or not (np.ptp(first) and np.ptp(second)):
            continue
        if not show_the_same(first, second):  # on even ground only the brightness can be matched
            if min(first.mean(), second.mean()) <= 0:
                continue
            first = second * first.mean() / second.mean()
        overlaps.append((a, b, first, second))
        joined = firsts[a], firsts[b]
        firsts = [min(joined) if x in joined else x for x in firsts]
    levels = level_mosaics(range(len(seen)), overlaps)
    return [(level, stretches[first]) for level, first in zip(levels, firsts, strict=True)]


def level_mosaics(
    order: Sequence[int], overlaps: Iterable[tuple[int, int, Array, Array]]
) -> list[tuple[float, float]]:
    """Return the gain and the offset of each mosaic: its level values are gain × value + offset.

    ``order`` lists all their numbers from 0, and of those that hang together the first keeps its
    values. An overlap is two numbers, and their values on the same ground, with NaN for none.
    """
    found = []
    for first, second, *values in overlaps:
        both = np.isfinite(values[0]) & np.isfinite(values[1])
        if both.sum() >= _FEWEST_POINTS:
            # Spreads are matched: a regression would flatten a mosaic that is noisy or shifted.
            a, b = (np.quantile(x[both].astype(float), _QUANTILES) for x in values)
            if a.std() > 0 and b.std() > 0:
                found.append((first, second, both.sum(), a.mean(), b.mean(), a.std() / b.std()))
    if not found:
        return [(1.0, 0.0)] * len(order)
    firsts, seconds, counts, of_first, of_second, ratios = map(np.array, zip(*found, strict=True))
    pairs = np.array([firsts, seconds])
    groups = connected_groups(len(order), pairs.T)
    free = np.delete(order, np.unique(groups[list(order)], return_index=True)[1])
    gains = np.exp(_from_differences(len(order), free, pairs, counts, np.log(ratios)))
    apart = gains[firsts] * of_first - gains[seconds] * of_second
    offsets = _from_differences(len(order), free, pairs, counts, apart)
    return list(zip(gains.tolist(), offsets.tolist(), strict=True))


def _from_differences(
    n: int, free: Integers, pairs: Integers, weights: Array, differences: Floats
) -> Floats:
    """Return the values whose second of each pair best exceeds the first so. The rest are 0."""
    identity = scipy.sparse.eye_array(n, format="csr")[:, free]
    design = identity[pairs[1]] - identity[pairs[0]]
    weighted, values = design.multiply(weights[:, None]).T, np.zeros(n)
    values[free] = scipy.sparse.linalg.spsolve((weighted @ design).tocsc(), weighted @ differences)
    return values
