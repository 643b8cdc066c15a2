"""Giving each pixel the last of some areas that holds its centre, on a grid or on waterfalls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio import features
from shapely import Geometry

from sonarfuse._base.arrays import Array, Bytes, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.cores import parallel_map
from sonarfuse._base.progress import Progress, part, tracked
from sonarfuse.formats.labels.ping_runs import runs_of_areas
from sonarfuse.geo.placement import GridPlacement
from sonarfuse.geo.track_placement import TrackPlacement
from sonarfuse.labels.layer import CHUNK, Key, Layer, packed_chunks, runs_of
from sonarfuse.labels.legend import Certainty

Layers = tuple[Layer, Layer | None]  # of values, and of any doubt
Draw = Callable[["Drawing", Progress], list[Layers]]

_BLOCK = 4 * CHUNK
_LONG_OUTLINE = 2000  # points; of a longer one, only what lies near a block is drawn
_MAPPINGS_KEPT = 512  # since neighbouring blocks share most shapes


@dataclass
class Drawing:
    """Areas on a grid in the order in which they are drawn, which numbers them from 1."""

    areas: list[Geometry]
    value_of: Bytes  # by number
    level_of: Bytes
    shape: Shape
    within: Geometry | None  # the part of the grid that matters

    def __post_init__(self) -> None:
        self.seen = np.zeros(len(self.value_of), bool)

    @property
    def hidden(self) -> set[int]:
        """The places of the areas that have got no pixel."""
        return set(np.flatnonzero(~self.seen[1:]).tolist())

    def blank(self, shape: Shape) -> Layers:
        return Layer(shape), Layer(shape) if self.level_of.max() > Certainty.SURE else None

    def paint(self, layers: Layers, box: Box, numbers: Array, lengths: Integers) -> None:
        """Fill the chunks of a box from runs of the areas' numbers, in reading order."""
        self.seen[numbers] = True
        for layer, table in zip(layers, (self.value_of, self.level_of), strict=True):
            if layer is not None:
                layer.apply(packed_chunks(box, table[numbers].repeat(lengths).reshape(box.shape)))


def draw_on_grid(drawing: Drawing, progress: Progress) -> list[Layers]:
    layers = drawing.blank(drawing.shape)
    for block, numbers in burn(drawing.areas, drawing.shape, progress, drawing.within):
        drawing.paint(layers, block, *runs_of(numbers))
    return [layers]


def draw_on_tracks(
    grid: GridPlacement, tracks: Sequence[TrackPlacement], drawing: Drawing, progress: Progress
) -> list[Layers]:
    """Give each pixel of some waterfalls what the grid, if it were drawn, would have there."""
    tree, layers = shapely.STRtree(drawing.areas), [drawing.blank(x.shape) for x in tracks]

    def draw_pings(piece: tuple[int, Box], _: Progress) -> None:
        place, pings = piece
        drawing.paint(layers[place], pings, *runs_of_areas(tree, grid, tracks[place], pings))

    pieces = [
        (place, pings)
        for place, track in enumerate(tracks)
        for pings in Box.of(track.shape).blocks(_BLOCK, track.shape[1])
    ]
    parallel_map(draw_pings, pieces, part(progress, 0, 0.9))
    # An area that falls between the waterfalls' pixels, or beside them, need not be under another.
    missed = [drawing.areas[place] for place in drawing.hidden]
    for _, numbers in burn(
        drawing.areas, grid.shape, part(progress, 0.9, 1), drawing.within, missed
    ):
        drawing.seen[runs_of(numbers)[0]] = True
    return layers


def burn(
    areas: list[Geometry],
    shape: Shape,
    progress: Progress,
    frame: Geometry | None = None,
    only: list[Geometry] | None = None,
) -> Iterator[tuple[Box, Array]]:
    """Yield each block that an area touches, with the number, from 1, of the last on each pixel.

    Blocks that miss the ``frame`` are left out, and so are those far from any ``only`` areas.
    """
    tree, whole, keys = shapely.STRtree(areas), Box.of(shape), set[Key]()
    shapely.prepare(areas)
    dtype = np.min_scalar_type(len(areas))
    is_long = shapely.get_num_coordinates(areas) > _LONG_OUTLINE
    short = lru_cache(_MAPPINGS_KEPT)(lambda place: _as_mappings(areas[place]))
    parts = shapely.get_parts(only if only is not None else frame or areas)
    for left, top, right, bottom in (
        np.clip(shapely.bounds(parts), 0, max(shape)).astype(int).tolist()
    ):
        keys.update((Box(top, left, bottom + 1, right + 1) & whole).cells(_BLOCK))
    for key in tracked(sorted(keys), progress):
        block = Box.cell(*key, _BLOCK) & whole
        square = shapely.box(block.left, block.top, block.right, block.bottom)
        if frame is not None and not frame.intersects(square):
            continue
        near = np.sort(tree.query(square))
        near = near[shapely.intersects(tree.geometries[near], square)].tolist()
        if near and areas[near[-1]].contains(square):
            yield block, np.full(block.shape, near[-1] + 1, dtype)
        elif shapes := [
            (x, place + 1)
            for place in near
            for x in (_as_mappings(_near(areas[place], block)) if is_long[place] else short(place))
        ]:
            corner = Affine.translation(block.left, block.top)
            yield block, features.rasterize(shapes, block.shape, transform=corner, dtype=dtype)


def _near(area: Geometry, block: Box) -> Geometry:
    near = block.grown(1)
    return shapely.clip_by_rect(area, near.left, near.top, near.right, near.bottom)


def _as_mappings(area: Geometry) -> list[dict[str, Any]]:
    """Return an area's polygons for GDAL."""
    pieces = (shapely.get_rings(piece) for piece in shapely.get_parts(area))
    return [
        {"type": "Polygon", "coordinates": [shapely.get_coordinates(x).tolist() for x in rings]}
        for rings in pieces
        if len(rings)
    ]
