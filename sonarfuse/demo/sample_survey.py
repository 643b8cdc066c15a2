"""The second sample project: overlapping lines over a simulated bed, made when it is asked for."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from sonarfuse._base.arrays import Array, Bytes
from sonarfuse._base.disk.files import make_folder
from sonarfuse._base.progress import Progress, steps
from sonarfuse.analysis.accuracy.sample_stations import station_numbers
from sonarfuse.demo.simulated_bed import CLASSES, Bed, Line, Pass
from sonarfuse.demo.simulated_contacts import BedObject, ObjectsOnLine, scattered_objects
from sonarfuse.formats.raster.image_reading import ImageChoices
from sonarfuse.formats.samples.grab_samples import GrabSamples, Origin
from sonarfuse.formats.sidescan.waterfall import Waterfall
from sonarfuse.formats.sidescan.waterfall_file import write_waterfall
from sonarfuse.geo.crab import with_crab
from sonarfuse.geo.crs import named_crs
from sonarfuse.geo.track import Track
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.legend import Legend
from sonarfuse.operations.images.additions import with_pixel_size
from sonarfuse.operations.outcome import Outcome
from sonarfuse.store.details import SurveyDetails
from sonarfuse.store.folder import IMAGES, MANIFEST, Folder
from sonarfuse.store.images import read_new_image
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import FORMAT, Manifest
from sonarfuse.store.records import Expert, new_id
from sonarfuse.store.settings import Settings
from sonarfuse.store.tracks import navigation_name, write_navigation

CRS, ORIGIN = "EPSG:32630", (450_000.0, 5_500_000.0)
SEED = 14
LINES = (
    Line((0, 0), 72, 300),
    Line((266, 150), 252, 300, altitude=8.5, gains=((0, -3), (170, 5))),
    Line((-37, 114), 72, 300, gains=((0, -4),)),
    Line((70, -40), -12, 270, turn=75, gains=((0, 2),)),
)

_ID = "sample-survey"
_N_SAMPLES = 80
_APART = 5.0  # metres
_WRECK, _FIELD = (55.0, 43.0), (200.0, 102.0)
_SETTINGS = Settings(cell=2.0, min_area=20.0, smooth=True)
_DETAILS = SurveyDetails(title="Seabed sediments of a simulated bay", sonar="Simulated side-scan")


def make_sample_survey(folder: Folder, progress: Progress) -> Outcome[None]:
    """Simulate the sample survey in a folder, unless it is there already."""
    if not ((folder.path / MANIFEST).exists() and folder.read().id == _ID):
        bed, errors = Bed(SEED), (0.8, 1.0, 1.15)
        with folder.drafted("the sample") as draft:
            simulate_project(
                draft,
                bed,
                LINES,
                len(errors),
                lambda seen, e, n: seen.reading(e, n, errors[e]),
                progress,
                sample_objects(bed),
            )
            stored = {"settings": _SETTINGS, "details": _DETAILS, "grab_samples": _samples(bed)}
            draft.update(lambda now: replace(now, id=_ID, **stored))
    return Outcome(None)


def simulate_project(
    folder: Folder,
    bed: Bed,
    lines: Sequence[Line],
    n_experts: int,
    read: Callable[[Pass, int, int], Bytes],
    progress: Progress,
    objects: Sequence[BedObject] = (),
) -> None:
    """Make a project of simulated lines. ``read`` gives an expert's codes on a line, by number.

    If there are ``objects``, the experts search every line for them.
    """
    experts = tuple(
        Expert(f"simulated-{n}", f"simulated-{n}", True) for n in range(1, n_experts + 1)
    )

    def fill(manifest: Manifest) -> Manifest:
        for number, (line, step) in enumerate(steps(lines, progress)):
            seen, name = Pass(bed, line), f"line-{number + 1}"
            shown, file = (
                ObjectsOnLine(seen, objects),
                make_folder(folder.path / IMAGES) / f"{name}.tif",
            )
            write_waterfall(file, _waterfall(seen.picture(number, shown.echoes)))
            write_navigation(folder, navigation := line.navigation(ORIGIN))
            track = Track(navigation_name(navigation), named_crs(CRS), line.pixel, slant=True)
            image = replace(
                read_new_image(folder, file, name, step, ImageChoices(no_data="none")).record,
                track=with_crab(track, navigation),
                credit="Simulated.",
            )
            image = with_pixel_size(image, (line.pixel, line.spacing))
            manifest = manifest.with_image(image)
            for place, expert in enumerate(experts):
                layer = Layer.from_array(read(seen, place, number))
                if objects:
                    layer.set_picks(shown.picks(place, number))
                manifest = Layers(folder).write_successor(manifest, image, expert.id, layer)
        return manifest

    folder.create(Manifest(FORMAT, new_id(), Legend.of(CLASSES), all_experts=experts), fill)


def sample_objects(bed: Bed) -> list[BedObject]:
    """Return a wreck with debris round it, a field of boulders, and some that lie alone."""
    rng = np.random.default_rng(SEED)
    debris, field = rng.normal(_WRECK, 14, (9, 2)), rng.normal(_FIELD, (20, 11), (70, 2))
    alone = rng.uniform((-40, -40), (300, 240), (70, 2))
    return scattered_objects(bed, np.vstack([_WRECK, debris, field, alone]), rng)


def _samples(bed: Bed) -> GrabSamples:
    """Draw points at random along the straight lines, each with its true class."""
    rng, points = np.random.default_rng(SEED), []
    for number in range(_N_SAMPLES):
        positions, headings, _ = LINES[number % 3].path()
        ping, across = rng.integers(10, len(positions) - 10), rng.uniform(-40, 40)
        points.append(
            positions[ping] + across * np.array([np.cos(headings[ping]), -np.sin(headings[ping])])
        )
    x, y = np.round(points, 1).T
    labels = (CLASSES[code - 1] for code in bed.classes(x, y))
    found = zip((x + ORIGIN[0]).tolist(), (y + ORIGIN[1]).tolist(), labels, strict=True)
    # One with a close neighbour would give that away, so only lone ones are shown.
    stations = station_numbers(np.column_stack([x, y]), [Origin()] * _N_SAMPLES, _APART)
    lone = np.flatnonzero(np.bincount(stations)[stations] == 1)
    held = tuple(sorted(set(range(_N_SAMPLES)) - set(lone[::3][: _N_SAMPLES // 4].tolist())))
    return GrabSamples("simulated samples", named_crs(CRS), tuple(found), (), held, hold_back=0.75)


def _waterfall(picture: Array) -> Waterfall:
    return Waterfall(picture.shape, lambda rows: (picture[rows], picture[rows] > 0), None, 400)
