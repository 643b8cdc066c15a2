"""Finding what is connected. To import SciPy's functions for this takes longer than most maps."""

import numpy as np

from sonarfuse._base.arrays import Integers


def connected_groups(n_items: int, pairs: Integers) -> Integers:
    """Return a number for each item, the same for all that a chain of (n, 2) pairs connects.

    Groups are numbered from 0, in the order of their first items.
    """
    first, (a, b) = np.arange(n_items), pairs.T
    while len(a):
        # Each group joins the earliest that it touches, so two rounds at least halve their number.
        np.minimum.at(first, np.maximum(a, b), np.minimum(a, b))
        while ((earlier := first[first]) != first).any():
            first = earlier
        apart = first[a] != first[b]
        a, b = first[a[apart]], first[b[apart]]
    return np.asarray(np.cumsum(first == np.arange(n_items))[first] - 1)


def numbered_regions(kinds: Integers) -> Integers:
    """Number the 4-connected regions of equal kind from 1, in reading order. Kind 0 gets 0."""
    starts, inside = np.ones(kinds.shape, bool), kinds != 0
    starts[:, 1:] = kinds[:, 1:] != kinds[:, :-1]
    starts &= inside
    runs = starts.cumsum(dtype=np.int32).reshape(kinds.shape) * inside
    meet = (kinds[1:] == kinds[:-1]) & (starts[1:] | starts[:-1])
    pairs = np.column_stack([runs[:-1][meet], runs[1:][meet]])
    return np.asarray(connected_groups(int(starts.sum()) + 1, pairs).astype(np.int32)[runs])
