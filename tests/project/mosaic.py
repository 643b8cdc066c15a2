"""A small georeferenced image, and GIS files drawn on it."""

from pathlib import Path

import numpy as np
import pyogrio.raw
import rasterio.warp
import shapely
from affine import Affine

from sonarfuse import Project
from tests.support import save_geotiff, speckle

SHAPE = (100, 150)
CRS = "EPSG:32631"
NORTH_UP = Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)
ROTATED = Affine(0.4, 0.15, 500_000, 0.3, -0.2, 5_000_000)
CLASSES = ["rock", "sand", "vasé"]

# In the image's columns and rows: a square with a hole, and two squares as one feature.
HOLED = shapely.box(10, 10, 70, 70).difference(shapely.box(30, 30, 50, 50))
TWO_PARTS = shapely.MultiPolygon([shapely.box(80, 0, 100, 20), shapely.box(120, 80, 170, 120)])


def expected_labels(first=1, second=2):
    labels = np.zeros(SHAPE, np.uint8)
    labels[10:70, 10:70] = first
    labels[30:50, 30:50] = 0
    labels[:20, 80:100] = labels[80:, 120:] = second
    return labels


def make_project(transform=NORTH_UP, crs=CRS, pixels=None, **profile):
    pixels = speckle(SHAPE) if pixels is None else pixels
    image = save_geotiff(Path("mosaic.tif"), pixels, crs=crs, transform=transform, **profile)
    return Project.new("p", image, classes=CLASSES)


def on_map(geometries, transform=NORTH_UP, crs=CRS):
    def place(points):
        return np.column_stack(rasterio.warp.transform(CRS, crs, *(transform @ tuple(points.T))))

    return shapely.transform(np.array(geometries, object), place)


def save_features(path, geometries, columns, crs=CRS, **options):
    values = [np.array(v, object if isinstance(v[0], str) else None) for v in columns.values()]
    binary = shapely.to_wkb(geometries)
    kind = "Point" if geometries[0].geom_type == "Point" else "MultiPolygon"
    pyogrio.raw.write(path, binary, values, list(columns), crs=crs, geometry_type=kind, **options)
    return Path(path)


def read_features(path):
    about, _, binary, columns = pyogrio.raw.read(path)
    return shapely.from_wkb(binary), dict(zip(about["fields"], columns, strict=True)), about["crs"]
