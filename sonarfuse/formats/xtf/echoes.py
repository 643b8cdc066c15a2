"""Decoding a pair's samples, from the sonar outwards."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sonarfuse._base.arrays import Array, Floats
from sonarfuse._base.errors import InputError
from sonarfuse.formats.xtf.header import PORT
from sonarfuse.formats.xtf.pairs import Pair, Row
from sonarfuse.formats.xtf.pings import Trace

_PROBES = 64
_PROBE_SAMPLES = 1 << 12
_PROFILE_BINS = 32
_CLEAR_LIKENESS = 0.5
_CLEAR_LEAD = 0.2
_MOST_WEIGHT = 64


class Echoes:
    """What the headers leave open is settled on a few pings spread over the whole recording, so
    that a preview is read just as the full image is."""

    def __init__(self, path: Path, file: BinaryIO, pair: Pair) -> None:
        self._path, self._file = path, file
        self.warnings: list[str] = []
        self.probes = pair.rows[:: -(-len(pair.rows) // _PROBES)]
        traces = pair.traces
        channels = {trace.channel.number: trace.channel for trace in traces}
        self._stored = {number: np.dtype(c.dtype(path)) for number, c in channels.items()}
        probed = [trace for row in self.probes for trace in row.sides if trace]
        if self._signed([trace for trace in probed if trace.channel.bipolar]):
            self._stored = {n: np.dtype(d.str.replace("u", "i")) for n, d in self._stored.items()}
        weights = {abs(trace.weight) for trace in traces}
        if max(weights) > _MOST_WEIGHT:
            self.warnings.append(
                f"{path} has pings with an impossible weight, which is ignored; look for rows "
                "that are too bright or too dark."
            )
        weighted = any(0 < weight <= _MOST_WEIGHT for weight in weights)
        self.dtype: np.dtype[Any] = np.result_type(
            *([np.float32] if weighted else self._stored.values())
        )
        self._port_far_first = True
        if self._port_looks_reversed():
            self._port_far_first = False
            self.warnings.append(
                f"{path} seems to store its port samples from the nadir outwards, so they were "
                "turned round; check that the nadir is in the middle."
            )

    def read(self, trace: Trace) -> Array:
        samples = self._raw(trace)
        if 0 < abs(trace.weight) <= _MOST_WEIGHT:
            samples = np.ldexp(samples.astype(np.float32), -trace.weight)
        return samples[::-1] if trace.channel.side == PORT and self._port_far_first else samples

    def _raw(self, trace: Trace) -> Array:
        size = trace.samples * trace.channel.sample_bytes
        self._file.seek(trace.offset)
        content = self._file.read(size)
        if len(content) < size:
            raise InputError(f"{self._path} has changed since it was opened; open it again.")
        return np.frombuffer(content, self._stored[trace.channel.number])

    def _signed(self, traces: list[Trace]) -> bool:
        """Many writers leave the unipolar flag unset, so the values must confirm it: read as
        unsigned, negative numbers crowd the top of the scale and leave its middle empty."""
        top = middle = 0
        for trace in traces:
            samples = self._raw(trace)[:: 1 + trace.samples // _PROBE_SAMPLES]
            if samples.dtype.kind == "u":
                share = samples / np.iinfo(samples.dtype).max
                top += int(np.count_nonzero((share > 0.75) & (share < 1)))
                middle += int(np.count_nonzero(np.abs(share - 0.5) < 0.125))
        return top > 10 * middle

    def _port_looks_reversed(self) -> bool:
        """Both sides hear the same water column and the same fading with range."""
        likeness = []
        for row in self.probes:
            if (profiles := self._profiles(row)) is not None:
                port, starboard = profiles
                likeness.append((port @ starboard, port[::-1] @ starboard))
        if not likeness:
            return False
        as_read, turned = np.mean(likeness, axis=0)
        return bool(turned > max(_CLEAR_LIKENESS, as_read + _CLEAR_LEAD))

    def _profiles(self, row: Row) -> list[Floats] | None:
        """Each side's coarse log brightness, centred and of unit length."""
        profiles = []
        for trace in row.sides:
            if trace is None or trace.samples < _PROFILE_BINS:
                return None
            bins = np.array_split(strength(self.read(trace)), _PROFILE_BINS)
            means = np.array([part.mean() for part in bins])
            if np.ptp(means) <= 1e-6 * means.max():
                return None
            profile = np.log(means + means.max() / 100)
            profile -= profile.mean()
            profiles.append(profile / np.linalg.norm(profile))
        return profiles


def strength(samples: Array) -> Floats:
    return np.abs(np.where(np.isfinite(samples), samples, 0).astype(np.float64))
