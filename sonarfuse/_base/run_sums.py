"""Sums of runs of columns, in a fifth of the time that `np.add.reduceat` takes."""

import numpy as np

from sonarfuse._base.arrays import Array, Integers
from sonarfuse._base.jit import kernel


def run_sums(values: Array, edges: Integers, signed: bool = False) -> Array:
    """Add up each row between rising ``edges``, as float32: its magnitudes, unless ``signed``."""
    if values.dtype == bool:
        values = values.view(np.uint8)
    if not (is_whole := values.dtype in (np.uint8, np.uint16)):
        values = values.astype(np.float32) if signed else np.abs(values, dtype=np.float32)
    sums = np.empty((len(values), len(edges) - 1), np.float32)
    _add_runs(np.ascontiguousarray(values), edges.astype(np.uint64), 0 if is_whole else 0.0, sums)
    return sums


@kernel
def _add_runs(values: Array, edges: Array, zero: float, sums: Array) -> None:
    for row in range(len(values)):
        for run in range(len(edges) - 1):
            total = zero
            for col in range(edges[run], edges[run + 1]):
                total += values[row, col]
            sums[row, run] = total
