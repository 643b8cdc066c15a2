"""Tracks the first bottom return along a waterfall, and checks a recorded altitude against it.

Each range of each ping gets a score for how much it looks like the start of the bed. The track is
the path of the highest score that pays for every step sideways, so it passes by fish and wakes.
It is found on coarse bins, and then sharpened to the pixel. All ranges here are in pixels.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.box import Shape
from sonarfuse._base.jit import kernel
from sonarfuse._base.progress import Progress, part, silent, tracked
from sonarfuse._base.run_sums import run_sums
from sonarfuse.formats.sidescan.echoes import RowReader
from sonarfuse.formats.sidescan.water_column import row_quantiles

_MOST_ROWS = 4096  # on which the path is found, so that memory is flat
_PIXELS_AT_ONCE = 1 << 21
_BIN_SHARE = 0.02  # a bin's width, as a share of its range
_EDGE_BINS, _LASTING_BINS = 3, 15
_MOST_CONTRAST = 50  # of bed to water; darker water is no better
_CLEAR_STEP = np.log(1.8)
_EARLY_COST = 0.8  # the share of a later rise that counts against an edge
_LATE_COST = 2.0  # for each whole range of loud echoes that comes before the bed
_LOUD_GAIN = 0.3  # the power of its echo by which a louder edge counts for more
_STEP_COST = 0.2  # for each bin that the path moves
_TOLERATED_SHARE, _TOLERATED_PIXELS = 0.05, 3
_NEARLY = 0.8  # the share of the path's score that bears out a recorded altitude elsewhere
_VOTING_ROWS = 51  # most of which must do so
_SMOOTHED_ROWS = 5
_PASSING_PINGS = 15  # what lies on the bed for under half as many is a fish or a mast
_SPECKLE = 0.27  # the median difference of two amplitudes of like ground, as a share of their sum
_SPECKLE_ROWS, _SPECKLE_PIXELS, _MOST_POWER = 64, 8, 4
_MOSTLY_CLEAR = 0.8  # the share of pings with a clear bed that makes a second search needless


@dataclass(frozen=True)
class BottomTrack:
    """The range of the bed beneath each ping."""

    ranges: Floats
    recorded: Bools  # where it is the recorded altitude


def track_bottom(
    read: RowReader, shape: Shape, recorded: Floats | None = None, progress: Progress = silent
) -> BottomTrack | None:
    """Return the bottom of a waterfall in slant range, or None if most pings show none.

    ``recorded`` is NaN where there is none. It is kept unless the echoes speak against it.
    """
    every, step = np.arange(shape[0]), -(-shape[0] // _MOST_ROWS)
    recorded = np.full(shape[0], np.nan) if recorded is None else recorded
    kept, edges = np.isfinite(recorded), _bin_edges(shape[1] // 2)

    def search(power: float, report: Progress) -> tuple[Integers, Bools]:
        blocks = (read(rows) for rows in tracked(_blocks(shape, step), report))
        scored = [_scores(_raised(values, power), valid, edges) for values, valid in blocks]
        return _path(np.concatenate(scored, axis=1), edges, recorded[::step], step)

    path, clear = search(1, part(progress, 0, 0.3))
    if clear.mean() < _MOSTLY_CLEAR and (power := _compression(read, shape)) > 1:
        again = search(power, part(progress, 0.3, 0.4))
        path, clear = max((path, clear), again, key=lambda found: int(found[1].sum()))
    if 2 * clear.sum() < len(clear):
        if 2 * kept.sum() < len(kept):
            return None
        return BottomTrack(np.interp(every, every[kept], recorded[kept]), kept)
    rough = _smoothed(np.interp(every, every[::step][clear], edges[path[clear]]))
    clear = clear[every // step]
    near = np.abs(recorded - rough) <= np.maximum(_TOLERATED_SHARE * rough, _TOLERATED_PIXELS)
    # An altimeter that is mostly wrong is right only by chance.
    kept &= (near | ~clear) & (2 * (near & clear).sum() >= (kept & clear).sum())
    ranges = np.where(kept, recorded, rough)
    for rows in tracked(_blocks(shape, 1), part(progress, 0.4, 1)):
        if (wanted := clear[rows] & ~kept[rows]).any():
            ranges[rows][wanted] = _sharpened(read(rows)[0], rough[rows])[wanted]
    known = kept | clear
    return BottomTrack(np.interp(every, every[known], ranges[known]), kept)


def _path(scored: Array, edges: Integers, recorded: Floats, step: int) -> tuple[Integers, Bools]:
    """Return the bin of the bed in every ``step``-th ping, and where it is clear."""
    scores, rises = scored
    path = scipy.ndimage.median_filter(
        _best_path(scores), _PASSING_PINGS // step | 1, mode="nearest"
    )
    path = _by_the_altimeter(path, scores, np.searchsorted(edges[:-2], recorded))
    return path, _mostly(rises[np.arange(len(path)), path] > _CLEAR_STEP, 2 * _SMOOTHED_ROWS - 1)


def _compression(read: RowReader, shape: Shape) -> float:
    """Return the power that gives 8-bit echoes the speckle of amplitudes.

    Fish finders store about the logarithm, in which the bed is hardly louder than the water.
    """
    values, valid = read(slice(0, shape[0], -(-shape[0] // _SPECKLE_ROWS)))
    if values.dtype != np.uint8:
        return 1.0
    near, far = values[:, :-_SPECKLE_PIXELS].astype(float), values[:, _SPECKLE_PIXELS:]
    heard = valid[:, :-_SPECKLE_PIXELS] & valid[:, _SPECKLE_PIXELS:] & (near + far > 0)
    speckle = np.median(np.abs(near - far)[heard] / (near + far)[heard]) if heard.any() else 0
    return float(np.clip(_SPECKLE // speckle, 1, _MOST_POWER)) if speckle else 1.0


def _raised(values: Array, power: float) -> Array:
    return values if power == 1 else (np.arange(256, dtype=np.float32) ** power)[values]


def _blocks(shape: Shape, step: int) -> list[slice]:
    rows = step * max(_PIXELS_AT_ONCE // shape[1], 1)
    return [slice(top, min(top + rows, shape[0]), step) for top in range(0, shape[0], rows)]


def _bin_edges(half: int) -> Integers:
    """Return the edges of bins that widen with range, so that any altitude is seen alike."""
    edges = [0]
    while edges[-1] < half:
        edges.append(min(edges[-1] + max(round(edges[-1] * _BIN_SHARE), 1), half))
    return np.array(edges)


def _levels(values: Array, valid: Bools, edges: Integers) -> Floats:
    """Return the mean echo by side, row and bin; NaN where a bin starts on no echo."""
    half, n_bins = edges[-1], len(edges) - 1
    sums = run_sums(values, np.r_[half - edges[:0:-1], half + edges])
    levels: Floats = np.array([sums[:, n_bins - 1 :: -1], sums[:, n_bins:]]) / np.diff(edges)
    if not valid.all():
        levels[~np.array([valid[:, half - 1 - edges[:-1]], valid[:, half + edges[:-1]]])] = np.nan
    return levels


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _scores(values: Array, valid: Bools, edges: Integers) -> Array:
    """Return how well the bed would start at each row and bin, and the echo's rise there."""
    levels = _levels(values, valid, edges)
    levels[~(levels > 0).any(axis=2)] = np.nan  # a side that is switched off
    if not (finite := np.isfinite(levels)).all():
        levels = np.where(finite, levels, levels[::-1])
    heard = np.isfinite(levels[0])
    levels /= row_quantiles(np.where(heard, levels.mean(axis=0), 0), 0.9)[:, None]
    # What was not heard counts as loud, so that it is never taken for water.
    np.fmin(levels, 1, out=levels).clip(1 / _MOST_CONTRAST, out=levels)
    logs, scored = np.log(levels, out=levels), np.zeros((2, *heard.shape), np.float32)
    fading, work = np.exp(-_LATE_COST * np.diff(edges) / edges[-1]), np.empty((6, heard.shape[1]))
    _score_rows(logs.mean(axis=0), logs.max(axis=0), heard, fading, work, scored)
    return scored


