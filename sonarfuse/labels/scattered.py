"""Reading layers at pixels that lie in no order, as a map's points do on a waterfall."""

import numpy as np

from sonarfuse._base.arrays import Array, Bytes
from sonarfuse._base.box import Box
from sonarfuse.labels.layer import CHUNK, Layer, unpack

_MOST_SPREAD = 32  # pixels of a box to each wanted one, up to which reading it all beats sorting


class ScatteredPixels:
    """Some pixels, sorted by chunk. What is read comes in that ``order``."""

    def __init__(self, rows: Array, cols: Array) -> None:
        rows, cols = rows.astype(np.int32), cols.astype(np.int32)
        down, across = rows // CHUNK, cols // CHUNK
        top, left = (int(at.min()) if len(at) else 0 for at in (down, across))
        height, width = int(down.max(initial=0)) - top + 1, int(across.max(initial=0)) - left + 1
        kind = np.min_scalar_type(height * width)  # small keys sort by radix
        keys = (down - top).astype(kind) * width + (across - left).astype(kind)
        self.order = np.argsort(keys, kind="stable")
        offsets = (rows - down * CHUNK) * CHUNK + (cols - across * CHUNK)  # % is far slower
        self._offsets = offsets.take(self.order).astype(np.intp)
        keys = keys.take(self.order)
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])
        firsts, ends = self.order[starts], [*starts[1:].tolist(), len(keys)]
        chunks = zip(down[firsts].tolist(), across[firsts].tolist(), strict=True)
        self._runs = dict(zip(chunks, map(slice, starts.tolist(), ends), strict=False))

    def read(self, layer: Layer) -> Bytes:
        """Return a layer's code at each pixel."""
        codes = np.zeros(len(self.order), np.uint8)
        for key in self._runs.keys() & layer.chunks.keys():
            run = self._runs[key]
            unpack(layer.chunks[key]).ravel().take(self._offsets[run], out=codes[run], mode="clip")
        return codes


def codes_at(layer: Layer, rows: Array, cols: Array) -> Bytes:
    """Return one layer's code at each of some pixels, in their own order."""
    codes, rows, cols = np.zeros(len(rows), np.uint8), rows.astype(np.int32), cols.astype(np.int32)
    if not len(codes):
        return codes
    box = Box(int(rows.min()), int(cols.min()), int(rows.max()) + 1, int(cols.max()) + 1)
    if box.shape[0] * box.shape[1] <= _MOST_SPREAD * len(codes):
        places = (rows - box.top) * box.shape[1] + (cols - box.left)
        return np.asarray(layer.read(box).take(places))
    pixels = ScatteredPixels(rows, cols)
    codes[pixels.order] = pixels.read(layer)
    return codes
