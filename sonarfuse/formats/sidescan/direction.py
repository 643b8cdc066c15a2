"""Tells from the echoes which end of a trace is next to the sonar."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse.formats.sidescan.water_column import bottom_indices

PROFILE_BINS = 32  # a trace with fewer samples shows nothing

_CLEAR_CORRELATION = 0.5
_CLEAR_LEAD = 0.2
_STEP_CONTRAST = 2
_ALTITUDE_TOLERANCE = 0.2
_CLEAR_VOTE = 0.3


class Echo(NamedTuple):
    """A trace's magnitudes, and the index at which the recorded altitude puts the bed."""

    profile: Floats
    bottom: float  # NaN if no altitude is recorded


def sides_are_opposed(pings: Sequence[tuple[Echo, Echo]]) -> bool:
    """Return whether port clearly runs the other way from starboard.

    Both sides hear the same water column and the same fading with range.
    """
    sides = (_of_each(_shapes, [ping[side].profile for ping in pings]) for side in (0, 1))
    shapes = zip(*sides, strict=True)
    correlations = [(a @ b, a[::-1] @ b) for a, b in shapes if a.any() and b.any()]
    if not correlations:
        return False
    as_given, turned = np.mean(correlations, axis=0)
    return bool(turned > max(_CLEAR_CORRELATION, as_given + _CLEAR_LEAD))


def ends_in_water(echoes: Sequence[Echo], strict: bool) -> bool | None:
    """Return whether the water column is at the end of the echoes; None if that is unclear.

    The sonar is at the end from which the bed begins at the recorded altitude, or failing that at
    the end with the longer quiet stretch. If ``strict``, only the altitude can speak for the end,
    and any water at the start speaks against it.
    """
    by_altitude, by_length = [], []
    forwards, backwards = (
        _of_each(_quiet_lengths, [echo.profile[::way] for echo in echoes]) for way in (1, -1)
    )
    for (profile, bottom), *lengths in zip(echoes, forwards, backwards, strict=True):
        ways = (profile, profile[::-1])
        tolerance = max(_ALTITUDE_TOLERANCE * bottom, 2)
        start, end = (int(n > 0 and abs(n - bottom) <= tolerance) for n in lengths)
        by_altitude.append(-1 if strict and lengths[0] else end - start)
        # Water holds noise; zeros may be padding beyond the range.
        start, end = (
            n if 2 * np.count_nonzero(way[:n]) >= n else 0
            for way, n in zip(ways, lengths, strict=True)
        )
        by_length.append(np.sign(end - start))
    for votes in (by_altitude, [] if strict else by_length):
        if votes and abs(np.mean(votes)) > _CLEAR_VOTE:
            return bool(np.mean(votes) > 0)
    return None


def fades_outwards(echoes: Sequence[Echo]) -> bool:
    """Return whether the echoes clearly weaken from their start to their end."""
    ramp = np.linspace(1, -1, PROFILE_BINS)
    ramp /= np.linalg.norm(ramp)
    shapes = _of_each(_shapes, [echo.profile for echo in echoes])
    return bool(np.mean(shapes @ ramp) > _CLEAR_CORRELATION)


def _of_each(measure: Callable[[Floats], Array], profiles: Sequence[Floats]) -> Array:
    """Measure the profiles of each length together, as the rows of an array."""
    lengths, found = np.array([len(x) for x in profiles]), dict[int, Array]()
    for length in set(lengths.tolist()):
        alike = np.flatnonzero(lengths == length).tolist()
        found.update(zip(alike, measure(np.array([profiles[n] for n in alike])), strict=True))
    return np.array([found[n] for n in range(len(profiles))])


def _quiet_lengths(profiles: Floats) -> Integers:
    """Return how many samples precede a sharp bottom return in each row; 0 if there is none."""
    width, lengths = max(profiles.shape[1] // PROFILE_BINS, 2), bottom_indices(profiles).clip(0)
    for row, at in enumerate(lengths.tolist()):
        before, after = profiles[row, max(at - width, 0) : at], profiles[row, at : at + width]
        if at < 2 or after.mean() <= _STEP_CONTRAST * before.mean():
            lengths[row] = 0
    return lengths


@np.errstate(divide="ignore", invalid="ignore")
def _shapes(profiles: Floats) -> Floats:
    """Return each row's coarse log brightness, centred and of unit length; zeros if it is flat."""
    size, longer = divmod(profiles.shape[1], PROFILE_BINS)
    sizes = size + (np.arange(PROFILE_BINS) < longer)
    means = np.add.reduceat(profiles, sizes.cumsum() - sizes, axis=1) / sizes
    most = means.max(axis=1, keepdims=True)
    shapes = np.log(means + most / 100)
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    return np.where(np.ptp(means, axis=1, keepdims=True) <= 1e-6 * most, 0, shapes)