@kernel
def _score_rows(
    both: Floats, louder: Floats, heard: Bools, fading: Floats, work: Floats, scored: Array
) -> None:
    """Fill in `_scores` from the log levels of both sides, and of the louder one.

    The bed is still to come after a fish, a wake or the surface, and it shows on both sides. The
    far edge of a shadow shows on one.
    """
    after, lasting, after_louder, lasting_louder = work[0], work[1], work[2], work[3]
    weights, rises, n_bins = work[4], work[5], heard.shape[1]
    for row in range(len(heard)):
        _look_ahead(both[row], after, lasting)
        _look_ahead(louder[row], after_louder, lasting_louder)
        weight = 1.0
        for at in range(n_bins):
            weight *= fading[at] if heard[row, at] and both[row, at] > -1 else 1.0
            weights[at] = weight
        later, unheard = 0.0, n_bins + _EDGE_BINS
        for at in range(n_bins - 1, -1, -1):
            before, rises[at], unheard = (
                max(at - _EDGE_BINS, 0),
                0,
                unheard if heard[row, at] else at,
            )
            if at + 2 * _EDGE_BINS < n_bins:
                later = max(later, rises[at + 2 * _EDGE_BINS])
            if unheard >= at + _EDGE_BINS:
                rises[at] = (lasting_louder[at] - after_louder[before]) * weights[at]
                scored[1, row, at] = after[at] - after[before]
                score = (lasting[at] - after[before]) * weights[at] - _EARLY_COST * later
                if score > 0:
                    scored[0, row, at] = score * math.exp(_LOUD_GAIN * lasting[at])


