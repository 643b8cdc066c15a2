"""Turning a side-scan recording into a waterfall's file and its track."""

import hashlib
import math
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from zlib_ng import zlib_ng

from sonarfuse._base.arrays import Array, Floats
from sonarfuse._base.errors import Caution, InputError, Remedy, SonarFuseWarning, StorageError
from sonarfuse._base.progress import Progress, part
from sonarfuse.formats.sidescan.fix_spacing import FOOT, spacing_in, spacing_of_fixes
from sonarfuse.formats.sidescan.readers import read_recording
from sonarfuse.formats.sidescan.recording import Recording, opened
from sonarfuse.formats.sidescan.waterfall import Waterfall, WaterfallOptions, make_waterfall
from sonarfuse.formats.sidescan.waterfall_file import options_of, write_waterfall
from sonarfuse.geo.crab import with_crab
from sonarfuse.geo.crs import LONGITUDE_LATITUDE, named_crs, parse_crs
from sonarfuse.geo.track import Track, has_positions, sonar_path
from sonarfuse.store.copies import is_same_recording
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import NO_DATA, Image
from sonarfuse.store.tracks import navigation_name, read_navigation

_OF_PINGS = "seconds", "sensor", "ship"
_HASHED_BYTES = 1 << 16


@dataclass(frozen=True)
class NewTrack:
    track: Track
    navigation: Array
    unit: float | None  # the metres in a unit of its positions, if that is known without a CRS

    def off_the_map(self) -> "NewTrack":
        return NewTrack(replace(self.track, crs=None, blank=True), self.navigation, self.unit)


@dataclass(frozen=True)
class NewLine:
    """A recording whose bottom and track are known, and whose pixels are yet to be written."""

    waterfall: Waterfall
    track: NewTrack | None
    warnings: list[Caution]

    def write(self, picture: Path, known: Sequence[Image], progress: Progress) -> None:
        """Write the waterfall as recorded."""
        # Older projects deflated long lines too, and this may be one of theirs, known by its hash.
        deflate = any(x.ground.shape == self.waterfall.shape and _is_older(x) for x in known)
        write_waterfall(picture, self.waterfall, deflate=deflate, progress=progress)


def read_line(
    file: Path, options: WaterfallOptions, crs: str | None, progress: Progress
) -> NewLine:
    """Read a recording's headers, and follow its bottom and its track."""
    recording = read_recording(file, part(progress, 0, 0.5))
    waterfall = make_waterfall(recording, options, part(progress, 0.5, 1))
    new, warnings = _checked_track(file, recording, waterfall, crs)
    if new and options.slant_correction and new.track.slant:
        new = NewTrack(replace(new.track, show_ground_range=True), new.navigation, new.unit)
    return NewLine(waterfall, new, [*waterfall.warnings, *warnings])


def _is_older(image: Image) -> bool:
    return not (image.track and image.track.sonar)


def older_copies(folder: Folder, known: Sequence[Image], new: NewTrack) -> list[Image]:
    """Return the lines with the same pings that did not note their recording, now noting it."""

    def has_same_pings(image: Image) -> bool:
        with suppress(StorageError):
            own = read_navigation(folder, image)
            return all(own[x].tobytes() == new.navigation[x].tobytes() for x in _OF_PINGS)
        return False

    return [
        replace(image, track=replace(image.track, recording=new.track.recording))
        for image in known
        if image.track and not (image.track.recording or image.track.blank)
        if image.ground.shape[0] == len(new.navigation) and has_same_pings(image)
    ]


def removed_frozen_line(
    folder: Folder, known: Sequence[Image], new: NewTrack
) -> tuple[Path, NewTrack] | None:
    """Return the file and track of a removed line that an older project froze in the same way."""
    for image in reversed(known):
        if not (image.removed and image.track and image.track.recording == new.track.recording):
            continue
        with suppress(StorageError):
            file = open_image(folder, image.as_recorded).file
            if (own := options_of(file)) and (own.slant_correction or own.normalise_gain):
                asked = new.track.frequency, new.track.show_ground_range
                if (own.frequency, own.slant_correction) == asked:
                    navigation = read_navigation(folder, image)
                    return file.path, NewTrack(image.track, navigation, new.unit)
    return None


