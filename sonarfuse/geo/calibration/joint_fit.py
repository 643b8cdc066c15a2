"""Fits beam, range and gain to all the lines of one sonar. docs/method.md gives the reasons.

In decibels, an echo is bed + beam(side, angle) + range(slant range) + gain(line, ping). The bed is
never solved for: only echoes that should share it are compared.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse._base.cores import parallel_map
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.geo.calibration.correction import LineCorrection
from sonarfuse.geo.calibration.evidence import EchoBlocks, RecordedLine, SampledLine, gather

Sparse = Any

_MOST_BLOCKS, _MOST_KNOTS = 150_000, 2_000  # of all lines together
_BLOCKS, _LEAST_KNOTS = (500, 24_000), 4  # of one
_N_ANGLES, _N_RANGES = 91, 48
_ROUNDS = 7
# Only the ratios of these weights matter. `python -m benchmarks calibration` shows their effect.
_LOOK_WEIGHT, _USUAL_LOOKS = 2.0, 1500  # of each look, and how many a short line has
_PATCHES_WEIGHT = 90.0  # of all a line's patches together
_FULL_LINE = 100.0  # metres; a shorter line has less say
_BEAM_BEND, _SIDES_BEND, _RANGE_BEND, _SLOPE = 0.3, 0.8, 100.0, 0.002
_DRIFT = 0.9  # dB by which the gain may wander in 100 m
_LEVEL = 30.0  # dB by which lines may differ
_STEEP, _DEEPEST = 60, 10.0  # past so many degrees, the dB by which the beam may fall further
_LEAST_SPREAD = 0.1  # dB

_Maker = Callable[..., LineCorrection]  # from the fitted terms


def fit_sonar(
    lines: Sequence[Callable[[], RecordedLine]], progress: Progress = silent
) -> list[LineCorrection]:
    """Return each line's correction. Lines are asked for when they are needed, and not held."""
    most_blocks = int(np.clip(_MOST_BLOCKS // max(len(lines), 1), *_BLOCKS))
    most_knots = max(_MOST_KNOTS // max(len(lines), 1), _LEAST_KNOTS)
    crs = next((line.placement.crs for load in lines if (line := load()).placement), None)

    def sample(load: Callable[[], RecordedLine], _: Progress) -> tuple[SampledLine, _Maker, bool]:
        line = load()
        fixed = line.summary.shape[1], float(line.pixel), line.slant, line.summary.decibels
        make = partial(LineCorrection, *fixed, altitude=line.assumed_altitude)
        return gather(line, crs, most_blocks, most_knots), make, line.assumed_altitude is None

    sampled = parallel_map(sample, lines, part(progress, 0, 0.8))
    found, makers, kinds = zip(*sampled, strict=True) if sampled else ((), (), ())
    if not any(len(line.patches.levels) for line in found):
        return [make(*[(0.0,)] * 6) for make in makers]
    terms = _Terms(found, np.unique(kinds, return_inverse=True)[1])
    values = _solve(terms, found)
    progress(1.0)
    return [make(*terms.curves(number, values)) for number, make in enumerate(makers)]


class _Terms:
    """The unknowns, in one vector: port, starboard and range for each kind of line, then gains.

    Lines with no altitude are a kind of their own, since their angles are a guess.
    """

    def __init__(self, lines: Sequence[SampledLine], kinds: Integers) -> None:
        self._lines, self._n_kinds = lines, int(kinds.max()) + 1
        ranges = np.concatenate([line.patches.ranges for line in lines])
        self._ranges = np.geomspace(ranges.min(), ranges.max() * 1.001, _N_RANGES)
        size = 2 * _N_ANGLES + _N_RANGES
        self._curves_at = kinds * size
        self.gains_at = self._n_kinds * size + np.cumsum([0, *(len(x.knots) for x in lines)])

    def design(self, number: int, blocks: EchoBlocks, with_gain: bool) -> Sparse:
        """Return the matrix that gives what the sonar added to some blocks of a line."""
        first, knots = self._curves_at[number], self._lines[number].knots
        between = [
            (first + blocks.starboard * _N_ANGLES, blocks.angles, np.linspace(0, 90, _N_ANGLES)),
            (first + 2 * _N_ANGLES, blocks.ranges, self._ranges),
            *[(self.gains_at[number], blocks.pings, knots)] * with_gain,
        ]
        columns, weights = [], []
        for start, at, points in between:
            place = np.interp(at, points, np.arange(len(points)))
            lower = np.minimum(place.astype(np.int32), max(len(points) - 2, 0))
            columns += [start + lower, start + np.minimum(lower + 1, len(points) - 1)]
            weights += [1 - (place - lower), place - lower]
        starts = np.arange(len(blocks.levels) + 1) * len(columns)
        entries = np.column_stack(weights).ravel(), np.column_stack(columns).ravel(), starts
        return scipy.sparse.csr_array(entries, shape=(len(blocks.levels), self.gains_at[-1]))

    def prior(self, scale: float) -> Sparse:
        """Return the penalty that keeps the curves smooth, and each gain steady between steps."""
        beam, by_range = np.eye(_N_ANGLES), np.eye(_N_RANGES)
        bend, slope = _roughness(beam, 2), _roughness(beam, 1)
        beams = np.kron([[1, 1], [1, 1]], _BEAM_BEND * bend + _SLOPE * slope)
        beams += np.kron([[1, -1], [-1, 1]], _SIDES_BEND * bend + _SLOPE * slope)
        ranges = _RANGE_BEND * _roughness(by_range, 2) + _SLOPE * _roughness(by_range, 1)
        parts = [scale * (x + 1e-8 * np.eye(len(x))) for x in (beams, ranges)] * self._n_kinds
        for line in self._lines:
            n = len(line.knots)
            changes = scipy.sparse.eye_array(n - 1, n, k=1) - scipy.sparse.eye_array(n - 1, n)
            variances = _DRIFT**2 * np.diff(line.knots) * line.metres / 100 + line.steps**2
            steady = changes.T @ changes.multiply(1 / variances[:, None])
            parts.append(steady + scipy.sparse.eye_array(n) / (n * _LEVEL**2))
        return scipy.sparse.block_diag([scipy.sparse.csr_array(x) for x in parts], "csr")

    def curves(self, number: int, values: Floats) -> list[tuple[float, ...]]:
        """Return a line's curves, in the order of `LineCorrection`."""
        own = values[self._curves_at[number] :][: 2 * _N_ANGLES + _N_RANGES]
        port, starboard, at_ranges = np.split(own, [_N_ANGLES, 2 * _N_ANGLES])
        # A bottom track that is early by a pixel looks like a deep null, which would whiten nadir.
        port, starboard = (
            np.r_[x[:_STEEP], x[_STEEP:].clip(x[_STEEP] - _DEEPEST)] for x in (port, starboard)
        )
        gains = values[self.gains_at[number] : self.gains_at[number + 1]]
        curves = port, starboard, self._ranges, at_ranges, self._lines[number].knots, gains
        return [tuple(curve.round(3).tolist()) for curve in curves]


class _Comparison:
    """Levels that should be equal within each group, once the sonar is taken out."""

    def __init__(self, design: Sparse, levels: Array, groups: Integers, weights: Floats) -> None:
        self._design, self._levels, self._groups = design, levels, groups
        self._weights = self._trusted = weights

    def equations(self) -> tuple[Sparse, Floats]:
        """Return the normal equations, with each group's own level eliminated."""
        weighted = scipy.sparse.diags_array(self._trusted) @ self._design
        totals = np.bincount(self._groups, self._trusted)
        sums = _adder(self._groups) @ weighted
        matrix = weighted.T @ self._design - sums.T @ (scipy.sparse.diags_array(1 / totals) @ sums)
        return matrix, weighted.T @ self._apart(self._levels)

    def reweigh(self, values: Floats) -> None:
        """Trust a level less the further it is from its group, as wrecks and shadows are."""
        apart = np.abs(self._apart(self._levels - self._design @ values))
        usual = max(float(np.median(apart)), _LEAST_SPREAD)
        self._trusted = self._weights / (1 + (apart / usual) ** 2)

    def _apart(self, levels: Array) -> Floats:
        sums, totals = (np.bincount(self._groups, self._trusted * x) for x in (levels, 1))
        return np.asarray(levels - (sums / totals)[self._groups])


def _solve(terms: _Terms, lines: Sequence[SampledLine]) -> Floats:
    # A longer line has more looks, but it tells little more of the curves: its errors repeat.
    scale = max(float(np.mean([len(line.cells) for line in lines])) / _USUAL_LOOKS, 0.1)
    comparisons = [_within_lines(terms, lines, scale), *_between_lines(terms, lines)]
    prior = terms.prior(scale)
    for _ in range(_ROUNDS):
        matrices, sides = zip(*parallel_map(lambda x, _: x.equations(), comparisons), strict=True)
        values = scipy.sparse.linalg.spsolve(sum(matrices, prior).tocsc(), sum(sides))
        for comparison in comparisons:
            comparison.reweigh(values)
    recorded = np.concatenate([line.patches.levels for line in lines])
    added = [terms.design(n, line.patches, True) @ values for n, line in enumerate(lines)]
    # The level is that of whole lines, so that a trim does not change it.
    usual = np.median(np.concatenate([x.untrimmed for x in lines if len(x.patches.levels)]))
    level = np.median(recorded - np.concatenate(added)) - usual
    values[terms.gains_at[0] :] += level
    return np.asarray(values)


def _within_lines(terms: _Terms, lines: Sequence[SampledLine], scale: float) -> _Comparison:
    """Compare the blocks of each patch. Gain has no part in it, so it cannot take up the bed."""
    parts = [line.patches for line in lines]
    design = scipy.sparse.vstack([terms.design(n, x, False) for n, x in enumerate(parts)], "csr")
    sizes = np.array([len(x.levels) for x in parts])
    firsts = np.cumsum([0, *(x.groups.max(initial=-1) + 1 for x in parts[:-1])])
    groups = np.concatenate([x.groups for x in parts]) + firsts.repeat(sizes)
    lengths = np.array(
        [np.ptp(x.patches.pings) * x.metres if len(x.patches.pings) else 0 for x in lines]
    )
    weights = scale * _PATCHES_WEIGHT * np.clip(lengths / _FULL_LINE, 0.1, 1) / sizes.clip(1)
    levels = np.concatenate([x.levels for x in parts])
    return _Comparison(design, levels, groups, weights.repeat(sizes))


def _between_lines(terms: _Terms, lines: Sequence[SampledLine]) -> list[_Comparison]:
    """Compare the looks at each cell that has several."""
    cells = np.concatenate([line.cells for line in lines])
    distinct, counts = np.unique(cells, return_counts=True)
    if not len(shared := distinct[counts > 1]):
        return []
    designs, levels, groups = [], [], []
    for number, line in enumerate(lines):
        places = np.searchsorted(shared, line.cells).clip(0, len(shared) - 1)
        if len(kept := np.flatnonzero(shared[places] == line.cells)):
            sizes = np.bincount(line.looks.groups)
            mean = (scipy.sparse.diags_array(1 / sizes) @ _adder(line.looks.groups))[kept]
            designs.append(mean @ terms.design(number, line.looks, True))
            levels.append(mean @ line.looks.levels)
            groups.append(places[kept])
    level, group = np.concatenate(levels), np.concatenate(groups)
    weights = np.full(len(level), _LOOK_WEIGHT)
    return [_Comparison(scipy.sparse.vstack(designs, "csr"), level, group, weights)]


def _adder(groups: Integers) -> Sparse:
    """Return the matrix that adds up the rows of each group."""
    return scipy.sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _roughness(identity: Floats, order: int) -> Floats:
    differences = np.diff(identity, order, axis=0)
    return np.asarray(differences.T @ differences)
