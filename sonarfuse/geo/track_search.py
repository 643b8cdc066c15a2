"""Finding the row of a waterfall in which a point of the map is abeam."""

import math

import numpy as np

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse._base.jit import kernel
from sonarfuse.geo.placement import Located

X, Y, EAST, NORTH, ALTITUDE, REACH = range(6)  # the columns of a table of the rows' edges
STRETCH = 32  # rows that the search treats as one
_BATCH = 32  # points that it treats as one
_WORST = 0.1  # the quality at nadir and at the far edge
_FAR = 0.2  # the share of the reach over which quality falls

_Edge = int | np.uint64  # Numba need not check an unsigned index for counting from the end
_Box = tuple[float, float, float, float]  # the x and y of its middle, and half of each side


def find_abeam(
    x: Floats, y: Floats, edges: Floats, stretches: Integers, pixel: float, slant: bool, n_cols: int
) -> Located:
    """Find the pixel at each point. Inside a turn several rows see it, and the best look is taken.

    ``stretches`` holds the first and last edge of each piece of the track that sees the ground.
    """
    x, y = np.ascontiguousarray(x, float), np.ascontiguousarray(y, float)
    out = np.empty(len(x), np.intp), np.empty(len(x)), np.empty(len(x)), np.empty(len(x), "f4")
    n_found = _search(x, y, edges, stretches, float(pixel), float(pixel * slant), n_cols, out)
    points, rows, cols, quality = out
    return Located(points[:n_found], rows[:n_found], cols[:n_found], quality[:n_found])


@kernel
def _search(
    x: Floats,
    y: Floats,
    edges: Floats,
    stretches: Integers,
    pixel: float,
    slant: float,
    n_cols: int,
    out: tuple[Integers, Floats, Floats, Array],
) -> int:
    """Fill the fields of `Located`, and return their length.

    ``slant`` is a column's width if ranges are slant ranges, and otherwise 0.
    """
    points, rows, cols, quality = out
    near, n_near, n_found = np.empty(len(stretches), np.int64), 0, np.uint64(0)
    farthest, box = np.empty(len(stretches)), _box_round(x, y, np.uint64(0), np.uint64(len(x)))
    in_order, row, one = np.empty(len(stretches), np.int64), np.uint64(0), np.uint64(1)
    for place in range(len(stretches)):
        first, last = stretches[place, 0], stretches[place, 1]
        if _may_be_abeam(edges, first, last, box):
            reach = 0.0
            for edge in range(first, last + 1):
                reach = max(reach, edges[edge, REACH])
            length = math.hypot(edges[last, X] - edges[first, X], edges[last, Y] - edges[first, Y])
            in_order[n_near] = _pass_in_order(edges, first, last, box)
            near[n_near], farthest[n_near], n_near = place, 2 * length + reach, n_near + 1
    for batch in range(0, len(x), _BATCH):
        start, end = np.uint64(batch), np.uint64(min(batch + _BATCH, len(x)))
        box = _box_round(x, y, start, end)
        radius = math.sqrt(box[2] ** 2 + box[3] ** 2)
        for point in range(start, end):
            quality[point] = 0
        for n in range(n_near):
            first, last = np.uint64(stretches[near[n], 0]), np.uint64(stretches[near[n], 1])
            apart = (box[0] - edges[first, X]) ** 2 + (box[1] - edges[first, Y]) ** 2
            if apart > (farthest[n] + radius) ** 2 or not _may_be_abeam(edges, first, last, box):
                continue
            may_walk, row = in_order[n], min(max(row, first), last - one)
            for at in range(start, end):
                east, north = x[at], y[at]
                if not may_walk:
                    row = _bisected(edges, first, last, east, north)
                    if row == last:
                        continue
                a, b = _ahead(edges, row, east, north), _ahead(edges, row + one, east, north)
                # A point is seldom more than a row from the one before it.
                while may_walk and a < 0 and row > first:
                    row -= one
                    a, b = _ahead(edges, row, east, north), a
                while may_walk and b >= 0 and row + one < last:
                    row += one
                    a, b = b, _ahead(edges, row + one, east, north)
                if (a >= 0) != (b >= 0):
                    part = min(a / (a - b), 1 - 1e-9)
                    seen_at, good = _look_from(edges, row, part, east, north, slant)
                    if good > quality[at]:
                        rows[at], cols[at] = row + part, n_cols / 2 + seen_at / pixel
                        quality[at] = good
        for point in range(start, end):
            if quality[point] and 0 <= cols[point] < n_cols:
                points[n_found], quality[n_found] = point, quality[point]
                rows[n_found], cols[n_found] = rows[point], cols[point]
                n_found += one
    return int(n_found)


