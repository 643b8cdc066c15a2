"""The layers that show what a survey's map rests on: its samples, its images and its rulings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import shapely
from affine import Affine

from sonarfuse._base.arrays import Array, Bools, Floats
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.analysis.accuracy.assessment import Assessment
from sonarfuse.analysis.survey_map import SurveyMap
from sonarfuse.engine.belief.decisions import NO_OPINION
from sonarfuse.export.contacts.contact_list import ContactList
from sonarfuse.export.gis.features import legend_columns
from sonarfuse.export.pictures.maps import decision_categories
from sonarfuse.export.records.disputes import verdict_text
from sonarfuse.formats.write.qgis_style import Marker, line_style, outline_style, point_style
from sonarfuse.formats.write.vector import FeatureLayer, on_map
from sonarfuse.geo.placement import in_crs
from sonarfuse.geo.tracing import traced
from sonarfuse.maps.survey import Survey
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.records import Image
from sonarfuse.store.tracks import placed

_FOOTPRINT_STEPS = 512  # along a mosaic's side
_AGREES, _DIFFERS, _NOT_COMPARED = "agrees", "differs", "not compared"
_VERDICT_MARKERS = {
    _AGREES: Marker("circle", "#ffffff", "#111111", shown=True),
    _DIFFERS: Marker("circle", "#d7191c", "#ffffff", shown=True),
    _NOT_COMPARED: Marker("circle", "#8c8c8c", "#111111", shown=True),
}


def sample_layer(whole: SurveyMap, assessments: Sequence[Assessment]) -> FeatureLayer | None:
    """Return the samples against the final map, without any that is held back and not yet shown."""
    if not assessments:
        return None
    readings, crs = assessments[0].readings, whole.plan.crs
    samples, truth, final = readings.samples, readings.truth, readings.final
    x, y = in_crs(samples.positions[:, 0], samples.positions[:, 1], samples.crs or crs, crs)
    kept = np.isfinite(x + y) & ~np.isin(np.arange(len(x)), list(samples.hidden))
    if not kept.any():
        return None
    names = {code: c.name for code, c in decision_categories(readings.legend).items()}
    compared = (truth > 0) & (final != NO_OPINION)
    counted = np.any([one.sorted_out(final)["used"] for one in assessments], axis=0)
    columns = {
        "station": _texts(origin.station for origin in samples.all_origins),
        "label": _texts(label for _, _, label in samples.points),
        "class": _texts(names.get(code, "") for code in truth),
        "code": legend_columns(readings.legend, truth)["code"],
        "map_class": _texts(names.get(code, "") for code in final),
        "verdict": _texts(
            np.select([~compared, truth == final], [_NOT_COMPARED, _AGREES], _DIFFERS)
        ),
        "held_back": readings.held_back.astype(np.int32),
        "counted": counted.astype(np.int32),
        "file": _texts(samples.all_files[origin.file].name for origin in samples.all_origins),
    }
    return FeatureLayer(
        "Point",
        crs,
        np.asarray(shapely.points(x[kept], y[kept])),
        {name: cells[kept] for name, cells in columns.items()},
        point_style("verdict", _VERDICT_MARKERS),
    )


def image_layers(survey: Survey, listed: ContactList | None) -> dict[str, FeatureLayer | None]:
    """Return the track of each line, and the footprint of each image."""
    crs, images = survey.plan.crs, survey.images
    drawn = [placed(survey.study.folder, image).lines(crs) for image in images]
    tracks = {
        image.name: shapely.MultiLineString(runs)
        for image, (_, runs) in zip(images, drawn, strict=True)
        if runs
    }
    footprints = [
        footprint(survey, image, outlines)
        for image, (outlines, _) in zip(images, drawn, strict=True)
    ]
    columns = {
        "image": _texts(image.name for image in images),
        "credit": _texts(image.credit for image in images),
        "n_searched": np.array([listed.n_searched(x) if listed else 0 for x in images], np.int32),
    }
    track_layer = FeatureLayer(
        "MultiLineString",
        crs,
        np.array(list(tracks.values()), object),
        {"image": _texts(tracks)},
        line_style("#111111"),
    )
    return {
        "tracks": track_layer if tracks else None,
        "footprints": FeatureLayer(
            "MultiPolygon", crs, np.array(footprints, object), columns, outline_style("#1f78b4")
        ),
    }


def ruling_layer(survey: Survey, whole: SurveyMap, progress: Progress) -> FeatureLayer | None:
    """Return the area of each ruling that stands, oldest first."""
    manifest, n = survey.study.manifest, survey.grid.tile
    pieces = defaultdict[str, list[Any]](list)
    ruled_blocks = [tiles for tiles, block in whole.blocks.items() if block.in_force]
    in_force = set[str]().union(*(block.in_force for block in whole.blocks.values()))
    for tiles in tracked(ruled_blocks, progress):
        for ruled in (x for x in survey.rulings_in(tiles) if x.ruling.id in in_force):
            box = ruled.layer.painted_box
            corner = Affine.translation(tiles.left * n + box.left, tiles.top * n + box.top)
            pieces[ruled.ruling.id] += _traced(ruled.layer.read(box) > 0, corner)
    rulings = {n: r for n, r in enumerate(manifest.rulings, 1) if r.id in pieces}
    if not rulings:
        return None
    areas = on_map([_area(pieces[r.id]) for r in rulings.values()], survey.grid.ground)
    columns = {
        "number": np.array(list(rulings), np.int32),
        "ruling": _texts(verdict_text(manifest, r, names={}) for r in rulings.values()),
        "reason": _texts(r.reason for r in rulings.values()),
        "time": _texts(r.time for r in rulings.values()),
    }
    style = outline_style("#c2007a", hatched=True)
    return FeatureLayer("MultiPolygon", survey.plan.crs, areas, columns, style)


def footprint(survey: Survey, image: Image, outlines: Sequence[Floats]) -> Any:
    """Return a line's swath, or the part of a mosaic that has data."""
    folder, shape = survey.study.folder, image.ground.shape
    if image.track:
        return _area(map(shapely.Polygon, outlines))
    no_data = Layers(folder).validity(survey.study.manifest, image).no_data
    if not no_data.chunks:
        return _area(map(shapely.Polygon, outlines))
    sides = np.minimum(shape, _FOOTPRINT_STEPS)
    steps = np.divide(shape, sides)
    rows, cols = (
        ((np.arange(n) + 0.5) * step).astype(int) for n, step in zip(sides, steps, strict=True)
    )
    seen = _traced(no_data.sample(rows, cols) == 0, Affine.scale(*steps[::-1]))
    to_map = partial(placed(folder, image).to_map, crs=survey.plan.crs)
    return _area(shapely.transform(seen, lambda at: np.column_stack(to_map(at[:, 1], at[:, 0]))))


def _traced(inside: Bools, transform: Affine) -> list[Any]:
    return list(traced(inside.view(np.uint8), inside, transform)[0])


def _area(polygons: Iterable[Any]) -> Any:
    """Join polygons, which may cross themselves as the swath of a turn does."""
    valid = shapely.make_valid(list(polygons), method="structure", keep_collapsed=False)
    return shapely.MultiPolygon(list(shapely.get_parts(shapely.union_all(valid))))


def _texts(cells: Iterable[str]) -> Array:
    return np.array([str(cell) for cell in cells], object)
