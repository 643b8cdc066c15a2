"""A recording's navigation, and the sonar's path that follows from it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.errors import InputError, counted
from sonarfuse._base.options import Heading
from sonarfuse._base.stored import StoredRecord
from sonarfuse.geo.crs import metres_per_unit, metric_crs, parse_crs, transform_points, true_north
from sonarfuse.geo.fixes import Fixes, ping_times, usable_positions
from sonarfuse.geo.headway import headway, jitter

# One record for each row of a waterfall, as recorded. Lengths are in metres.
NAVIGATION = np.dtype(
    [
        ("seconds", "<f8"),
        ("sensor", "<f8", 2),
        ("ship", "<f8", 2),
        ("heading", "<f8"),  # degrees clockwise from true north
        ("layback", "<f8"),
        ("altitude", "<f8"),
        ("reach", "<f8"),  # over the ground
    ]
)
# Where a sonar records its altitude, that is kept beside the bottom track, to return to.
WITH_RECORDED_ALTITUDE = np.dtype([*NAVIGATION.descr, ("recorded_altitude", "<f8")])
LONGEST_LAYBACK = 20_000.0
LONGEST_LATENCY = 60.0  # seconds

_FEWEST_LAYBACKS = 3  # pings; a value in fewer is a glitch
_ON_BOARD = 20.0  # metres by which two positions on one ship may differ
_COURSE_ERROR = 0.007  # radians that jitter may leave in the smoothed course
_SMOOTHING = (3.0, 25.0)  # metres along the track, at least and at most
_STRAIGHT_ON = 0.9  # the cosine of the most that a course may change over a pause
_Ping = Annotated[int, Meta(ge=0)]


class Track(StoredRecord, frozen=True, omit_defaults=True):
    """How a waterfall is put on the map. Its navigation is in a file of the project."""

    file: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
    crs: str | None  # of the recorded positions; None until the user names it
    pixel: Annotated[float, Meta(gt=0)]  # metres of range in a column
    slant: bool  # whether that is slant range
    layback: float | None = None  # in the place of the recorded one
    heading: Heading = Heading.COURSE
    from_cable: bool = False  # the navigation's layback was worked out from the cable
    # Seconds by which each position is older than its time.
    latency: Annotated[float, Meta(ge=-LONGEST_LATENCY, le=LONGEST_LATENCY)] = 0.0
    unapplied: tuple[str, ...] = ()  # offsets in the recording, each with its value
    blank: bool = False  # it has no usable positions, and serves for its altitudes alone
    recording: str = ""  # the SHA-256 of the recording's file, if that was noted
    trim: tuple[_Ping, _Ping] | None = None  # the first and the last ping on the survey
    max_range: Annotated[float, Meta(gt=0)] | None = None  # metres over the ground, on the survey
    show_ground_range: bool = False  # only how the window draws the waterfall
    sonar: str = ""  # the instrument, as its recording names it
    frequency: float = 0.0  # kHz; 0 if unknown
    started: float | None = None  # the first ping's time, in seconds since 1970 by the sonar
    crab: float | None = None  # degrees by which the recorded heading is to starboard of the course
    heading_chosen: bool = False  # by the user, so that `add` leaves it alone

    def kept_pings(self, n_pings: int) -> slice:
        """Return the rows that the trim leaves on the survey."""
        first, last = self.trim or (0, n_pings)
        return slice(first, min(last + 1, n_pings))


@dataclass(frozen=True)
class SonarPath:
    """Where the sonar was at each ping, in a CRS of metres."""

    crs: str
    positions: Floats  # (pings, 2)
    directions: Floats  # (pings, 2), of length 1
    known: Bools
    notes: list[str]  # each ends a sentence about the recording
    layback: float  # the metres by which it was usually moved back
    under_way: Bools  # and neither waiting nor drifting
    resumed: Integers  # the first ping after each pause, which is not `known`


def sonar_path(navigation: Array, track: Track) -> SonarPath:
    """Clean and smooth the fixes, and apply the latency, the layback and the heading."""
    assert track.crs is not None
    in_degrees = parse_crs(track.crs).is_geographic
    sensor, ship = (usable_positions(navigation[x], in_degrees) for x in ("sensor", "ship"))
    recorded = sensor if _moves(sensor) else ship
    if not _moves(recorded):
        raise InputError("has no two positions that lie in its CRS")
    crs = metric_crs(recorded[np.isfinite(recorded[:, 0])], track.crs)
    if metres_per_unit(crs) != 1:
        raise InputError("has positions in a CRS that cannot be turned into metres")
    recorded, ship = (transform_points(points, track.crs, crs) for points in (recorded, ship))
    times = ping_times(navigation["seconds"])
    fixes, stated = Fixes.of(recorded, navigation["seconds"], track.latency), ~np.isnan(recorded)
    stretches = [
        _followed(own, times[pings], stated[pings, 0]) for pings, own in fixes.stretches(len(times))
    ]
    positions, course, known, under_way = map(np.concatenate, zip(*stretches, strict=True))
    layback, notes = _layback(navigation["layback"], track, recorded, ship)
    positions, directions = _towed(positions, _unit(course), layback, fixes.resumed)
    if track.heading is Heading.SENSOR:
        directions = recorded_directions(navigation["heading"], positions, crs)
    if fixes.n_jumps:
        notes.append(f"has {counted(fixes.n_jumps, 'fix', 'fixes')} off its track, now ignored")
    if not known.all():
        notes.append(f"has {counted(int((~known).sum()), 'ping')} far from any fix, off the map")
    known[fixes.resumed] = False  # their rows span the pauses
    if not known.any():
        raise InputError("has no positions that form a track")
    usual = float(np.median(layback))
    return SonarPath(crs, positions, directions, known, notes, usual, under_way, fixes.resumed)


def has_positions(navigation: Array) -> bool:
    """Say whether the sensor or the ship is recorded at two places, in any unit."""
    return any(_moves(usable_positions(navigation[x], False)) for x in ("sensor", "ship"))


def stated_laybacks(metres: Floats) -> Integers:
    """Return the pings that state a layback, or a length of cable. Some writers state few."""
    stated = np.flatnonzero((metres != 0) & (np.abs(metres) <= LONGEST_LAYBACK))
    return stated if len(stated) >= min(_FEWEST_LAYBACKS, len(metres) / 2) else stated[:0]


def _moves(points: Floats) -> bool:
    return bool(np.diff(points[np.isfinite(points[:, 0])], axis=0).any())


def _followed(fixes: Fixes, times: Floats, stated: Bools) -> tuple[Floats, Floats, Bools, Bools]:
    """Return the positions and course of pings with no pause, and which are known and under way.

    They are smoothed as if the vessel had never waited, so a wait neither shortens nor turns them.
    """
    positions, known = fixes.at(times, stated)
    of_leg, of_step = headway(positions, times, fixes.cruising, jitter(fixes.points))
    under_way = np.r_[of_leg, 1] == 1
    progress = np.r_[0, of_step.cumsum()]
    if progress[-1] < 1:
        return positions, np.zeros_like(positions), known, under_way
    sailed = fixes.points[np.interp(fixes.times, times, under_way) == 1]
    metres = _smoothing_length(sailed if len(sailed) > 3 else fixes.points)
    even = np.linspace(0, progress[-1], round(progress[-1]) + 1)
    steps = np.diff(positions, axis=0) * (of_leg * of_step)[:, None]
    steered = np.vstack([(0, 0), steps.cumsum(axis=0)])  # without the sideways drift of a wait
    positions, steered = (_interpolated(even, progress, x) for x in (positions, steered))
    a_step = np.hypot(*np.diff(positions, axis=0).T)
    usual = np.median(a_step[a_step > 0]) if a_step.any() else metres
    sigma = float(np.clip(metres / usual, 1, max(len(even) / 4, 1)))
    smooth = _smoothed(positions, sigma, sigma / 2)[1:-1]
    course = np.gradient(_smoothed(steered, sigma, sigma), axis=0)[1:-1]
    smooth, course = (_interpolated(progress, even, x) for x in (smooth, course))
    return smooth, course, known, under_way


def _interpolated(wanted: Floats, known: Floats, points: Floats) -> Floats:
    return np.column_stack([np.interp(wanted, known, axis) for axis in points.T])


def _smoothing_length(fixes: Floats) -> float:
    """Return the metres over which to smooth: only as many as the fixes' jitter needs."""
    step = max(float(np.median(np.hypot(*np.diff(fixes, axis=0).T))), 1e-3)
    in_fixes = ((jitter(fixes) / step / _COURSE_ERROR) ** 2 / (4 * np.sqrt(np.pi))) ** (1 / 3)
    return float(np.clip(max(in_fixes, 1) * step, *_SMOOTHING))


