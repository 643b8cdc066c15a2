"""Writing a picture of speckle as a PNG.

Pillow tries every filter on every row, which takes four times as long and gains little here.
"""

import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng

from sonarfuse._base.arrays import Bytes
from sonarfuse._base.disk.files import write_whole

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_FROM_ABOVE = 2  # the filter that stores a row as its difference from the one before


def write_png(path: Path, rgb: Bytes, dpi: int, tags: Mapping[str, str]) -> None:
    """Write (rows, cols, 3) colours, with tags of ASCII text."""
    height, width, _ = rgb.shape
    lines, rows = np.empty((height, 1 + 3 * width), np.uint8), rgb.reshape(height, -1)
    lines[:, 0], lines[0, 1:] = _FROM_ABOVE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    chunks = [
        b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0),
        b"pHYs" + struct.pack(">2IB", *[round(dpi / 0.0254)] * 2, 1),
        *(f"tEXt{tag}\0{text}".encode("ascii") for tag, text in tags.items()),
        b"IDAT" + zlib_ng.compress(lines.data, 1),
        b"IEND",
    ]
    framed = (
        (struct.pack(">I", len(chunk) - 4), chunk, struct.pack(">I", zlib_ng.crc32(chunk)))
        for chunk in chunks
    )
    write_whole(path, b"".join([_SIGNATURE, *(part for parts in framed for part in parts)]))
