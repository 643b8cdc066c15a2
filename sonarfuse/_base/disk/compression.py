"""Compressing an array, if that is worth the time."""

import numpy as np
from zlib_ng import zlib_ng

from sonarfuse._base.arrays import Array

_SAMPLED_ROWS, _SAMPLED_BYTES = 8, 1 << 16
_HARDLY_SHRUNK = 0.8


def shrinks(values: Array) -> bool:
    """Judge by a few rows. Speckle would shrink by a seventh, in longer than it takes to draw."""
    if values.ndim < 2:
        return True
    sample = values[:: max(len(values) // _SAMPLED_ROWS, 1)].tobytes()[:_SAMPLED_BYTES]
    return len(zlib_ng.compress(sample, 2)) < _HARDLY_SHRUNK * len(sample)


def deflated(values: Array) -> bytes:
    """Return an array as zlib data. One that hardly `shrinks` is only wrapped."""
    return zlib_ng.compress(np.ascontiguousarray(values).data, 2 if shrinks(values) else 0)
