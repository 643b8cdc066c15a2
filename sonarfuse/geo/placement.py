"""Between an image's pixels and the map, whatever puts the image there."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse.geo.crs import crs_differ, nearest_turn, transform_points, world_width
from sonarfuse.geo.ground import Ground

_EDGE_POINTS = 17  # a straight edge bends in another CRS
_BOXES_KEPT = 64


@dataclass(frozen=True)
class Located:
    """Those of some points that an image sees, with its pixel at each."""

    points: Integers  # places among the points that were asked for, in reading order
    rows: Floats
    cols: Floats
    quality: Array  # from 0.1 to 1


class Placement(ABC):
    """Where an image lies. Rows and columns count from a pixel's corner, and NaN is nowhere."""

    crs: str
    shape: Shape
    states_crs = True  # or it is in degrees, and ``crs`` is a zone that was chosen for it
    metres: tuple[float, float]  # a pixel's usual width and height
    middle_x: float

    @abstractmethod
    def north(self, row: float) -> tuple[float, float]:
        """Return the rows and columns of a step to the grid's north from a row."""

    @abstractmethod
    def _to_map(self, rows: Floats, cols: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _locate(self, x: Floats, y: Floats) -> Located: ...

    @abstractmethod
    def _cover(self, box: Box) -> list[Floats]:
        """Return groups of points (n, 2) whose convex hulls cover the ground of a box."""

    @abstractmethod
    def _lines(self) -> tuple[list[Floats], list[Floats]]:
        """Return the outlines, and any tracks, as points (n, 2)."""

    @property
    def whole(self) -> "Placement":
        """Where all of the image lies, with whatever is trimmed from the survey."""
        return self

    def to_map(self, rows: Array, cols: Array, crs: str) -> tuple[Floats, Floats]:
        """Return the x and y of rows and columns, which are broadcast against each other."""
        return in_crs(*self._to_map(rows, cols), self.crs, crs)

    def nearest_ground(self, rows: Floats, cols: Floats, crs: str) -> tuple[Floats, Floats]:
        """Return the x and y of pixels. One that lies nowhere takes the nearest place that fits."""
        return self.to_map(rows, cols, crs)

    def heights(self, rows: Floats, near: Floats, far: Floats) -> Floats:
        """Return the heights that cast shadows between these columns, or NaN with no altitude."""
        return np.full(len(rows), np.nan)

    def locate(self, x: Floats, y: Floats, crs: str) -> Located:
        """Find the pixel at each point."""
        x, y = in_crs(x, y, crs, self.crs)
        return self._locate(np.ravel(x), np.ravel(y))

    def pinpoint(self, x: Floats, y: Floats, crs: str) -> Located:
        """Find the rows and columns whose `nearest_ground` is each point itself."""
        return self.locate(x, y, crs)

    def pixels_of(self, other: "Placement", rows: Array, cols: Array) -> Located:
        """Find the pixel under each of another image's ``rows`` × ``cols``."""
        return self.locate(*other.to_map(rows[:, None], cols, self.crs), self.crs)

    def cover(self, crs: str, box: Box | None = None, near: float | None = None) -> Any:
        """Return an array of polygons that cover the image or a box of it, and a little more.

        In a CRS that comes round again, they lie on the side of the date line of the x ``near``.
        """
        if box is not None:
            return self._hulls(crs, box, near)
        key = crs, near if world_width(crs) else None
        if key not in self._covers:  # the plan, the mosaic and the ground's grid all ask for it
            self._covers[key] = self._hulls(crs, Box.of(self.shape), near)
        return self._covers[key].copy()

    @cached_property
    def _covers(self) -> dict[object, Any]:
        return {}

    def _hulls(self, crs: str, box: Box, near: float | None) -> Any:
        moved = (self._points_in(crs, points, near) for points in self._cover(box))
        lines = [shapely.LineString(points) for points in moved if len(points) > 1]
        return shapely.convex_hull(np.array(lines, object))

    def cover_on(self, target: "Placement", box: Box | None = None) -> Any:
        """Return the `cover` in the coordinates of another image."""
        return self.cover(target.crs, box, target.middle_x)

    def points_from(self, points: Floats, other: "Placement") -> Floats:
        """Return (n, 2) points of another image's CRS in this one's."""
        x, y = in_crs(points[:, 0], points[:, 1], other.crs, self.crs)
        return np.column_stack([nearest_turn(x, self.middle_x, self.crs), y])

    def clear_of_water(self, found: Located, pixels: int) -> Located:
        """Move pixels outwards until they are so far from any water column."""
        return found

    def part_near(self, other: "Placement", box: Box) -> Box:
        """Return the part of a box that another image may see, counted from the box's corner."""
        return Box.of(box.shape)

    def pixels_at(self, points: Floats, crs: str) -> Floats:
        """Return the row and column under each of (n, 2) points, or NaN where it is not seen."""
        found, pixels = self.locate(points[:, 0], points[:, 1], crs), np.full(points.shape, np.nan)
        pixels[found.points] = np.column_stack([found.rows, found.cols])
        return pixels

    def point(self, row: int, col: int, crs: str) -> tuple[float, float] | None:
        """Return the x and y of a pixel's middle, or of the nadir for one in the water."""
        if not len(cover := self.whole.cover(crs, Box.cell(row, col, 1))):
            return None
        return cover[0].centroid.x, cover[0].centroid.y

    def lines(self, crs: str) -> tuple[list[Floats], list[Floats]]:
        """Return the outlines of the footprint, and any tracks, as points (n, 2)."""
        outlines, tracks = ([self._points_in(crs, x) for x in kind] for kind in self._lines())
        return outlines, tracks

    def squares_under(self, area: Any, side: int) -> set[tuple[int, int]]:
        """Return the squares of ``side`` pixels that may share ground with an area in its CRS."""
        found = set()
        shapely.prepare(area)
        waiting = [Box.of(self.shape).in_cells(side)]
        while waiting:
            cells = waiting.pop()
            own = self._own_cover(cells.scaled(side) & Box.of(self.shape))
            if not shapely.intersects(area, own).any():
                continue
            if cells.shape == (1, 1):
                found.add((cells.top, cells.left))
            else:
                waiting += cells.blocks(*(-(-length // 2) for length in cells.shape))
        return found

    def _own_cover(self, box: Box) -> Any:
        """Return a box's `cover`, which is kept, since each dab of a stroke asks for the same."""
        if (cover := self._box_covers.get(box)) is None:
            if len(self._box_covers) >= _BOXES_KEPT:
                self._box_covers.clear()
            cover = self._box_covers[box] = self.cover(self.crs, box)
        return cover

    @cached_property
    def _box_covers(self) -> dict[Box, Any]:
        return {}

    def _points_in(self, crs: str, points: Floats, near: float | None = None) -> Floats:
        moved = np.column_stack(in_crs(points[:, 0], points[:, 1], self.crs, crs))
        moved = moved[np.isfinite(moved).all(axis=1)]
        if len(moved) and (width := world_width(crs)):
            x = np.unwrap(moved[:, 0], period=width)
            middle = (x.min() + x.max()) / 2
            moved[:, 0] = x if near is None else x + (nearest_turn(middle, near, crs) - middle)
        return moved


class GridPlacement(Placement):
    """A mosaic, or any grid that has a transform and a CRS."""

    def __init__(self, ground: Ground) -> None:
        assert ground.crs is not None
        self.ground, self.crs, self.shape = ground, ground.crs, ground.shape
        self.middle_x = ground.centre[0]

    def north(self, row: float) -> tuple[float, float]:
        to_pixels = ~self.ground.to_map
        return to_pixels.e, to_pixels.b

    @cached_property
    def metres(self) -> tuple[float, float]:  # type: ignore[override]
        return self.ground.metres or (1.0, 1.0)

    def _to_map(self, rows: Floats, cols: Floats) -> tuple[Floats, Floats]:
        a, b, c, d, e, f = self.ground.to_map[:6]
        return (a * cols + c) + b * rows, d * cols + (e * rows + f)

    def _locate(self, x: Floats, y: Floats) -> Located:
        x = nearest_turn(x, self.middle_x, self.crs)
        a, b, _, d, e, _ = (~self.ground.to_map)[:6]
        x, y = x - self.ground.to_map.c, y - self.ground.to_map.f
        rows, cols = d * x + e * y, a * x + b * y
        points = np.flatnonzero(
            (rows >= 0) & (rows < self.shape[0]) & (cols >= 0) & (cols < self.shape[1])
        )
        if len(points) < len(rows):
            rows, cols = rows[points], cols[points]
        return Located(points, rows, cols, np.ones(len(points), np.float32))

    def part_near(self, other: Placement, box: Box) -> Box:
        shared = shapely.intersection(other.cover_on(self), self._own_cover(box)[0])
        if not len(corners := shapely.get_coordinates(shared)):
            return Box(0, 0, 0, 0)
        cols, rows = ~self.ground.to_map @ tuple(corners.T)
        near = Box(int(rows.min()), int(cols.min()), int(rows.max()), int(cols.max())).grown(2)
        return (near & box).moved(-box.top, -box.left)

    def _cover(self, box: Box) -> list[Floats]:
        rows = [box.top, box.top, box.bottom, box.bottom, box.top]
        cols = [box.left, box.right, box.right, box.left, box.left]
        along = np.linspace(0, 4, 4 * (_EDGE_POINTS - 1) + 1)
        edge = (np.interp(along, range(5), corners) for corners in (rows, cols))
        return [np.column_stack(self._to_map(*edge))]

    def _lines(self) -> tuple[list[Floats], list[Floats]]:
        return self._cover(Box.of(self.shape)), []


def in_crs(x: Floats, y: Floats, from_crs: str, to_crs: str) -> tuple[Floats, Floats]:
    if not crs_differ(from_crs, to_crs):
        return x, y
    moved = transform_points(np.column_stack([np.ravel(x), np.ravel(y)]), from_crs, to_crs)
    return moved[:, 0].reshape(x.shape), moved[:, 1].reshape(x.shape)
