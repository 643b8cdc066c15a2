"""What a client's GIS gets: codes, the whole job in one file, and EMODnet's Shapefile."""

import sqlite3
import struct
from contextlib import closing
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pypdf
import pytest
import shapely

from sonarfuse import Project, SonarFuseError, SonarFuseWarning
from sonarfuse.formats.labels.legend_table import read_legend_table, write_legend_table
from sonarfuse.labels.eunis import eunis_habitats
from sonarfuse.labels.standard_legends import standard_named
from sonarfuse.store.folder import Folder
from tests.contacts.picking import A, pick
from tests.survey.mosaics import CRS, NORTH, WEST, add_mosaic, filled, read_polygons, write_shapes

JOB = "out/survey.gpkg"


def mapped(legend, west, east):
    """Return a project of one image, whose halves have the classes of these names."""
    project = Project.new("p", legend=legend)
    add_mosaic(project, "a", {A: filled(0)})
    halves = (shapely.box(0, 0, 32, 64), west), (shapely.box(32, 0, 64, 64), east)
    project.import_(write_shapes("halves.geojson", *halves), expert=A, image="a", replace=True)
    Folder(project.path).update(lambda manifest: manifest.with_settings(cell=4.0))
    return project


def load_samples(project, **options):
    rows = (f"{WEST + 4 + 16 * (n % 4)},{NORTH - 4 - 16 * (n // 4)},rock\n" for n in range(16))
    Path("grabs.csv").write_text("easting,northing,class\n" + "".join(rows))
    project.samples("grabs.csv", crs=CRS, **options)
    return Folder(project.path).read().grab_samples


def rows_of(columns, *names):
    return list(zip(*(columns[name].tolist() for name in names), strict=True))


def test_the_whole_job_is_one_styled_file_that_comes_back_in(run):
    project = mapped("eunis", "sand and muddy sand", "rock")
    load_samples(project)
    pick(project, A, "a", (10, 10))
    ruled = shapely.box(8, 40, 16, 48)
    project.rule(write_shapes("r.geojson", (ruled, "mixed sediment")), reason="Seen on video")
    project.details(client="Harbour & Co", revision="B")
    project.survey("out")

    names = ["sediments", "contacts", "boulder_density", "samples", "footprints", "rulings"]
    assert pyogrio.list_layers(JOB)[:, 0].tolist() == [*names, "layer_styles"]
    assert len(pyogrio.list_layers("out/survey_polygons.gpkg")) == 1
    shapes, columns = read_polygons(JOB, "sediments")
    assert shapely.equals(shapes, read_polygons()[0]).all()
    assert sorted(columns["code"]) == ["A3/A4", "A5.2", "A5.4"]
    assert dict(rows_of(columns, "code", "description"))["A5.2"].startswith("Under 5 % gravel")
    assert set(rows_of(read_polygons(JOB, "samples")[1], "map_class", "verdict", "counted")) == {
        ("rock", "agrees", 1),
        ("sand and muddy sand", "differs", 1),
    }
    (area,), columns = read_polygons(JOB, "rulings")
    assert area.equals(shapely.box(WEST + 8, NORTH - 48, WEST + 16, NORTH - 40))
    assert rows_of(columns, "ruling", "reason") == [("painted mixed sediment", "Seen on video")]
    assert read_polygons(JOB, "footprints")[0][0].area == pytest.approx(64 * 64)

    said = pyogrio.read_info(JOB, "sediments")["dataset_metadata"]
    assert (said["CLIENT"], said["REVISION"], said["TITLE"]) == ("Harbour & Co", "B", "p")
    sheet = pypdf.PdfReader("out/survey_sheet.pdf")
    assert f"Made on {date.fromisoformat(said['DATE'])}" in sheet.pages[0].extract_text()
    assert Path.cwd().name not in f"{said}{sheet.metadata}{sheet.pages[0].extract_text()}"
    assert said["METHOD"].startswith("Each cell of 4 m shows")
    with closing(sqlite3.connect(JOB)) as file:
        query = "SELECT f_table_name, styleQML FROM layer_styles WHERE useAsDefault"
        styles = {name: ElementTree.fromstring(x)[0] for name, x in file.execute(query)}
    assert list(styles) == names and styles["samples"].get("attr") == "verdict"

    assert "differ nowhere" in run("rule", "p", JOB, "--reason", "GIS").out
    project.import_(JOB, expert="simulated-2", image="a")
    project.survey("again", experts=["simulated-2"])
    assert shapely.equals(shapes, read_polygons("again/survey_polygons.gpkg")[0]).all()


def test_the_job_and_the_sheet_name_no_expert():
    project = mapped("eunis", "sand and muddy sand", "rock")
    pick(project, A, "a", (10, 10))
    project.import_(
        write_shapes("other.geojson", (shapely.box(0, 0, 64, 64), "rock")),
        expert="simulated-2",
        image="a",
    )
    project.settle(expert=A, reason="Nearer the grabs")
    project.survey("out")
    assert set(read_polygons(JOB, "rulings")[1]["ruling"]) == {"took the reading of an expert"}
    assert A.encode() in Path("out/survey_contacts.gpkg").read_bytes()
    sheet = pypdf.PdfReader("out/survey_sheet.pdf")
    for name in (A, "simulated-2"):
        assert name.encode() not in Path(JOB).read_bytes()
        assert name not in f"{sheet.metadata}{sheet.pages[0].extract_text()}"


