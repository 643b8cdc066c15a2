"""What a frame of the sheet shows: the mosaic, the classes, the grid and the samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from affine import Affine
from matplotlib.path import Path
from PIL import Image as Picture

from sonarfuse._base.arrays import Array, Bools, Bytes, Floats
from sonarfuse._base.box import Box
from sonarfuse._base.progress import silent
from sonarfuse.analysis.boulder_density import BoulderDensity
from sonarfuse.analysis.survey_map import SurveyMap
from sonarfuse.engine.belief.decisions import NO_OPINION
from sonarfuse.export.contacts.contact_list import ContactList
from sonarfuse.export.pictures.maps import TileMap, class_map, count_map, decision_categories
from sonarfuse.export.pictures.overlay import PICTURE_SIDE
from sonarfuse.export.pictures.renderer import colour_over_grey, render_box
from sonarfuse.export.sheet.contact_face import density_picture, draw_contacts
from sonarfuse.export.sheet.frames import Frame, Place, around
from sonarfuse.export.sheet.pen import INK, QUIET, Pen, Style
from sonarfuse.formats.raster.sonar_image import ImagePart, step_for
from sonarfuse.formats.write.geotiff import Category
from sonarfuse.geo.ground import Ground, round_length
from sonarfuse.labels.colours import rgb
from sonarfuse.maps.survey import Survey
from sonarfuse.store.mosaic import survey_picture
from sonarfuse.store.tracks import placed

BARE = "#a0a0a0"  # the mosaic's middle grey
_FINEST_OUTLINED = 0.25  # mm. Smaller cells are drawn as pixels: outlines would not show
SAMPLE_RADIUS = 0.9
_OPACITY = 0.62
_DARKEST = 64  # of the mosaic, so that a class's colour shows on any ground
_PIXELS_IN_A_MM = 7
_MOST_PIXELS, _PIXELS_AT_ONCE = 40_000_000, 2048  # of a picture, and the side of a piece of it
_OVERVIEW_PIXELS = 4 * PICTURE_SIDE**2
_STRIPE, _STRIPE_PITCH = 2, 18  # pixels. Closer stripes would make a class look like two
_GRID_STEP = 55  # at most
_NUMBERS = Style(6, QUIET)
_MANY_SAMPLES = 300


@dataclass(frozen=True)
class Samples:
    """The project's samples that may be drawn, wherever they lie."""

    points: Floats  # columns and rows of the lattice
    classes: Bytes  # 0 for none
    differ: Bools  # whether the map says something else there

    @staticmethod
    def of(whole: SurveyMap) -> "Samples":
        if (samples := whole.study.manifest.grab_samples) is None:
            return Samples(np.empty((0, 2)), np.empty(0, np.uint8), np.empty(0, bool))
        places = np.array([point[:2] for point in samples.points]).reshape(-1, 2)
        classes = np.array(samples.classes(whole.study.manifest.legend), np.uint8)
        mapped = np.zeros_like(classes)
        for tiles, block in whole.blocks.items():
            mapped[block.readings.places] = whole.final[tiles][tuple(block.readings.cells.T)]
        differ = (classes > 0) & (mapped != NO_OPINION) & (mapped != classes)
        points = whole.plan.grid.ground.place_points(places, samples.crs)
        drawn = ~np.isin(np.arange(len(classes)), list(samples.hidden))
        return Samples(points[drawn], classes[drawn], differ[drawn])


def over_mosaic(colour: str) -> str:
    """Return a class's colour as it looks on the map."""
    return colour_over_grey(colour, rgb(BARE)[0], _OPACITY)


def draw_frames(
    pen: Pen,
    shown: list[Frame],
    sites: Sequence[Box],
    whole: SurveyMap,
    contacts: ContactList | None,
    instead: TileMap | BoulderDensity | None = None,
) -> None:
    """Fill the frames with the final map, or with another ``instead``, and any contacts."""
    samples, classes = Samples.of(whole), whole.study.manifest.legend.classes
    for frame in shown:
        parts = (site & frame.shown for site in sites)
        box = around([part for part in parts if not part.empty])
        if isinstance(instead, BoulderDensity):
            place, ground = frame.place_of(box), whole.plan.grid.ground.part(box)
            pen.picture(_mosaic(whole, box, _shape(place)), place, frame.place)
            pen.picture(density_picture(instead, ground, _shape(place)), place, frame.place)
        elif instead:
            draw_map(pen, instead, box, frame.place_of(box), frame.place)
        else:
            _draw_ground(pen, frame, whole, box)
        _draw_grid(pen, frame, whole.plan.grid.ground)
        if not instead:
            _draw_samples(pen, frame, samples, ["white", *(entry.colour for entry in classes)])
    if contacts:
        draw_contacts(pen, shown, contacts, whole.plan.grid.ground)


