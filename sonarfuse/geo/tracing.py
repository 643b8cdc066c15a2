"""Polygons that follow the edges of pixels."""

from itertools import chain

import numpy as np
import shapely
from affine import Affine
from rasterio import features

from sonarfuse._base.arrays import Array, Bools, Integers


def traced(numbers: Integers, inside: Bools, transform: Affine) -> tuple[Array, Integers]:
    """Return a polygon for each 4-connected region of one number, and those numbers.

    A polygon may not be valid, since GDAL lets a ring touch itself where pixels meet at a corner.
    """
    points, ring_ends, polygon_ends, owners = list[tuple[float, float]](), [0], [0], []
    for outline, number in features.shapes(numbers, inside, connectivity=4, transform=transform):
        for ring in outline["coordinates"]:
            points += ring
            ring_ends.append(len(points))
        polygon_ends.append(len(ring_ends) - 1)
        owners.append(number)
    corners = np.fromiter(chain.from_iterable(points), float).reshape(-1, 2)
    ends = np.array(ring_ends), np.array(polygon_ends)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, ends)
    return np.asarray(polygons), np.array(owners, np.int64)


def made_valid(polygons: Array) -> Array:
    """Mend in place those of some `traced` polygons that need it."""
    broken = ~shapely.is_valid(polygons)
    polygons[broken] = shapely.make_valid(polygons[broken], method="structure")
    return polygons
