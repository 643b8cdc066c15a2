"""Writing a large GeoTIFF, with overviews, at the cost of only those parts that hold data.

GDAL's own overviews take time and memory by the whole extent, so the tiles are written here.
"""

import io
import math
import struct
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import tifffile
from zlib_ng import zlib_ng

from sonarfuse._base.arrays import Array
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.cores import parallel_stream
from sonarfuse._base.disk.compression import deflated
from sonarfuse._base.disk.drafts import draft_path
from sonarfuse._base.disk.files import replacing, writing
from sonarfuse._base.disk.held_files import move, remove
from sonarfuse._base.jit import kernel
from sonarfuse._base.progress import Progress

Key = tuple[int, int]  # a tile's row and column
_Places = dict[Key, tuple[int, int]]  # each tile's start and length

_CARRIED_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113)  # GeoTIFF's and GDAL's
_WIDTH, _HEIGHT, _TILE_STARTS, _TILE_LENGTHS = 256, 257, 324, 325  # tags
_LARGEST_CLASSIC, _HEADER_BYTES = 3 << 30, 16


def compressed_tile(values: Array, side: int, fill: float) -> bytes:
    """Pad the values' rows and columns to ``side``, and compress them for a TIFF or HDF5."""
    padding = [(0, side - length) for length in values.shape[:2]] + [(0, 0)] * (values.ndim - 2)
    if values.shape[:2] != (side, side):
        values = np.pad(values, padding, constant_values=fill)
    return deflated(values)


