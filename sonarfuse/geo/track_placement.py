"""Where a waterfall's pixels lie: square to the heading, over a flat bed."""

import copy
import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.disk.cached_values import cached_value, content_hash
from sonarfuse.geo.placement import Located, Placement, in_crs
from sonarfuse.geo.swath import Swath
from sonarfuse.geo.track import SonarPath, Track, sonar_path
from sonarfuse.geo.track_search import ALTITUDE, EAST, NORTH, REACH, STRETCH, X, Y, find_abeam

_MOST_HULLS = 48
_LEAP, _LEAP_METRES = 20, 5.0  # a row that is so many times longer than most is off the map
_SIDES_AT_ONCE = 128


class TrackPlacement(Placement):
    """A waterfall along its track. ``notes`` say what had to be done to the navigation.

    Trimmed pings and far range have a place, but cover no ground and are never located.
    """

    def __init__(
        self, shape: Shape, track: Track, navigation: Array, shift: tuple[float, float]
    ) -> None:
        inputs = content_hash(navigation), track  # every command follows every line again
        path = cached_value(inputs, SonarPath, lambda: sonar_path(navigation, track))
        self.crs, self.shape, self.notes = path.crs, shape, path.notes
        self.states_crs = path.crs == track.crs
        self._pixel, self._slant = track.pixel, track.slant
        of_pings = np.column_stack(
            [path.positions + shift, path.directions, navigation["altitude"], navigation["reach"]]
        )
        padded = np.pad(of_pings, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
        self._edges = edges = (padded[:-1] + padded[1:]) / 2
        # The row before a pause ends as the last row does.
        last, before = of_pings[path.resumed - 1], of_pings[np.maximum(path.resumed - 2, 0)]
        edges[path.resumed] = last
        edges[path.resumed, :2] += (last - before)[:, :2] / 2
        edges[:, EAST : NORTH + 1] /= np.hypot(edges[:, EAST], edges[:, NORTH])[:, None] + 1e-300
        edges[[0, -1], ALTITUDE:] = of_pings[[0, -1], ALTITUDE:]
        self.middle_x = float(edges[len(edges) // 2, X])
        lengths = np.hypot(*np.diff(edges[:, :2], axis=0).T)
        usual = sailed if (sailed := path.known & path.under_way).any() else path.known
        self.metres = track.pixel, max(float(np.median(lengths[usual])), 1e-3)
        self._known = path.known & (lengths <= max(_LEAP * self.metres[1], _LEAP_METRES))
        self._use(slice(None), math.inf)
        self._whole: TrackPlacement | None = None
        if track.trim or track.max_range:
            self._whole = copy.copy(self)
            self._use(track.kept_pings(shape[0]), track.max_range or math.inf)

    def _use(self, rows: slice, max_range: float) -> None:
        """Let only these rows see the ground, and only so far."""
        used = np.zeros_like(self._known)
        used[rows] = self._known[rows]
        self._runs = np.flatnonzero(np.diff(used, prepend=0, append=0)).reshape(-1, 2)
        pieces = self._pieces(0, self.shape[0], STRETCH)
        self._stretches, self._max_range = np.array(pieces, np.int64).reshape(-1, 2), max_range
        self._edges = self._edges.copy()
        self._edges[:, REACH] = np.minimum(self._edges[:, REACH], max_range)

    @property
    def whole(self) -> "TrackPlacement":
        return self._whole or self

    @property
    def most_bytes(self) -> int:
        """The memory that it may come to hold. Its `swath` takes less than its edges."""
        return 2 * int(self._edges.nbytes) * (2 if self._whole else 1)

    @cached_property
    def swath(self) -> Swath:
        """The ground of each pixel. A row that is off the map counts as a usual one."""
        edges, ahead = self._edges, self._edges[:, NORTH] + 1j * self._edges[:, EAST]
        middles = (edges[:-1] + edges[1:]) / 2
        forward = (np.diff(edges[:, :2], axis=0) * middles[:, EAST : NORTH + 1]).sum(axis=1)
        return Swath(
            self.shape,
            self._pixel,
            middles[:, ALTITUDE] * self._slant,
            np.where(self._known, np.abs(forward), self.metres[1]),
            np.where(self._known, np.angle(ahead[1:] * ahead[:-1].conj()), 0),
        )

    def distance(self, start: tuple[float, float], end: tuple[float, float]) -> float | None:
        """Return the metres of ground between two rows and columns, if both are on the map.

        A point in the water column counts as the one beneath the sonar.
        """
        rows, cols = np.array([start, end]).T
        x, y = self._to_map_or_nadir(rows, cols)
        on_the_map = self._known[np.clip(rows, 0, self.shape[0] - 1).astype(np.intp)].all()
        return math.hypot(x[1] - x[0], y[1] - y[0]) if on_the_map else None

    def nearest_ground(self, rows: Floats, cols: Floats, crs: str) -> tuple[Floats, Floats]:
        known = np.flatnonzero(self._known)
        row = np.clip(rows, 0, self.shape[0] - 1).astype(np.intp)
        nearest = known[np.rint(np.interp(row, known, range(len(known)))).astype(np.intp)]
        return in_crs(*self._to_map_or_nadir(rows + (nearest - row), cols), self.crs, crs)

    def pinpoint(self, x: Floats, y: Floats, crs: str) -> Located:
        x, y = in_crs(x, y, crs, self.crs)
        found, middle = self._locate(x, y), self.shape[1] / 2
        if not self._slant:
            return found
        # Near nadir, `locate` moves out to a whole pixel of seabed.
        east, north, altitude = (self._at(found.rows, column) for column in (X, Y, ALTITUDE))
        ranges = np.hypot(np.hypot(x[found.points] - east, y[found.points] - north), altitude)
        return replace(found, cols=middle + np.copysign(ranges / self._pixel, found.cols - middle))

    def heights(self, rows: Floats, near: Floats, far: Floats) -> Floats:
        altitude = self._at(rows, ALTITUDE)
        ranges = np.abs(np.array([near, far]) - self.shape[1] / 2) * self._pixel
        start, end = np.sort(ranges if self._slant else np.hypot(ranges, altitude), axis=0)
        return np.where(altitude > 0, altitude * (end - start) / np.maximum(end, 1e-9), np.nan)

    def north(self, row: float) -> tuple[float, float]:
        ahead = self._edges[int(np.clip(row, 0, self.shape[0]))]
        return float(ahead[NORTH] / self.metres[1]), float(-ahead[EAST] / self._pixel)

    def clear_of_water(self, found: Located, pixels: int) -> Located:
        if not self._slant:
            return found
        middle = self.shape[1] / 2
        least = self._edges[found.rows.astype(np.intp), ALTITUDE] / self._pixel + pixels
        across = np.maximum(abs(found.cols - middle), np.minimum(least, middle - 0.5))
        return replace(found, cols=middle + np.copysign(across, found.cols - middle))

    def breaks(self, pings: Box, points: Floats, joined: Bools, metres: float) -> Integers:
        """Cut whole rows into runs of pixels, and return where each starts, in reading order.

        A run of several pixels is all water, or all farther than ``metres`` from some outlines.
        Their sides go from each of the (n, 2) ``points`` that is ``joined`` to the next.
        """
        at = (self._edges[pings.top : pings.bottom] + self._edges[1:][pings.top : pings.bottom]) / 2
        (n_rows, n_cols), water = pings.shape, at[:, ALTITUDE] * self._slant
        rows, ranges = _passing(at, points, joined, metres)
        ranges = np.copysign(np.hypot(ranges, water[rows]), ranges)
        # Each edge of the water is a stretch with no length.
        rows = np.r_[rows, np.tile(np.arange(n_rows), 2)]
        ranges = np.hstack([ranges, np.tile(np.r_[-water, water], (2, 1))])
        cols = np.nan_to_num(ranges / self._pixel + (n_cols - 1) / 2 + [[-1e-6], [1e-6]])
        first, after = np.ceil(cols).clip(0, n_cols - 1).astype(np.intp) + rows * n_cols
        counts = after - first + 1
        each = (first - (counts.cumsum() - counts)).repeat(counts) + np.arange(counts.sum())
        starts = np.sort(np.r_[each, np.arange(n_rows) * n_cols])
        return np.asarray(starts[np.diff(starts, prepend=-1) > 0])

    def _to_map(self, rows: Floats, cols: Floats) -> tuple[Floats, Floats]:
        row = np.clip(rows, 0, self.shape[0] - 1).astype(np.intp)
        part = np.where(self._known[row], rows - row, np.nan)[..., None]
        at = np.moveaxis(self._edges[row] * (1 - part) + self._edges[row + 1] * part, -1, 0)
        across = (cols - self.shape[1] / 2) * self._pixel
        if self._slant:
            with np.errstate(invalid="ignore"):  # water lies nowhere
                across = np.sign(across) * np.sqrt(across**2 - at[ALTITUDE] ** 2)
        return at[X] + across * at[NORTH], at[Y] - across * at[EAST]

    def _to_map_or_nadir(self, rows: Floats, cols: Floats) -> tuple[Floats, Floats]:
        """Return the x and y of pixels, or for one in the water the point beneath the sonar."""
        x, y = self._to_map(rows, cols)
        x, y = np.where(np.isnan(x), (self._at(rows, X), self._at(rows, Y)), (x, y))
        return x, y

    def _at(self, rows: Floats, column: int) -> Floats:
        """Return a column of the edges' table at rows that lie between the edges."""
        return np.asarray(np.interp(rows, range(len(self._edges)), self._edges[:, column]))

    def _locate(self, x: Floats, y: Floats) -> Located:
        return find_abeam(
            x, y, self._edges, self._stretches, self._pixel, self._slant, self.shape[1]
        )

    def _cover(self, box: Box) -> list[Floats]:
        ranges = (np.array([box.left, box.right]) - self.shape[1] / 2) * self._pixel
        groups = []
        for first, last in self._pieces(
            box.top, box.bottom, max(box.shape[0] // _MOST_HULLS + 1, 8 * STRETCH)
        ):
            at = self._edges[first : last + 1]
            water = at[:, ALTITUDE, None] * self._slant
            across = np.sign(ranges) * np.sqrt(np.clip(ranges**2 - water**2, 0, self._max_range**2))
            groups.append(np.vstack([_abeam(at, side) for side in across.T]))
        return groups

    def _lines(self) -> tuple[list[Floats], list[Floats]]:
        outlines, tracks = [], []
        for first, last in self._runs:
            at = self._edges[np.linspace(first, last, min(last - first, 256) + 1).astype(int)]
            port, starboard = _abeam(at, -at[:, REACH]), _abeam(at, at[:, REACH])
            outlines.append(np.vstack([port, starboard[::-1], port[:1]]))
            tracks.append(at[:, :2])
        return outlines, tracks

    def _pieces(self, top: int, bottom: int, length: int) -> list[tuple[int, int]]:
        """Cut the placed rows between two into pieces, each from one edge to another."""
        return [
            (start, min(start + length, last, bottom))
            for first, last in self._runs.tolist()
            for start in range(max(first, top), min(last, bottom), length)
        ]


def _abeam(edges: Floats, metres: Floats) -> Floats:
    """Return the points so far to starboard."""
    return edges[:, :2] + metres[:, None] * edges[:, [NORTH, EAST]] * (1, -1)


def _passing(
    pings: Floats, points: Floats, joined: Bools, metres: float
) -> tuple[Integers, Floats]:
    """Return a row for each side that passes so near a ping, and between which ranges it does."""
    directions = pings[:, EAST : NORTH + 1].T.copy()
    own, pairs = (pings[:, :2].T * directions).sum(axis=0), [np.empty(0, np.intp)]
    for first in range(0, len(joined), _SIDES_AT_ONCE):
        along = points[first : first + _SIDES_AT_ONCE + 1] @ directions
        ahead, behind = along > own + metres, along < own - metres
        misses = (ahead[:-1] & ahead[1:]) | (behind[:-1] & behind[1:])
        misses[~joined[first : first + _SIDES_AT_ONCE]] = True
        pairs.append(np.flatnonzero(~misses) + first * len(pings))
    side, row = np.divmod(np.concatenate(pairs), len(pings))
    x, y, east, north = pings[row, :4].T
    x, y = points[[side, side + 1], 0] - x, points[[side, side + 1], 1] - y
    (a, b), (start, end) = x * east + y * north, x * north - y * east
    with np.errstate(divide="ignore", invalid="ignore"):  # a side may lie along the ping
        parts = (([[-metres], [metres]] - a) / (b - a)).clip(0, 1)
        ranges = start + parts * (end - start)
        ranges = np.array([ranges.min(axis=0) - metres, ranges.max(axis=0) + metres])
        return row, ranges / (east**2 + north**2)  # in a turn, a row's direction is short of 1
