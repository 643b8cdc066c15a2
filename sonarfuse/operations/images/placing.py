"""Changing where images lie, and how much of each the survey takes. Labels stay on their pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from msgspec.structs import replace

from sonarfuse._base import options
from sonarfuse._base.arrays import Floats
from sonarfuse._base.errors import InputError, Remedy
from sonarfuse._base.options import Heading
from sonarfuse._base.progress import Progress, part, tracked
from sonarfuse.formats.sidescan.readers import read_recording
from sonarfuse.formats.sidescan.waterfall import WaterfallOptions
from sonarfuse.formats.sidescan.waterfall_file import options_of, waterfall_like
from sonarfuse.geo.crab import with_crab
from sonarfuse.geo.crs import (
    crs_name,
    is_local,
    is_metric,
    metres_per_unit,
    named_crs,
    offsets_in_metres,
    parse_crs,
)
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.track import LONGEST_LAYBACK, Track, sonar_path
from sonarfuse.maps.first_picture import cache_first_picture
from sonarfuse.operations.images.backdrops import with_inherited_backdrops
from sonarfuse.operations.images.recordings import (
    NewTrack,
    navigation_notes,
    recorded_track,
    with_ping_spacing,
)
from sonarfuse.operations.images.trimming import checked_max_range, trimmed
from sonarfuse.operations.outcome import Outcome, after_change
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.layers.ground_layer import with_finer_ground
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import GROUND, Image
from sonarfuse.store.tracks import read_navigation, why_not_placed, write_navigation

LONGEST_SHIFT = 100_000.0
ALL, RECORDED = "all", "recorded"


@dataclass(frozen=True)
class Placing:
    """What to change. Whatever is None stays as it is."""

    recording: Path | None = None
    crs: str | None = None
    layback: float | str | None = None  # or RECORDED
    heading: str | None = None
    shift: Sequence[float] | None = None  # metres east and north of where the file puts it
    trim: Sequence[float] | str | None = None  # as `trimmed` takes it
    max_range: float | str | None = None  # or NONE
    left_out: bool | None = None
    on_top: bool | None = None
    calibrated: bool | None = None
    show_ground_range: bool | None = None

    @property
    def moves(self) -> bool:
        return any(x is not None for x in (self.crs, self.layback, self.heading, self.shift))

    def fitted_to(self, image: Image) -> "Placing":
        """Drop what means nothing for an image, so that one request can serve a mixed lot."""
        dropped, track = list[str](), image.track
        if track is None:
            dropped += ["layback", "heading", "trim", "max_range", "show_ground_range"]
        takes_crs = self.crs is not None and _may_take_crs(image, named_crs(self.crs))
        if not takes_crs:
            dropped += ["crs"]
        if not (image.is_placed or takes_crs):
            dropped += ["layback", "heading", "shift", "trim", "max_range"]
        nothing: dict[str, Any] = dict.fromkeys(dropped)
        return Placing(**vars(self) | nothing)


def place_images(
    folder: Folder, names: Sequence[str], placing: Placing, progress: Progress, mixed: bool = False
) -> Outcome[list[Image]]:
    """Change the named images, or ALL, together or not at all, and return them as they are now.

    With ALL, or if they are ``mixed``, each takes as much of the change as applies to it.
    """
    if placing == Placing():
        raise InputError("Say what to change, such as the CRS, layback, shift or trim.")
    manifest, new, warnings = folder.read(), None, list[str]()
    if list(names) == [ALL] and not manifest.find_image(ALL):
        names, mixed = [image.name for image in manifest.images], True
    if not (names := list(dict.fromkeys(manifest.image(name).name for name in names))):
        raise InputError("There is no image to place.")
    if placing.recording is not None:
        if len(names) > 1:
            raise InputError("A recording gives the track of one image; name that one alone.")
        new = _new_track(
            folder, manifest.image(names[0]), placing, warnings, part(progress, 0, 0.5)
        )
    wanted = {x: placing.fitted_to(manifest.image(x)) if mixed else placing for x in names}
    # If it applies to none, the first says why.
    wanted = {name: x for name, x in wanted.items() if x != Placing()} or {names[0]: placing}
    return place_each(folder, wanted, progress, new, warnings)


def place_each(
    folder: Folder,
    wanted: Mapping[str, Placing],
    progress: Progress,
    new: NewTrack | None = None,
    noted: Sequence[str] = (),
) -> Outcome[list[Image]]:
    """Give each named image its own change, together or not at all."""
    warnings = list(noted)

    def change(now: Manifest) -> Manifest:
        unplaced = {x.id for x in now.images if not x.is_placed}
        rank = 1 + max(image.on_top for image in now.all_images)
        for name in tracked(list(wanted), part(progress, 0.5, 0.6)):
            own = wanted[name]
            image = _changed(folder, now.image(name), own, new, warnings)
            now = now.with_image(
                image if own.on_top is None else replace(image, on_top=rank * own.on_top)
            )
        if new:
            write_navigation(folder, new.navigation)
        if any(x.id in unplaced for x in now.placed_images):
            now, too_fine = with_finer_ground(folder, now)
            warnings.extend(too_fine)
        return with_inherited_backdrops(folder, now, unplaced)

    after = folder.update(change, part(progress, 0.6, 1))
    cache_first_picture(folder, after)
    if after.layers.get(GROUND) and (new or any(x.moves for x in wanted.values())):
        warnings.append("Paint on the survey stays where it is, and does not move with an image.")
    return after_change(folder, [after.image(name) for name in wanted], warnings)


def as_placed(image: Image, placing: Placing) -> Image:
    """Return an image with the CRS, layback, heading and shift that `place_images` would store."""
    crs = None if placing.crs is None else named_crs(placing.crs)
    return _by_track(image, placing, crs) if image.track else _by_transform(image, placing, crs)


def shift_axes(image: Image) -> Floats:
    """Return as columns what a shift of 1 m east, and of 1 m north, adds to its coordinates."""
    if image.track:
        return np.eye(2)
    return np.column_stack([_in_map_units(image.ground, step) for step in np.eye(2)])


def _changed(
    folder: Folder, before: Image, placing: Placing, new: NewTrack | None, warnings: list[str]
) -> Image:
    image = before
    if new:
        image = replace(image, track=replace(new.track, **_choices(before.track)))
        if before.track and before.track.file != new.track.file:
            warnings.append(f"{image.name} has a new bottom track, without any corrections to it.")
    if new or placing.moves:
        image = as_placed(image, placing)
    if image.track and image.track != before.track:
        navigation = new.navigation if new else read_navigation(folder, image)
        try:
            warnings += [f"{image.name} {x}." for x in sonar_path(navigation, image.track).notes]
        except InputError as error:
            raise InputError(f"{image.name} {error}, so it cannot be placed so.") from error
        if new or placing.crs:
            image = replace(image, track=with_crab(image.track, navigation))
            image = with_ping_spacing(image, navigation, before.track.crs if before.track else None)
    of_lines = placing.trim, placing.max_range, placing.show_ground_range
    if any(value is not None for value in of_lines):
        if (track := image.track) is None:
            raise InputError(f"{image.name} is not a side-scan line, so it has no pings or range.")
        if placing.trim is not None:
            navigation = new.navigation if new else read_navigation(folder, image)
            track = trimmed(track, navigation, placing.trim, image.name, warnings)
        if placing.max_range is not None:
            track = replace(track, max_range=checked_max_range(placing.max_range, track))
        if placing.show_ground_range is not None:
            track = replace(track, show_ground_range=bool(placing.show_ground_range))
            if not (track.slant or track.show_ground_range):
                warnings.append(f"{image.name} is stored in ground range, so it is shown so.")
        image = replace(image, track=track)
    switches = {"left_out": placing.left_out, "calibrated": placing.calibrated}
    return replace(image, **{name: bool(on) for name, on in switches.items() if on is not None})


def _choices(track: Track | None) -> dict[str, Any]:
    """Return what was chosen for a line, and so outlasts a new reading of its recording."""
    if track is None:
        return {}
    names = "layback", "heading", "trim", "max_range", "show_ground_range"
    by_hand = track.heading is Heading.SENSOR and not track.sonar  # older releases never took it
    chosen = {"heading_chosen": track.heading_chosen or by_hand}
    return chosen | {name: getattr(track, name) for name in names}


def _may_take_crs(image: Image, crs: str) -> bool:
    """Say whether a CRS that is named for many images can be meant for this one."""
    if (track := image.track) is None:
        return image.ground.georeferenced and (not image.ground.crs or is_local(image.ground.crs))
    in_degrees = bool(track.crs and parse_crs(track.crs).is_geographic)
    return not track.blank and in_degrees == parse_crs(crs).is_geographic


def _new_track(
    folder: Folder, image: Image, placing: Placing, warnings: list[str], progress: Progress
) -> NewTrack:
    """Read a recording as the image was read, and refuse one that gives another picture."""
    if image.ground.georeferenced:
        raise InputError(f"{image.name} is georeferenced, so it needs no track.")
    path = placing.recording
    assert path is not None
    crs = named_crs(placing.crs) if placing.crs else image.track.crs if image.track else None
    sonar = open_image(folder, image.as_recorded)
    recording, made_with = read_recording(path, part(progress, 0, 0.3)), options_of(sonar.file)
    waterfall = waterfall_like(
        recording, sonar, made_with or WaterfallOptions(), part(progress, 0.3, 1)
    )
    if waterfall is None:
        raise InputError(
            f"{path} does not give the picture of {image.name}; name the recording that it was "
            "added from."
        )
    if (new := recorded_track(recording, waterfall, crs)) is None or new.track.blank:
        raise InputError(f"{path} has no usable navigation or range.")
    warnings += [*waterfall.warnings, *(f"{image.name} {x}." for x in navigation_notes(waterfall))]
    return NewTrack(with_crab(new.track, new.navigation), new.navigation, new.unit)


def _by_track(image: Image, placing: Placing, crs: str | None) -> Image:
    track = image.track
    assert track is not None
    if track.blank:
        raise InputError(f"{image.name} {why_not_placed(image)}.")
    if (
        crs
        and track.crs
        and parse_crs(track.crs).is_geographic
        and not parse_crs(crs).is_geographic
    ):
        raise InputError(f"The positions of {image.name} are in degrees, not {crs_name(crs)}.")
    if (crs := crs or track.crs) is None:
        raise InputError(
            f"The positions of {image.name} are in no stated CRS",
            Remedy("name that", "crs", example="EPSG:32630"),
        )
    track = replace(track, crs=crs)
    if placing.layback == RECORDED:
        track = replace(track, layback=None)
    elif placing.layback is not None:
        most = LONGEST_LAYBACK
        track = replace(
            track, layback=options.measure("A layback", placing.layback, -most, most, "m")
        )
    if placing.heading is not None:
        track = replace(track, heading=Heading.parse(placing.heading), heading_chosen=True)
    return replace(image, track=track, shift=_shift(image, placing))


def _by_transform(image: Image, placing: Placing, crs: str | None) -> Image:
    if not image.ground.georeferenced or not (crs or image.ground.crs):
        option = "crs" if image.ground.georeferenced else "from"
        cause, _, remedy = why_not_placed(image).partition("; ")
        raise InputError(f"{image.name} {cause}", Remedy(remedy, option))
    if placing.layback is not None or placing.heading is not None:
        raise InputError(f"{image.name} is a mosaic, so it has no layback or heading.")
    ground, shift = (
        replace(image.ground, crs=crs or image.ground.crs, pixel_size=None),
        _shift(image, placing),
    )
    moved = (
        Affine.translation(*_in_map_units(ground, np.subtract(shift, image.shift))) @ ground.to_map
    )
    return replace(image, ground=replace(ground, transform=tuple(moved)[:6]), shift=shift)


def _in_map_units(ground: Ground, metres: Floats) -> list[float]:
    """Turn metres east and north, along the grid's axes if it is true to scale, into its units."""
    assert ground.crs is not None
    centre = np.array(ground.to_map @ (ground.shape[1] / 2, ground.shape[0] / 2))
    if is_metric(ground.crs, centre, any_unit=True):
        return list((metres / metres_per_unit(ground.crs)).tolist())
    step = 1e-4 if ground.in_degrees else 1.0
    per_unit = (
        offsets_in_metres(centre + step * np.array([(0, 0), (1, 0), (0, 1)]), ground.crs).T / step
    )
    if not np.isfinite(per_unit).all():
        raise InputError(f"The image's coordinates do not lie in {crs_name(ground.crs)}.")
    return list(np.linalg.solve(per_unit, metres).tolist())


def _shift(image: Image, placing: Placing) -> tuple[float, float]:
    if placing.shift is None:
        return image.shift
    if isinstance(placing.shift, str) or np.shape(placing.shift) != (2,):
        raise InputError(f"A shift is metres east and north, as 2.5,-1, not {placing.shift!r}.")
    east, north = (
        options.measure("A shift", x, -LONGEST_SHIFT, LONGEST_SHIFT, "m") for x in placing.shift
    )
    return east, north
