"""The figures by which a line is known, for `info` and for the table of lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from sonarfuse._base.arrays import Array
from sonarfuse._base.disk.cached_values import cached_value
from sonarfuse._base.errors import SonarFuseError
from sonarfuse._base.progress import Progress, silent, tracked
from sonarfuse.geo.crab import with_crab
from sonarfuse.geo.track import Track, sonar_path
from sonarfuse.operations.outcome import Printed
from sonarfuse.store.folder import Folder
from sonarfuse.store.records import Image
from sonarfuse.store.tracks import read_navigation

# Each with the field that it shows. Lengths are in metres.
HEADINGS = {
    "Start": "start",
    "Length": "length",
    "Range": "range",
    "kHz": "frequency",
    "Altitude": "altitude",
    "Layback": "layback",
    "Heading": "heading",
    "Less course": "heading_less_course",
    "Pings kept": "trim",
    "Max range": "max_range",
}


@dataclass(frozen=True)
class LineFacts:
    """A whole line's usual values, in metres, kHz and degrees. What is unknown is None."""

    start: str | None  # by the sonar's clock
    length: float | None
    range: float | None  # as the sonar was set, so slant range
    frequency: float | None
    altitude: float | None
    layback: float | None  # by which it is moved back, whether that is recorded or given
    heading: str
    heading_less_course: float | None
    trim: list[int] | None
    max_range: float | None
    slant_correction: bool

    def texts(self) -> list[str]:
        """Return what stands under each of `HEADINGS`."""

        def shown(value: float | None, form: str) -> str:
            return "-" if value is None else form.format(value)

        return [
            (self.start or "-").replace("T", " "),
            shown(self.length, "{:.0f} m"),
            shown(self.range, "{:.0f} m"),
            shown(self.frequency, "{:g}"),
            shown(self.altitude, "{:.1f} m"),
            shown(self.layback, "{:.1f} m"),
            self.heading,
            shown(self.heading_less_course, "{:+.0f}°"),
            "{} to {}".format(*self.trim) if self.trim else "all",
            shown(self.max_range, "{:g} m"),
        ]


def facts_of_lines(
    folder: Folder, images: Sequence[Image], progress: Progress = silent
) -> tuple[dict[str, LineFacts], list[str]]:
    """Return the facts of those images that are lines, by id, and why any could not be read."""
    facts, faults = {}, []
    for image in tracked([image for image in images if image.track], progress):
        try:
            facts[image.id] = _facts(folder, image)
        except SonarFuseError as error:
            faults.append(str(error))
    return facts, faults


def _facts(folder: Folder, image: Image) -> LineFacts:
    navigation, track = read_navigation(folder, image), image.track
    assert track is not None
    # A track names its navigation by the content.
    return cached_value([track], LineFacts, lambda: _worked_out(navigation, track))


def _worked_out(navigation: Array, track: Track) -> LineFacts:
    length = layback = start = None
    if track.crs:
        path = sonar_path(navigation, track)
        steps = np.hypot(*np.diff(path.positions, axis=0).T)
        length, layback = float(steps[path.known[1:] & path.known[:-1]].sum()), path.layback
    if track.started is not None:
        start = (datetime(1970, 1, 1) + timedelta(seconds=int(track.started))).isoformat()
    return LineFacts(
        start,
        length,
        float(np.median(np.hypot(navigation["reach"], navigation["altitude"]))) or None,
        track.frequency or None,
        float(np.median(navigation["altitude"])) or None,
        layback,
        track.heading.value,
        with_crab(track, navigation).crab if track.crab is None else track.crab,
        list(track.trim) if track.trim else None,
        track.max_range,
        track.show_ground_range or not track.slant,
    )


def printed_lines(images: Sequence[dict[str, Any]]) -> Iterator[Printed]:
    """Yield what `info` prints of its records of images: the lines, and what the survey takes."""
    if lines := [image for image in images if image["line"]]:
        yield ""
        yield [["Line", *HEADINGS], *([x["name"], *LineFacts(**x["line"]).texts()] for x in lines)]
    by_rank = sorted(images, key=lambda image: -image["on_top"])
    for title, chosen in {
        "Left out of the survey": [x for x in images if x["left_out"]],
        "On top": [x for x in by_rank if x["on_top"]],
        "Not calibrated": [x for x in lines if not x["calibrated"]],
        "Shown in ground range": [x for x in lines if x["line"]["slant_correction"]],
    }.items():
        if chosen:
            yield f"{title}: {', '.join(image['name'] for image in chosen)}"
    for image in images:
        if any(shift := image["shift"]):
            yield f"{image['name']} is shifted {shift[0]:g} m east and {shift[1]:g} m north."
