"""Which look a mosaic shows at each point, and how looks are blended where they meet."""

from collections.abc import Iterator, Sequence

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Floats
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.jit import kernel

BLEND_METRES = 2.5  # to each side of a seam
_AT_THE_EDGE = 0.03  # keeps a little weight at a look's own edge, in case it is alone there


def seam_weights(
    looks: Sequence[tuple[Box, Floats]], shape: Shape, radius: int
) -> Iterator[tuple[int, Box, Array]]:
    """Yield the number of each look that wins any ground, and its weights in a box of the grid.

    A look is its scores in a box, which are 0 where it is blind. The highest score wins, and of
    equals the later. A look's weight spreads ``radius`` cells past the ground that it wins, and
    fades towards its own edge, where it must be gone. Weights within ``radius`` of the grid's edge
    are not to be used.
    """
    best, winner = np.zeros(shape), np.full(shape, -1)
    for number, (box, scores) in enumerate(looks):
        wins = (scores > 0) & (scores >= best[box.slices])
        np.copyto(best[box.slices], scores, where=wins)
        np.copyto(winner[box.slices], number, where=wins)
    for number, (box, scores) in enumerate(looks):
        if not (won := winner[box.slices] == number).any():
            continue
        rows, cols = (np.flatnonzero(won.any(axis)).tolist() for axis in (1, 0))
        wide = Box(rows[0], cols[0], rows[-1] + 1, cols[-1] + 1).moved(box.top, box.left)
        wide = wide.grown(radius + 1) & Box.of(shape)
        inside = np.maximum(2 * _spread(scores > 0, box, wide, radius) - 1, _AT_THE_EDGE) ** 2
        yield number, wide, _spread(won, box, wide, radius) * inside


def enlarged(weights: Array, rows: Floats, cols: Floats) -> Array:
    """Interpolate weights at ``rows`` × ``cols``, counted from their corner."""
    for axis, places in ((1, cols), (0, rows)):
        before, part = np.divmod(places - 0.5, 1)
        first, second = (weights.take(before.astype(int) + n, axis, mode="clip") for n in (0, 1))
        weights = first + (second - first) * np.expand_dims(part.astype(np.float32), 1 - axis)
    return weights


@kernel
def blend_in(
    means: Array,
    totals: Array,
    corner: tuple[int, int],
    seen: Bools,
    weights: Array,
    values: Array,
    shows: Bools,
) -> None:
    """Add a look to a grid of weighted ``means``, whose weights so far are its ``totals``.

    ``seen`` and ``weights`` start at a ``corner`` of the grid. Each point that is seen has a value,
    in reading order, which counts if it ``shows``.
    """
    point, (top, left) = 0, corner
    for row in range(seen.shape[0]):
        mean, total = means[top + row, left:], totals[top + row, left:]
        for col in range(seen.shape[1]):
            if seen[row, col]:
                if shows[point]:
                    total[col] += weights[row, col]
                    mean[col] += (values[point] - mean[col]) * (weights[row, col] / total[col])
                point += 1


def _spread(flags: Array, box: Box, onto: Box, radius: int) -> Array:
    """Blur the flags of one box onto another. Until the end all is whole numbers, and so exact."""
    down, across = (
        np.maximum(radius + 1 - abs(np.subtract.outer(np.r_[new], np.r_[old], dtype="f4")), 0)
        for new, old in zip(onto.slices, box.slices, strict=True)
    )
    return np.asarray(down @ flags.astype(np.float32) @ across.T / (radius + 1) ** 4)
