"""How far the sonar moved from one ping to the next."""

from collections.abc import Sequence

import numpy as np

from sonarfuse._base.arrays import Array, Floats
from sonarfuse.formats.xtf.pings import Ping

_SPACINGS = (0.001, 100.0)  # metres
_LONGEST_BASELINE = 20  # fixes: enough to outgrow their rounding, too few to cut corners
_EQUATOR_RADIUS = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669438


def ping_spacing(pings: Sequence[Ping], in_degrees: bool) -> float | None:
    """The median in metres, from the sensor's fixes, or the ship's, or else speed and time."""
    estimates = (
        _from_fixes(np.array([ping.sensor for ping in pings]), in_degrees),
        _from_fixes(np.array([ping.ship for ping in pings]), in_degrees),
        _from_speed(pings),
    )
    return next((metres for metres in estimates if _SPACINGS[0] <= metres <= _SPACINGS[1]), None)


def _from_fixes(fixes: Floats, in_degrees: bool) -> float:
    # Until the first fix arrives, writers store 0, 0.
    usable = (np.abs(fixes) <= ((360, 90) if in_degrees else 1e9)).all(axis=1) & fixes.any(axis=1)
    first, last = _baselines(fixes, np.flatnonzero(usable))
    east, north = (fixes[last] - fixes[first]).T
    if in_degrees:
        latitude = np.radians(fixes[first, 1])
        flattened = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
        radius = _EQUATOR_RADIUS / np.sqrt(flattened)
        east = np.radians((east + 180) % 360 - 180) * radius * np.cos(latitude)
        north = np.radians(north) * radius * (1 - _ECCENTRICITY_SQUARED) / flattened
    return _median(np.hypot(east, north) / (last - first))


def _from_speed(pings: Sequence[Ping]) -> float:
    """By the clock, since some writers fill SecondsPerPing with the listening time."""
    seconds = np.array([ping.seconds for ping in pings])
    first, last = _baselines(seconds[:, None], np.flatnonzero(np.isfinite(seconds)))
    interval = _median((seconds[last] - seconds[first]) / (last - first))
    return interval * _median(np.array([ping.speed for ping in pings if ping.speed > 0]))


def _baselines(readings: Floats, usable: Array) -> tuple[Array, Array]:
    """Pairs of pings some way apart, each the first with a new reading: a fix is repeated until
    the next one arrives."""
    fresh = np.ones(len(usable), bool)
    fresh[1:] = np.diff(readings[usable], axis=0).any(axis=1)
    places = usable[fresh]
    lag = min(max(len(places) // 4, 1), _LONGEST_BASELINE)
    return places[:-lag], places[lag:]


def _median(values: Floats) -> float:
    return float(np.median(values)) if len(values) else 0.0
