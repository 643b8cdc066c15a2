"""Counting an image again after a change, touching only the tiles that it reached."""

from functools import reduce
from operator import or_

import numpy as np

from sonarfuse._base.box import Box
from sonarfuse._base.progress import Progress
from sonarfuse.annotation.layer import CHUNK, Layer
from sonarfuse.study.pipeline import ImageFusion, ImageLabels
from sonarfuse.tiles.counting import TileCounts, count_tiles


def count_again(
    before: ImageFusion | None, labels: ImageLabels, tile: int, progress: Progress
) -> TileCounts:
    if before is None or not _comparable(before, labels, tile):
        return count_tiles(labels.pixels, tile, progress)
    changed = [
        Box.cell(*key, CHUNK)
        for old, new in zip(_all_layers(before.labels), _all_layers(labels), strict=True)
        if old.chunks != new.chunks
        for key in old.becoming(new)
    ]
    if not changed:
        return before.label_counts
    return before.label_counts.recounted(labels.pixels, reduce(or_, changed), progress)


def _comparable(before: ImageFusion, labels: ImageLabels, tile: int) -> bool:
    return (
        (before.image.id, before.label_counts.tile) == (labels.image.id, tile)
        and len(before.experts) == len(labels.experts)
        and np.array_equal(before.legend.slot_of_code, labels.legend.slot_of_code)
    )


def _all_layers(labels: ImageLabels) -> tuple[Layer, ...]:
    return (*labels.layers, labels.validity.no_data, labels.validity.exclusion)
