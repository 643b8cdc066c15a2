"""The tiles to learn from, laid out so that kernels work on many at once.

An *answer* is a class at a level of certainty, and a *slot* is one source's answer. Distinct tiles
stand side by side in groups of `WIDTH`. A group has a strip of shares for each slot that it uses.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.distinct import move_to_front
from sonarfuse._base.jit import kernel
from sonarfuse._base.options import N_LEVELS

WIDTH = 128
NO_SAMPLE = -1
MOST_STRIPS = 1 << 17  # 134 MB; beyond that, groups are sampled


@dataclass(frozen=True, eq=False)
class Answers:
    shares: Floats  # (strips, WIDTH)
    slots: Integers  # (strips,): (source * classes + class) * levels + level, rising in a group
    sizes: Integers  # (groups, sources): the number of strips
    tiles: Floats  # (groups, WIDTH): how many tiles each stands for; 0 in unused places
    sampled: Integers  # (groups, WIDTH): the class of a sample there, from 0, or NO_SAMPLE

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    @staticmethod
    def of(
        amounts: Array,
        whole: Array,
        tiles: Array,
        source_of: Integers,
        heard: Bools,
        min_share: float,
        sampled: Integers | None = None,
    ) -> "Answers":
        """Take the rows that two sources painted, or one if they are ``sampled``.

        ``amounts`` (rows, experts, classes, levels) are out of ``whole`` (rows,). ``source_of``
        gives each expert's source, and only those who are ``heard`` count.
        """
        n_groups, n_sources = -(-len(amounts) // WIDTH), int(source_of.max(initial=0)) + 1
        most = n_groups * n_sources * amounts.shape[2] * N_LEVELS
        out = (
            np.empty((most, WIDTH)),
            np.empty(most, np.int64),
            np.zeros((n_groups, n_sources), np.int64),
            np.zeros((n_groups, WIDTH)),
            np.full((n_groups, WIDTH), NO_SAMPLE, np.int64),
        )
        classes = np.full(len(amounts), NO_SAMPLE) if sampled is None else sampled
        rows = whole.astype(float), tiles.astype(float), classes.astype(np.int64)
        n_groups = _lay_out(amounts, rows, np.where(heard, source_of, -1), float(min_share), out)
        n_strips = int(out[2].sum())
        for array, length in zip(out, [n_strips] * 2 + [n_groups] * 3, strict=True):
            _resize(array, length)
        return Answers(*out)

    @staticmethod
    def pooled(parts: Iterable["Answers"]) -> "Answers":
        """Return tables as one, sampled as they come so that memory stays flat."""
        first_two = list(islice(parts := iter(parts), 2))
        if len(first_two) == 1 and len(first_two[0].slots) <= MOST_STRIPS:
            return first_two[0]
        held = _NONE
        for part in chain(first_two, parts):
            if held is _NONE:
                held = Answers(*(array[:0].copy() for array in vars(part).values()))
            _extend(held, part)
            if len(held.slots) > 1.5 * MOST_STRIPS:
                _thin(held)
        if len(held.slots) > MOST_STRIPS:
            _thin(held)
        return held


_NONE = Answers(
    np.empty((0, WIDTH)),
    np.empty(0, np.int64),
    np.empty((0, 0), np.int64),
    np.empty((0, WIDTH)),
    np.empty((0, WIDTH), np.int64),
)


def _extend(held: Answers, part: Answers) -> None:
    for array, more in zip(vars(held).values(), vars(part).values(), strict=True):
        _resize(array, (end := len(array)) + len(more))
        array[end:] = more


def _thin(held: Answers) -> None:
    """Keep evenly spaced groups, which then stand for the rest.

    A group's chance follows its tiles, and one that holds a sample is always taken.
    """
    strips, tiles = held.sizes.sum(axis=1), held.tiles.sum(axis=1)
    scale = MOST_STRIPS / (strips @ tiles)
    for _ in range(20):  # what the largest groups cannot use goes to the others
        scale *= MOST_STRIPS / (strips @ np.minimum(scale * tiles, 1))
    chance = np.where((held.sampled != NO_SAMPLE).any(axis=1), 1, np.minimum(scale * tiles, 1))
    steps = np.diff(np.floor(np.cumsum(chance * (chance < 1)) + 0.5), prepend=0)
    taken = (steps > 0) | (chance == 1)
    held.tiles[:] *= (taken / chance)[:, None]
    for array in (held.shares, held.slots):
        _keep_rows(array, np.repeat(taken, strips))
    for array in (held.sizes, held.tiles, held.sampled):
        _keep_rows(array, taken)


def _keep_rows(array: Array, wanted: Bools) -> None:
    """Shrink an array in place to some of its rows."""
    move_to_front(array, rows := np.flatnonzero(wanted))
    _resize(array, len(rows))


def _resize(array: Array, length: int) -> None:
    """Change the length of an array of which there is no view. A copy would double the memory."""
    array.resize((length, *array.shape[1:]), refcheck=False)


@kernel
def _lay_out(
    amounts: Array,
    rows: tuple[Floats, Floats, Integers],
    source_of: Integers,
    min_share: float,
    out: tuple[Floats, Integers, Integers, Floats, Integers],
) -> int:
    """Fill the fields of `Answers`, and return the number of groups."""
    whole, row_tiles, row_samples = rows
    shares, slots, sizes, tiles, sampled = out
    n_rows, n_experts, n_classes, _ = amounts.shape
    n_sources, n_answers = sizes.shape[1], n_classes * N_LEVELS
    group_shares = np.empty((n_sources * n_answers, WIDTH))
    used = np.empty(len(group_shares), np.int64)
    group_shares[:], used[:] = 0.0, 0
    named, n_speaking = np.empty(n_experts, np.int64), np.empty(n_sources, np.int64)
    group, place, strip = 0, 0, 0
    for row in range(n_rows):
        n_speaking[:], n_heard = 0, 0
        for expert in range(n_experts):
            bits, source = 0, source_of[expert]
            for x in range(n_classes if source >= 0 else 0):
                amount = 0.0
                for level in range(N_LEVELS):
                    amount += amounts[row, expert, x, level]
                if amount > 0 and amount / whole[row] >= min_share:
                    bits |= 1 << x
            named[expert] = bits
            if bits:
                n_heard += n_speaking[source] == 0
                n_speaking[source] += 1
        if row_tiles[row] > 0 and n_heard + (row_samples[row] != NO_SAMPLE) >= 2:
            for expert in range(n_experts):
                source = source_of[expert]
                for x in range(n_classes):
                    if named[expert] >> x & 1:
                        scale = 1 / (whole[row] * n_speaking[source])
                        for level in range(N_LEVELS):
                            slot = source * n_answers + x * N_LEVELS + level
                            group_shares[slot, place] += amounts[row, expert, x, level] * scale
                            used[slot] |= amounts[row, expert, x, level] > 0
            tiles[group, place], sampled[group, place] = row_tiles[row], row_samples[row]
            place += 1
        if place == WIDTH or (place and row == n_rows - 1):
            for slot in range(len(used)):
                if not used[slot]:
                    continue
                for at in range(WIDTH):
                    shares[strip, at], group_shares[slot, at] = group_shares[slot, at], 0.0
                slots[strip], used[slot] = slot, 0
                sizes[group, slot // n_answers] += 1
                strip += 1
            group, place = group + 1, 0
    return group