@kernel
def _look_ahead(logs: Floats, after: Floats, lasting: Floats) -> None:
    """Find the level just after the start of each bin, and the least of those for some way on."""
    for at in range(len(logs)):
        total = 0.0
        for ahead in range(at, at + _EDGE_BINS):
            total += logs[max(min(ahead, 2 * len(logs) - 1 - ahead), 0)]  # mirrored at the end
        after[at] = lasting[at] = total / _EDGE_BINS
    for bins in range(1, _LASTING_BINS):
        further = after[bins:]
        for at in range(len(further)):
            lasting[at] = min(lasting[at], further[at])


def _best_path(scores: Array) -> Integers:
    """Return the bin of each row on the path whose scores, less its steps' cost, are greatest."""
    path = np.empty(len(scores), np.intp)
    _follow(scores.astype(np.float64), _STEP_COST * np.arange(scores.shape[1]), path)
    return path


@kernel
def _follow(totals: Floats, cost: Array, path: Integers) -> None:
    """Add to each score the best way to reach it, then go back from the best in the last row."""
    (n_rows, n_bins), outwards = totals.shape, np.empty(len(cost))
    for row in range(1, n_rows):
        best = -np.inf
        for at in range(n_bins):
            best = max(best, totals[row - 1, at] + cost[at])
            outwards[at] = best - cost[at]
        best = -np.inf
        for at in range(n_bins - 1, -1, -1):
            best = max(best, outwards[at] - cost[at])
            totals[row, at] += best + cost[at]
    for row in range(n_rows - 1, -1, -1):
        best, path[row] = -np.inf, 0
        for at in range(n_bins):
            step = abs(cost[at] - cost[path[row + 1]]) if row + 1 < n_rows else 0.0
            if totals[row, at] - step > best:
                best, path[row] = totals[row, at] - step, at


def _by_the_altimeter(path: Integers, scores: Array, recorded: Integers) -> Integers:
    """Move the path to the recorded bins where they show another edge, nearly as good."""
    rows = np.arange(len(path))
    other = np.abs(recorded - path) > 2 * _EDGE_BINS
    good = scores[rows, recorded] > _NEARLY * scores[rows, path]
    return np.where(
        _mostly(other & good, _VOTING_ROWS) & (recorded < scores.shape[1] - 1), recorded, path
    )


def _mostly(rows: Bools, among: int) -> Bools:
    return np.asarray(scipy.ndimage.median_filter(rows, among, mode="reflect"))


def _smoothed(ranges: Floats) -> Floats:
    """Return a running mean that keeps the slope at both ends."""
    padded = np.pad(ranges, _SMOOTHED_ROWS // 2, "reflect", reflect_type="odd")
    return np.convolve(padded, np.ones(_SMOOTHED_ROWS) / _SMOOTHED_ROWS, "valid")


def _sharpened(values: Array, rough: Floats) -> Floats:
    """Return the pixel near each rough range at which the echo rises most."""
    half, middles = values.shape[1] // 2, np.rint(rough).astype(np.intp)
    width = max(round(2 * _BIN_SHARE * float(np.median(rough))), _EDGE_BINS + 1)
    ranges = (middles[:, None] + np.arange(-2 * width, 2 * width)).clip(0, half - 1)
    sides = (np.take_along_axis(values, x, axis=1) for x in (half - 1 - ranges, half + ranges))
    # The root keeps a bright speck from outweighing the edge.
    echoes = np.add(*(np.sqrt(np.abs(side, dtype=np.float64)) for side in sides))
    echoes = scipy.ndimage.uniform_filter1d(echoes, _SMOOTHED_ROWS, axis=0)
    sums = np.pad(echoes.cumsum(axis=1), ((0, 0), (1, 0)))
    rises = sums[:, 2 * width :] - 2 * sums[:, width:-width] + sums[:, : -2 * width]
    offsets = scipy.ndimage.median_filter(rises.argmax(axis=1) - width, _SMOOTHED_ROWS)
    return np.maximum(_smoothed(middles + offsets), 0)