@kernel
def _box_round(x: Floats, y: Floats, start: _Edge, end: _Edge) -> _Box:
    """Return the box round some points, which is NaN if none of them has a place."""
    left, right, low, high = np.inf, -np.inf, np.inf, -np.inf
    for point in range(start, end):
        if abs(x[point]) + abs(y[point]) < np.inf:
            left, right = min(left, x[point]), max(right, x[point])
            low, high = min(low, y[point]), max(high, y[point])
    return (left + right) / 2, (low + high) / 2, (right - left) / 2 + 1e-6, (high - low) / 2 + 1e-6


@kernel
def _ahead(edges: Floats, edge: _Edge, x: float, y: float) -> float:
    east, north = x - edges[edge, X], y - edges[edge, Y]
    return float(east * edges[edge, EAST] + north * edges[edge, NORTH])


@kernel
def _may_be_abeam(edges: Floats, first: _Edge, last: _Edge, box: _Box) -> bool:
    """Say whether a box has a point that is ahead of one of two edges, and behind the other."""
    x, y, half_width, half_height = box
    any_ahead = any_behind = False
    for edge in (first, last):
        ahead = _ahead(edges, edge, x, y)
        spread = half_width * abs(edges[edge, EAST]) + half_height * abs(edges[edge, NORTH])
        any_ahead, any_behind = any_ahead | (ahead >= -spread), any_behind | (ahead <= spread)
    return any_ahead & any_behind


@kernel
def _pass_in_order(edges: Floats, first: int, last: int, box: _Box) -> bool:
    """Say whether each edge lies ahead of the one before it, all over a box."""
    x, y, half_width, half_height = box
    for edge in range(first, last):
        following = edge + 1
        spread = half_width * abs(edges[following, EAST] - edges[edge, EAST])
        spread += half_height * abs(edges[following, NORTH] - edges[edge, NORTH])
        if not _ahead(edges, edge, x, y) - _ahead(edges, following, x, y) > spread + 1e-6:
            return False
    return True


@kernel
def _bisected(edges: Floats, low: np.uint64, high: np.uint64, x: float, y: float) -> np.uint64:
    """Return a row that passes a point, if it is ahead of one of two edges and behind the other.

    Otherwise return ``high``.
    """
    is_ahead = _ahead(edges, low, x, y) >= 0
    if is_ahead == (_ahead(edges, high, x, y) >= 0):
        return high
    while high - low > 1:
        middle = (low + high) >> np.uint64(1)
        if (_ahead(edges, middle, x, y) >= 0) == is_ahead:
            low = middle
        else:
            high = middle
    return low


@kernel
def _look_from(
    edges: Floats, row: _Edge, part: float, x: float, y: float, slant: float
) -> tuple[float, float]:
    """Return the range to starboard and the quality of a point abeam so far through a row."""
    across = altitude = reach = 0.0
    for edge, weight in ((row, 1 - part), (row + np.uint64(1), part)):
        east, north = x - edges[edge, X], y - edges[edge, Y]
        across += weight * (east * edges[edge, NORTH] - north * edges[edge, EAST])
        altitude += weight * edges[edge, ALTITUDE]
        reach += weight * edges[edge, REACH]
    ground = abs(across)
    if not ground < reach:
        return 0.0, 0.0
    rise = 1.0
    if ground < altitude or reach - ground < _FAR * reach:
        rise = min(
            ground / altitude if ground < altitude else 1.0, (reach - ground) / (_FAR * reach)
        )
    # The pixel at nadir is the first whose middle is not water.
    seen_at = max(math.sqrt(ground**2 + altitude**2), altitude + slant / 2) if slant else ground
    return math.copysign(seen_at, across), _WORST + (1 - _WORST) * rise
