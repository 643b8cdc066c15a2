"""The mosaic as a GeoTIFF with overviews."""

import math
from pathlib import Path

import numpy as np

from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_stream
from sonarfuse._base.progress import Progress, part
from sonarfuse.formats.write.geotiff import write_geotiff
from sonarfuse.formats.write.sparse_geotiff import SparseRaster, compressed_tile
from sonarfuse.geo.ground import Ground
from sonarfuse.store.mosaic import Mosaic

MOST_PIXELS = 1 << 33
_MOST_TILES = 1 << 18  # seen or not, since each has a place in the file's index


def write_mosaic(
    path: Path, mosaic: Mosaic, ground: Ground, grey: bool, progress: Progress
) -> None:
    """Write a mosaic as floats with NaN for no-data, or a stretched one as 1 to 255 with 0."""
    dtype, no_data = (np.uint8, 0) if grey else (np.float32, math.nan)
    side = 512
    while math.prod(mosaic.box.in_cells(side).shape) > _MOST_TILES:
        side *= 2

    def draw(square: tuple[int, int], _: Progress) -> tuple[Box, bytes | None]:
        seen = mosaic.read(Box.cell(*square, side) & mosaic.box)
        values = seen.values.mean(axis=2) if seen.values.shape[2] > 1 else seen.values[..., 0]
        if grey:
            values = np.rint(1 + 254 * np.clip(values, 0, 1))
        values[~seen.valid] = no_data
        values = values.astype(dtype, copy=False)
        return seen.box, compressed_tile(values, side, no_data) if seen.valid.any() else None

    with SparseRaster(ground.shape, side, dtype, no_data, path.parent, measures=True) as raster:
        for box, tile in parallel_stream(draw, mosaic.squares(side), part(progress, 0, 0.9)):
            if tile:
                raster.put(box, tile)
        write_geotiff(path, raster, ground, no_data=no_data, description=path.stem)
