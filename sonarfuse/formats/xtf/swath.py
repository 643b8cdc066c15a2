"""One across-track grid for pings of different ranges."""

import math
from pathlib import Path

import numpy as np

from sonarfuse._base.arrays import Array, Bools
from sonarfuse.formats.xtf.pairs import Pair
from sonarfuse.formats.xtf.pings import Trace

_RANGES = (0.1, 100_000.0)  # metres
_RARE = 0.05  # so few pings may not set the size of the whole image
_OUTLIER = 20


class Swath:
    """Lengths are in metres if ``measured``, and otherwise in samples."""

    def __init__(self, path: Path, pair: Pair) -> None:
        traces = pair.traces
        self.warnings: list[str] = []
        self.ground_range = all(trace.channel.ground_range for trace in traces)
        self._shortest, self._longest = _RANGES
        if stated := [trace.reach for trace in traces if self._ranged(trace)]:
            usual = float(np.quantile(stated, 1 - _RARE, method="lower"))
            self._longest = min(self._longest, usual * _OUTLIER)
        spacings = [trace.reach / trace.samples for trace in traces if self._ranged(trace)]
        self.measured = bool(spacings)
        self.pixel = float(np.quantile(spacings or [1.0], _RARE, method="lower"))
        self._usual = float(np.median(spacings or [1.0]))
        self.half = max(math.floor(max(map(self.reach, traces)) / self.pixel + 0.5), 1)
        if 0 < len(spacings) < len(traces):
            self.warnings.append(
                f"{path} has pings without a believable range, which were given the usual sample "
                "spacing; look for rows that are out of line."
            )
        if any(trace.delayed for trace in traces):
            self.warnings.append(
                f"{path} has pings recorded after a delay, which is ignored; treat distances "
                "from the nadir as too short."
            )

    def reach(self, trace: Trace) -> float:
        return trace.reach if self._ranged(trace) else trace.samples * self._usual

    def resample(self, trace: Trace, samples: Array, altitude: float = 0.0) -> tuple[Array, Bools]:
        """One side's pixels from the nadir outwards, over a flat bed ``altitude`` below.

        Each takes the nearest sample: averaging would smooth the speckle, and a change of range
        would then look like a change of sediment.
        """
        slant = np.hypot((np.arange(self.half) + 0.5) * self.pixel, altitude)
        places = (slant * (trace.samples / self.reach(trace))).astype(np.int64)
        values = samples.take(places, mode="clip")
        valid = (places < trace.samples) & np.isfinite(values)
        return np.where(valid, values, 0), valid

    def _ranged(self, trace: Trace) -> bool:
        return self._shortest <= trace.reach <= self._longest
