"""What a client receives of the contacts: files, density, sheet and report."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pypdf
import pytest
import rasterio
import scipy
import shapely
from bs4 import BeautifulSoup
from msgspec.structs import replace
from pyproj import Transformer

from sonarfuse import Project, SonarFuseError, SonarFuseWarning
from sonarfuse._base.progress import silent
from sonarfuse.export.contacts.contact_list import ContactList
from sonarfuse.export.pictures.contact_crops import ContactCropper
from sonarfuse.export.pictures.contact_symbols import contact_symbols
from sonarfuse.export.records.settings_record import report_command
from sonarfuse.export.report.contact_pages import MOST_PICTURED, pictured
from sonarfuse.operations.options import SURVEY_KEYWORDS, study_of
from sonarfuse.operations.public.picks import rename_kind
from sonarfuse.store.contact_records import MAX_KINDS
from sonarfuse.store.folder import Folder
from tests.contacts.picking import fused, pick
from tests.project.conftest import _in_a_scratch_folder  # noqa: F401
from tests.support import save_geotiff
from tests.survey.mosaics import CRS, NORTH, ROCK, WEST, add_mosaic, filled, read_polygons

A, B = "simulated-1", "=simulated <b>2</b>"
REASON = "=A1, seen on <i>video</i>"


def add_image(project, name, shape, east=0, south=0, pixel=(1, 1), bright=None):
    pixels = np.random.default_rng(len(name)).integers(1, 60, shape, np.uint8)
    if bright:
        pixels[bright] = 255
    transform = rasterio.Affine(pixel[0], 0, WEST + east, 0, -pixel[1], NORTH - south)
    project.add(save_geotiff(Path(f"{name}.tif").resolve(), pixels, transform=transform, crs=CRS))


def load(project, expert, *picks):
    """Load picks of (east, south, kind, certainty, length)."""
    rows = [(WEST + east, NORTH - south, *rest) for east, south, *rest in picks]
    with Path("picks.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("easting", "northing", "kind", "certainty", "length"), *rows])
    project.contacts("picks.csv", expert=expert)


def listed(project, **options):
    return ContactList.of(study_of(Folder(project.path), options, SURVEY_KEYWORDS), silent)


def cells(project, **options):
    """Return by the metres east and south of its corner each cell's count and searched share."""
    found = listed(project, **options).density
    x, y = found.ground.to_map @ tuple(found.cells.T[::-1])
    said = zip(found.counts.tolist(), found.searched.tolist(), strict=True)
    return dict(zip(zip(x - WEST, NORTH - y, strict=True), said, strict=True))