def _draw_ground(pen: Pen, frame: Frame, whole: SurveyMap, box: Box) -> None:
    """Draw a box of the final map over the mosaic."""
    place, n = frame.place_of(box), whole.plan.grid.tile
    mosaic, legend = _mosaic(whole, box, _shape(place, pen.unit)), whole.study.manifest.legend
    if n * frame.zoom * pen.unit < _FINEST_OUTLINED:
        pen.picture(mosaic, place, frame.place)
        draw_map(pen, class_map("", legend, n, whole.final), box, place, frame.place, _OPACITY)
    else:
        # The cut's own outline lies outside the frame, and passes through no corner of a cell.
        rim = np.add((box.left, box.top, box.right, box.bottom), np.array([-1, -1, 1, 1]) * 1.3)
        outlines = shapely.clip_by_rect(whole.polygons(silent).outlines, *rim.tolist())
        near = ~shapely.is_empty(outlines)
        codes = whole.patches.codes[whole.patches.codes != NO_OPINION]
        outlines, codes = outlines[near], codes[near]
        # Or the mosaic's own staircase would show round a map that covers it.
        edge = None if whole.patches.areas[NO_OPINION] else _path(frame, outlines)
        pen.picture(mosaic, place, frame.place, edge)
        for code in np.unique(codes).tolist():
            look = _fill(decision_categories(legend)[code])
            pen.shape(_path(frame, outlines[codes == code]), frame.place, **look)
    if whole.patches.totals["by_model"].any():
        by_model = {tiles: x.view(np.uint8) for tiles, x in whole.on_cells("by_model").items()}
        stripes = render_box(count_map("", n, by_model), box, _shape(place))
        rows, cols = np.ogrid[: stripes.shape[0], : stripes.shape[1]]
        stripes[..., :3] = 255
        stripes[(rows + cols) % _STRIPE_PITCH >= _STRIPE, 3] = 0
        pen.picture(stripes, place, frame.place)


def _draw_grid(pen: Pen, frame: Frame, ground: Ground) -> None:
    """Draw the frame, and lines at round coordinates with their numbers."""
    place, to_page = frame.place, Affine.translation(*frame.origin) @ Affine.scale(frame.zoom)
    to_page @= ~ground.to_map
    (west, north), (east, south) = (
        ~to_page @ corner for corner in ((place.left, place.top), (place.right, place.bottom))
    )
    step = round_length(min(_GRID_STEP, max(place.width, place.height) / 1.5) / to_page.a)
    digits, lines = max(-math.floor(math.log10(step)), 0), []
    for value in step * np.arange(math.ceil(west / step), math.floor(east / step) + 1):
        x = (to_page @ (value, north))[0]
        lines.append([(x, place.top), (x, place.bottom + 1)])
        if place.left + 3 < x < place.right - 3:
            pen.text(x, place.bottom + 1.1, f"{value:.{digits}f}", _NUMBERS, "center")
    for value in step * np.arange(math.ceil(south / step), math.floor(north / step) + 1):
        y = (to_page @ (west, value))[1]
        lines.append([(place.left - 1, y), (place.right, y)])
        if place.top + 3 < y < place.bottom - 3:
            pen.text_upwards(place.left - 1.6, y, f"{value:.{digits}f}", _NUMBERS)
    pen.strokes(lines, linewidth=0.3, alpha=0.45)
    pen.box(place, linewidth=0.8)


def _draw_samples(pen: Pen, frame: Frame, samples: Samples, colours: list[str]) -> None:
    """Draw the samples in a frame. ``colours`` go by class, with the first for none."""
    shown = _in_box(samples.points, frame.shown)
    radius = SAMPLE_RADIUS * max(min(_MANY_SAMPLES / max(shown.sum(), 1), 1) ** 0.5, 0.35)
    at = frame.on_page(samples.points)
    draw_rings(pen, at[shown & samples.differ], radius)
    for number in np.unique(samples.classes[shown]).tolist():
        draw_dots(pen, at[shown & (samples.classes == number)], radius, colours[number])


