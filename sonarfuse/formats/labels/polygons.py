"""A GIS file's polygons as labels on an image."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from sonarfuse._base.errors import InputError, Remedy, counted, listing
from sonarfuse._base.names import natural_key
from sonarfuse._base.progress import Progress, steps
from sonarfuse.engine.belief.decisions import MIXTURE, UNDECIDED
from sonarfuse.formats.labels import shapes
from sonarfuse.formats.labels.class_numbers import checked_by_names, places_or_codes
from sonarfuse.formats.labels.drawing import Draw, draw_on_grid, draw_on_tracks
from sonarfuse.formats.labels.file_labels import FileLabels, Value, has_codes, label_value
from sonarfuse.formats.tables.reader import cell_text
from sonarfuse.formats.vector.features import Features
from sonarfuse.formats.vector.placing import crs_of, place_features
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.placement import GridPlacement, Placement
from sonarfuse.geo.track_placement import TrackPlacement
from sonarfuse.labels.legend import Certainty, Legend

CLASS_COLUMN, CERTAINTY_COLUMN = "class", "certainty"
_MOST_PIXELS = 1 << 27
_MOST_LABELS = 1000  # in a whole file, of which an image may show only some
_CLASS_COLUMNS = (CLASS_COLUMN, "classification", "hab_type", "orig_hab")  # the last two EMODnet's
# The columns in which our own polygons number their classes, and some that only ours have.
_PLACE_COLUMNS, _OUR_COLUMNS = ("final", "decision", "prediction"), ("candidates", "map_stamp")
# What the polygons of a fused map hold in the place of a class, by name and by number.
_NO_CLASS = {"mixture": MIXTURE, "undecided": UNDECIDED}
_NO_LABEL = shapes.named_value("")
_QUPATH_COLUMNS = ("objectType", "object_type", "classification.colorRGB")


def has_class_column(features: Features) -> bool:
    return any(features.find_column(name) is not None for name in _CLASS_COLUMNS)


def no_class_code(value: Value) -> int | None:
    """Return the decision that a value stands for, if it is a fused map's word for no class."""
    return (
        value.number if value.number in _NO_CLASS.values() else _NO_CLASS.get(value.key.strip("()"))
    )


class PolygonFile:
    """A GIS file's polygons, each with its class and certainty."""

    def __init__(
        self,
        features: Features,
        legend: Legend,
        field: str | Value | None,
        certainty_field: str | None,
        with_levels: bool,
    ) -> None:
        """``field`` is the column of classes, or the one value of all the polygons."""
        self.features, self._warnings = features, list[str]()
        if not any(features.geometries):
            raise InputError(f"{features.path} holds no shapes; check that its edits were saved.")
        if isinstance(field, Value):
            self.class_column, self.values = "", [field] * len(features.geometries)
        else:
            self.class_column = field or _usual_column(features, legend)
            self.values = _column_values(features, self.class_column, legend)
        if finals := features.find_column("final"):  # a fused map, and not just anyone's mixture
            self.values = list(map(_unpainted_if_no_class, self.values, finals))
        # QuPath knows nothing of maps, and its users outline areas of interest with no class.
        self._from_qupath = not features.columns.keys().isdisjoint(_QUPATH_COLUMNS)
        self.in_pixels = self._from_qupath and features.crs is None
        cells = features.find_column(CERTAINTY_COLUMN)
        if certainty_field is not None:
            cells = features.column(certainty_field, "the certainty", "certainty-field")
        self._levels = [Certainty.SURE] * len(self.values)
        if cells is not None and with_levels:
            self._levels = self._read_levels([cell_text(cell) for cell in cells])

    def labels(
        self, ground: Ground, progress: Progress, within: shapes.Geometry | None = None
    ) -> FileLabels:
        """Rasterise the polygons on an image, or at least ``within`` an area of its pixels."""
        ground = Ground(ground.shape) if self.in_pixels else ground
        return self._drawn(draw_on_grid, ground, progress, within)[0]

    def _drawn(
        self, draw: Draw, ground: Ground, progress: Progress, within: shapes.Geometry | None
    ) -> list[FileLabels]:
        features, warnings = self.features, list(self._warnings)
        placed = zip(place_features(features, ground), self.values, self._levels, strict=True)
        drawn = [shapes.LabelledShape(*shape) for shape in placed]
        labelled = [x for x in drawn if not (self._from_qupath and x.value == _NO_LABEL)]
        made = shapes.rasterise_with(draw, features.path, labelled, ground.shape, progress, within)
        if unclassified := len(drawn) - len(labelled):
            warnings.append(
                f"{features.path}: left out {counted(unclassified, 'shape')} with no class."
            )
        if ground.georeferenced and None in (crs_of(features), ground.crs):
            warnings.append(
                f"{features.path} or its image states no CRS, so both were taken to be in the same."
            )
        return [replace(labels, warnings=(*warnings, *labels.warnings)) for labels in made]

    def labels_by_track(
        self, tracks: Mapping[str, TrackPlacement], progress: Progress
    ) -> dict[str, FileLabels]:
        """Rasterise the polygons on those waterfalls that they meet, by way of a north-up grid.

        Waterfalls with like pixels share one, so that each polygon is drawn once.
        """
        groups, found = defaultdict[object, list[str]](list), dict[str, FileLabels]()
        for key, track in tracks.items():
            groups[track.crs, math.floor(math.log2(_pixel_for(track)))].append(key)
        for keys, step in steps([] if self.in_pixels else list(groups.values()), progress):
            ground, covers = _ground_under([tracks[key] for key in keys])
            tree = shapely.STRtree(place_features(self.features, ground))
            met = [keys[at] for at in np.unique(tree.query(covers, "intersects")[0])]
            within, under = shapely.union_all(covers), [tracks[key] for key in met]
            draw = partial(draw_on_tracks, GridPlacement(ground), under)
            found.update(zip(met, self._drawn(draw, ground, step, within), strict=True))
        return found

    def _read_levels(self, texts: list[str]) -> list[Certainty]:
        path = self.features.path
        if unknown := {text for text in texts if text and not Certainty.named(text)}:
            raise InputError(
                f"{path} has the certainties {listing(sorted(unknown, key=natural_key))}",
                Remedy(
                    "use sure, moderate and unsure, or 1, 2 and 3, or give one level for all",
                    "certainty",
                ),
            )
        if blank := texts.count(""):
            self._warnings.append(
                f"{path}: took {counted(blank, 'shape')} with no certainty as sure."
            )
        return [Certainty.named(text) or Certainty.SURE for text in texts]


