"""Calibrates the lines of each sonar, and levels sonars that overlap."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress

import numpy as np

from sonarfuse._base.arrays import Array, Integers
from sonarfuse._base.cores import parallel_map, parallel_stream
from sonarfuse._base.errors import StorageError
from sonarfuse._base.progress import Progress, part, steps
from sonarfuse.formats.raster.sonar_image import default_stretch
from sonarfuse.geo.calibration.correction import LineCorrection
from sonarfuse.geo.calibration.evidence import RecordedLine, calibrated_cells
from sonarfuse.geo.calibration.joint_fit import fit_sonar
from sonarfuse.geo.calibration.levelling import level_sonars
from sonarfuse.store.calibration.echoes import echoes_of, picked_along
from sonarfuse.store.folder import Folder
from sonarfuse.store.records import Image
from sonarfuse.store.tracks import placement_of, read_navigation

_VALUES_FOR_STRETCH = 1 << 20  # of all lines together
_BLOCKS_FOR_LEVEL = 100_000
_BRIGHTEST = 3.0  # white, over the median amplitude

Pair = tuple[float, float]


def fit_lines(
    folder: Folder, images: Sequence[Image], progress: Progress
) -> Iterator[tuple[Image, LineCorrection, Pair, Pair]]:
    """Yield each line with its terms, and its sonar's level and stretch. None in colour has any."""
    kinds: dict[object, list[Image]] = {}
    found = parallel_stream(partial(echoes_of, folder), images, part(progress, 0, 0.6))
    for image, echoes in zip(images, found, strict=True):
        if image.track and echoes:
            kind = image.track.sonar, image.track.frequency, echoes.kind
            kinds.setdefault(kind, []).append(image)
    sonars, stretches = [], []
    for lines, step in steps(list(kinds.values()), part(progress, 0.6, 1)):
        # A line that is left out of the survey teaches nothing, unless all are.
        teach = [not x.left_out or all(other.left_out for other in lines) for x in lines]
        loaders = [partial(_recorded, folder, *x) for x in zip(lines, teach, strict=True)]
        sonars.append(fitted := list(zip(lines, fit_sonar(loaders, step), strict=True)))
        most = _VALUES_FOR_STRETCH // len(lines)
        beds = parallel_map(partial(_bed_values, folder, most), list(compress(fitted, teach)))
        stretches.append(_stretch(np.concatenate(beds)))
    levels = level_sonars(_ground_seen(folder, sonars), stretches)
    for fitted, (level, stretch) in zip(sonars, levels, strict=True):
        yield from ((image, terms, level, stretch) for image, terms in fitted)


def _ground_seen(
    folder: Folder, sonars: Sequence[Sequence[tuple[Image, LineCorrection]]]
) -> list[list[tuple[Integers, Array]]]:
    """Return the `calibrated_cells` of each sonar's lines. A lone sonar needs none."""
    crs, seen = None, [list[tuple[Integers, Array]]() for _ in sonars]
    for found, fitted in zip(seen, sonars, strict=True):
        for image, terms in fitted:
            if len(sonars) > 1 and image.in_survey:
                line = _recorded(folder, image, True)
                if crs := crs or (line.placement.crs if line.placement else None):
                    most = _BLOCKS_FOR_LEVEL // max(map(len, sonars))
                    found.append(calibrated_cells(line, terms, crs, most))
    return seen


def _stretch(values: Array) -> tuple[float, float]:
    """Return black and white. A few bright rocks and pipes must not leave all the bed dark."""
    black, white = default_stretch(values)
    if black >= 0 and len(values):
        usual, bright = np.percentile(values, (50, 95)).tolist()
        if black < (lower := max(_BRIGHTEST * usual, bright)) < white:
            return black, lower
    return black, white


def _recorded(folder: Folder, image: Image, teaches: bool) -> RecordedLine:
    track, echoes = image.track, echoes_of(folder, image)
    assert track and echoes
    navigation, placement = read_navigation(folder, image), None
    with suppress(StorageError):  # a line that cannot be followed still teaches the beam
        placement = placement_of(folder, image)
    # Range that is cut off still teaches, since it may be all that ties a line to its neighbour.
    return RecordedLine(
        echoes.summary,
        track.pixel,
        track.slant,
        navigation["altitude"],
        placement,
        track.kept_pings(image.ground.shape[0]) if teaches else slice(0),
    )


def _bed_values(
    folder: Folder, most: int, line: tuple[Image, LineCorrection], _: Progress
) -> Array:
    """Return some calibrated values of the seabed that the line shows on the survey."""
    image, terms = line
    track, echoes = image.track, echoes_of(folder, image)
    assert track and echoes
    (n_rows, n_cols), altitudes = image.ground.shape, read_navigation(folder, image)["altitude"]
    rows, cols, kept = picked_along(n_rows), picked_along(n_cols), track.kept_pings(n_rows)
    squared = ((cols + 0.5 - n_cols / 2) * track.pixel) ** 2 - (
        np.nan_to_num(altitudes[rows, None]) * track.slant
    ) ** 2  # of the range over the ground
    bed = (squared > 0) & (squared < (track.max_range or np.inf) ** 2)
    bed &= ((rows >= kept.start) & (rows < kept.stop))[:, None] & echoes.valid
    values = terms.apply(echoes.picked, rows, cols, altitudes)[bed if bed.any() else echoes.valid]
    return np.random.default_rng(0).permutation(values)[:most].copy()
