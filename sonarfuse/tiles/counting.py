"""Counting each expert's pixels on each tile, by class and certainty.

Most tiles repeat, so counts are kept as a table of distinct rows and an index into it. All that
follows (fusion, conflict, areas) works on the table and weighs its rows by how often they occur.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sonarfuse._base.arrays import Bools, Bytes, Floats, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.jit import kernel
from sonarfuse._base.options import N_LEVELS
from sonarfuse._base.progress import Progress, silent, tracked

_PIXELS_IN_A_BLOCK = 1 << 20
_COUNTS_IN_A_BLOCK = 1 << 21


@dataclass(frozen=True)
class Pixels:
    """Where the pixels to count come from, a box at a time."""

    shape: Shape
    n_experts: int
    n_classes: int
    slot_of_code: Integers  # (256,): class * 3 + level, both from 0; -1 for unpainted
    codes: Callable[[Box], Iterable[Bytes]]  # one array for each expert
    valid: Callable[[Box], Bools | None]  # None if every pixel is valid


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
        painted = np.ascontiguousarray(self.painted)
        return _weigh(painted, self.valid.copy(), np.array(certainty_weights), min_share)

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
    width = pixels.n_experts * pixels.n_classes * N_LEVELS + 1
    at_once = max(min(_PIXELS_IN_A_BLOCK // tile**2, _COUNTS_IN_A_BLOCK // width), 1)
    across = max(min(tiles.shape[1], int(4 * at_once**0.5)), 1)
    n_rows = sum(map(len, tables))
    for block in tracked(tiles.blocks(max(at_once // across, 1), across), progress):
        table, numbers = distinct_rows(_count_block(pixels, block, tile, width))
        index[block.slices] = numbers.reshape(block.shape) + n_rows
        tables.append(table)
        n_rows += len(table)
    table, renumbered = distinct_rows(np.concatenate(tables))
    _renumber(index, renumbered)
    return TileCounts(table, index, tile, pixels.n_classes)


def _count_block(pixels: Pixels, tiles: Box, tile: int, width: int) -> Integers:
    box = tiles.scaled(tile) & Box.of(pixels.shape)
    counts = np.zeros((*tiles.shape, width), np.uint32)
    valid = pixels.valid(box)
    for expert, codes in enumerate(pixels.codes(box)):
        counted = np.ascontiguousarray(codes if valid is None else codes * valid)
        first = expert * pixels.n_classes * N_LEVELS
        _count_codes(counted, pixels.slot_of_code, tile, first, counts)
    if valid is None:
        heights, widths = (np.diff(np.r_[0:side:tile, side]) for side in box.shape)
        counts[:, :, -1] = np.outer(heights, widths)
    else:
        ones = np.ascontiguousarray(valid).view(np.uint8)
        _count_codes(ones, np.array([-1, 0], pixels.slot_of_code.dtype), tile, width - 1, counts)
    return counts.reshape(-1, width)


@kernel
def _count_codes(
    codes: Bytes, slot_of_code: Integers, tile: int, first: int, counts: Integers
) -> None:
    n_rows, n_cols = codes.shape
    differs = np.empty(n_cols, np.uint8)
    for tile_row in range(counts.shape[0]):
        top, bottom = tile_row * tile, min((tile_row + 1) * tile, n_rows)
        # Whole rows are compared at once, which vectorises; most tiles then prove uniform.
        differs[:] = 0
        for row in range(top + 1, bottom):
            for col in range(n_cols):
                differs[col] |= codes[row, col] ^ codes[top, col]
        for tile_col in range(counts.shape[1]):
            left, right = tile_col * tile, min((tile_col + 1) * tile, n_cols)
            mixed = 0
            for col in range(left, right):
                mixed |= differs[col] | (codes[top, col] ^ codes[top, left])
            if mixed == 0:
                slot = slot_of_code[codes[top, left]]
                if slot >= 0:
                    counts[tile_row, tile_col, first + slot] = (bottom - top) * (right - left)
                continue
            for row in range(top, bottom):
                for col in range(left, right):
                    slot = slot_of_code[codes[row, col]]
                    if slot >= 0:
                        counts[tile_row, tile_col, first + slot] += 1


@kernel
def _weigh(painted: Integers, valid: Integers, level_weights: Floats, min_share: float) -> Floats:
    weights = np.zeros(painted.shape[:3])
    for row in range(painted.shape[0]):
        for expert in range(painted.shape[1]):
            for x in range(painted.shape[2]):
                pixels, weighed = 0, 0.0
                for level in range(painted.shape[3]):
                    pixels += painted[row, expert, x, level]
                    weighed += painted[row, expert, x, level] * level_weights[level]
                if pixels > 0 and pixels / valid[row] >= min_share:
                    weights[row, expert, x] = weighed / valid[row]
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
