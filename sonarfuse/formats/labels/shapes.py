"""Labelled shapes in an image's own coordinates, and the pixels whose centres they cover."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine

from sonarfuse._base.arrays import Bools
from sonarfuse._base.box import Shape
from sonarfuse._base.errors import InputError, counted, listing
from sonarfuse._base.names import tidy
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.formats.labels.drawing import Draw, Drawing, burn, draw_on_grid
from sonarfuse.formats.labels.drawing_order import inner_shapes_on_top, overlapping
from sonarfuse.formats.labels.file_labels import MAX_VALUES, FileLabels, Value
from sonarfuse.geo.tracing import traced
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.legend import Certainty
from sonarfuse.labels.standard_legends import label_key

Geometry = Any  # shapely's, with x the column and y the row


@dataclass(frozen=True)
class LabelledShape:
    """A geometry with the value and certainty that it is labelled with."""

    geometry: Geometry | None
    value: Value
    level: Certainty = Certainty.SURE


def named_value(name: str, background: bool = False) -> Value:
    """Return the value that a class name in a file stands for."""
    name = tidy(name) or "(empty)"
    return Value(label_key(name), name, background=background)


def polygon(points: Sequence[Sequence[float]]) -> Geometry | None:
    """Return the polygon through the points, or None if they are too few."""
    return shapely.Polygon(points) if len(points) >= 3 else None


def outline(mask: Bools, left: int = 0, top: int = 0) -> Geometry:
    """Return the polygons that cover exactly the mask's pixels."""
    pixels = np.ascontiguousarray(mask).view(np.uint8)
    return shapely.MultiPolygon(list(traced(pixels, pixels > 0, Affine.translation(left, top))[0]))


def check_size(path: Path, stated: tuple[int | None, int | None], shape: Shape) -> None:
    """Refuse a file that says it was drawn on an image of another size."""
    if None not in stated and stated != shape:
        raise InputError(
            f"{path} was drawn on an image of {stated[1]} × {stated[0]} pixels, and this one is "
            f"{shape[1]} × {shape[0]}; choose the image that it was drawn on."
        )


def rasterise(
    path: Path, labelled: Sequence[LabelledShape], shape: Shape, progress: Progress
) -> FileLabels:
    """Turn shapes into labels on an image."""
    return rasterise_with(draw_on_grid, path, labelled, shape, progress)[0]


def rasterise_with(
    draw: Draw,
    path: Path,
    labelled: Sequence[LabelledShape],
    shape: Shape,
    progress: Progress,
    within: Geometry | None = None,
) -> list[FileLabels]:
    """Turn shapes into labels on each image that ``draw`` draws on.

    Later shapes cover earlier ones, but one that larger shapes would hide wholly is drawn on top
    of them. Such shapes, and those that are left out, are counted in warnings. On a grid that
    several images share, only the area ``within`` which they lie is sure to be drawn.
    """
    frame = within or shapely.box(0, 0, shape[1], shape[0])
    shapely.prepare(frame)
    # Untangling is slow, and most of a survey's polygons miss any one image.
    given = np.array([x.geometry for x in labelled], object)
    with np.errstate(invalid="ignore"):
        is_far = (shapely.area(given) > 0) & ~shapely.intersects(frame, shapely.envelope(given))
    near = (x for x, far in zip(labelled, is_far, strict=True) if not far)
    with_area = [replace(x, geometry=a) for x in near if (a := area_of(x.geometry))]
    inside, n_far = [x for x in with_area if frame.intersects(x.geometry)], int(is_far.sum())
    values = {x.value.key: x.value for x in inside}
    if len(values) > MAX_VALUES:
        raise InputError(
            f"{path} has over {MAX_VALUES} different labels ({listing(values, 5)}); "
            "choose the column that holds the class."
        )
    drawing = _drawing(inside, list(values), shape, within)
    layers = draw(drawing, part(progress, 0, 0.7))
    covered = lost = _under_other_labels(inside, drawing.hidden, frame)
    if covered:
        order = inner_shapes_on_top([x.geometry & frame for x in inside], drawing.hidden)
        reordered = [inside[place] for place in order]
        drawing = _drawing(reordered, list(values), shape, within)
        layers = draw(drawing, part(progress, 0.7, 1))
        lost = {order[place] for place in _under_other_labels(reordered, drawing.hidden, frame)}
    warnings = [
        f"{path}: left out {counted(number, 'shape')} {why}."
        for number, why in (
            (len(labelled) - len(with_area) - n_far, "with no area, such as points and lines"),
            (len(with_area) + n_far - len(inside), f"outside the image{'s' * bool(within)}"),
        )
        if number
    ]
    for places, message in (
        (covered - lost, "drew {} on top, since later and larger ones wholly covered {}"),
        (lost, "left out {}, since later ones wholly cover {}"),
    ):
        if places:
            names = listing(dict.fromkeys(inside[place].value for place in sorted(places)), 5)
            which = f"{counted(len(places), 'shape')} ({names})"
            pronoun = "it" if len(places) == 1 else "them"
            warnings.append(f"{path}: {message.format(which, pronoun)}.")
    return [FileLabels(path, tuple(values.values()), *x, tuple(warnings)) for x in layers]


def covered(area: Geometry, shape: Shape) -> Layer:
    """Return a mask of the pixels whose centres an area holds."""
    burnt = burn([area], shape, silent)
    return Layer.from_blocks(shape, ((box, numbers.astype(np.uint8)) for box, numbers in burnt))


def _drawing(
    drawn: Sequence[LabelledShape], keys: list[str], shape: Shape, within: Geometry | None
) -> Drawing:
    places = {key: place for place, key in enumerate(keys, 1)}
    value_of = np.array([0, *(places[x.value.key] for x in drawn)], np.uint8)
    level_of = np.array([0, *(x.level for x in drawn)], np.uint8)
    return Drawing([x.geometry for x in drawn], value_of, level_of, shape, within)


def _under_other_labels(
    drawn: Sequence[LabelledShape], hidden: set[int], frame: Geometry
) -> set[int]:
    """Return the hidden shapes that are over a pixel in size, and under one with another label."""
    tree, labels = (
        shapely.STRtree([x.geometry for x in drawn]),
        [(x.value.key, x.level) for x in drawn],
    )
    return {
        place
        for place in hidden
        if (drawn[place].geometry & frame).area >= 1
        and any(o > place and labels[o] != labels[place] for o in overlapping(tree, place))
    }


def area_of(geometry: Geometry | None) -> Geometry | None:
    """Return a geometry's polygons, with self-crossings untangled, or None if it has none."""
    if geometry is None or not np.isfinite(shapely.get_coordinates(geometry)).all():
        return None
    whole = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    if whole.geom_type == "Polygon":
        return whole if whole.area > 0 else None
    pieces = [piece for piece in shapely.get_parts(shapely.get_parts(whole)) if piece.area > 0]
    return shapely.union_all(pieces) if pieces else None
