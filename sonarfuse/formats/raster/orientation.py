"""EXIF orientation. Every image and mask is turned upright as it is read, as viewers do."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from affine import Affine

from sonarfuse._base.arrays import Array
from sonarfuse._base.box import Shape
from sonarfuse._base.errors import InputError

_TAG = 274
_MOST_EXIF_BYTES = 1 << 20

# tifffile is asked for one tag, so its complaints about the no-data tag would only mislead.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


@dataclass(frozen=True)
class Orientation:
    """How to turn stored pixels upright: they are flipped, then transposed."""

    flip_rows: bool = False
    flip_cols: bool = False
    transpose: bool = False

    @staticmethod
    def of(path: Path, driver: str) -> "Orientation":
        """Read the orientation of a file that GDAL opened with ``driver``."""
        try:
            tag = _read_tag(path, driver)
        except Exception as error:  # the two readers answer damage with many kinds of error
            raise InputError(
                f"{path} has a header whose orientation cannot be read; export it again."
            ) from error
        return Orientation(tag in (3, 4, 6, 7), tag in (2, 3, 7, 8), tag in (5, 6, 7, 8))

    @property
    def upright(self) -> bool:
        return self == Orientation()

    def shape(self, stored: Shape) -> Shape:
        return (stored[1], stored[0]) if self.transpose else stored

    def to_upright(self, stored: Array) -> Array:
        """Return an array turned upright. Its last two axes are rows and columns."""
        flipped = stored[..., :: -1 if self.flip_rows else 1, :: -1 if self.flip_cols else 1]
        return flipped.swapaxes(-1, -2) if self.transpose else flipped

    def to_stored(self, stored: Shape) -> Affine:
        """Return the transform from upright (column, row) to stored (column, row).

        Georeferencing refers to the stored pixels.
        """
        rows, cols = stored
        flip = Affine.translation(cols * self.flip_cols, rows * self.flip_rows) @ Affine.scale(
            -1 if self.flip_cols else 1, -1 if self.flip_rows else 1
        )
        return flip @ Affine.permutation() if self.transpose else flip


def _read_tag(path: Path, driver: str) -> object:
    if driver == "GTiff":
        import tifffile

        with tifffile.TiffFile(path) as tiff:
            return tiff.pages.first.tags.valueof(_TAG)
    from PIL import Image, JpegImagePlugin

    exif = Image.Exif()
    if driver == "PNG":
        exif.load(_png_exif(path))
    elif driver == "JPEG":
        # The format's own class reads the header alone, and leaves limits on size to the caller.
        with JpegImagePlugin.JpegImageFile(path) as image:
            exif.load(image.info.get("exif", b""))
    return exif.get(_TAG)


def _png_exif(path: Path) -> bytes:
    """Return the EXIF chunk before the pixels. Pillow would refuse a PNG with a long text."""
    with path.open("rb") as file:
        file.seek(8)
        while (header := file.read(8))[4:] not in (b"IDAT", b""):
            size = int.from_bytes(header[:4], "big")
            if header[4:] == b"eXIf":
                return file.read(min(size, _MOST_EXIF_BYTES))
            file.seek(size + 4, os.SEEK_CUR)
    return b""