def _pixel_for(track: Placement) -> float:
    """Return the side of a pixel that is fine enough to draw a waterfall's polygons on."""
    area = shapely.area(track.cover(track.crs)).sum()
    return max(min(track.metres) / 2, math.sqrt(area / _MOST_PIXELS))


def _ground_under(tracks: Sequence[Placement]) -> tuple[Ground, list[shapes.Geometry]]:
    """Return a grid over waterfalls of one CRS, and the area of each in its pixels."""
    crs, size = tracks[0].crs, min(map(_pixel_for, tracks))
    covers = [shapely.union_all(track.cover(crs)) for track in tracks]
    left, bottom, right, top = shapely.total_bounds(covers).tolist()
    shape = int((top - bottom) / size) + 1, int((right - left) / size) + 1
    ground = Ground(shape, (size, 0, left, 0, -size, top), crs)
    return ground, list(shapely.transform(covers, lambda at: ground.place_points(at, None)))


def _unpainted_if_no_class(value: Value, final: object) -> Value:
    if value == _NO_LABEL and final in _NO_CLASS.values():  # such ground has no code
        value = shapes.named_value(next(word for word, n in _NO_CLASS.items() if n == final))
    code = no_class_code(value)
    return replace(value, number=code, background=True) if code and code == final else value


def _usual_column(features: Features, legend: Legend) -> str:
    usual = [name for name in _CLASS_COLUMNS if features.find_column(name) is not None]
    if usual == ["hab_type", "orig_hab"]:  # the first may be a coarser translation of the second
        originals = set(map(cell_text, features.find_column("orig_hab") or ()))
        return "orig_hab" if all(map(legend.meant_by, originals)) else "hab_type"
    return usual[0] if usual else CLASS_COLUMN


def _column_values(features: Features, heading: str, legend: Legend) -> list[Value]:
    """Return the value of each cell in the column of classes."""
    # To seven digits, since 1.1 in single precision is 1.10000002.
    texts = [
        cell_text(float(f"{cell:.7g}") if isinstance(cell, float) and cell % 1 else cell)
        for cell in features.column(heading, "the class", "field")
    ]
    if len(labels := set(texts)) > _MOST_LABELS:
        raise InputError(
            f"{features.path} has {len(labels):,} different labels under '{heading}'",
            Remedy("name the column that holds the class", "field", tuple(features.columns)),
        )
    is_ours = any(map(features.find_column, _OUR_COLUMNS))
    has_places = heading.lower() in _PLACE_COLUMNS
    different = {text: _value(text, legend, has_places) for text in labels}
    values = [different[text] for text in texts]
    if is_ours:  # whose other columns still say what a polygon was before it was edited
        return values
    return checked_by_names(places_or_codes(values, legend), features.columns, legend)


def _value(text: str, legend: Legend, may_be_place: bool) -> Value:
    value = label_value(text, legend) if text else _NO_LABEL
    may_be_place = may_be_place or not (has_codes(legend) or legend.named(text))
    if may_be_place and value.key.isdecimal() and len(value.key) < 10:
        value = Value(value.key, number=int(value.key))
    return replace(value, background=value.key == "0")
