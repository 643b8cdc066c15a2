"""Arrays that lie in blocks of a larger grid, and regions that run from one block into the next."""

from collections.abc import Mapping

import numpy as np

from sonarfuse._base.arrays import Array, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse.labels.layer import CHUNK, Layer

Blocks = Mapping[Box, Array]


def read_blocks(blocks: Blocks, box: Box) -> Array:
    """Return the values in a box, with 0 where there is no block."""
    values = np.zeros(box.shape, next(iter(blocks.values())).dtype)
    for place, block in blocks.items():
        if not (shared := place & box).empty:
            values[shared.within(box)] = block[shared.within(place)]
    return values


def joined_layer(by_block: Mapping[Box, Layer], tile: int, shape: Shape) -> Layer:
    """Return the layers of a map's blocks as one. Blocks start at the corners of chunks."""
    chunks = {
        (row + tiles.top * tile // CHUNK, col + tiles.left * tile // CHUNK): chunk
        for tiles, layer in by_block.items()
        for (row, col), chunk in layer.chunks.items()
    }
    return Layer(shape, chunks)


def first_regions(numbers: Blocks) -> Integers:
    """Return how many regions come before each block's, and last how many there are in all.

    Each block numbers its own regions from 1, and has 0 outside them.
    """
    return np.cumsum([0, *(int(block.max()) for block in numbers.values())])


def touching(numbers: Blocks, within_blocks: bool = False) -> Integers:
    """Return (n, 2) regions, counted from 0 over all blocks, once for each edge that they share."""
    firsts = dict(zip(numbers, first_regions(numbers), strict=False))
    by_corner, pairs = {(box.top, box.left): box for box in numbers}, [np.empty((0, 2), np.int32)]

    def add(one: Box, these: Array, other: Box, those: Array) -> None:
        meet = (these > 0) & (those > 0) & ((these != those) | (one != other))
        pair = np.column_stack([these[meet] + firsts[one], those[meet] + firsts[other]])
        pairs.append(pair.astype(np.int32) - 1)

    for box, own in numbers.items():
        if right := by_corner.get((box.top, box.right)):
            add(box, own[:, -1], right, numbers[right][:, 0])
        if below := by_corner.get((box.bottom, box.left)):
            add(box, own[-1], below, numbers[below][0])
        if within_blocks:
            add(box, own[:, :-1], box, own[:, 1:])
            add(box, own[:-1], box, own[1:])
    return np.vstack(pairs)


def summed(groups: Integers, values: Array) -> Array:
    """Add up the rows of ``values`` that are in each group."""
    totals = np.zeros((groups.max(initial=-1) + 1, *values.shape[1:]))
    np.add.at(totals, groups, values)
    return totals
