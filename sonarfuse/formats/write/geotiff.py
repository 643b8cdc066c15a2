"""Writing one-band TIFFs that a GIS places and colours correctly."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import rasterio
from affine import Affine
from rasterio.windows import Window

from sonarfuse._base.arrays import Array
from sonarfuse._base.box import Box
from sonarfuse._base.disk.files import replacing, write_whole
from sonarfuse.formats.write.sparse_geotiff import SparseRaster
from sonarfuse.geo.ground import Ground
from sonarfuse.labels.colours import rgb

VALUE_TAG = "VALUE_"  # followed by a number, the tag that holds that value's name
_BLOCK = 256


@dataclass(frozen=True)
class Category:
    name: str
    colour: str
    striped: bool = False  # where a picture can show it


def write_geotiff(
    path: Path,
    read: Callable[[Box], Array] | SparseRaster,
    ground: Ground,
    *,
    tile: int = 1,
    no_data: float | None = None,
    categories: Mapping[int, Category] | None = None,
    description: str = "",
    tags: Mapping[str, str] | None = None,
) -> None:
    """Write the grid of ``tile`` × ``tile`` cells that starts at the image's corner."""
    sparse = isinstance(read, SparseRaster)
    grid = Box(0, 0, 1, 1) if sparse else Box.of(ground.shape).in_cells(tile)
    placed = ground.georeferenced or tile > 1
    profile = {
        "driver": "GTiff",
        "height": grid.bottom,
        "width": grid.right,
        "count": 1,
        "dtype": read.dtype if isinstance(read, SparseRaster) else read(Box(0, 0, 1, 1)).dtype,
        "crs": ground.crs if ground.georeferenced else None,
        "transform": ground.to_map @ Affine.scale(tile) if placed else None,
        "nodata": no_data,
        "compress": "deflate",
        "zlevel": 6 if categories else 1,  # measures hardly repeat, so searching gains little
        "tiled": True,
        "bigtiff": "if_safer",
    }
    # Built in memory, since GDAL does not report every failed write to disk.
    with rasterio.MemoryFile() as memory:
        with memory.open(**profile) as target:
            target.set_band_description(1, description)
            target.update_tags(**tags or {})
            if categories:
                colours = {value: (*rgb(c.colour), 255) for value, c in categories.items()}
                target.write_colormap(1, {0: (0, 0, 0, 0), **colours})
                target.update_tags(**{f"{VALUE_TAG}{v}": c.name for v, c in categories.items()})
            if not isinstance(read, SparseRaster):
                for strip in grid.blocks(_BLOCK, grid.right):
                    target.write(read(strip), 1, window=Window.from_slices(*strip.slices))
        if isinstance(read, SparseRaster):
            read.write(path, bytes(memory.getbuffer()))
        else:
            with replacing(path) as draft:
                draft.write_bytes(memory.getbuffer())
    if categories:
        names = (categories[x].name if x in categories else "" for x in range(max(categories) + 1))
        write_whole(path.with_name(f"{path.name}.aux.xml"), _category_file(*names))


@lru_cache(maxsize=4)
def _category_file(*names: str) -> bytes:
    """Return the side file in which GDAL and QGIS look for names, since a GeoTIFF has none."""
    root = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    listed = ElementTree.SubElement(band, "CategoryNames")
    for name in names:
        ElementTree.SubElement(listed, "Category").text = name
    return bytes(ElementTree.tostring(root, encoding="utf-8"))
