"""What makes a hundred lines quick gives the same results as the plain way."""

import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy
import shapely
from rasterio import features

from sonarfuse import Project
from sonarfuse._base.box import Box
from sonarfuse._base.errors import InputError
from sonarfuse._base.progress import silent
from sonarfuse.demo.sample_survey import CRS, ORIGIN
from sonarfuse.demo.simulated_bed import Line
from sonarfuse.formats.labels import shapes
from sonarfuse.formats.write.sparse_geotiff import compressed_tile
from sonarfuse.geo import track
from sonarfuse.geo.crs import named_crs
from sonarfuse.geo.grid_link import GridLink, cleared_under
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.placement import GridPlacement
from sonarfuse.geo.resampling import centres
from sonarfuse.geo.track_placement import TrackPlacement
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.scattered import codes_at
from sonarfuse.maps import first_picture
from sonarfuse.maps.survey_plan import SurveyPlan
from sonarfuse.store import mosaic
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.ground_layer import ground_holder
from tests.calibration.simulated import abreast, survey
from tests.survey.mosaics import add_mosaic, filled, new_project


def test_a_large_survey_is_planned_and_drafted_from_the_cache_alone(monkeypatch):
    monkeypatch.setattr(first_picture, "_MANY_IMAGES", 2)
    project = new_project()
    for n in range(2):
        add_mosaic(project, str(n), {"a": filled(0, (64, 64))}, east=900 * n)
    folder = Folder(project.path)
    project.place(image="1", shift=(30, 0))
    manifest = folder.read()
    plan = SurveyPlan.of(folder, manifest.images, manifest.settings)
    holder = ground_holder(folder, manifest)
    with monkeypatch.context() as patch:
        for owner, name in (
            (SurveyPlan, "of"),
            (first_picture, "ground_holder"),
            (mosaic, "placed"),
        ):
            patch.delattr(owner, name)
        assert first_picture.cached_plan(folder, manifest) == plan
        assert first_picture.cached_holder(folder, manifest) == holder
        first_picture.cache_first_picture(folder, manifest)
    assert first_picture.cached_plan(folder, manifest.with_settings(cell=7.0)).cell == 7


@pytest.mark.parametrize("n_pixels", [0, 20, 40_000])
def test_few_pixels_and_many_are_read_alike(n_pixels):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 9, (600, 600), np.uint8)
    rows, cols = rng.uniform(100, 600, (2, n_pixels))
    found = codes_at(Layer.from_array(codes), rows, cols)
    assert np.array_equal(found, codes[rows.astype(int), cols.astype(int)])


@pytest.mark.parametrize("sigma", [0.5, 3.3, 20])
def test_a_track_is_smoothed_as_scipy_would(sigma):
    points = np.random.default_rng(0).normal(size=(100, 2)).cumsum(axis=0)
    expected = scipy.ndimage.gaussian_filter1d(points, sigma, axis=0)
    assert track._blurred(points, sigma) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("on_the_line", [False, True])
def test_a_dab_clears_all_that_lies_under_it_on_a_turning_line(on_the_line):
    line, crs = Line((0, 0), 20, 100, turn=70, reach=32), named_crs(CRS)
    recorded = track.Track("0" * 32, crs, line.pixel, True)
    waterfall = TrackPlacement((400, 512), recorded, line.navigation(ORIGIN), (0, 0))
    to_map = 0.3, 0, ORIGIN[0] - 30, 0, -0.3, ORIGIN[1] + 90
    grid = GridPlacement(Ground((400, 512), to_map, crs))
    on, of = (waterfall, grid) if on_the_line else (grid, waterfall)
    for top, left in ((240, 150), (130, 190), (200, 300)):
        layer = Layer.from_array(np.ones(on.shape, np.uint8))
        dab = Box(top, left, top + 30, left + 30)
        stroke = Layer.from_blocks(of.shape, [(dab, np.ones(dab.shape, np.uint8))])
        expected = GridLink(on, of).read(stroke, *centres(layer.box)) > 0
        held = on.pixels_of(of, *centres(dab))
        expected[held.rows.astype(int), held.cols.astype(int)] = True
        layer.apply(cleared_under(layer, on, stroke, of))
        assert expected.any()
        assert np.array_equal(layer.read() == 0, expected)


def test_lines_that_are_read_together_are_those_of_one_at_a_time(tmp_path):
    runs = survey(0, abreast(0, 3, apart=20, length=20, reach=16, altitude=3))
    files, shares = [run.write(tmp_path / f"{n}.xtf") for n, run in enumerate(runs)], []
    together, singly = (Project.new(tmp_path / name) for name in ("together", "singly"))
    (bad := tmp_path / "bad.xtf").write_bytes(files[0].read_bytes()[:1030])
    before = set(together.path.rglob("*"))
    with pytest.raises(InputError, match=r"bad\.xtf"):
        together.add([files[0], bad, *files[1:]], crs=CRS)
    assert set(together.path.rglob("*")) == before
    together.add(files, crs=CRS, progress=shares.append)
    for file in files:
        singly.add([file], crs=CRS)
    ours, theirs = (
        [(x.name, x.sha256, x.track, x.calibration) for x in Folder(project.path).read().images]
        for project in (together, singly)
    )
    assert ours == theirs
    assert shares == sorted(shares)


@pytest.mark.parametrize("repeats", [1, 16])
def test_a_tile_is_compressed_unless_it_would_hardly_shrink(repeats):
    values = np.random.default_rng(0).rayleigh(size=(256, 256 // repeats)).astype(np.float32)
    values = values.repeat(repeats, axis=1)
    tile = compressed_tile(values, 256, np.nan)
    assert zlib.decompress(tile) == values.tobytes()
    assert len(tile) < 1.2 * len(zlib.compress(values.tobytes(), 2))


def test_blocks_inside_a_polygon_are_drawn_as_gdal_draws_them():
    shape, small = (1100, 2100), shapely.Point(1500.3, 500.1).buffer(200)
    areas = [shapely.box(-9, -9, 900, 700), shapely.box(-5, -5, 2070.2, 1060.7), small]
    labelled = [shapes.LabelledShape(x, shapes.named_value(str(x.area))) for x in areas[1:]]
    hole = shapes.LabelledShape(areas[1] - areas[0], labelled[0].value)
    for drawn in (labelled, [hole, labelled[1]]):
        expected = features.rasterize([(x.geometry, n) for n, x in enumerate(drawn, 1)], shape)
        found = shapes.rasterise(Path("map"), drawn, shape, silent).layer.read()
        assert np.array_equal(found, expected)
