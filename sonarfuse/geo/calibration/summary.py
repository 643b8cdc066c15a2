"""A line's echoes, averaged over small blocks. It depends on the pixels alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.box import Shape
from sonarfuse._base.run_sums import run_sums

_LEAST_BLOCK = 4  # pings, and samples
_MOST_ROWS, _MOST_COLUMNS = 2048, 128  # of blocks, and those to a side
_PIXELS_A_READ = 1 << 21


@dataclass(frozen=True, eq=False)
class EchoSummary:
    """Levels in decibels, with NaN where there is no echo. An hour's line takes about 1 MB."""

    shape: Shape  # of the waterfall
    decibels: bool  # whether its values were decibels already
    blocks: Array  # between `block_edges`
    pings: Array  # the level of each ping, which says where exactly the gain was changed


def block_edges(shape: Shape) -> tuple[Integers, Integers]:
    """Return the rows and the columns between a waterfall's blocks. None crosses the nadir."""
    (n_rows, n_cols), half = shape, shape[1] // 2
    pings = max(_LEAST_BLOCK, -(-n_rows // _MOST_ROWS))
    samples = max(_LEAST_BLOCK, -(-half // _MOST_COLUMNS))
    cols = np.unique(np.r_[0, half:0:-samples, half:n_cols:samples, n_cols])
    return np.r_[0:n_rows:pings, n_rows], cols


def summarise(
    shape: Shape, read: Callable[[slice], tuple[Array, Bools]], decibels: bool = False
) -> EchoSummary:
    """Summarise a waterfall. ``read`` gives the values of some rows, and which are valid."""
    gatherer, step = EchoGatherer(shape, decibels), max(_PIXELS_A_READ // shape[1], 1)
    for top in range(0, shape[0], step):
        gatherer.add(top, *read(slice(top, min(top + step, shape[0]))))
    return gatherer.summary()


class EchoGatherer:
    """Makes a summary from whole rows, which may come in any portions and order."""

    def __init__(self, shape: Shape, decibels: bool = False) -> None:
        self._shape, self._decibels = shape, decibels
        self._rows, self._cols = block_edges(shape)
        self._sums, self._counts = np.zeros((2, len(self._rows) - 1, len(self._cols) - 1))
        self._pings = np.full(shape[0], np.nan, np.float32)

    @np.errstate(all="ignore")
    def add(self, top: int, values: Array, valid: Bools) -> None:
        """Take in the rows from ``top`` on."""
        counts = np.diff(self._cols).astype(np.float32)
        if not valid.all():
            values, counts = np.where(valid, values, 0), run_sums(valid, self._cols)
        sums = run_sums(values, self._cols, signed=self._decibels)
        # A run of zeros is a lost ping or padding, but a single one may be a faint echo.
        heard = np.isfinite(sums) & (sums != 0)
        sums, counts = np.where(heard, sums, 0), heard * counts
        levels = np.where(heard, self._level(sums / counts), 0)
        self._pings[top : top + len(values)] = levels.sum(axis=1) / heard.sum(axis=1)
        block = np.searchsorted(self._rows, np.arange(top, top + len(values)), "right") - 1
        blocks, starts = np.unique(block, return_index=True)
        self._sums[blocks] += np.add.reduceat(sums, starts)
        self._counts[blocks] += np.add.reduceat(counts, starts)

    @np.errstate(all="ignore")
    def summary(self) -> EchoSummary:
        blocks = self._level(self._sums / self._counts).astype(np.float32)
        blocks[~np.isfinite(blocks)] = np.nan
        return EchoSummary(self._shape, self._decibels, blocks, self._pings)

    def _level(self, means: Array) -> Floats:
        return means if self._decibels else 20 * np.log10(means)
