"""Writes a waterfall as a TIFF, a block of rows at a time, and knows such a file again."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile

from sonarfuse._base.arrays import Array, Bools
from sonarfuse._base.box import Box
from sonarfuse._base.disk.files import replacing
from sonarfuse._base.progress import Progress, part, silent, tracked
from sonarfuse.formats.raster.raster_file import RasterFile
from sonarfuse.formats.raster.sonar_image import SonarImage
from sonarfuse.formats.sidescan.frozen import in_ground_range
from sonarfuse.formats.sidescan.recording import Recording
from sonarfuse.formats.sidescan.waterfall import Waterfall, WaterfallOptions, make_waterfall

_TILE = 256  # GDAL's default
# Speckle hardly shrinks, and deflating a longer line takes several times as long as all the rest.
_MOST_DEFLATED_PIXELS = 1 << 22
_GDAL_OPTIONS = {"GDAL_TIFF_INTERNAL_MASK": True, "GDAL_CACHEMAX": 128 << 20}
_GDAL_METADATA, _MASK = 42112, 4  # a TIFF's tag, and a kind of page
_LARGEST_CLASSIC = 3 << 30  # bytes
_TAG = "XTF_"  # for every format, since the tags are part of the file's hash
_SAME_PIXELS = 0.9  # a later release may read a few pings better
_COMPARED_STEP = 3


def write_waterfall(
    path: Path,
    waterfall: Waterfall,
    *,
    deflate: bool = False,
    progress: Progress = silent,
) -> None:
    """Write a plain TIFF, which is deflated if it is small or if asked.

    Any value may be an echo, so a mask band marks the gaps. Keep the bytes as they are: a
    recording that is added again is known by this file's hash.
    """
    is_small = waterfall.shape[0] * waterfall.shape[1] <= _MOST_DEFLATED_PIXELS
    with replacing(path) as draft:
        (_write_deflated if deflate or is_small else _write_plain)(
            draft, _Blocks(waterfall, progress)
        )


class _Blocks:
    """A waterfall in blocks of a tile's height: first all its values, and then any masks."""

    def __init__(self, waterfall: Waterfall, progress: Progress) -> None:
        self._read, self._progress = waterfall.read, progress
        self.shape, self.dtype = waterfall.shape, waterfall.read(slice(1))[0].dtype
        self.tags, self.boxes = _tags(waterfall), Box.of(self.shape).blocks(_TILE, self.shape[1])
        self.gaps: dict[Box, Array] = {}  # as bits, of the blocks that have any

    def values(self) -> Iterator[Array]:
        for box in tracked(self.boxes, self._progress):
            values, valid = self._read(box.slices[0])
            if not valid.all():
                self.gaps[box] = np.packbits(~valid, axis=1)
            yield values

    def masks(self) -> Iterator[Bools]:
        for box in self.boxes:
            if box in self.gaps:
                yield np.unpackbits(self.gaps[box], axis=1, count=self.shape[1]) == 0
            else:
                yield np.ones(box.shape, bool)


def _write_plain(path: Path, blocks: _Blocks) -> None:
    """Write without GDAL, whose cache would make the order of tiles depend on other threads."""
    items = "".join(f'<Item name="{name}">{value}</Item>' for name, value in blocks.tags.items())
    tags = [(_GDAL_METADATA, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>", True)]
    layout: Any = {
        "shape": blocks.shape,
        "tile": (_TILE, _TILE),
        "metadata": None,
        "software": False,
    }
    is_big = math.prod(n + _TILE for n in blocks.shape) * blocks.dtype.itemsize > _LARGEST_CLASSIC
    with tifffile.TiffWriter(path, bigtiff=is_big) as file:
        tiles = (tile.tobytes() for block in blocks.values() for tile in _tiles(block))
        file.write(tiles, dtype=blocks.dtype, photometric="minisblack", extratags=tags, **layout)
        if blocks.gaps:
            tiles = (
                np.packbits(tile).tobytes() for block in blocks.masks() for tile in _tiles(block)
            )
            file.write(tiles, dtype=bool, photometric="mask", subfiletype=_MASK, **layout)


def _tiles(block: Array) -> Array:
    if any(padding := [-length % _TILE for length in block.shape]):
        block = np.pad(block, [(0, more) for more in padding])
    return np.ascontiguousarray(block.reshape(_TILE, -1, _TILE).swapaxes(0, 1))


def _write_deflated(path: Path, blocks: _Blocks) -> None:
    # No `num_threads`: GDAL keeps those threads, and a forked child would wait for them forever.
    layout = {"compress": "deflate", "tiled": True, "bigtiff": "if_safer", "dtype": blocks.dtype}
    windows = [((box.top, box.bottom), (box.left, box.right)) for box in blocks.boxes]
    with rasterio.Env(**_GDAL_OPTIONS), rasterio.MemoryFile() as memory:
        with memory.open("GTiff", *blocks.shape[::-1], 1, **layout) as target:
            target.update_tags(**blocks.tags)
            for window, values in zip(windows, blocks.values(), strict=True):
                target.write(values, 1, window=window)
            if blocks.gaps:
                for window, valid in zip(windows, blocks.masks(), strict=True):
                    target.write_mask(valid, window=window)
        path.write_bytes(memory.getbuffer())


def options_of(file: RasterFile) -> WaterfallOptions | None:
    """Return a waterfall's frequency and what was frozen into it, or None for another image."""
    if (khz := file.tags.get(f"{_TAG}FREQUENCY_KHZ")) is None:
        return None
    switches = (file.tags.get(_TAG + x) == "yes" for x in ("SLANT_CORRECTION", "NORMALISE_GAIN"))
    return WaterfallOptions(float(khz), *switches)


def waterfall_like(
    recording: Recording, sonar: SonarImage, options: WaterfallOptions, progress: Progress
) -> Waterfall | None:
    """Return the waterfall under some options, if it is the picture of this image."""
    if options.frequency not in (None, *recording.frequencies):
        return None
    waterfall = make_waterfall(recording, options, part(progress, 0, 0.4))
    if waterfall.shape != sonar.shape:
        return None
    frozen = options_of(sonar.file)
    if frozen and frozen.slant_correction:
        waterfall = in_ground_range(recording, waterfall)
    step, same, compared = _COMPARED_STEP, 0, 0
    for block in tracked(sonar.box.blocks(step * _TILE, sonar.shape[1]), part(progress, 0.4, 1)):
        values, valid = (x[:, ::step] for x in waterfall.read(slice(block.top, block.bottom, step)))
        stored = sonar.read(block, step).values[..., 0]
        if frozen and frozen.normalise_gain:  # that divided each column by one number
            ratios = np.ma.divide(stored, values)
            values = values * np.ma.median(ratios, 0).filled(1)  # type: ignore[no-untyped-call]
        close = np.isclose(stored, values, rtol=1e-3)[valid]
        same, compared = same + int(close.sum()), compared + close.size
    return waterfall if same >= _SAME_PIXELS * compared else None


def _tags(waterfall: Waterfall) -> dict[str, str]:
    tags = {
        "FREQUENCY_KHZ": f"{waterfall.frequency:g}",
        "SLANT_CORRECTION": "no",
        "NORMALISE_GAIN": "no",
    }
    if waterfall.pixel_size:
        across, along = waterfall.pixel_size
        tags |= {"METRES_ACROSS": str(across), "METRES_ALONG": str(along)}
    return {_TAG + name: value for name, value in tags.items()}