def _smoothed(positions: Floats, sigma: float, width: float) -> Floats:
    """Return positions blurred by ``width``, which is up to ``sigma``, and one more at each end."""
    # Each end is continued as the curve that it lies on, or smoothing would straighten a turn.
    pad, degree = int(4 * sigma) + 1, min(2, len(positions) - 1)
    before, after = (
        np.polynomial.polynomial.polyval(
            np.arange(-pad, 0), np.polynomial.polynomial.polyfit(np.arange(len(end)), end, degree)
        ).T
        for end in (positions[:pad], positions[::-1][:pad])
    )
    padded = np.vstack([before, positions, after[::-1]])
    return np.asarray(_blurred(padded - padded[0], width)[pad - 1 : 1 - pad] + padded[0])


def _blurred(points: Floats, sigma: float) -> Floats:
    """Do what SciPy's Gaussian filter does, whose import takes longer than placing 100 lines."""
    radius = int(4 * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = np.pad(points, ((radius, radius), (0, 0)), "symmetric")
    return np.column_stack([np.convolve(x, weights / weights.sum(), "valid") for x in padded.T])


def _layback(
    recorded: Floats, track: Track, positions: Floats, ship: Floats
) -> tuple[Floats, list[str]]:
    """Return the metres by which each ping is still to be moved back, and a note of that."""
    if track.layback is not None:
        return np.full(len(recorded), track.layback), []
    if not len(stated := stated_laybacks(recorded)):
        return np.zeros(len(recorded)), []
    usual, distances = np.median(recorded[stated]), np.hypot(*(positions - ship).T)
    apart = np.median(distances[np.isfinite(distances)]) if np.isfinite(distances).any() else 0
    if track.from_cable:  # only an estimate, so it gives way to any position of the fish's own
        what, held = "cable out for a layback", apart > min(usual / 2, _ON_BOARD)
    else:
        what, held = "a layback", abs(apart - abs(usual)) < abs(usual) / 2
    if held:
        note = f"records {what} of {usual:.4g} m that its positions already hold, so it stays"
        return np.zeros(len(recorded)), [note]
    note = f"records {what} of {usual:.4g} m, so it was moved back along its track by that"
    return np.interp(np.arange(len(recorded)), stated, recorded[stated]), [note]


def _towed(
    positions: Floats, directions: Floats, metres: Floats, resumed: Integers
) -> tuple[Floats, Floats]:
    """Move the pings back along the track, but not across a pause in which the vessel turned."""
    leaps, ahead = positions[resumed] - positions[resumed - 1], directions[resumed]
    straight_on = ((directions[resumed - 1] * ahead).sum(axis=1) > _STRAIGHT_ON) & (
        (leaps * ahead).sum(axis=1) > _STRAIGHT_ON * np.hypot(*leaps.T) - _SMOOTHING[0]
    )
    parts = (np.split(x, resumed[~straight_on]) for x in (positions, directions, metres))
    moved, turned = zip(*map(_moved_back, *parts), strict=True)
    return np.vstack(moved), np.vstack(turned)


def _moved_back(positions: Floats, directions: Floats, metres: Floats) -> tuple[Floats, Floats]:
    """Return the places so far back along the track, which runs straight on beyond its ends."""
    if not metres.any():
        return positions, directions
    along = np.r_[0, np.hypot(*np.diff(positions, axis=0).T).cumsum()]
    wanted = along - metres
    positions, directions = (_interpolated(wanted, along, x) for x in (positions, directions))
    beyond = wanted - np.clip(wanted, 0, along[-1])
    return positions + beyond[:, None] * directions, _unit(directions)


def recorded_directions(degrees: Floats, positions: Floats, crs: str) -> Floats:
    """Return a step of length 1 on the grid along each heading from true north."""
    stated = np.abs(degrees) <= 360
    if not degrees[stated].any():
        raise InputError("records no heading")
    angles = np.radians(np.where(stated, degrees, 0)) + true_north(positions, crs)
    return _unit(np.column_stack([np.sin(angles), np.cos(angles)]) * stated[:, None])


def _unit(vectors: Floats) -> Floats:
    """Scale vectors to length 1. One with no length takes the direction of the last that has."""
    lengths = np.hypot(*vectors.T)
    sound = np.flatnonzero(lengths > 1e-6)
    if not len(sound):
        raise InputError("has no two different positions")
    taken = sound[np.maximum(np.searchsorted(sound, np.arange(len(vectors)), "right") - 1, 0)]
    return np.asarray(vectors[taken] / lengths[taken, None])
