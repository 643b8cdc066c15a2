"""Counting the tiles of one block of an image."""

from collections.abc import Iterable

import numpy as np

from sonarfuse._base.arrays import Bools, Bytes, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.jit import kernel
from sonarfuse._base.options import N_LEVELS
from sonarfuse.engine.tiles.pixels import Pixels, distinct_pixels

_SMALL_TILE = 100  # pixels; up to here, counting them one by one is the fastest


def row_width(pixels: Pixels) -> int:
    """Return the length of a row of counts. It is even, so that 16-bit counts fill whole words."""
    n_layers = pixels.n_experts * (1 + pixels.suggested)
    return n_layers * len(pixels.sets) * N_LEVELS // 2 * 2 + 2


def count_block(pixels: Pixels, tiles: Box, tile: int) -> tuple[Integers, Integers]:
    """Return rows of counts, as `TileCounts` has them, and each tile's row in reading order."""
    box = tiles.scaled(tile) & Box.of(pixels.shape)
    layers, valid = pixels.codes(box), pixels.valid(box)
    if tile > 1:
        return distinct_rows(_count(pixels, layers, valid, box.shape, tile))
    # A row of counts for each pixel would be far larger than the image, so count each kind once.
    ones = np.ones(box.shape, bool) if valid is None else valid
    table, numbers, lengths = distinct_pixels([*layers, ones.view(np.uint8)])
    strips = table.T[:, None]
    rows = _count(pixels, strips[:-1], strips[-1] != 0, (1, len(table)), tile)
    return rows, np.repeat(numbers, lengths)


def _count(
    pixels: Pixels, layers: Iterable[Bytes], valid: Bools | None, shape: Shape, tile: int
) -> Integers:
    width = row_width(pixels)
    counts = np.zeros(
        (*Box.of(shape).in_cells(tile).shape, width), np.uint16 if tile < 256 else np.uint32
    )
    for expert, codes in enumerate(layers):
        counted = np.ascontiguousarray(codes if valid is None else codes * valid)
        first = expert * len(pixels.sets) * N_LEVELS
        _count_codes(counted, pixels.slot_of_code, tile, first, counts)
    if valid is None:
        _count_areas(*shape, tile, counts)
    else:
        ones = np.ascontiguousarray(valid).view(np.uint8)
        _count_codes(ones, np.array([-1, 0], pixels.slot_of_code.dtype), tile, width - 1, counts)
    return counts.reshape(-1, width)


@kernel
def _count_areas(n_rows: int, n_cols: int, tile: int, counts: Integers) -> None:
    for row in range(counts.shape[0]):
        for col in range(counts.shape[1]):
            counts[row, col, -1] = min(n_rows - row * tile, tile) * min(n_cols - col * tile, tile)


@kernel
def _count_codes(
    codes: Bytes, slot_of_code: Integers, tile: int, first: int, counts: Integers
) -> None:
    """Add one layer's pixels to each tile's counts, in the slots from ``first`` on."""
    n_rows, n_cols = codes.shape
    differs, gathered = np.empty(n_cols, np.uint8), np.empty(tile * tile, np.uint8)
    for tile_row in range(counts.shape[0]):
        top, bottom = tile_row * tile, min((tile_row + 1) * tile, n_rows)
        # Whole rows are compared at once, which vectorises; most tiles then prove uniform.
        differs[:] = 0
        for row in range(top + 1, bottom):
            for col in range(n_cols):
                differs[col] |= codes[row, col] ^ codes[top, col]
        for tile_col in range(counts.shape[1]):
            n_across = min(tile, n_cols - tile_col * tile)
            area, mixed = (bottom - top) * n_across, np.uint8(0)
            # Unsigned, or a check for negative indices would keep the loops from vectorising.
            left, width = np.uint64(tile_col * tile), np.uint64(n_across)
            for at in range(left, left + width):
                mixed = np.uint8(mixed | differs[at] | (codes[top, at] ^ codes[top, left]))
            slots = counts[tile_row, tile_col, first:]
            if mixed == 0:
                _add(slots, slot_of_code[codes[top, left]], area)
            elif area <= _SMALL_TILE:
                for row in range(top, bottom):
                    for step in range(width):
                        _add(slots, slot_of_code[codes[row, left + step]], 1)
            else:
                for row in range(top, bottom):
                    start = np.uint64(row - top) * width
                    for step in range(width):
                        gathered[start + step] = codes[row, left + step]
                # A tile has few codes, so a pass for each beats one pass that tallies them all.
                code, uncounted = np.uint8(gathered[0]), area
                while uncounted:
                    found, following = _count_one_code(gathered, area, code)
                    _add(slots, slot_of_code[code], found)
                    code, uncounted = following, uncounted - found


@kernel
def _add(slots: Integers, slot: int, pixels: int) -> None:
    if slot >= 0:
        slots[slot] += pixels


@kernel
def _count_one_code(codes: Bytes, length: int, code: np.uint8) -> tuple[int, np.uint8]:
    """Count a code in a mixed tile, and find the next that occurs, going round from 255 to 0."""
    # The narrower the types, the better it vectorises. No code fills all 65,536 pixels here.
    found, least_gap = np.uint16(0), np.uint8(255)
    for place in range(length):
        found = np.uint16(found + (codes[place] == code))
        least_gap = min(least_gap, np.uint8(codes[place] - code - 1))
    return int(np.int64(found)), np.uint8(code + 1 + least_gap)