def layers_left_behind(file: Path, manifest: Manifest, new: Image) -> list[Caution]:
    """Warn of each removed line of this recording whose layers do not fit the new waterfall."""
    return [
        f"{file} was '{old.name}' at another frequency or slant correction, so the layers of "
        "that line do not come back; to get them, add it with the choices that it had then."
        for old in manifest.all_images
        if old.removed and old.sha256 != new.sha256 and is_same_recording(old, new)
        if set(manifest.layers.get(old.id, ())) - {NO_DATA}
    ]


def recorded_track(recording: Recording, waterfall: Waterfall, crs: str | None) -> NewTrack | None:
    """Return a waterfall's track, if it has ranges. ``crs`` is for positions not in degrees."""
    if (navigation := waterfall.navigation) is None:
        return None
    if navigation.in_degrees and not (crs and parse_crs(crs).is_geographic):
        crs = named_crs(LONGITUDE_LATITUDE)
    track = Track(
        navigation_name(navigation.rows),
        crs,
        waterfall.column,
        navigation.slant,
        from_cable=navigation.from_cable,
        latency=navigation.latency,
        unapplied=navigation.unapplied,
        recording=_content_hash(recording),
        sonar=f"{recording.instrument} {waterfall.frequency:g} kHz".strip(),
        frequency=waterfall.frequency,
        started=_start(recording, navigation.rows["seconds"]),
    )
    new = NewTrack(track, navigation.rows, navigation.unit)
    return new if has_positions(navigation.rows) else new.off_the_map()


def _start(recording: Recording, seconds: Floats) -> float | None:
    dated = seconds[np.isfinite(seconds)]
    return float(dated[0] - recording.epoch) if len(dated) and recording.epoch is not None else None


def _content_hash(recording: Recording) -> str:
    """Return a hash of every byte. Checksums of its blocks take a third of SHA-256's time."""
    digest = hashlib.sha256()
    for path in (recording.path, *recording.pieces):
        with opened(path) as file:
            while block := file.read(_HASHED_BYTES):
                digest.update(struct.pack("<II", len(block), zlib_ng.crc32(block)))
    return digest.hexdigest()


def with_ping_spacing(
    image: Image, navigation: Array, earlier_crs: str | None = None, unit: float | None = 1.0
) -> Image:
    """Return a line whose pixel size along track is in true metres, whatever its positions' unit.

    A size that did not come from the positions stays, such as one that the user gave.
    """
    track, size = image.track, image.ground.pixel_size
    assert track is not None
    unscaled = spacing_of_fixes(navigation, False) or 0.0
    earlier = unscaled, unscaled * FOOT, (earlier_crs and spacing_in(navigation, earlier_crs)) or 0
    if track.blank or (size and not any(math.isclose(size[1], metres) for metres in earlier)):
        return image
    along = spacing_in(navigation, track.crs) if track.crs else unit and unscaled * unit
    size = (size[0] if size else track.pixel, along) if along else None
    return replace(image, ground=replace(image.ground, pixel_size=size))


def _checked_track(
    file: Path, recording: Recording, waterfall: Waterfall, crs: str | None
) -> tuple[NewTrack | None, list[Caution]]:
    """Return a new waterfall's track, and what the user should know of it."""
    if (new := recorded_track(recording, waterfall, crs)) is None or new.track.blank:
        return new, [
            f"{file} has no usable navigation or range, so it stays an image, off the map."
        ]
    cautions: list[Caution] = [f"{file} {note}." for note in navigation_notes(waterfall)]
    if new.track.crs is None:
        cause = f"{file} has eastings and northings but states no CRS, so it is off the map"
        return new, [SonarFuseWarning(cause, Remedy("place it, and name that", "crs")), *cautions]
    try:
        path = sonar_path(new.navigation, new.track)
    except InputError as error:
        return new.off_the_map(), [f"{file} {error}, so it stays an image, off the map."]
    new = NewTrack(with_crab(new.track, new.navigation, path), new.navigation, new.unit)
    return new, [*(f"{file} {note}." for note in path.notes), *cautions]


def navigation_notes(waterfall: Waterfall) -> list[str]:
    """End a sentence about each thing that a recording's track was made without."""
    navigation, notes = waterfall.navigation, []
    if navigation and not navigation.has_altitude:
        notes.append(
            "has neither an altitude nor a clear bottom, so ground near its track is placed too "
            "far out"
        )
    if navigation and navigation.unapplied:
        notes.append(
            f"records {', '.join(navigation.unapplied)}, which its format leaves open to more "
            "than one reading, so that was not applied"
        )
    return notes