def sheet_text(out):
    return " ".join(pypdf.PdfReader(out / "survey_sheet.pdf").pages[0].extract_text().split())


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    """Cells with 6, 5 and 0 boulders and half a cell, and a far image that nobody searched."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("delivered"))
        project = Project.new(folder / "p")
        add_image(project, "near", (50, 175))
        add_image(project, "far", (50, 50), south=100)
        boulders = [(east, 10, "boulder", "sure", 1) for east in range(4, 96, 8)]
        wreck = 120, 30, "wreck", "sure"
        load(project, A, *boulders, (*wreck, 10), (140, 40, "debris", "not sure", ""))
        load(project, B, *boulders[:-1], (*wreck, 14), (160, 20, "boulder", "not sure", ""))
        found = fused(project)
        rejected = [
            x
            for x, east in zip(found.identifiers, found.x - WEST, strict=True)
            if east in (92, 160)
        ]
        project.rule_contacts(rejected, kind="nothing", reason=REASON)
        project.survey("out", polygons="shp")
        project.report("out")
    return project, folder / "out"


def test_every_contact_is_a_point_though_nobody_painted(delivered):
    points, columns = read_polygons(delivered[1] / "survey_contacts.gpkg")
    rows = {p.x - WEST: {k: v[n] for k, v in columns.items()} for n, p in enumerate(points)}
    assert len(rows) == 15
    wreck, rejected = rows[120], rows[92]
    assert (wreck["final"], wreck["n_picks"], wreck["n_experts"]) == ("wreck", 2, 2)
    assert wreck["confidence"] == pytest.approx(8 / 9 + 1 / 45, abs=1e-5)
    assert (wreck["length_m"], wreck["lines"], wreck["seen_by"]) == (12, "near", f"{A}; {B}")
    assert (rejected["final"], rejected["decision"]) == ("nothing", "boulder")
    assert np.isnan(rejected["confidence"]) and rejected["decision_confidence"] > 0.5
    assert (rejected["missed_by"], rejected["reason"]) == (B, REASON)
    assert rows[140]["final"] == "undecided"
    style = ElementTree.parse(delivered[1] / "survey_contacts.qml")
    assert set(columns["final"]) <= {x.get("value") for x in style.iter("category")}


def test_no_file_of_classes_is_written_if_nobody_painted(delivered):
    maps = {x.name for x in delivered[1].iterdir() if x.suffix in (".tif", ".h5", ".shp", ".png")}
    assert maps == {"survey_n_looks.tif", "survey_boulder_counts.tif"}


def test_picks_on_an_image_off_the_survey_are_said_to_be_left_out():
    project = Project.new("p")
    add_image(project, "a", (20, 20))
    add_image(project, "bb", (20, 20), east=50)
    load(project, A, *((east, 5, "boulder", "sure", "") for east in (5, 55, 65)))
    project.place(image="bb", leave_out=True)
    for write in project.survey, project.report:
        with pytest.warns(SonarFuseWarning, match="leave out 2 picks .*: bb"):
            write("out")


def test_a_file_with_thousands_of_picks_at_one_spot_is_refused():
    project = Project.new("p")
    add_image(project, "a", (20, 20))
    with pytest.raises(SonarFuseError, match="5,001 picks lie at one spot"):
        load(project, A, *((6 + n / 1e4, 6, "boulder", "sure", "") for n in range(5001)))
    assert not project.info()["picks"]


def test_the_table_has_both_coordinates_and_no_formula(delivered):
    with (delivered[1] / "survey_contacts.csv").open(encoding="utf-8-sig") as file:
        rows = {float(row["easting"]) - WEST: row for row in csv.DictReader(file)}
    degrees = Transformer.from_crs(CRS, 4326, always_xy=True).transform(WEST + 120, NORTH - 30)
    assert [float(rows[120][x]) for x in ("longitude", "latitude")] == pytest.approx(degrees, 1e-8)
    assert (rows[120]["kind"], rows[120]["height_m"], rows[120]["crs"]) == ("wreck", "", CRS)
    assert (rows[160]["seen_by"], rows[160]["reason"]) == (f"'{B}", f"'{REASON}")


def test_density_counts_final_boulders_and_is_empty_where_nobody_searched(delivered):
    with rasterio.open(delivered[1] / "survey_boulder_counts.tif") as raster:
        assert raster.transform == rasterio.Affine(50, 0, WEST, 0, -50, NORTH)
        assert raster.read(1, masked=True).tolist() == [[6, 5, 0, 0], [None] * 4, [None] * 4]
    squares, columns = read_polygons(delivered[1] / "survey.gpkg", "boulder_density")
    assert squares[1].equals(shapely.box(WEST + 50, NORTH - 50, WEST + 100, NORTH))
    assert columns["class"].tolist() == ["more than 5", "1 to 5", "0", "0"]
    assert columns["searched"].tolist() == [1, 1, 1, 0.5]


def test_options_choose_the_cell_the_experts_and_the_images(delivered):
    project = delivered[0]
    assert cells(project, density_cell=100) == {(0, 0): (11, 0.5), (100, 0): (0, 0.375)}
    assert set(listed(project, experts=[A]).columns["seen_by"]) == {A}
    assert listed(project, images=["far"]) is None


def test_too_many_cells_are_refused():
    project = Project.new("p")
    add_image(project, "a", (20, 20), pixel=(100, 100))
    load(project, A, (10, 10, "boulder", "sure", ""))
    with pytest.raises(SonarFuseError, match="4,000,000 density cells of 1 m"):
        project.survey("out", density_cell=1)


def test_the_sheet_keys_counts_and_names_the_contacts(delivered):
    text = sheet_text(delivered[1])
    assert "boulder 11 wreck 1 undecided 1 decided as nothing, not drawn 2" in text
    assert A not in text
    assert "Accuracy" not in text and "Each cell" not in text
    _, columns = read_polygons(delivered[1] / "survey_contacts.gpkg")
    named = dict(zip(columns["final"], columns["identifier"], strict=True))
    assert named["wreck"] in text and named["nothing"] not in text


def test_the_report_counts_compares_and_pictures_them(delivered):
    record = json.loads((delivered[1] / "report.json").read_bytes())["contacts"]
    assert {kind: n for kind, n in record["counts"].items() if n} == {
        "boulder": 11,
        "wreck": 1,
        "nothing": 2,
        "undecided": 1,
    }
    assert record["pairs"][0]["f1"] == pytest.approx(2 * 12 / (14 + 13))
    assert [(x["found"], x["rejected"]) for x in record["experts"]] == [(12, 1), (12, 1)]
    assert [(x["kind"], x["reason"]) for x in record["rulings"]] == [("nothing", REASON)] * 2
    page = BeautifulSoup((delivered[1] / "report.html").read_bytes(), "html.parser")
    cards = page.select(".card")
    assert len(cards) == 15 and all(card.img for card in cards) and "wreck" in cards[0].text
    assert B in cards[0].text and page.text.count(REASON) == 4  # on two cards, and in the log
    assert "Agreement between experts" not in page.text


def test_the_files_go_with_the_picks_and_a_picker_is_no_painter():
    project = Project.new("p", classes=["rock", "sand"])
    add_mosaic(project, "a", {A: filled(ROCK)})
    load(project, B, (10, 10, "boulder", "sure", ""))
    Folder(project.path).update(
        lambda x: replace(x, all_experts=(x.expert(A), replace(x.expert(B), simulated=True)))
    )
    with_picks = set(project.survey("out"))
    text = sheet_text(Path("out"))
    assert "readings of 1 expert." in text and "Simulated layers (1 of 2 experts)" in text
    assert B in report_command(study_of(Folder(project.path), {}), stratified=False)
    pick(project, B, "a", searched=False)
    gone = with_picks - set(project.survey("out"))
    assert {"survey_contacts.csv", "survey_boulder_counts.tif"} < {file.name for file in gone}
    assert len(gone) == 5 and not any(file.exists() for file in gone)


def test_density_follows_the_boulders_name_and_far_images_add_only_their_cells():
    project = Project.new("p")
    add_image(project, "a", (50, 50))
    add_image(project, "far", (50, 50), east=200_000, south=200_000)
    load(project, A, (10, 10, "wreck", "sure", ""))
    assert listed(project).density is None
    load(
        project, A, (30, 30, "boulder", "sure", ""), (200_010, 200_010, "Big Boulders", "sure", "")
    )
    Folder(project.path).update(lambda manifest: rename_kind(manifest, "boulder", "Stein"))
    assert cells(project) == {(0, 0): (1, 1), (200_000, 200_000): (1, 1)}


def test_of_many_contacts_the_rare_the_largest_and_the_disputed_are_pictured():
    project = Project.new("p")
    add_image(project, "a", (200, 200))
    picks = [(10 * i + 5, 10 * j + 5, "boulder", "sure", 1) for i, j in np.ndindex(20, 20)]
    picks[250], picks[300] = (*picks[250][:2], "wreck", "sure", ""), (*picks[300][:4], 3)
    load(project, A, *picks)
    load(project, B, *picks[:-1])
    shown = (found := listed(project)).points[pictured(found)] - (WEST, NORTH)
    assert len(shown) == MOST_PICTURED
    assert shown[:2].tolist() == [[125, -105], [155, -5]] and [195, -195] in shown.tolist()


def test_a_crop_has_true_proportions_and_its_pick_lies_on_the_echo():
    project = Project.new("p")
    add_image(project, "tall", (100, 400), pixel=(0.25, 1), bright=np.s_[48:52, 192:208])
    add_image(project, "coarse", (100, 100), bright=np.s_[48:52, 52:56])
    load(project, A, (1, 1, "boulder", "sure", ""))
    pick(project, A, "tall", (50, 200))
    pick(project, A, "coarse", (50, 54))
    found = fused(project)
    n = int(found.n_picks.argmax())
    cropper = ContactCropper(Folder(project.path), found.picks)
    crops = list(cropper.crops(found.x[n], found.y[n], found.picks_in(n), side=100))
    assert [(crop.image.name, crop.metres) for crop in crops] == [("tall", 20), ("coarse", 20)]
    for crop, middle in zip(crops, (0.4, 0.6), strict=True):
        rows, cols = np.nonzero(scipy.ndimage.minimum_filter(crop.picture[..., 0], 15) == 255)
        assert crop.pick_places.tolist() == [[middle, 0.5]]
        assert (cols.mean(), rows.mean()) == pytest.approx((100 * middle, 50), abs=1.5)
        assert np.ptp(rows) == pytest.approx(np.ptp(cols), abs=4)


def test_an_echo_on_bright_ground_shows_in_its_crop():
    pixels = np.random.default_rng(0).integers(1, 60, (600, 600), np.uint8)
    pixels[25:75, 25:75], pixels[48:52, 48:52] = 120, 240  # both beyond the image's white
    transform = rasterio.Affine(1, 0, WEST, 0, -1, NORTH)
    project = Project.new("p", [save_geotiff(Path("a.tif"), pixels, transform=transform, crs=CRS)])
    load(project, A, (50, 50, "boulder", "sure", ""))
    found = fused(project)
    cropper = ContactCropper(Folder(project.path), found.picks)
    (crop,) = cropper.crops(found.x[0], found.y[0], found.picks_in(0), side=100)
    assert crop.picture[[10, 50], 50, 0].tolist() == [128, 255]


def test_every_kind_has_its_own_symbol():
    assert len(set(contact_symbols([f"kind {n}" for n in range(MAX_KINDS)]).values())) == 33