class SparseRaster:
    """A hidden file of tiles in the order of their coming, which `write` makes a GeoTIFF.

    Overviews average floats, and whole numbers that are ``measures``. Of codes they pick one.
    """

    def __init__(
        self, shape: Shape, side: int, dtype: Any, fill: float, folder: Path, measures: bool = False
    ) -> None:
        self._shape, self._side, self.dtype, self._fill = shape, side, np.dtype(dtype), fill
        self._folder, self._seeking = folder, threading.Lock()
        self._measures = measures or math.isnan(fill)
        self._levels: list[_Places] = [{}]
        self._draft = draft_path(folder, ".tif")
        self._file: BinaryIO

    def __enter__(self) -> Self:
        with writing(self._folder):
            self._file = self._draft.open("x+b")
            self._file.write(bytes(_HEADER_BYTES))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # which a write has reported
            self._file.close()
        with suppress(OSError):
            remove(self._draft)

    def put(self, box: Box, tile: bytes, level: int = 0) -> None:
        """Keep a `compressed_tile` that starts at the corner of a box."""
        with self._seeking, writing(self._folder):
            start = self._file.seek(0, 2)
            self._file.write(tile)
            self._file.flush()
        self._levels[level][box.top // self._side, box.left // self._side] = start, len(tile)

    def write(self, path: Path, template: bytes) -> None:
        """Write the file, with the place, colours and tags of a small GeoTIFF."""
        shapes = [self._shape]
        while max(shapes[-1]) > self._side or (len(shapes) == 1 and max(self._shape) > 1):
            shapes.append(Box.of(shapes[-1]).in_cells(2).shape)
            self._add_overview()
        with tifffile.TiffFile(io.BytesIO(template)) as small:
            page = small.pages.first
            found = (page.tags.get(code) for code in _CARRIED_TAGS)
            tags = [_as_extra_tag(tag) for tag in found if tag is not None]
            colours = page.colormap
        with replacing(path) as draft:
            with self._file:
                self._describe(shapes, tags, colours)
            move(self._draft, draft)

    def _describe(self, shapes: list[Shape], tags: list[Any], colours: Array | None) -> None:
        """Add a page for each level after the tiles, and the header before them."""
        big = (end := self._file.seek(0, 2)) > _LARGEST_CLASSIC
        self._file.seek(0)
        # tifffile would visit every empty tile, so it describes one, and is then corrected.
        with tifffile.TiffWriter(self._file, bigtiff=big, byteorder="<") as writer:
            writer.filehandle.seek(end + end % 2)
            for level in range(len(shapes)):
                writer.write(
                    iter([b""]),
                    shape=(self._side, self._side),
                    dtype=self.dtype,
                    tile=(self._side, self._side),
                    compression="zlib",
                    photometric="minisblack" if colours is None else "palette",
                    colormap=colours,
                    subfiletype=1 if level else 0,
                    extratags=[tag for tag in tags if not level or tag[0] == _CARRIED_TAGS[-1]],
                    metadata=None,
                    software=False,
                )
        self._file.seek(0)
        with tifffile.TiffFile(self._file) as described:
            entries = [{x.code: x.offset for x in page.aspage().tags} for page in described.pages]
        for tiles, shape, places in zip(self._levels, shapes, entries, strict=True):
            self._describe_level(_TiffFields(self._file, places, big), tiles, shape)

    def _describe_level(self, fields: "_TiffFields", tiles: _Places, shape: Shape) -> None:
        down, across = Box.of(shape).in_cells(self._side).shape
        starts, lengths = (
            {row * across + col: place[n] for (row, col), place in tiles.items()} for n in (0, 1)
        )
        fields.set_number(_HEIGHT, shape[0])
        fields.set_number(_WIDTH, shape[1])
        fields.set_table(_TILE_STARTS, down * across, starts)
        fields.set_table(_TILE_LENGTHS, down * across, lengths)

    def _read(self, tiles: _Places, key: Key) -> bytes:
        if key not in tiles:
            return b""
        with self._seeking:
            self._file.seek(tiles[key][0])
            return self._file.read(tiles[key][1])

    def _add_overview(self) -> None:
        finer, side = self._levels[-1], self._side

        def halve(key: Key, _: Progress) -> bytes:
            halved = np.full((2, side // 2, 2, side // 2), self._fill, self.dtype)
            for down, across in np.ndindex(2, 2):
                if tile := self._read(finer, (2 * key[0] + down, 2 * key[1] + across)):
                    values = np.frombuffer(zlib_ng.decompress(tile, 15, halved.nbytes), self.dtype)
                    quarter = _halved(values.reshape(side, side), self._fill, self._measures)
                    halved[down, :, across] = quarter
            return compressed_tile(halved.reshape(side, side), side, self._fill)

        self._levels.append({})
        keys = sorted({(row // 2, col // 2) for row, col in finer})
        for key, tile in zip(keys, parallel_stream(halve, keys), strict=True):
            self.put(Box.cell(*key, side), tile, len(self._levels) - 1)


class _TiffFields:
    """Changes the fields of one page of a TIFF, given where each tag's entry starts."""

    def __init__(self, file: BinaryIO, entries: Mapping[int, int], big: bool) -> None:
        self._file, self._entries, self._word = file, entries, "Q" if big else "I"
        self._word_type = tifffile.DATATYPE.LONG8 if big else tifffile.DATATYPE.LONG

    def set_number(self, tag: int, number: int) -> None:
        self._set(tag, tifffile.DATATYPE.LONG, 1, number)

    def set_table(self, tag: int, length: int, numbers: Mapping[int, int]) -> None:
        """Give a tag so many numbers, all 0 but those given. Most disks do not store the zeros."""
        if length == 1:  # which fits in the entry itself
            self._set(tag, self._word_type, 1, numbers.get(0, 0))
            return
        word, end = struct.Struct(f"<{self._word}"), self._file.seek(0, 2)
        start = end + -end % word.size
        for place, number in {length - 1: 0, **numbers}.items():
            self._file.seek(start + place * word.size)
            self._file.write(word.pack(number))
        self._set(tag, self._word_type, length, start)

    def _set(self, tag: int, kind: int, count: int, value: int) -> None:
        self._file.seek(self._entries[tag])
        self._file.write(struct.pack(f"<HH2{self._word}", tag, kind, count, value))


def _as_extra_tag(tag: tifffile.TiffTag) -> tuple[Any, ...]:
    code, kind, count, value, _ = tag.astuple()
    if kind == tifffile.DATATYPE.ASCII and isinstance(value, bytes):
        value = value.rstrip(b"\0")  # tifffile ends it again
    return code, kind, count, value, True


def _halved(values: Array, fill: float, measures: bool) -> Array:
    """Return the mean of each four measures, or one of each four codes, leaving out no-data."""
    if not measures:
        parts = [values[row::2, col::2] for row, col in np.ndindex(2, 2)]
        return np.select([part != fill for part in parts], parts, values.dtype.type(fill))
    means = np.empty(np.floor_divide(values.shape, 2), np.result_type(values, np.float32))
    _means_of_four(values.astype(means.dtype, copy=False), np.float32(fill), means)
    return means if values.dtype.kind == "f" else np.rint(means)


@kernel
def _means_of_four(values: Array, fill: np.float32, means: Array) -> None:
    quarter, nothing = np.float32(0.25), np.float32(0)
    for row in range(means.shape[0]):
        for col in range(means.shape[1]):
            total = share = nothing
            for corner in range(4):
                value = values[2 * row + corner // 2, 2 * col + corner % 2]
                is_known = (value == value) & (value != fill)
                total += value * quarter if is_known else nothing
                share += quarter if is_known else nothing
            means[row, col] = total / share if share else fill
