"""Connected tiles of one kind, as polygons with their figures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
import shapely
from affine import Affine

from sonarfuse._base.arrays import Array, ClassSets, Floats, Integers
from sonarfuse._base.groups import numbered_regions
from sonarfuse.engine.belief.opinions import classes_in
from sonarfuse.geo.grid import Grid
from sonarfuse.geo.tracing import made_valid, traced
from sonarfuse.labels.legend import Legend


@dataclass(frozen=True)
class TileRegions:
    """4-connected groups of tiles, numbered from 1 on the tile grid; 0 is in none."""

    numbers: Integers
    count: int
    grid: Grid
    valid: Integers  # pixels, on the tile grid

    @staticmethod
    def of(kinds: Integers, grid: Grid, valid: Integers) -> "TileRegions":
        """Join neighbouring tiles whose ``kinds`` are equal and not 0."""
        numbers = numbered_regions(kinds)
        return TileRegions(numbers, int(numbers.max(initial=0)), grid, valid)

    def total(self, on_grid: Array | None = None) -> Floats:
        """Return the sum over each region's tiles; by default, their number."""
        weights = None if on_grid is None else np.broadcast_to(on_grid, self.numbers.shape).ravel()
        return np.asarray(np.bincount(self.numbers.ravel(), weights, self.count + 1)[1:], float)

    def total_by_row(self, index: Integers, by_row: Array) -> Floats:
        """Return the sum over each region's tiles of values that go by distinct tile."""
        inside = self.numbers > 0
        places = self.numbers[inside] - 1, index[inside]
        tiles = scipy.sparse.csr_array((np.ones(len(places[0])), places), (self.count, len(by_row)))
        return np.asarray(tiles @ by_row)

    def mean(self, on_grid: Array) -> Floats:
        return self.total(on_grid) / self.total()

    def common(self, on_grid: Array) -> Array:
        """Return for each region a value that all its tiles have."""
        values = np.zeros(self.count + 1, on_grid.dtype)
        values[self.numbers] = on_grid
        return values[1:]

    def columns(self, candidates: ClassSets, legend: Legend) -> dict[str, Array]:
        """Return the columns of every table of polygons, with areas in m² if they can be."""
        metres, names = self.grid.pixel_area, legend.class_names
        unit, pixel = ("px", 1.0) if metres is None else ("m2", metres)
        sets = (classes_in(bits) for bits in self.common(candidates).tolist())
        return {
            "candidates": np.array(["; ".join(names[x] for x in xs) for xs in sets], object),
            f"area_{unit}": self.total(self.grid.tile_sizes),
            f"valid_{unit}": self.total(self.valid * pixel),
            "tiles": self.total().astype(np.int32),
        }

    def outlines(self) -> list[Any]:
        """Return valid polygons in the grid's columns and rows, cut off at its edges."""
        (rows, cols), tile = self.grid.ground.shape, self.grid.tile
        polygons, numbers = traced(self.numbers, self.numbers > 0, Affine.scale(tile))
        polygons = shapely.transform(polygons, lambda at: np.minimum(at, (cols, rows)))
        return list(made_valid(polygons[np.argsort(numbers)]))
