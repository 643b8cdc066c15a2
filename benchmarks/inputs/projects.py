"""Large simulated projects."""

import itertools
from collections import deque
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from msgspec.structs import replace
from rasterio.windows import Window

from benchmarks.inputs import scenes
from sonarfuse import Project
from sonarfuse._base.arrays import Bytes
from sonarfuse._base.box import Box
from sonarfuse.demo.sample_survey import CRS, ORIGIN
from sonarfuse.demo.simulated_bed import Line
from sonarfuse.geo.crs import named_crs
from sonarfuse.geo.track import Track
from sonarfuse.labels.layer import CHUNK, Key, Layer
from sonarfuse.operations.images.additions import with_pixel_size
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Expert, Image, new_id
from sonarfuse.store.tracks import navigation_name, write_navigation

EXPERTS = [Expert(f"simulated-{n}", f"simulated-{n}", simulated=True) for n in range(1, 6)]
_ORDERS = np.random.default_rng(0).permutation([*itertools.permutations(range(7))])  # of classes


@cache
def _readings() -> tuple[Bytes, Bytes]:
    return scenes.readings(len(EXPERTS), scenes.SMOOTH)


def build(
    folder: Path,
    side: int,
    n_images: int = 1,
    placed: bool = True,
    n_experts: int = 5,
    overlap: float = 0,
) -> Project:
    """The experts paint all of each image. No two images have the same labels.

    Placed images lie in rows of ten, and neighbours in a row share ``overlap`` of their width.
    """
    images = folder / "images"
    images.mkdir(parents=True)
    _write_mosaic(images / "000.tif", side, placed, plain=not n_experts)
    project, store = Project.new(folder, images), Layers(Folder(folder))

    def paint(manifest: Manifest) -> Manifest:
        first = manifest.images[0]
        for n in range(1, n_images):  # one file, read once
            corner = n // 10 * side, round(n % 10 * side * (1 - overlap))
            ground = first.ground.part(Box.of((side, side)).moved(*corner))
            image = replace(first, id=new_id(), name=f"{n:03}")
            manifest = manifest.with_image(replace(image, ground=ground) if placed else image)
        for expert in EXPERTS[:n_experts]:
            manifest = manifest.with_expert(expert)
        for number, image in enumerate(manifest.images):
            for place, expert in enumerate(EXPERTS[:n_experts]):
                manifest = store.write_successor(
                    manifest, image, expert.id, _layer(image, place, number)
                )
        return manifest

    Folder(folder).update(paint)
    return project


def build_panel(folder: Path, n_experts: int, n_classes: int) -> Project:
    """Build one image of 1024², which many experts read, each with their own error."""
    folder.mkdir()
    _write_mosaic(folder / "000.tif", 1024, True)
    project = Project.new(
        folder / "p", folder / "000.tif", classes=[f"c{n}" for n in range(n_classes)]
    )
    rng, store = np.random.default_rng(0), Layers(Folder(project.path))
    seabed = rng.normal(size=(n_classes, 8, 8))

    def paint(manifest: Manifest) -> Manifest:
        for name in map("simulated-{}".format, range(1, n_experts + 1)):
            labels = scenes.strongest(rng.normal(seabed, 0.4), 1024)
            layer = Layer.from_array(
                3 * (labels - 1) + scenes.strongest(rng.normal(size=(3, 8, 8)), 1024)
            )
            manifest = manifest.with_expert(Expert(name, name, simulated=True))
            manifest = store.write_successor(manifest, manifest.images[0], name, layer)
        return manifest

    Folder(project.path).update(paint)
    return project


def site(n_lines: int, east: float = 0) -> list[Line]:
    """Return lines of 4096² in rows of twenty, 150 m apart. Each swath is 204 m wide."""
    starts = ((east + n % 20 * 150.0, n // 20 * 400) for n in range(n_lines))
    return [Line(start, 8, 409.6, reach=102.4, pixel=0.05, spacing=0.1) for start in starts]


def build_lines(
    folder: Path, lines: Sequence[Line], n_experts: int = 5, calibrated: bool = True
) -> Project:
    """Build square images as waterfalls, each its own recording with the track of one line.

    They share one file and one set of labels, whose chunks lie in another order on each.
    """
    side, store = len(lines[0].gain()), Layers(Folder(folder))
    project = build(folder, side, len(lines), placed=False, n_experts=0)

    def place(manifest: Manifest) -> Manifest:
        layers = {x: _layer(manifest.images[0], n, 0) for n, x in enumerate(EXPERTS[:n_experts])}
        for number, (image, line) in enumerate(zip(manifest.images, lines, strict=True)):
            write_navigation(Folder(folder), navigation := line.navigation(ORIGIN))
            name = navigation_name(navigation)
            track = Track(name, named_crs(CRS), line.pixel, slant=True, recording=2 * name)
            image = with_pixel_size(replace(image, track=track), (line.pixel, line.spacing))
            manifest = manifest.with_image(replace(image, calibrated=calibrated))
            for expert, layer in layers.items():
                chunks = deque(layer.chunks.values())
                chunks.rotate(number)
                own = Layer(layer.shape, dict(zip(layer.chunks, chunks, strict=True)))
                manifest = store.write_successor(
                    manifest.with_expert(expert), image, expert.id, own
                )
        return manifest

    Folder(folder).update(place)
    return project


def _layer(image: Image, expert: int, number: int) -> Layer:
    """Return a layer of which each image ``number`` begins at another chunk of the readings."""
    layer, n = Layer(image.ground.shape), scenes.SIDE // CHUNK
    first, start = divmod(number, n * n)
    for place, box in enumerate(layer.box.blocks(scenes.SIDE, scenes.SIDE), first):
        chunks = _chunks(expert, place)
        for row, col in box.cells(CHUNK):
            layer.chunks[row, col] = chunks[(row + start // n) % n, (col + start) % n]
    return layer


@lru_cache(2 * len(EXPERTS))
def _chunks(expert: int, order: int) -> dict[Key, bytes]:
    """Return an expert's reading, with the classes in one of their orders."""
    labels, certainty = (stack[expert] for stack in _readings())
    first_code = np.r_[0, 3 * _ORDERS[order]].astype(np.uint8)
    return Layer.from_array(first_code[labels] + certainty).chunks


def _write_mosaic(path: Path, side: int, placed: bool, plain: bool = False) -> None:
    """Tiled and compressed, with no overviews of its own. The sediments are slow to make."""
    speckle = np.random.default_rng(0).rayleigh(size=(scenes.SIDE,) * 2)
    block = (speckle * (20 + 6 * (3 if plain else _readings()[0][0]))).clip(0, 255).astype(np.uint8)
    place = {"crs": "EPSG:32630", "transform": Affine(0.1, 0, 400_000, 0, -0.1, 5_350_000)}
    storage = {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}
    with rasterio.open(
        path, "w", "GTiff", side, side, 1, dtype="uint8", **(place if placed else {}), **storage
    ) as file:
        for box in Box(0, 0, side, side).blocks(*block.shape):
            file.write(
                block[: box.shape[0], : box.shape[1]], 1, window=Window.from_slices(*box.slices)
            )
