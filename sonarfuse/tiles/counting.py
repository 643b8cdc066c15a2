"""Counting each expert's pixels on each tile, by class and certainty.

Most tiles repeat, so counts are kept as a table of distinct rows and an index into it. All that
follows (fusion, conflict, areas) works on the table and weighs its rows by how often they occur.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sonarfuse._base.arrays import Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.cores import spread
from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.jit import kernel
from sonarfuse._base.options import N_LEVELS
from sonarfuse._base.progress import Progress, silent
from sonarfuse.tiles.block import count_block, row_width
from sonarfuse.tiles.pixels import Pixels

_PIXELS_IN_A_BLOCK = 1 << 20
_COUNTS_IN_A_BLOCK = 1 << 21


@dataclass(frozen=True)
class TileCounts:
    """``rows[index[r, c]]`` holds the counts of the tile in row r and column c."""

    rows: Integers  # (D, experts * classes * 3 + 1); last, the tile's valid pixels
    index: Integers
    tile: int
    n_classes: int

    @property
    def valid(self) -> Integers:
        """(D,): the valid pixels."""
        return self.rows[:, -1]

    @property
    def painted(self) -> Integers:
        """(D, experts, classes, levels): the valid pixels painted so."""
        n_experts = (self.rows.shape[1] - 1) // (self.n_classes * N_LEVELS)
        return self.rows[:, :-1].reshape(len(self.rows), n_experts, self.n_classes, N_LEVELS)

    @cached_property
    def occurrences(self) -> Integers:
        """(D,): the number of tiles with each row."""
        return _tally(self.index, len(self.rows))

    def weights(self, certainty_weights: tuple[float, ...], min_share: float) -> Floats:
        """(D, experts, classes): each opinion's w, before reliability."""
        weights = _weigh(self.rows, np.array(certainty_weights), min_share)
        return weights.reshape(self.painted.shape[:3])

    def one_row_a_tile(self) -> "TileCounts":
        """For when something else makes every tile different."""
        index = np.arange(self.index.size, dtype=np.int32).reshape(self.index.shape)
        return TileCounts(self.rows[self.index.ravel()], index, self.tile, self.n_classes)

    def recounted(self, pixels: Pixels, changed: Box, progress: Progress = silent) -> "TileCounts":
        """These counts after the pixels in one box have changed."""
        tiles = changed.in_cells(self.tile) & Box.of(self.index.shape)
        counts = _count_into(self.index.copy(), [self.rows], tiles, pixels, self.tile, progress)
        in_use = counts.occurrences > 0
        _renumber(counts.index, np.cumsum(in_use, dtype=np.int32) - 1)
        return TileCounts(counts.rows[in_use], counts.index, self.tile, self.n_classes)


def count_tiles(pixels: Pixels, tile: int, progress: Progress = silent) -> TileCounts:
    grid = Box.of(pixels.shape).in_cells(tile)
    return _count_into(np.empty(grid.shape, np.int32), [], grid, pixels, tile, progress)


def _count_into(
    index: Integers,
    tables: list[Integers],
    tiles: Box,
    pixels: Pixels,
    tile: int,
    progress: Progress,
) -> TileCounts:
    by_counts = _PIXELS_IN_A_BLOCK if tile == 1 else _COUNTS_IN_A_BLOCK // row_width(pixels)
    at_once = max(min(_PIXELS_IN_A_BLOCK // tile**2, by_counts), 1)
    across = max(min(tiles.shape[1], int(4 * at_once**0.5)), 1)
    blocks = tiles.blocks(max(at_once // across, 1), across)

    def count(block: Box, _: Progress) -> Integers:
        table, numbers = count_block(pixels, block, tile)
        index[block.slices] = numbers.reshape(block.shape)
        return table

    found = spread(count, blocks, progress)
    table, renumbered = distinct_rows(np.concatenate([*tables, *found]))
    start = sum(map(len, tables))  # earlier rows are distinct and come first, so keep their numbers
    for block, rows in zip(blocks, found, strict=True):
        _renumber(index[block.slices], renumbered[start:])
        start += len(rows)
    return TileCounts(table, index, tile, pixels.n_classes)


@kernel
def _weigh(rows: Integers, level_weights: Floats, min_share: float) -> Floats:
    weights = np.zeros((len(rows), rows.shape[1] // N_LEVELS))
    for row in range(len(rows)):
        valid = rows[row, -1]
        for opinion in range(weights.shape[1]):
            pixels, weighed = 0, 0.0
            for level in range(N_LEVELS):
                pixels += rows[row, opinion * N_LEVELS + level]
                weighed += rows[row, opinion * N_LEVELS + level] * level_weights[level]
            if pixels > 0 and pixels / valid >= min_share:
                weights[row, opinion] = weighed / valid
    return weights


@kernel
def _renumber(index: Integers, numbers: Integers) -> None:
    for row in range(index.shape[0]):
        for col in range(index.shape[1]):
            index[row, col] = numbers[index[row, col]]


@kernel
def _tally(index: Integers, n_rows: int) -> Integers:
    occurrences = np.zeros(n_rows, np.int64)
    for row in range(index.shape[0]):
        for col in range(index.shape[1]):
            occurrences[index[row, col]] += 1
    return occurrences
