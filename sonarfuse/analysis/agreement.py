"""How far the experts' own layers agree, pixel by pixel.

Neighbouring pixels are not independent, so intervals come from resampling larger units: whole
images if there are many, else blocks. Each unit keeps only the sums that the measures need.
The measures need one class for a pixel, so a compound such as "sand or gravel" is left out.
So are accepted suggestions, on which experts agree only because one model made them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_map
from sonarfuse._base.disk.cached_values import cached_value
from sonarfuse._base.options import N_LEVELS
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.analysis.conflict import Pair
from sonarfuse.engine.tiles.joint import JointCounts, count_jointly, pooled
from sonarfuse.maps.image import ImageLabels

ENOUGH_IMAGES = 20
RESAMPLES = 1000
_FEWEST_UNITS = 5
_SMALLEST_BLOCK, _MOST_BLOCKS = 128, 36  # pixels a side; blocks on an image
_COUNTED_AT_ONCE = 1024

Measure = Callable[[Array], Floats]


@dataclass(frozen=True)
class AgreementFigure:
    """A figure and its 95 % interval. None where either is undefined."""

    value: float | None
    interval: tuple[float, float] | None


# Each measure takes sums with any leading axes. A pair's are (3, K): the diagonal, the row totals
# and the column totals of its confusion matrix.


def share_agreed(sums: Array) -> Floats:
    return _over(sums[..., 0, :].sum(-1), sums[..., 1, :].sum(-1))


def cohen_kappa(sums: Array) -> Floats:
    shares = _over(sums, sums[..., 1:2, :].sum(-1, keepdims=True))
    by_chance = (shares[..., 1, :] * shares[..., 2, :]).sum(-1)
    return _over(share_agreed(sums) - by_chance, 1 - by_chance)


def dice(sums: Array) -> Floats:
    """Return the overlap of each class, along a last axis."""
    return _over(2 * sums[..., 0, :], sums[..., 1, :] + sums[..., 2, :])


def quantity_disagreement(sums: Array) -> Floats:
    """Return the disagreement that is due to how much of each class they see."""
    return _over(np.abs(sums[..., 1, :] - sums[..., 2, :]).sum(-1) / 2, sums[..., 1, :].sum(-1))


def allocation_disagreement(sums: Array) -> Floats:
    """Return the disagreement that is due to where they put each class."""
    missed = np.minimum(sums[..., 1, :], sums[..., 2, :]) - sums[..., 0, :]
    return _over(missed.sum(-1), sums[..., 1, :].sum(-1))


def krippendorff_alpha(sums: Array) -> Floats:
    """Return Krippendorff's alpha.

    ``sums`` is (1 + K,): the matching coincidences, then each class's pairable values.
    """
    n = sums[..., 1:].sum(-1)
    return 1 - _over((n - 1) * (n - sums[..., 0]), n**2 - (sums[..., 1:] ** 2).sum(-1))


def _over(top: Array, bottom: Array) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


@dataclass(frozen=True)
class AgreementSums:
    """What the measures need of some units, such as the blocks of one image."""

    confusions: Integers  # (pairs, K, K)
    left_out: Integers  # of all the experts, and then of each pair
    # For each unit that two experts painted: the sums of the pairs, of alpha and of the levels.
    units: list[tuple[Integers, Floats, Floats]]

    @staticmethod
    def of(joints: Sequence[JointCounts]) -> "AgreementSums":
        experts, n_classes = range(joints[0].slots.shape[1]), joints[0].n_classes
        pairs, units = list(combinations(experts, 2)), []
        confusions = np.zeros((len(pairs), n_classes, n_classes), np.int64)
        left_out = np.zeros(1 + len(pairs), np.int64)
        for joint in joints:
            if of_all := joint.left_out(experts):
                left_out += [of_all, *map(joint.left_out, pairs)]
            if (matrices := joint.confusions()).any():
                confusions += matrices
                sums = matrices.diagonal(0, 1, 2), matrices.sum(2), matrices.sum(1)
                units.append((np.stack(sums, axis=1), *_support_sums(joint)))
        return AgreementSums(confusions, left_out, units)


def _support_sums(joint: JointCounts) -> tuple[Floats, Floats]:
    """Return a unit's sums for `krippendorff_alpha`, and those by expert and level."""
    classes, n_classes = joint.classes, joint.n_classes
    painted = classes >= 0
    others = painted.sum(axis=1) - 1
    rows, experts = np.nonzero(painted & (others > 0)[:, None])
    own, pixels = classes[rows, experts], joint.pixels[rows]
    votes = np.bincount(places := rows * n_classes + own)[places]
    support = pixels * (votes - 1) / others[rows]
    places = experts * N_LEVELS + joint.slots[rows, experts] % N_LEVELS
    levels = [np.bincount(places, x, classes.shape[1] * N_LEVELS) for x in (support, pixels)]
    by_level = np.column_stack(levels).astype(float).reshape(-1, N_LEVELS, 2)
    return np.r_[support.sum(), np.bincount(own, pixels, n_classes)], by_level


