"""The part of a mask that is joined to the image's edge, held as runs along the rows.

A run is its first place and the place after its last. Places count along rows that each have one
spare column, so that no run passes from one row to the next.
"""

from collections.abc import Iterable

import numpy as np

from sonarfuse._base.arrays import Bools, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.groups import connected_groups


def runs_joined_to_edge(strips: Iterable[tuple[int, Bools]], shape: Shape) -> Integers:
    """Return the (n, 2) runs, given the first row and the mask of each strip from the top down."""
    rows, width = shape[0], shape[1] + 1
    changes = [
        top * width + np.flatnonzero(np.diff(mask, axis=1, prepend=False, append=False))
        for top, mask in strips
    ]
    runs = np.concatenate(changes).reshape(-1, 2)
    starts, ends = runs.T
    # The runs of the next row that each one touches follow each other.
    first = np.searchsorted(ends, starts + width, "right")
    n_below = np.searchsorted(starts, ends + width) - first
    bounds = np.r_[0, np.cumsum(n_below)]
    below = np.arange(bounds[-1]) + np.repeat(first - bounds[:-1], n_below)
    above = np.repeat(np.arange(len(runs)), n_below)
    regions = connected_groups(len(runs), np.column_stack([above, below]))
    at_side = (starts % width == 0) | (ends % width == width - 1)
    at_edge = at_side | (starts < width) | (starts >= (rows - 1) * width)
    return runs[np.isin(regions, regions[at_edge])]


def mask_of_runs(runs: Integers, shape: Shape, box: Box) -> Bools:
    """Return which pixels of a box the runs cover."""
    width, places = shape[1] + 1, runs.ravel()
    first, last = np.searchsorted(places, [box.top * width, box.bottom * width])
    rows, cols = np.divmod(places[first:last], width)
    within = (rows - box.top) * box.shape[1] + cols.clip(box.left, box.right) - box.left
    lengths = np.diff(within, prepend=0, append=box.shape[0] * box.shape[1])
    return np.resize([False, True], len(lengths)).repeat(lengths).reshape(box.shape)
