"""Counting cells that several images see. Each expert's looks are averaged, point by point.

Codes come by *origin*: first what the experts painted and then, if any, the suggestions that they
accepted. Those count only at points that nobody painted.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Bytes, ClassSets, Integers
from sonarfuse._base.box import Shape
from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.jit import kernel
from sonarfuse._base.label_sets import LabelSets
from sonarfuse._base.options import N_LEVELS


@dataclass(frozen=True)
class Look:
    """What the experts painted in one image, at the points of a lattice that it sees validly."""

    points: Integers  # in reading order
    quality: Array
    codes: Bytes  # (origins, experts, points)


@dataclass(frozen=True)
class CellCounts:
    """The counts of some cells, and what else their looks show."""

    rows: Array  # (cells, width), as `TileCounts` has them, but in shares of points
    best: Bytes  # (origins, experts, lattice): the code of each one's best look
    seen: Bools  # (lattice)
    n_looks: Array  # (cells)
    split: ClassSets  # (cells): the classes of an expert whose own looks differ on most of it
    repeats: Integers  # (experts, 3): points given a class twice, the same one, and left out


def count_looks(
    looks: Sequence[Look],
    cells: Shape,
    n: int,
    layers: Shape,
    slot_of_code: Integers,
    sets: LabelSets,
    hiding: Bytes,
    ground: Bytes | None = None,
) -> CellCounts:
    """Count cells of ``n`` × ``n`` points. One that is less than half painted has no opinion.

    ``layers`` counts origins and experts, and ``hiding`` is how far each label hides the bed.
    ``ground`` has the codes of the ground layers, by origin, expert and point.
    """
    lattice, width = (cells[0] * n, cells[1] * n), math.prod(layers) * len(sets) * N_LEVELS + 1
    counts = CellCounts(
        np.zeros((cells[0] * cells[1], width), np.float32),
        np.zeros((*layers, *lattice), np.uint8),
        np.zeros(lattice, bool),
        np.zeros(cells, np.uint16),
        np.zeros(cells, np.uint32),
        np.zeros((layers[1], 3), np.int64),
    )
    if any(len(look.points) for look in looks):
        points = np.concatenate([look.points for look in looks])
        last, earlier = np.full(lattice, -1, np.int32), np.empty(len(points), np.int32)
        _chain(points, last.ravel(), earlier)
        np.greater_equal(last, 0, out=counts.seen)
        quality = np.concatenate([look.quality for look in looks])
        codes = np.concatenate([look.codes for look in looks], axis=2)
        if ground is not None:
            _lay_ground(ground, last.ravel(), earlier, quality, slot_of_code, codes)
        image = np.repeat(np.arange(len(looks), dtype=np.int32), [len(x.points) for x in looks])
        stand_in = np.arange(last.size).reshape(lattice)
        times = np.zeros(lattice, np.int32)
        _group(last, earlier, image, _readings(codes), n, (stand_in, times, counts.n_looks))
        out = counts.rows, counts.best, counts.split, counts.repeats
        _count(
            last, earlier, times, quality, codes, slot_of_code, sets.bits, hiding, len(looks), out
        )
        counts.best[:] = counts.best.reshape(*layers, -1).take(stand_in, axis=2)
    return counts


def _readings(codes: Bytes) -> Integers:
    """Number the entries, so that those with the same codes from everyone have one number."""
    codes = codes.reshape(-1, codes.shape[2])
    starts = np.flatnonzero(np.r_[True, (codes[:, 1:] != codes[:, :-1]).any(axis=0)])
    return distinct_rows(codes.T[starts].astype(np.uint32))[1].repeat(
        np.diff(starts, append=codes.shape[1])
    )


@kernel
def _chain(points: Integers, last: Integers, earlier: Integers) -> None:
    """Link the looks at each point, from the last to the first."""
    for entry in range(len(points)):
        earlier[entry], last[points[entry]] = last[points[entry]], entry


@kernel
def _lay_ground(
    ground: Bytes,
    last: Integers,
    earlier: Integers,
    quality: Array,
    slot_of_code: Integers,
    codes: Bytes,
) -> None:
    """Put ground paint on the best look, which is the one that was seen, and clear the others."""
    for origin in range(ground.shape[0]):
        for expert in range(ground.shape[1]):
            for point in range(len(last)):
                code, best = ground[origin, expert, point], last[point]
                if best >= 0 and slot_of_code[code] >= 0:
                    entry = best
                    while entry >= 0:
                        codes[origin, expert, entry] = 0
                        best = entry if quality[entry] > quality[best] else best
                        entry = earlier[entry]
                    codes[origin, expert, best] = code


@kernel
def _group(
    last: Integers,
    earlier: Integers,
    image: Integers,
    reading: Integers,
    n: int,
    out: tuple[Integers, Integers, Array],
) -> None:
    """Let a point stand in for those that follow it in its cell, while all looks say the same.

    Only such points need counting, each so many ``times``. Also count the images on each cell.
    """
    stand_in, times, n_looks = out
    last_cell_of, width = np.full(image[-1] + 1, -1), last.shape[1]
    for cell in range(n_looks.size):
        down, across = divmod(cell, n_looks.shape[1])
        first_row = first_col = n_before = said_before = -1
        for row in range(down * n, down * n + n):
            for col in range(across * n, across * n + n):
                entry = last[row, col]
                if entry < 0:
                    continue
                n_here, said = 0, int(reading[entry])
                while entry >= 0:
                    n_looks[down, across] += last_cell_of[image[entry]] != cell
                    last_cell_of[image[entry]] = cell
                    said = said if reading[entry] == said else -1
                    n_here, entry = n_here + 1, earlier[entry]
                if said < 0 or said != said_before or n_here != n_before:
                    first_row, first_col, n_before, said_before = row, col, n_here, said
                stand_in[row, col] = first_row * width + first_col
                times[first_row, first_col] += 1


@kernel
def _count(
    last: Integers,
    earlier: Integers,
    times: Integers,
    quality: Array,
    codes: Bytes,
    slot_of_code: Integers,
    classes_of: ClassSets,
    hiding: Bytes,
    n_images: int,
    out: tuple[Array, Bytes, ClassSets, Integers],
) -> None:
    rows, best, split, repeats = out
    n, n_experts, n_slots = len(last) // len(split), codes.shape[1], len(hiding) * N_LEVELS
    sums = np.zeros(rows.shape[1])  # in double precision, so that thirds add up to a whole
    n_split, classes_split = np.zeros(n_experts, np.int64), np.zeros(n_experts, np.int64)
    here = np.empty(n_images, np.int64)  # the entries of the looks at a point
    slots = np.empty((n_experts, len(here)), np.int64)  # what counts on each of those, or -1
    point_rows, point_cols = np.arange(n * n) // n, np.arange(n * n) % n
    for cell in range(len(rows)):
        down, across, n_painted = cell // split.shape[1], cell % split.shape[1], 0
        for point in range(n * n):
            row, col = down * n + point_rows[point], across * n + point_cols[point]
            weight = times[row, col]
            if not weight:
                continue
            n_here, entry = 0, last[row, col]
            while entry >= 0:
                here[n_here], n_here, entry = entry, n_here + 1, earlier[entry]
            sums[-1] += weight
            origin = _read_point(codes, here, n_here, slot_of_code, hiding, slots)
            n_painted += weight * (origin >= 0)
            for expert in range(n_experts if origin >= 0 else 0):
                total, first = 0.0, (origin * n_experts + expert) * n_slots
                for look in range(n_here):
                    total += quality[here[look]] * (slots[expert, look] >= 0)
                n_counted, named, common, top = 0, 0, -1, 0.0
                n_single, named_singly = 0, 0  # the looks that name one class, and their classes
                for look in range(n_here):
                    slot, good = slots[expert, look], quality[here[look]]
                    if slot >= 0:
                        sums[first + slot] += weight * (good / total)
                        classes = int(classes_of[slot // N_LEVELS])
                        n_counted, named, common = n_counted + 1, named | classes, common & classes
                        if classes & (classes - 1) == 0:
                            n_single, named_singly = n_single + 1, named_singly | classes
                        if good > top:
                            top = good
                            best[origin, expert, row, col] = codes[origin, expert, here[look]]
                if n_counted > 1 and origin == 0:
                    differ = common == 0
                    repeats[expert, 0 if n_single > 1 else 2] += weight
                    agree = n_single > 1 and named_singly & (named_singly - 1) == 0
                    repeats[expert, 1] += weight * agree
                    n_split[expert] += weight * differ
                    classes_split[expert] |= named * differ
        n_seen = sums[-1]
        if n_seen:
            for expert in range(n_experts):
                if 2 * n_split[expert] > n_seen:
                    split[down, across] |= np.uint32(classes_split[expert])
                n_split[expert] = classes_split[expert] = 0
            for place in range(len(sums)):
                rows[cell, place] = sums[place] if 2 * n_painted >= n_seen else 0.0
                sums[place] = 0.0
            rows[cell, -1] = n_seen


@kernel
def _read_point(
    codes: Bytes,
    here: Integers,
    n_here: int,
    slot_of_code: Integers,
    hiding: Bytes,
    slots: Integers,
) -> int:
    """Fill ``slots`` with what counts at a point, and return its origin, or -1 if nothing does.

    A label that hides the bed is dropped if anyone gives one that hides less on another look.
    """
    for origin in range(len(codes)):
        least, clearest, least_elsewhere, most = 255, -1, 255, 0
        for look in range(n_here):
            own = 255
            for expert in range(len(slots)):
                slot = slots[expert, look] = slot_of_code[codes[origin, expert, here[look]]]
                if slot >= 0:
                    hides = int(hiding[slot // N_LEVELS])
                    own, most = min(own, hides), max(most, hides)
            if own < least:
                least, clearest, least_elsewhere = own, look, least
            else:
                least_elsewhere = min(least_elsewhere, own)
        if clearest < 0:
            continue
        for look in range(n_here if most > least else 0):
            limit = least_elsewhere if look == clearest else least
            for expert in range(len(slots)):
                if slots[expert, look] >= 0 and hiding[slots[expert, look] // N_LEVELS] > limit:
                    slots[expert, look] = -1
        return origin
    return -1