class Agreement:
    def __init__(self, n_experts: int, n_classes: int, n_images: int) -> None:
        self.pairs: list[Pair] = list(combinations(range(n_experts), 2))
        self.by_images = n_images >= ENOUGH_IMAGES
        self._confusions = np.zeros((len(self.pairs), n_classes, n_classes), np.int64)
        self.confusion = dict(zip(self.pairs, self._confusions, strict=True))  # views of those
        self.left_out = 0  # pixels that several painted, and someone gave a compound
        self.left_out_of = dict.fromkeys(self.pairs, 0)
        self._n_experts, self._n_classes = n_experts, n_classes
        self._pair_sums: dict[Pair, list[Integers]] = {pair: [] for pair in self.pairs}
        self._alpha_sums: list[Floats] = []
        self._level_sums: list[Floats] = []  # (experts, levels, 2): support, and pixels compared

    @property
    def n_units(self) -> int:
        return len(self._alpha_sums)

    def sums_of(self, labels: ImageLabels, progress: Progress) -> AgreementSums:
        """Count an image for `add`. This changes nothing, so any thread may do it."""
        labels = labels.by_hand()
        pixels, side = labels.pixels, _SMALLEST_BLOCK
        image = Box.of(pixels.shape)
        while math.prod(image.in_cells(side).shape) > (1 if self.by_images else _MOST_BLOCKS):
            side *= 2

        def count(unit: Box, step: Progress) -> JointCounts:
            parts = tracked(unit.blocks(_COUNTED_AT_ONCE, _COUNTED_AT_ONCE), step)
            return pooled([count_jointly(pixels, part) for part in parts])

        return cached_value(
            [side, labels.identity],
            AgreementSums,
            lambda: AgreementSums.of(parallel_map(count, image.blocks(side, side), progress)),
        )

    def add(self, sums: AgreementSums) -> None:
        self._confusions += sums.confusions
        self.left_out += int(sums.left_out[0])
        for pair, left_out in zip(self.pairs, sums.left_out[1:].tolist(), strict=True):
            self.left_out_of[pair] += left_out
        for of_pairs, of_alpha, of_levels in sums.units:
            for place in np.flatnonzero(of_pairs.any(axis=(1, 2))):
                self._pair_sums[self.pairs[place]].append(of_pairs[place])
            self._alpha_sums.append(of_alpha)
            self._level_sums.append(of_levels)

    def of_pair(self, pair: Pair, *measures: Measure) -> list[AgreementFigure]:
        """Return the figures of some measures: one each or, of `dice`, one for each class."""
        return _estimates(self._pair_sums[pair] or [np.zeros((3, self._n_classes))], measures)

    def alpha(self) -> AgreementFigure:
        return _estimate(self._alpha_sums, krippendorff_alpha)

    def by_certainty(self, expert: int, level: int) -> tuple[AgreementFigure, int]:
        """Return the share of other experts who agree at a level (from 0), and the pixels."""
        sums = [unit[expert, level] for unit in self._level_sums if unit[expert, level, 1]]
        return _estimate(sums, lambda s: _over(s[..., 0], s[..., 1])), int(sum(s[1] for s in sums))

    def suggested_reliability(self) -> list[float | None]:
        """Return each expert's mean kappa with the others, as a share of the highest.

        Two experts agree with each other equally, so it takes three who overlap to tell them apart.
        """
        kappas, pixels = np.zeros((2, self._n_experts, self._n_experts))
        for (e, f), sums in self._pair_sums.items():
            if sums and np.isfinite(kappa := cohen_kappa(np.sum(sums, axis=0))):
                kappas[e, f] = kappas[f, e] = kappa
                pixels[e, f] = pixels[f, e] = self.confusion[e, f].sum()
        means = _over((kappas * pixels).sum(axis=1), pixels.sum(axis=1))
        if np.isfinite(means).sum() < 3 or not (best := np.nanmax(means)) > 0:
            return [None] * self._n_experts
        return [None if np.isnan(m) else round(max(float(m / best), 0), 2) for m in means]


def _estimate(units: list[Array], measure: Measure) -> AgreementFigure:
    return _estimates(units, [measure])[0] if units else AgreementFigure(None, None)


def _estimates(units: list[Array], measures: Sequence[Measure]) -> list[AgreementFigure]:
    values = np.hstack([measure(np.sum(units, axis=0)) for measure in measures])
    intervals: list[tuple[float, float] | None] = [None] * len(values)
    if len(units) >= _FEWEST_UNITS:
        sums = np.tensordot(_draws(len(units)), np.array(units, float), 1)
        ordered = np.sort(np.column_stack([measure(sums) for measure in measures]).T)
        # Percentiles of what is not NaN, as `np.nanpercentile` gives them twenty times as slowly.
        ranks = np.outer(np.maximum(np.isfinite(ordered).sum(axis=1) - 1, 0), [0.025, 0.975])
        low, high = (
            np.take_along_axis(ordered, f(ranks).astype(int), 1) for f in (np.floor, np.ceil)
        )
        intervals = [(a, b) for a, b in (low + (high - low) * (ranks % 1)).tolist()]
    return [
        AgreementFigure(None, None) if np.isnan(value) else AgreementFigure(float(value), interval)
        for value, interval in zip(values, intervals, strict=True)
    ]


@lru_cache(maxsize=8)
def _draws(n_units: int) -> Floats:
    """Draw how often each resample takes each unit, seeded so that a report can be rebuilt."""
    chances = np.full(n_units, 1 / n_units)
    return np.random.default_rng(0).multinomial(n_units, chances, RESAMPLES).astype(float)
