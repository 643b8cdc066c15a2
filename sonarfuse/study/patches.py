"""Connected tiles of one decision, as polygons with their figures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from rasterio import features
from skimage.measure import label

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse.study.pipeline import ImageFusion


@dataclass(frozen=True)
class Patches:
    """4-connected groups of tiles, numbered from 1 on the tile grid; 0 is in none."""

    fusion: ImageFusion
    numbers: Integers
    count: int

    @staticmethod
    def of(fusion: ImageFusion, kinds: Integers) -> "Patches":
        """Neighbours join if their ``kinds``, on the tile grid, are equal and not 0."""
        numbers, count = label(kinds, connectivity=1, return_num=True)
        return Patches(fusion, numbers.astype(np.int32), count)

    def total(self, on_grid: Array | None = None) -> Floats:
        """The sum over each patch's tiles; by default, their number."""
        weights = None if on_grid is None else np.broadcast_to(on_grid, self.numbers.shape).ravel()
        return np.asarray(np.bincount(self.numbers.ravel(), weights, self.count + 1)[1:], float)

    def mean(self, values: Array) -> Floats:
        """Of ``values``, one for each distinct tile, over each patch's tiles."""
        return self.total(values[self.fusion.counts.index]) / self.total()

    def common(self, on_grid: Array) -> Array:
        """For each patch, a value that all its tiles have."""
        values = np.zeros(self.count + 1, on_grid.dtype)
        values[self.numbers] = on_grid
        return values[1:]

    def areas(self) -> tuple[Floats, Floats]:
        """Each patch's whole area inside the image, and its valid part: in m² if the pixel size
        is known, else in pixels."""
        counts, ground = self.fusion.counts, self.fusion.image.ground
        heights, widths = (np.diff(np.r_[0 : side : counts.tile, side]) for side in ground.shape)
        pixel = 1.0 if self.fusion.pixel_area is None else self.fusion.pixel_area
        whole, valid = np.outer(heights, widths), counts.valid[counts.index]
        return self.total(whole * pixel), self.total(valid * pixel)

    def outlines(self) -> list[Any]:
        """Valid polygons in the image's columns and rows, cut off at its edges."""
        polygons = np.empty(self.count, object)
        for outline, number in features.shapes(self.numbers, self.numbers > 0, connectivity=4):
            polygons[int(number) - 1] = shapely.geometry.shape(outline)
        (rows, cols), tile = self.fusion.image.ground.shape, self.fusion.counts.tile
        polygons = shapely.transform(polygons, lambda at: np.minimum(at * tile, (cols, rows)))
        # GDAL may let a ring touch itself where two tiles meet at a corner.
        broken = ~shapely.is_valid(polygons)
        polygons[broken] = shapely.make_valid(polygons[broken], method="structure")
        return list(polygons)
