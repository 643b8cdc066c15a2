"""What calibration takes out of one line, for any of its pixels."""

from functools import lru_cache

import numpy as np

from sonarfuse._base.arrays import Array, Floats
from sonarfuse._base.jit import kernel
from sonarfuse._base.stored import StoredRecord

_SINES = 4096  # steps of the table that stands in for an arcsine of each pixel
_ANGLES = np.degrees(np.arcsin(np.linspace(0, 1, _SINES + 1)))


class LineCorrection(StoredRecord, frozen=True):
    """The decibels that the sonar added to a line, as curves that are straight between points."""

    width: int  # of the waterfall
    pixel: float  # metres of range in a column
    slant: bool  # whether that is slant range
    decibels: bool  # whether the line's values are
    port: tuple[float, ...]  # at even steps of the angle below the horizontal, from 0° to 90°
    starboard: tuple[float, ...]
    ranges: tuple[float, ...]  # metres of slant range
    at_ranges: tuple[float, ...]
    pings: tuple[float, ...]
    at_pings: tuple[float, ...]
    altitude: float | None = None  # what was assumed, for a line that has none

    def __post_init__(self) -> None:
        curves = self.port, self.starboard, self.ranges, self.at_ranges, self.pings, self.at_pings
        if not all(curves) or any(len(curves[n]) != len(curves[n + 1]) for n in (0, 2, 4)):
            raise ValueError("the curves of a calibration do not match")

    def apply(self, values: Array, rows: Array, cols: Array, altitudes: Floats) -> Array:
        """Return the calibrated values of ``rows`` × ``cols``, as float32.

        Those are the numbers of pings and columns, at any step and whole or not. ``altitudes``
        has the metres of every ping of the line.
        """
        added = self.added(rows, cols, altitudes)
        if self.decibels:
            return np.subtract(values, added, out=added, casting="unsafe")
        added *= np.float32(-np.log(10) / 20)
        return np.multiply(values, np.exp(added, out=added), out=added, casting="unsafe")

    def added(self, rows: Array, cols: Array, altitudes: Floats) -> Array:
        """Return the decibels that `apply` takes away. Water is treated as the bed beneath it."""
        pings = np.clip(np.rint(rows), 0, len(altitudes) - 1).astype(np.intp)
        heights = altitudes[pings] if self.altitude is None else np.full(len(rows), self.altitude)
        heights = np.fmax(heights, self.pixel / 2).astype(np.float32)
        across = ((np.asarray(cols) + 0.5 - self.width / 2) * self.pixel).astype(np.float32)
        ranges = np.abs(across[None]) if self.slant else np.hypot(across, heights[:, None])
        added = np.empty((len(heights), len(across)), np.float32)
        _add_up(
            added,
            _beam_table(self.port, self.starboard),
            (heights, self._at_range(heights), np.interp(rows, self.pings, self.at_pings)),
            (across, ranges, self._at_range(ranges)),
        )
        return added

    def _at_range(self, metres: Array) -> Array:
        return np.asarray(np.interp(metres, self.ranges, self.at_ranges), np.float32)


@lru_cache(maxsize=16)
def _beam_table(port: tuple[float, ...], starboard: tuple[float, ...]) -> Array:
    """Return port's decibels and then starboard's, at even steps of the angle's sine."""
    steps = np.linspace(0, 90, len(port))
    return np.concatenate([np.interp(_ANGLES, steps, x) for x in (port, starboard)], dtype="f4")


@kernel
def _add_up(
    added: Array, beam: Array, of_rows: tuple[Array, ...], of_cols: tuple[Array, ...]
) -> None:
    """Add the beam's, the range's and the ping's decibels. One row of ranges may serve all."""
    (heights, at_heights, at_pings), (across, ranges, at_ranges) = of_rows, of_cols
    places = np.empty(len(across), np.uint32)
    for row in range(len(heights)):
        height, own = heights[row], min(row, len(ranges) - 1)
        for col in range(len(across)):
            sine = height * np.float32(_SINES) / max(ranges[own, col], height) + np.float32(0.5)
            place = np.int32(sine) if sine < _SINES else _SINES
            places[col] = place + (_SINES + 1) * (across[col] > 0)
            added[row, col] = at_heights[row] if ranges[own, col] < height else at_ranges[own, col]
        at_ping = np.float32(at_pings[row])
        for col in range(len(across)):
            added[row, col] = beam[places[col]] + added[row, col] + at_ping
