"""A raster that is mostly empty is written at the cost of its tiles, and GDAL reads it."""

import numpy as np
import pytest
import rasterio
from rasterio.windows import Window

from sonarfuse._base.box import Box
from sonarfuse.formats.write import sparse_geotiff
from sonarfuse.formats.write.geotiff import write_geotiff
from sonarfuse.geo.crs import named_crs
from sonarfuse.geo.ground import Ground


@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("across", [1, 3, 1100])
def test_tiles_in_opposite_corners_are_read_back(tmp_path, monkeypatch, big, across):
    if big:
        monkeypatch.setattr(sparse_geotiff, "_LARGEST_CLASSIC", 0)
    ground = Ground((64 * across, 64 * across), (1, 0, 4e5, 0, -1, 5e6), named_crs("EPSG:32630"))
    values = np.random.default_rng(0).integers(1, 99, (64, 64), np.uint8)
    boxes = Box.cell(0, across - 1, 64), Box.cell(across - 1, 0, 64)
    with sparse_geotiff.SparseRaster(ground.shape, 64, np.uint8, 0, tmp_path) as raster:
        for box in boxes:
            raster.put(box, sparse_geotiff.compressed_tile(values, 64, 0))
        write_geotiff(path := tmp_path / "sparse.tif", raster, ground, no_data=0)
    assert path.read_bytes()[:3] == (b"II+" if big else b"II*")
    assert list(tmp_path.iterdir()) == [path]
    with rasterio.open(path) as file:
        assert file.shape == ground.shape and file.overviews(1)
        for box in boxes:
            assert np.array_equal(file.read(1, window=Window.from_slices(*box.slices)), values)
        last = Window.from_slices(*Box.cell(across - 1, across - 1, 64).slices)
        assert file.read(1, window=last).any() == (across == 1)
    with rasterio.open(path, overview_level=0) as file:
        corner = Window(0, 32 * (across - 1), 32, 32)
        assert np.array_equal(file.read(1, window=corner), values[::2, ::2])
