import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely

from sonarfuse import Project, SonarFuseWarning
from sonarfuse.formats.sidescan.frozen import in_ground_range
from sonarfuse.formats.sidescan.readers import read_recording
from sonarfuse.formats.sidescan.waterfall import WaterfallOptions, make_waterfall
from sonarfuse.formats.sidescan.waterfall_file import write_waterfall
from sonarfuse.store.backdrop_pictures import backdrop_picture
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.tracks import placed, samples_on
from tests.support import REAL_DATA, needs_real_data, save_picture
from tests.survey.lines import HOME, N_PINGS, spot, target_error, to_crs, write_line

TARGET = spot(HOME, 100, 22)
DATE_LINE = (179.9999, -17.0)


def every_second(n, recorded):
    return {"at": recorded[max((n + 3) // 10 * 10 - 3, 0)]}


def noisy(n, recorded):
    return {"at": recorded[n // 5 * 5] + np.random.default_rng(n // 5).normal(0, 2e-6, 2)}


def missing(n, recorded):
    return {"at": (0, 0)} if n < 25 or 140 < n < 190 else {}


def jumps(n, recorded):
    return {"at": recorded[n] + (0.3 if n == 0 else 0.001)} if n == 0 or 170 < n < 190 else {}


def image_of(project, place=0):
    return Folder(project.path).read().images[place]


@pytest.mark.parametrize(
    ("line", "options", "said"),
    [
        ({}, (), ""),
        ({}, ("--slant-correction",), ""),
        ({"heading": 200}, (), ""),
        ({"crs": "EPSG:32630"}, ("--crs", "EPSG:32630"), ""),
        ({"crs": "EPSG:27700"}, ("--crs", "EPSG:27700"), ""),
        ({"crs": "EPSG:3857"}, ("--crs", "EPSG:3857"), ""),
        ({"edit": every_second}, (), ""),
        ({"edit": noisy}, (), ""),
        ({"edit": missing}, (), ""),
        ({"edit": jumps}, (), "20 fixes off its track"),
        ({"edit": lambda n, at: {"at": (0, 0), "ship": at[n]}}, (), ""),
        ({"edit": lambda *_: {"altitude": 0}}, (), ""),
        ({"edit": lambda *_: {"heading": 77}}, (), ""),
        ({"reach": lambda n: 30 if n < 100 else 50}, (), ""),
        ({"turn": 70, "edit": every_second}, (), ""),
        ({"turn": -120}, ("--slant-correction",), ""),
    ],
)
def test_a_target_lands_where_it_is(run, line, options, said):
    project = Project.new("p")
    err = run("add", "p", write_line("a.xtf", TARGET, **line), *options).err
    assert said in err if said else err == ""
    assert target_error(project, TARGET) < 0.35


def test_lines_across_the_date_line_make_one_small_map():
    target = spot(DATE_LINE, 45, 25)
    lines = [write_line(f"{h}.xtf", target, DATE_LINE, h) for h in (90, 10)]
    project = Project.new("p", lines)
    assert max(target_error(project, target, images=[name]) for name in ("90", "10")) < 0.35
    with rasterio.open(project.mosaic("both.tif", pixel=1)) as mosaic:
        assert max(mosaic.shape) < 120


def test_a_target_seen_from_three_lines_is_one_patch_in_its_cell():
    middles = {0: spot(TARGET, 90, 15), 120: spot(TARGET, 30, 25), 250: spot(TARGET, 160, 30)}
    lines = [
        write_line(f"{h}.xtf", TARGET, at, h, turn=h / 5, edit=every_second)
        for h, at in middles.items()
    ]
    project = Project.new("p", lines, classes=["sand", "rock"])
    for image in Folder(project.path).read().images:
        sonar = open_image(Folder(project.path), image)
        mask = 1 + (sonar.read(sonar.box).values[..., 0] > 15_000).astype(np.uint8)
        project.import_(save_picture(Path("m.png"), mask), expert="simulated-1", image=image.name)
    project.survey("out", cell=0.5, only=["decision"])
    with rasterio.open("out/survey_decision.tif") as fused:
        rock = np.transpose(fused.xy(*np.nonzero(fused.read(1) == 2)))
    assert np.hypot(*(rock.mean(axis=0) - to_crs(*TARGET))) < 0.5
    assert len(rock) * 0.25 == pytest.approx(np.pi, rel=0.3)


@pytest.mark.parametrize("applied", [False, True])
def test_a_recorded_layback_is_applied_once(run, applied):
    def edit(n, recorded):
        ship = spot(recorded[n], 30, 25)
        return {"layback": 25, "ship": ship, "at": recorded[n] if applied else ship}

    said = run("new", "p", write_line("a.xtf", TARGET, edit=edit)).err
    assert ("already hold" if applied else "moved back") in said
    assert target_error(Project("p"), TARGET) < 0.35
    run("place", "p", "--image", "a", "--layback", 5)
    assert target_error(Project("p"), TARGET) == pytest.approx(5 if applied else 20, abs=0.35)


def test_the_recorded_heading_is_true_and_is_used_on_request(run):
    def crabbing(n, recorded):
        return {"at": spot(HOME, 50, (n - 149) / 4)}

    abeam = spot(HOME, 120, 30)
    project = Project.new("p", write_line("a.xtf", abeam, edit=crabbing))
    assert target_error(project, abeam) > 8
    run("place", "p", "--image", "a", "--heading", "sensor")
    assert target_error(project, abeam) < 0.35


def test_a_shift_is_from_where_the_file_puts_it(run):
    project = Project.new("p", write_line("a.xtf", TARGET))
    for shift, error in (("3,-4", 5), ("3,-4", 5), ("0,0", 0)):
        run("place", "p", "--image", "a", "--shift", shift)
        assert target_error(project, TARGET) == pytest.approx(error, abs=0.3)


def test_a_line_in_metres_waits_for_its_crs(run, refused):
    assert "states no CRS" in run("new", "p", write_line("a.xtf", TARGET, crs="EPSG:32630")).err
    assert "no stated CRS" in refused("mosaic", "p", "--out", "m.tif")
    assert "--crs" in refused("place", "p", "--image", "a", "--shift", "1,1")
    assert "no two positions" in refused("place", "p", "--image", "a", "--crs", "EPSG:4326")
    run("place", "p", "--image", "a", "--crs", "EPSG:32630")
    assert target_error(Project("p"), TARGET) < 0.35


def test_a_line_with_no_navigation_stays_an_image_and_says_so(run):
    lost = write_line("lost.xtf", TARGET, edit=lambda *_: {"at": HOME})
    assert "stays an image" in run("new", "p", lost, write_line("a.xtf", TARGET)).err
    assert [image["placed"] for image in Project("p").info()["images"]] == [False, True]
    assert "leaves out 1 image" in run("mosaic", "p", "--out", "m.tif").err


@pytest.mark.parametrize("gain", [1, np.linspace(0.8, 1.2, 320)], ids=["as recorded", "evened"])
def test_an_older_waterfall_takes_its_track_from_its_own_recording(run, refused, gain):
    scanned = read_recording(Path(write_line("a.xtf", TARGET)))
    frozen = in_ground_range(scanned, make_waterfall(scanned, WaterfallOptions()))
    values = (frozen.values / gain).astype(np.float32)
    write_waterfall(
        Path("old.tif"),
        dataclasses.replace(frozen, read=lambda rows: (values[rows], frozen.valid[rows])),
    )
    with rasterio.open("old.tif", "r+") as file:
        file.update_tags(
            XTF_SLANT_CORRECTION="yes", XTF_NORMALISE_GAIN="yes" if np.ndim(gain) else "no"
        )
    project = Project.new("p", "old.tif")
    other = write_line("b.xtf", TARGET, reach=lambda _: 45)
    assert "does not give the picture" in refused("place", "p", "--image", "old", "--from", other)
    run("place", "p", "--image", "old", "--from", "a.xtf")
    assert target_error(project, TARGET) < 0.35


@pytest.mark.parametrize("turn", [0, 150])
def test_finding_a_pixel_undoes_placing_it(turn):
    project = Project.new("p", write_line("a.xtf", TARGET, turn=turn))
    placement = placed(Folder(project.path), image_of(project))
    rows, cols = np.random.default_rng(0).uniform((0, 2), (N_PINGS, 318), (2000, 2)).T
    x, y = placement.to_map(rows, cols, placement.crs)
    assert np.array_equal(np.isnan(x), np.abs(cols - 160) < 24)
    found = placement.locate(x, y, placement.crs)
    again = np.hypot(
        *np.subtract(
            placement.to_map(found.rows, found.cols, placement.crs),
            (x[found.points], y[found.points]),
        )
    )
    assert len(found.points) > 0.99 * np.isfinite(x).sum() and np.quantile(again, 0.98) < 0.01
    ground = np.sqrt(((found.cols - 160) / 4) ** 2 - 36)
    reach = np.sqrt(40**2 - 36)
    expected = np.interp(ground, [0, 6, 0.8 * reach, reach], [0.1, 1, 1, 0.1])
    assert np.quantile(np.abs(found.quality - expected), 0.98) < 0.01


def test_polygons_and_samples_from_a_gis_land_on_the_waterfall(run):
    project = Project.new("p", write_line("a.xtf", TARGET, turn=60))
    ring = shapely.Polygon([spot(TARGET, azimuth, 1) for azimuth in range(0, 360, 10)])
    for name, shape in (("rock", ring), ("grab", shapely.Point(TARGET))):
        feature = {
            "type": "Feature",
            "geometry": shape.__geo_interface__,
            "properties": {"class": "rock"},
        }
        Path(f"{name}.geojson").write_text(json.dumps(feature))
    run("import", "p", "rock.geojson", "--expert", "simulated-1")
    run("samples", "p", "grab.geojson")
    folder = Folder(project.path)
    sonar = open_image(folder, image_of(project))
    bright, rock = (
        sonar.read(sonar.box).values[..., 0] > 15_000,
        project.layer("simulated-1", "a")[0] == 1,
    )
    assert (bright & rock).sum() / (bright | rock).sum() > 0.75
    ((row, col, _),) = samples_on(folder, folder.read().grab_samples, image_of(project)).values()
    assert bright[int(row), int(col)]
    assert "waterfall's pixels" in run("fuse", "p", "--out", "f").err


def test_the_other_frequency_is_a_backdrop_that_travels_in_a_pack(run):
    with pytest.warns(SonarFuseWarning, match="also holds"):
        project = Project.new("p", write_line("a.xtf", TARGET, second=True))
    assert "100 kHz" in run("backdrop", "p", "a.xtf", "--image", "a").out
    pack = project.pack(expert="simulated-1", out="pack")
    project.path.rename("gone")
    folder, image = Folder(pack.path), image_of(pack)
    pictures = open_image(folder, image), backdrop_picture(folder, image, image.backdrops[0])
    own, other = (np.argwhere(p.read(p.box).values[..., 0] > 15_000).mean(axis=0) for p in pictures)
    assert np.abs(own - other).max() < 1
    assert pack.check() == [] and target_error(pack, TARGET) < 0.35


def test_a_damaged_track_is_named_and_can_be_made_again(run, refused):
    project = Project.new("p", write_line("a.xtf", spot(HOME, 0, 9), heading=77))
    (file,) = (project.path / "tracks").iterdir()
    file.write_bytes(file.read_bytes()[:-8] + bytes(8))
    assert "the track of a, is missing or damaged" in project.check()[0]
    assert "damaged" in refused("mosaic", "p", "--out", "m.tif")
    run("place", "p", "--image", "a", "--from", "a.xtf")
    assert project.check() == []


@needs_real_data
@pytest.mark.parametrize("name", ["scotsman-iver2", "turning"])
def test_a_real_line_covers_its_length_times_its_swath(run, name):
    run("new", "p", REAL_DATA / "xtf" / f"{name}.xtf")
    (image,) = Project("p").info()["images"]
    with rasterio.open(Project("p").mosaic("m.tif", pixel=0.5)) as mosaic:
        area = np.isfinite(mosaic.read(1)).sum() / 4
    assert area == pytest.approx(
        image["rows"] * image["cols"] * np.prod(image["pixel_size"]), rel=0.2
    )
