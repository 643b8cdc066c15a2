"""A layer of one placed image, laid on another."""

import math
from collections.abc import Collection

import numpy as np
import shapely

from sonarfuse._base.arrays import Floats
from sonarfuse._base.box import Box
from sonarfuse._base.progress import Progress, silent, tracked
from sonarfuse.geo.placement import Placement
from sonarfuse.labels.layer import CHUNK, Edit, Key, Layer, pack
from sonarfuse.labels.scattered import codes_at


def resampled(
    layer: Layer, source: Placement, target: Placement, progress: Progress = silent
) -> Layer:
    """Give each of the target's pixels the code that lies under its centre."""
    laid = Layer(target.shape)
    if not layer.chunks:
        return laid
    area = shapely.union_all(source.cover_on(target, layer.painted_box))
    is_inside = target is target.whole and shapely.covers(area, target.cover(target.crs)).all()
    keys = list(laid.box.cells(CHUNK)) if is_inside else target.squares_under(area, CHUNK)
    laid.apply(resampled_chunks(layer, source, target, keys, progress))
    return laid


def resampled_chunks(
    layer: Layer,
    source: Placement,
    target: Placement,
    keys: Collection[Key],
    progress: Progress = silent,
) -> Edit:
    """Return some of the chunks that `resampled` gives."""
    edit: Edit = {}
    for key in tracked(sorted(keys), progress):
        cell = Box.cell(*key, CHUNK)
        inside, codes = cell & Box.of(target.shape), np.zeros(cell.shape, np.uint8)
        found = source.pixels_of(target, *centres(inside))
        seen = np.zeros(math.prod(inside.shape), np.uint8)
        seen[found.points] = codes_at(layer, found.rows, found.cols)
        codes[inside.within(cell)] = seen.reshape(inside.shape)
        edit[key] = pack(codes)
    return edit


def centres(box: Box, step: int = 1) -> tuple[Floats, Floats]:
    """Return the rows and the columns at the middle of each square of ``step`` pixels in a box."""
    rows, cols = np.arange(box.top, box.bottom, step), np.arange(box.left, box.right, step)
    return rows.astype(float) + step / 2, cols.astype(float) + step / 2
