"""Which area lies under each pixel of a waterfall.

A ping is a straight line on the ground, and the area under it changes only where an outline
crosses it. So only the pixels there are taken to the map, and each stands for those that follow.
"""

import numpy as np
import shapely

from sonarfuse._base.arrays import Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse.geo.placement import GridPlacement
from sonarfuse.geo.track_placement import TrackPlacement

_HALF_DIAGONAL = 0.71  # of a grid's pixel, whose centre stands for all of it


def runs_of_areas(
    areas: shapely.STRtree, grid: GridPlacement, track: TrackPlacement, pings: Box
) -> tuple[Integers, Integers]:
    """Return the number, from 1, of the last area on each run of pixels, and the runs' lengths.

    The areas are in the pixels of a grid with the track's CRS. The runs are in reading order.
    """
    n_rows, n_cols = pings.shape
    ends = track.to_map(
        np.arange(pings.top, pings.bottom)[:, None] + 0.5, np.array([0, n_cols]), grid.crs
    )
    corners = grid.ground.place_points(np.column_stack([axis.ravel() for axis in ends]), None)
    if not len(corners := corners[np.isfinite(corners[:, 0])]):
        return np.zeros(1, np.intp), np.array([n_rows * n_cols])
    bounds = *(corners.min(axis=0) - 2), *(corners.max(axis=0) + 2)
    places = np.sort(areas.query(shapely.box(*bounds)))
    # These are copies, which matters too: threads must not share a prepared geometry.
    near = shapely.clip_by_rect(areas.geometries[places], *bounds)

    points, rings = shapely.get_coordinates(
        shapely.get_rings(shapely.get_parts(near)), return_index=True
    )
    points = np.column_stack(grid.to_map(points[:, 1], points[:, 0], grid.crs))
    margin = _HALF_DIAGONAL * grid.ground.to_map.a
    starts = track.breaks(pings, points, rings[:-1] == rings[1:], margin)

    rows, cols = np.divmod(starts, n_cols)
    found = grid.locate(*track.to_map(rows + pings.top + 0.5, cols + 0.5, grid.crs), grid.crs)
    numbers = np.zeros(len(starts), np.intp)
    last = _last_holding(near, np.floor(found.cols) + 0.5, np.floor(found.rows) + 0.5)
    numbers[found.points] = np.r_[0, places + 1][last]
    return numbers, np.diff(starts, append=n_rows * n_cols)


def _last_holding(areas: list[shapely.Geometry], x: Floats, y: Floats) -> Integers:
    """Return the number, from 1, of the last area that holds each point, or else 0."""
    numbers, bounds = np.zeros(len(x), np.intp), shapely.bounds(areas)
    # Each area looks only at the points between its sides, or thousands would each look at all.
    order = np.argsort(x)
    spans = np.searchsorted(x[order], bounds[:, [0, 2]] + (0, 1))
    for place in reversed(range(len(areas))):
        (first, last), (_, top, _, bottom) = spans[place], bounds[place]
        asked = order[first:last]
        asked = asked[(y[asked] >= top) & (y[asked] <= bottom) & (numbers[asked] == 0)]
        numbers[asked[shapely.intersects_xy(areas[place], x[asked], y[asked])]] = place + 1
    return numbers
