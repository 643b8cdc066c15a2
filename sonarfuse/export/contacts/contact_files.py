"""The contacts and the density of boulders, for a GIS and a spreadsheet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from sonarfuse._base.box import Box
from sonarfuse.analysis.boulder_density import DENSITY_CLASSES, MOST_IN_CLASS, BoulderDensity
from sonarfuse.export.contacts.contact_list import ContactList
from sonarfuse.export.contacts.density_key import DENSITY_KEY
from sonarfuse.export.gis.map_files import MapFiles
from sonarfuse.export.pictures.contact_symbols import EDGE_COLOUR, contact_symbols
from sonarfuse.formats.write.geotiff import write_geotiff
from sonarfuse.formats.write.qgis_style import (
    Marker,
    point_style,
    polygon_style,
    write_stepped_style,
    write_style,
)
from sonarfuse.formats.write.sparse_geotiff import SparseRaster, compressed_tile
from sonarfuse.formats.write.spreadsheet import write_csv
from sonarfuse.formats.write.vector import FeatureLayer, write_layer
from sonarfuse.geo.crs import crs_code, crs_name
from sonarfuse.store.contact_records import NOTHING

_NOT_SEARCHED, _TILE = -1, 256


def contact_layer(listed: ContactList) -> FeatureLayer:
    """Return a point for each contact, whatever was decided."""
    columns = {name: values[listed.order] for name, values in listed.columns.items()}
    points = np.asarray(shapely.points(listed.points[listed.order]))
    markers = {
        name: Marker(symbol.shape, symbol.colour, EDGE_COLOUR, shown=name != NOTHING)
        for name, symbol in contact_symbols(listed.contacts.picks.kinds).items()
    }
    style = point_style("final", markers)
    return FeatureLayer("Point", listed.contacts.picks.crs, points, columns, style)


def density_layer(density: BoulderDensity) -> FeatureLayer:
    """Return a square for each cell that was searched or holds a boulder."""
    rows, cols = density.cells.T
    to_map, crs = density.ground.to_map, str(density.ground.crs)
    squares = shapely.box(*to_map @ (cols, rows + 1), *to_map @ (cols + 1, rows))
    columns = {
        "boulders": density.counts.astype(np.int32),
        "class": np.array(DENSITY_CLASSES, object)[density.classes],
        "searched": density.searched.round(4),
    }
    style = polygon_style("class", DENSITY_KEY, "cross")  # so that the sediments show through
    return FeatureLayer("Polygon", crs, squares, columns, style)


def contact_layers(listed: ContactList) -> dict[str, FeatureLayer]:
    """Return by name a client's layers: the contacts, without who saw them, and any density."""
    layer = contact_layer(listed)
    columns = {name: x for name, x in layer.columns.items() if name not in ("seen_by", "missed_by")}
    density = {"boulder_density": density_layer(listed.density)} if listed.density else {}
    return {"contacts": replace(layer, columns=columns), **density}


def write_contacts(listed: ContactList, files: MapFiles) -> None:
    """Write the contacts as a GeoPackage and as a table."""
    path, layer = files.path("contacts", "gpkg"), contact_layer(listed)
    write_layer(path, layer, files.tags)
    write_style(path, layer.style)
    write_csv(files.path("contacts", "csv"), _csv_rows(layer, listed.contacts.picks.crs))


def _csv_rows(layer: FeatureLayer, crs: str) -> Iterator[list[object]]:
    """Yield the header and the rows. A table has no other place for its CRS than a column."""
    crs = crs_name(crs) if "[" in crs_code(crs) else crs_code(crs)
    yield [*("kind" if name == "final" else name for name in layer.columns), "crs"]
    for row in zip(*(values.tolist() for values in layer.columns.values()), strict=True):
        yield [*(cell if cell == cell else "" for cell in row), crs]


def write_boulder_counts(density: BoulderDensity, files: MapFiles) -> None:
    """Write the number of boulders in each cell as a GeoTIFF."""
    path, ground = files.path("boulder_counts", "tif"), density.ground
    tiles, which = np.unique(density.cells // _TILE, axis=0, return_inverse=True)
    members = np.split(np.argsort(which), np.cumsum(np.bincount(which)))
    with SparseRaster(ground.shape, _TILE, np.int32, _NOT_SEARCHED, files.folder) as raster:
        for (row, col), own in zip(tiles.tolist(), members, strict=False):
            values = np.full((_TILE, _TILE), _NOT_SEARCHED, np.int32)
            values[tuple((density.cells[own] % _TILE).T)] = density.counts[own]
            raster.put(Box.cell(row, col, _TILE), compressed_tile(values, _TILE, _NOT_SEARCHED))
        write_geotiff(
            path, raster, ground, no_data=_NOT_SEARCHED, description=path.stem, tags=files.tags
        )
    write_stepped_style(path, dict(zip(MOST_IN_CLASS, DENSITY_KEY.values(), strict=True)))
