"""How high the sonar flew: the recorded altitude, checked against the first bottom return."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy

from sonarfuse._base.arrays import Floats
from sonarfuse._base.errors import counted
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.formats.xtf.echoes import Echoes, strength
from sonarfuse.formats.xtf.pairs import Row
from sonarfuse.formats.xtf.swath import Swath

_TOLERATED_SHARE = 0.05
_TOLERATED_PIXELS = 3
_STEADYING_PINGS = 9
_CONTRASTS = (4, 100)  # of bed to water: the least that counts, and the most that matters
_PULSE_SHARE = 0.1  # of the range, within which the outgoing pulse has died away


def altitudes(
    path: Path, rows: Sequence[Row], step: int, swath: Swath, echoes: Echoes, progress: Progress
) -> tuple[Floats | None, list[str]]:
    """An altitude for each row (every ``step``-th ping) and warnings; None if most have none."""
    recorded = np.array([_recorded(row, swath) for row in rows])
    error = _recorded_error(swath, echoes)
    heights = recorded.copy() if error is None else np.full(len(rows), math.nan)
    missing = np.flatnonzero(np.isnan(heights))
    returns = np.array(
        [_first_return(rows[at], swath, echoes) for at in tracked(missing.tolist(), progress)]
    )
    found = missing[np.isfinite(returns)]
    heights[found] = returns[np.isfinite(returns)]
    known = np.flatnonzero(np.isfinite(heights))
    if 2 * len(known) < len(rows):
        return None, []
    heights = np.interp(np.arange(len(rows)), known, heights[known])
    # A fish or a mast comes and goes within a few pings, and the bed does not.
    steady = scipy.ndimage.median_filter(heights, _STEADYING_PINGS // step | 1, mode="nearest")
    heights[missing] = steady[missing]
    if error is not None:
        return heights, [
            f"{path} records an altitude about {error:.2g} m off its first bottom return, so that "
            "return was tracked instead; check the picture along the nadir."
        ]
    if len(missing):
        return heights, [
            f"{path} has no usable altitude for {len(missing):,} of {counted(len(rows), 'ping')}, "
            "so the first bottom return or neighbouring pings gave it; check the picture along "
            "the nadir."
        ]
    return heights, []


def _recorded(row: Row, swath: Swath) -> float:
    reach = max(swath.reach(trace) for trace in row.sides if trace)
    return row.ping.altitude if swath.measured and 0 < row.ping.altitude < reach else math.nan


def _recorded_error(swath: Swath, echoes: Echoes) -> float | None:
    """How far the altimeter typically is from a clear bottom return, if too far to be used."""
    seen = np.array([_first_return(row, swath, echoes) for row in echoes.probes])
    errors = np.abs(seen - [_recorded(row, swath) for row in echoes.probes])
    both = np.isfinite(errors)
    if 2 * both.sum() <= len(errors):
        return None
    tolerated = np.maximum(_TOLERATED_SHARE * seen[both], _TOLERATED_PIXELS * swath.pixel)
    return float(np.median(errors[both])) if np.median(errors[both] / tolerated) > 1 else None


def _first_return(row: Row, swath: Swath, echoes: Echoes) -> float:
    """The range at which the quiet after the outgoing pulse ends for good, or NaN."""
    sides = [swath.resample(trace, echoes.read(trace)) for trace in row.sides if trace]
    heard = np.sum([valid for _, valid in sides], axis=0)
    if not heard.any():
        return math.nan
    total = np.sum([strength(values) for values, _ in sides], axis=0)
    profile = (total / np.maximum(heard, 1))[: np.flatnonzero(heard)[-1] + 1]
    window = max(len(profile) // 200, 3) | 1
    smooth = scipy.ndimage.uniform_filter1d(profile, window)
    near = smooth[: math.ceil(len(smooth) * _PULSE_SHARE)]
    bed = np.quantile(smooth, 0.9)
    water = max(np.quantile(near, 0.25), bed / _CONTRASTS[1])
    if bed <= water * _CONTRASTS[0]:
        return math.nan
    threshold = math.sqrt(water * bed)
    quiet = int(np.argmax(near < threshold))
    # Staying loud tells the bed from the thin echo of the surface.
    run = 4 * window + 1
    loud = scipy.ndimage.minimum_filter1d(smooth >= threshold, run, origin=-(run // 2))[quiet:]
    if not loud.any():
        return math.nan
    start = quiet + int(np.argmax(loud))
    start += int(np.argmax(profile[start : start + window] >= threshold))  # undo the smoothing
    return start * swath.pixel