def test_held_back_samples_reach_neither_the_job_nor_that_of_a_pack():
    project = mapped("eunis", "sand and muddy sand", "rock")
    samples = load_samples(project, hold_back=0.5)
    seen = set(map(tuple, np.delete(samples.positions, samples.held_back, axis=0).tolist()))
    assert len(seen) == 8
    project.pack(expert=A, out="pack", with_samples=True)
    for source, counted in ((project, 0), (Project.open("pack"), 1)):
        source.survey(out := f"of-{source.path.name}")
        points, columns = read_polygons(f"{out}/survey.gpkg", "samples")
        assert {(point.x, point.y) for point in points} == seen
        assert set(rows_of(columns, "held_back", "counted")) == {(0, counted)}


def test_a_legend_file_gives_codes_and_descriptions_to_a_shapefile():
    Path("legend.csv").write_text(f"name,code,Description\nsand,S,{'é' * 200}\nrock,,\n", "utf-8")
    project = mapped("legend.csv", "sand", "rock")
    project.fuse("out", polygons="shp", csv=False)
    columns = read_polygons("out/a_polygons.shp")[1]
    assert rows_of(columns, "code", "descriptio") == [("S", "é" * 127), (None, None)]
    write_legend_table(Path("again.csv"), Folder(project.path).read().legend)
    assert read_legend_table(Path("again.csv")).classes[0].description == "é" * 200


def test_emodnet_gets_its_columns_in_degrees():
    mapped("eunis", "sand and muddy sand", "rock").survey(
        "out", polygons="emodnet", map_id="ie001042"
    )
    shapes, columns = read_polygons("out/survey_polygons.shp")
    assert pyogrio.read_info("out/survey_polygons.shp")["crs"] == "EPSG:4326"
    assert shapely.total_bounds(shapes) == pytest.approx([-4.531, 54.138] * 2, abs=0.002)
    assert rows_of(columns, "GUI", "POLYGON", "HAB_TYPE", "COMP_TYPE") == [
        ("IE001042", 1, "A5.2", "single habitat"),
        ("IE001042", 2, "A3/A4", "data inconclusive"),
    ]
    header = Path("out/survey_polygons.dbf").read_bytes()[32 : 32 * (len(columns) + 1)]
    kinds = dict(zip(columns, struct.iter_unpack("11xc4xB15x", header), strict=True))
    assert [kinds[name] for name in ("GUI", "ORIG_HAB", "HAB_TYPE", "DET_DATE")] == [
        (b"C", 8),
        (b"C", 254),
        (b"C", 20),
        (b"D", 8),
    ]


def test_emodnet_gets_other_classes_as_they_are_and_no_shadow():
    project = mapped("paper", "ripple", "shadow")
    with pytest.warns(SonarFuseWarning) as told:
        project.survey("out", polygons="emodnet")
    for words, warning in zip(("XX000000", "for ripple", "2,048 m²"), told, strict=True):
        assert words in str(warning.message)
    columns = read_polygons("out/survey_polygons.shp")[1]
    assert rows_of(columns, "GUI", "POLYGON", "ORIG_HAB", "ORIG_CLASS", "HAB_TYPE") == [
        ("XX000000", 1, "ripple", "Local classification", None)
    ]
    with pytest.raises(SonarFuseError, match="six digits"):
        project.survey("out", polygons="emodnet", map_id="IE42")
    with pytest.raises(SonarFuseError, match="export the survey"):
        project.fuse("maps", polygons="emodnet")


def test_emodnet_gets_the_whole_code_of_each_class_that_has_one():
    Path("own.csv").write_text(
        f"name,code\nsand,{(code := 'A5.231/A5.232/A5.233/A5.234')}\nweed,W\n"
    )
    with pytest.warns(SonarFuseWarning, match="HAB_TYPE is empty for weed"):
        mapped("own.csv", "sand", "weed").survey("out", polygons="emodnet", map_id="IE001042")
    assert read_polygons("out/survey_polygons.shp")[1]["HAB_TYPE"].tolist() == [code, None]


def test_folk_is_translated_to_eunis_and_look_alike_codes_are_not():
    found = eunis_habitats(standard_named("folk7").legend).values()
    assert [f"{x.relation}{'/'.join(x.codes)}" for x in found] == (
        ["<A5.3", "<A5.3", "#A5.2/A5.3", "<A5.2", "=A5.1", "=A5.4", "#A3/A4"]
    )
    for codes, n_found in (("A1 A2", 0), ("A3 A5.23", 2), ("MC52 X", 1)):
        Path("own.csv").write_text("name,code\none,{}\ntwo,{}\n".format(*codes.split()))
        assert len(eunis_habitats(read_legend_table(Path("own.csv")))) == n_found


def test_a_search_that_found_nothing_is_delivered_as_an_empty_list():
    project = Project.new("p")
    add_mosaic(project, "a", {A: filled(0)}, pixels=filled(9) * (np.arange(64) < 40), nodata=0)
    pick(project, A, "a")
    names = {file.name for file in project.survey("out")}
    assert not names & {"survey_final.tif", "survey_polygons.gpkg", "survey_boulder_counts.tif"}
    assert len(Path("out/survey_contacts.csv").read_text("utf-8").splitlines()) == 1
    assert pyogrio.read_info("out/survey_contacts.gpkg")["features"] == 0
    (footprint,), columns = read_polygons(JOB, "footprints")
    assert footprint.equals(shapely.box(WEST, NORTH - 64, WEST + 40, NORTH))
    assert columns["n_searched"].tolist() == [1]
    text = " ".join(pypdf.PdfReader("out/survey_sheet.pdf").pages[0].extract_text().split())
    assert "searched" in text
    project.report("report")