def draw_dots(pen: Pen, at: Floats, radius: float, colour: str) -> None:
    pen.dots(at, 1.35 * radius, facecolor="white", linewidth=0)
    pen.dots(at, radius, facecolor=colour, edgecolor="black", linewidth=0.65 * radius)


def draw_rings(pen: Pen, at: Floats, radius: float) -> None:
    """Mark samples that the map contradicts, in a way that shows on any colour and in grey."""
    pen.dots(at, 2 * radius, facecolor="white", edgecolor="black", linewidth=1.3 * radius)


def draw_map(
    pen: Pen,
    tile_map: TileMap,
    box: Box,
    place: Place,
    within: Place | None = None,
    opacity: float = 1,
) -> None:
    """Draw a box of a map as pixels, cut to ``within``."""
    pen.picture(render_box(tile_map, box, _shape(place), opacity=opacity), place, within)


def _shape(place: Place, unit: float = 1) -> tuple[int, int]:
    """Return a picture's rows and columns: as sharp on any paper if given the pen's ``unit``."""
    density = min(_PIXELS_IN_A_MM * unit, math.sqrt(_MOST_PIXELS / (place.width * place.height)))
    return math.ceil(place.height * density), math.ceil(place.width * density)


def _mosaic(whole: SurveyMap, box: Box, shape: tuple[int, int]) -> Bytes:
    """Return the mosaic in grey on white, with pixels no finer than half the images' own."""
    study, plan = whole.study, whole.plan
    finest = min(min(placed(study.folder, image).metres) for image in plan.images)
    most = np.multiply(box.shape, 2 * plan.lattice.metres[0] / finest)
    rows, cols = np.ceil(np.minimum(shape, most)).astype(int).tolist()
    step = step_for(Box.of(plan.grid.ground.shape), _OVERVIEW_PIXELS)
    if step <= min(box.shape[0] / rows, box.shape[1] / cols):
        # The pictures of the map are drawn over this very one, which the cache keeps.
        seen = Picture.fromarray(_grey(Survey(study, plan).picture().overview(_OVERVIEW_PIXELS)))
        part = box.left / step, box.top / step, box.right / step, box.bottom / step
        return np.asarray(seen.resize((cols, rows), Picture.Resampling.LANCZOS, part))
    to_map = plan.grid.ground.part(box).to_map
    to_map @= Affine.scale(box.shape[1] / cols, box.shape[0] / rows)
    ground = Ground((rows, cols), tuple(to_map)[:6], plan.crs)
    mosaic = survey_picture(study.folder, study.manifest, plan.images, ground, background=True)
    grey = np.empty(ground.shape, np.uint8)
    for piece in Box.of(ground.shape).blocks(_PIXELS_AT_ONCE, _PIXELS_AT_ONCE):
        grey[piece.slices] = _grey(mosaic.read(piece))
    return grey


def _grey(seen: ImagePart) -> Bytes:
    level = seen.values.mean(axis=2)
    np.nan_to_num(level, copy=False).clip(0, 1, out=level)
    level[~seen.valid] = 1
    return np.asarray(_DARKEST + (255 - _DARKEST) * level, np.uint8)


def _fill(category: Category) -> dict[str, Any]:
    fill = (*np.divide(rgb(category.colour), 255), _OPACITY)
    hatch = "//////" if category.striped else None
    return {"facecolor": fill, "edgecolor": (INK, 0.6), "linewidth": 0.2, "hatch": hatch}


def _path(frame: Frame, outlines: Array) -> Path:
    """Return polygons as one path on the page, with their holes wound the other way."""
    _, points, (rings, *_) = shapely.to_ragged_array(shapely.orient_polygons(outlines))
    codes = np.full(len(points), Path.LINETO)
    codes[rings[:-1]], codes[rings[1:] - 1] = Path.MOVETO, Path.CLOSEPOLY
    return Path(frame.on_page(points), codes)


def _in_box(points: Floats, box: Box) -> Bools:
    return np.asarray(
        ((points >= (box.left, box.top)) & (points < (box.right, box.bottom))).all(axis=1)
    )
