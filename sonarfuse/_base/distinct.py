"""Finding the distinct rows of a table, in linear time where ``np.unique`` would sort."""

from functools import lru_cache

import numpy as np

from sonarfuse._base.arrays import Array, Integers
from sonarfuse._base.jit import kernel

_MOVED_AT_ONCE = 2048


def distinct_rows(rows: Array, in_place: bool = False) -> tuple[Array, Integers]:
    """Return ``table`` and ``index`` such that ``table[index]`` equals ``rows``.

    ``rows`` has any shape after its first axis, and each is a multiple of four bytes long.
    With ``in_place`` the table takes its memory.
    """
    words = np.ascontiguousarray(rows).reshape(len(rows), int(np.prod(rows.shape[1:])))
    words = words.view(np.uint32)
    slots = np.full(1 << (2 * len(rows)).bit_length(), -1, np.int32)
    firsts, index = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    n_distinct = _number_rows(words, _factors(words.shape[1]), slots, firsts, index)
    if n_distinct == len(rows):
        return rows, index
    if not in_place:
        return rows.take(firsts[:n_distinct], axis=0), index
    move_to_front(rows, firsts[:n_distinct])
    return rows[:n_distinct], index


def move_to_front(rows: Array, wanted: Integers) -> None:
    """Put the ``wanted`` rows, which are in rising order, first. It takes little more memory."""
    for start in range(0, len(wanted), _MOVED_AT_ONCE):
        moved = wanted[start : start + _MOVED_AT_ONCE]
        rows[start : start + len(moved)] = rows.take(moved, axis=0)


@lru_cache(maxsize=8)
def _factors(n_words: int) -> Array:
    return np.random.default_rng(0).integers(1 << 64, size=n_words, dtype=np.uint64) | np.uint64(1)


@kernel
def _same(words: Array, a: int, b: int | np.int64) -> bool:
    difference = np.uint32(0)
    for column in range(words.shape[1]):
        difference = np.uint32(difference | words[a, column] ^ words[b, column])
    return bool(difference == 0)


@kernel
def _number_rows(
    words: Array, factors: Array, slots: Integers, firsts: Integers, index: Integers
) -> int:
    n_distinct = 0
    last_slot = len(slots) - 1
    for row in range(len(words)):
        if row > 0 and _same(words, row, row - 1):
            index[row] = index[row - 1]
            continue
        digest = np.uint64(0)
        for column in range(words.shape[1]):  # a sum of products, which vectorises
            digest += np.uint64(words[row, column]) * factors[column]
        slot = int(digest >> np.uint64(33)) & last_slot
        while slots[slot] >= 0 and not _same(words, row, np.int64(firsts[slots[slot]])):
            slot = (slot + 1) & last_slot
        if slots[slot] < 0:
            slots[slot] = n_distinct
            firsts[n_distinct] = row
            n_distinct += 1
        index[row] = slots[slot]
    return n_distinct
