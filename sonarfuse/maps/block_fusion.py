"""One block of a map: its counts, and their fusion. An image is a single block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sonarfuse._base.arrays import Array, ClassSets, Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.progress import Progress
from sonarfuse.engine.belief.table import FusedTable
from sonarfuse.engine.tiles.counting import TileCounts
from sonarfuse.geo.grid import Grid
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.validity import Validity
from sonarfuse.learn.assistant.prediction import Prediction
from sonarfuse.maps.blocks import joined_layer
from sonarfuse.maps.fused_map import FusedMap, Sources
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.rulings.pixels import Rulings
from sonarfuse.maps.study import Study
from sonarfuse.store.records import Image


@dataclass(frozen=True)
class BlockCounts:
    """A block's labels, counted. No setting of the fusion and no ruling affects them."""

    tiles: Box
    labels: ImageLabels  # on the block's own pixels; of several looks, each expert's best
    counts: TileCounts
    # The rest is given only where a tile can have several looks.
    n_looks: Array | None = None
    split: ClassSets | None = None  # the classes that one expert's looks differ on
    repeats: Integers | None = None  # see `CellCounts`
    logits: Floats | None = None  # the assistant's, averaged over the looks


class BlockFusion(FusedMap):
    """The fusion of a block, with the labels that it was made from.

    ``tiles`` is its place on the ``whole`` map.
    """

    def __init__(
        self,
        study: Study,
        whole: Image,
        counted: BlockCounts,
        labels: ImageLabels,
        prediction: Prediction | None,
        progress: Progress,
        known: FusedTable | None = None,
    ) -> None:
        self.whole, self.counted, self.tiles = whole, counted, counted.tiles
        self.labels, self.image, counts = labels, labels.image, counted.counts
        self.n_looks, self.split = counted.n_looks, counted.split
        if prediction and prediction.tile != counts.tile:
            prediction = prediction.on_tiles(counts.tile, counts.valid[counts.index])
        super().__init__(
            Grid(labels.image.ground, counts.tile, labels.swath, labels.validity),
            Sources(labels.legend, labels.experts, counts, prediction, study.learned),
            study.settings,
            Rulings(labels.rulings, labels.validity),
            progress,
            known,
        )

    @property
    def looks(self) -> Array:
        """On the grid: how many images see each tile."""
        if self.n_looks is not None:
            return self.n_looks
        return (self.counts.valid > 0).view(np.uint8)[self.counts.index]

    @property
    def overlap(self) -> float:
        """The square metres in tiles that several images see."""
        return 0.0 if self.n_looks is None else float(self.seen_area[self.n_looks > 1].sum())

    @property
    def seen_area(self) -> Floats:
        """The square metres of each tile that some image sees, on a map with a pixel size."""
        assert self.grid.pixel_area is not None
        return self.counts.valid[self.counts.index] * self.grid.pixel_area


def tile_at(
    blocks: Sequence[BlockFusion], row: float, col: float
) -> tuple[BlockFusion, tuple[int, int]] | None:
    """Return the block of a map that holds a pixel, and that pixel's tile in the block."""
    for block in blocks:
        down, across = int(row // block.grid.tile), int(col // block.grid.tile)
        if block.tiles.holds(down, across):
            return block, (down - block.tiles.top, across - block.tiles.left)
    return None


def whole_labels(blocks: Sequence[BlockFusion]) -> ImageLabels:
    """Return the layers and masks of a map's blocks as those of the whole."""
    first = blocks[0]
    if first.image is first.whole:
        return first.labels

    def whole(layers: Sequence[Layer]) -> Layer:
        own = {block.tiles: layer for block, layer in zip(blocks, layers, strict=True)}
        return joined_layer(own, first.grid.tile, first.whole.ground.shape)

    layers = map(whole, zip(*(block.labels.layers for block in blocks), strict=True))
    masks = [block.labels.validity for block in blocks]
    validity = Validity(whole([x.no_data for x in masks]), whole([x.exclusion for x in masks]))
    return ImageLabels(first.whole, first.legend, first.experts, tuple(layers), validity)
