"""Polygons found along the pings, beside drawing the grid and taking every pixel to it."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
import shapely

from sonarfuse._base.progress import silent
from sonarfuse.formats.labels import shapes
from sonarfuse.formats.labels.drawing import draw_on_grid, draw_on_tracks
from sonarfuse.geo.crs import named_crs
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.placement import GridPlacement
from sonarfuse.geo.resampling import resampled
from sonarfuse.geo.track import NAVIGATION, Track
from sonarfuse.geo.track_placement import TrackPlacement
from sonarfuse.labels.legend import Certainty

CRS, CORNER, PIXEL, SIDE = named_crs("EPSG:32630"), (499_900.013, 5_600_100.007), 0.125, 1600
GRID = GridPlacement(Ground((SIDE, SIDE), (PIXEL, 0, CORNER[0], 0, -PIXEL, CORNER[1]), CRS))


def line(turn=0, slant=True, altitude=6, lost=slice(0), n_pings=300, n_cols=301):
    navigation, along = np.zeros(n_pings, NAVIGATION), np.linspace(0, 1, n_pings)
    steps = 90j / n_pings * np.exp(-1j * np.radians(turn) * along)
    path = steps.cumsum() + (500_000 + 5_599_950j)
    navigation["sensor"], navigation["seconds"] = np.c_[path.real, path.imag], 60 * along
    navigation["sensor"][lost] = 0
    navigation["altitude"], navigation["reach"] = altitude * (1 + np.sin(9 * along) / 2), 35
    track = Track("0" * 32, CRS, 0.25, slant)
    return TrackPlacement((n_pings, n_cols), track, navigation, (1.5, -2))


def labelled(areas):
    return [
        shapes.LabelledShape(area, shapes.named_value(str(n % 7)), Certainty(n % 3 + 1))
        for n, area in enumerate(areas)
    ]


def check_same(track, drawn):
    def labels(draw):
        return shapes.rasterise_with(draw, Path("map"), drawn, GRID.shape, silent)[0]

    on_grid, found = labels(draw_on_grid), labels(partial(draw_on_tracks, GRID, [track]))
    for ours, theirs in ((found.layer, on_grid.layer), (found.levels, on_grid.levels)):
        assert np.array_equal(ours.read(), resampled(theirs, GRID, track).read())
    assert (found.values, found.warnings) == (on_grid.values, on_grid.warnings)
    return found


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"slant": False, "turn": 40},
        {"turn": 400},  # so tight that the pings cross each other
        {"altitude": 30},  # some pings are all water
        {"lost": slice(80)},
        {"n_pings": 1100, "n_cols": 90, "turn": -70},
    ],
)
def test_each_pixel_has_the_shape_that_the_grid_has_under_it(how):
    random = np.random.default_rng(0)
    middles = random.uniform(400, 1200, (40, 1, 2))
    corners = middles + random.normal(0, 1, (40, 7, 2)) * np.geomspace(150, 1, 40)[:, None, None]
    ring = shapely.Point(810, 900).buffer(200, quad_segs=80) - shapely.box(760, 850, 860, 950)
    along_a_ping = shapely.box(500, 1000.2, 1100, 1001.7)
    found = check_same(line(**how), labelled([ring, *shapely.polygons(corners), along_a_ping]))
    assert len(found.layer.codes_used()) > 3


def test_a_shape_that_no_pixel_meets_is_hidden_only_if_another_covers_it():
    beside = shapely.box(100, 100, 900, 700)  # it shows only beyond the line's range
    over, under = shapely.box(400, 50, 1300, 1400), shapely.box(700, 800, 750, 850)
    (warning,) = check_same(line(), labelled([beside, under, over])).warnings
    assert "drew 1 shape (1) on top" in warning


def test_a_map_of_many_small_cells_is_found_whole():
    corners = 600.33 + 13.1 * np.mgrid[:24, :24].reshape(2, -1)
    check_same(line(turn=40), labelled(shapely.box(*corners, *corners + 13.1)))
