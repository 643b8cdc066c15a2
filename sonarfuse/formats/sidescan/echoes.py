"""Reads a pair's echoes onto a waterfall's columns, in blocks of pings."""

import math
from collections.abc import Callable
from itertools import compress
from pathlib import Path

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse.formats.sidescan import direction
from sonarfuse.formats.sidescan.columns import WaterfallColumns
from sonarfuse.formats.sidescan.recording import PORT, STARBOARD, ChannelPair
from sonarfuse.formats.sidescan.water_column import magnitude

# Gives some rows' values, with 0 where they are not valid, and which are valid.
RowReader = Callable[[slice], tuple[Array, Bools]]

_INSPECTED_PINGS = 64
_SAMPLES_AT_ONCE = 1 << 18  # of one side


class EchoReader:
    """A reader of one pair's pixels, which turns round a side that is stored the wrong way.

    That is settled on a few pings spread over the whole recording, so that a preview is read just
    as the full image is.
    """

    def __init__(self, path: Path, pair: ChannelPair, columns: WaterfallColumns) -> None:
        self.pair, self.columns, self._present = pair, columns, pair.present
        self.dtype = pair.read(pair.traces[0][self._present[0]][:1]).dtype
        self.inspected_rows = inspected_rows(len(pair.pings))
        widest = max(columns.half, int(pair.traces["samples"].max()))
        self.rows_at_once = max(_SAMPLES_AT_ONCE // widest, 1)
        self._turned, self.warnings = self._settle_directions(path)

    def reader(self, rows: Integers, altitudes: Floats) -> RowReader:
        """Return the function that reads some of these pings."""
        return lambda some: self.read(rows[some], altitudes[some])

    @np.errstate(over="ignore", invalid="ignore")  # what is not finite ends up not valid
    def read(self, rows: Integers, altitudes: Floats) -> tuple[Array, Bools]:
        """Return these pings' pixels over a flat bed ``altitudes`` below, and which are valid."""
        shape = len(rows), self.columns.width
        values, valid = np.zeros(shape, self.dtype), np.zeros(shape, bool)
        for side, columns in enumerate(self.columns.side_columns):
            held = np.flatnonzero(self._present[rows, side])
            for first in range(0, len(held), self.rows_at_once):
                at = held[first : first + self.rows_at_once]
                pixels, seen = self.columns.resample(
                    rows[at], side, self._samples(rows[at], side), altitudes[at]
                )
                # NumPy copies into a slice much faster.
                into = slice(at[0], at[-1] + 1) if at[-1] - at[0] < len(at) else at
                values[into, columns] = pixels
                valid[into, columns] = True if seen.all() else seen
        return values, valid

    def recorded_altitudes(self) -> Floats:
        """Return each ping's recorded altitude, or NaN where it cannot be one."""
        altitude, columns = self.pair.pings["altitude"], self.columns
        usable = columns.measured & (altitude > 0) & (altitude < columns.reaches)
        return np.where(usable, altitude, math.nan)

    def _samples(self, rows: Integers, side: int) -> Array:
        traces = self.pair.traces[rows, side]
        samples = self.pair.read(traces)
        if side in self._turned:
            for row, count in zip(samples, traces["samples"].tolist(), strict=True):
                row[:count] = row[:count][::-1]
        return samples

    def _settle_directions(self, path: Path) -> tuple[set[int], list[str]]:
        """Return the sides that are clearly not stored the usual way, and warnings."""
        of_port, of_starboard = self._echoes(PORT), self._echoes(STARBOARD)
        port, starboard = list(of_port.values()), list(of_starboard.values())
        port_reversed = starboard_reversed = None
        if not self.columns.ground_range:
            port_reversed = direction.ends_in_water(port, strict=bool(starboard))
            starboard_reversed = direction.ends_in_water(starboard, strict=bool(port))
        two_sided = [(x, of_starboard[row]) for row, x in of_port.items() if row in of_starboard]
        if direction.sides_are_opposed(two_sided):
            port_reversed = not starboard_reversed
        if turned := set(compress((PORT, STARBOARD), (port_reversed, starboard_reversed))):
            named = " and ".join(("port", "starboard")[side] for side in sorted(turned))
            return turned, [
                f"{path} seems to store its {named} samples in the reverse of the usual "
                "order, so they were turned round; check that the nadir is in the middle."
            ]
        if port and not starboard and port_reversed is None and not direction.fades_outwards(port):
            return turned, [
                f"{path} has only port echoes and no clear water column, so the order of "
                "its samples is in doubt; check that the nadir is in the middle."
            ]
        return turned, []

    def _echoes(self, side: int) -> dict[int, direction.Echo]:
        """Return a side's echoes by row, leaving out any too short or flat to show a direction."""
        echoes, counts = {}, self.pair.traces["samples"][:, side]
        rows = self.inspected_rows[counts[self.inspected_rows] >= direction.PROFILE_BINS]
        some = (rows[n : n + self.rows_at_once] for n in range(0, len(rows), self.rows_at_once))
        padded = (x for at in some for x in self.pair.read(self.pair.traces[at, side]))
        for row, samples in zip(rows.tolist(), padded, strict=True):
            start, length = self.columns.starts[row, side], self.columns.lengths[row, side]
            altitude, bottom = self.pair.pings["altitude"][row], math.nan
            if self.columns.measured and start < altitude < start + length:
                bottom = (altitude - start) / length * counts[row]
            if np.ptp(profile := magnitude(samples[: counts[row]])):
                echoes[row] = direction.Echo(profile, bottom)
        return echoes


def inspected_rows(n_pings: int) -> Integers:
    """Return a few pings spread over the recording, on which to settle what its headers do not."""
    return np.arange(0, n_pings, -(-n_pings // _INSPECTED_PINGS))
