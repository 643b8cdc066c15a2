"""The sheet, and the report's first page."""

import re
from pathlib import Path

import pypdf
import pytest
from bs4 import BeautifulSoup

from sonarfuse import Project, SonarFuseError, SonarFuseWarning
from sonarfuse._base.box import Box
from sonarfuse._base.progress import silent
from sonarfuse.export.sheet import map_face
from sonarfuse.export.sheet.frames import round_scale
from sonarfuse.operations.results.survey import survey_map
from sonarfuse.store.folder import Folder
from tests.survey.judged import A, striped_project
from tests.survey.mosaics import ROCK, SAND, add_mosaic, filled, new_project

POINTS_IN_A_MM = 72 / 25.4
MARKUP = r"$x^2$ <b>Zoé & 5 %</b> \alpha {0}"


def sheet_of(project, **options):
    """Return the sheet's one page, and its text."""
    project.survey("out", **options)
    (page,) = pypdf.PdfReader("out/survey_sheet.pdf").pages
    return page, " ".join(page.extract_text().split())


def millimetres(page):
    return sorted(round(side / POINTS_IN_A_MM) for side in page.mediabox[2:])


def test_the_sheet_has_its_parts_as_real_text():
    project = striped_project()
    project.pack(expert="absent", out="pack")  # who never sends any labels
    project.details(title="Outer bay", client="Harbour board", vessel="Tern", dates="May 2026")
    page, text = sheet_of(project)
    assert millimetres(page) == [210, 297]
    assert "2 experts" in text and not re.search("absent|simulated-|M5|Consensus", text)
    for part in (
        "Outer bay",
        "Harbour board",
        "Tern",
        "May 2026",
        "WGS 84 / UTM zone 30N",
        "rock 1,024 m²",
        "silt 512 m²",
        "undecided 1,024 m²",
        "The map is right at 6 of 10 samples",
        "not independent",
        "most probable class",
        "Confidence",
    ):
        assert part in text
    assert "Simulated layers" not in text


def test_the_stated_scale_is_that_of_the_grid_on_paper():
    project = striped_project()
    project.details(paper="A3")
    page, text = sheet_of(project)
    assert millimetres(page) == [297, 420]
    eastings = {}

    def note(text, matrix, text_matrix, *_):
        if re.fullmatch(r"400\d\d\d", text.strip()):
            eastings[int(text)] = (matrix[4] + text_matrix[4]) / POINTS_IN_A_MM

    page.extract_text(visitor_text=note)
    west, east = min(eastings), max(eastings)
    stated = int(re.search(r"Scale 1:([\d,]+) on A3", text)[1].replace(",", ""))
    assert 1000 * (east - west) / (eastings[east] - eastings[west]) == pytest.approx(stated, 0.002)


@pytest.mark.parametrize(("least", "scale"), [(1000, 1000), (1001, 1500), (2300, 2500), (8e3, 1e4)])
def test_a_scale_is_rounded_up(least, scale):
    assert round_scale(least) == scale


def test_a_users_text_stays_text():
    project = Project.new("p", classes=[MARKUP, "sand"])
    add_mosaic(project, "a", {A: filled(1)})
    project.details(client=MARKUP)
    assert sheet_of(project, title=MARKUP)[1].count(MARKUP) >= 2
    assert project.details()["title"] == ""
    project.report("report")
    page = BeautifulSoup(Path("report/report.html").read_text(encoding="utf-8"), "html.parser")
    assert f"Client: {MARKUP}" in page.get_text()


def test_a_letter_that_no_font_has_is_named_and_drawn_as_its_code():
    with pytest.warns(SonarFuseWarning, match="No font on this computer has \u0378"):
        assert "Bay [U+0378]" in sheet_of(striped_project(), title="Bay \u0378")[1]


def test_without_samples_the_sheet_claims_no_accuracy_and_shows_each_site():
    project = new_project()
    add_mosaic(project, "a", {A: filled(ROCK)})
    add_mosaic(project, "b", {A: filled(SAND)}, east=100_000)
    _, text = sheet_of(project, cell=4)
    assert "its accuracy is not known" in text
    assert int(re.search(r"Scale 1:([\d,]+)", text)[1].replace(",", "")) <= 1000


def test_wrong_details_change_nothing():
    project = new_project()
    with pytest.raises(SonarFuseError, match="A4"):
        project.details(title="Bay", paper="letter")
    assert project.details()["title"] == ""


def test_the_sample_survey_says_that_it_is_simulated_and_reports_its_map_first(copy_sample_survey):
    project = Project(copy_sample_survey("sample"))
    _, text = sheet_of(project)
    assert "Simulated layers" in text and "this is an independent check" in text
    record = project.report("report")["survey"]
    page = BeautifulSoup(Path("report/report.html").read_text(encoding="utf-8"), "html.parser")
    assert page.find("img")["alt"] == "Final map of the survey"
    opening = page.select_one(".opening").get_text()
    assert f"right at {record['accuracy']['final']['right']} of 60 samples" in opening
    assert f"{record['areas_m2']['rock']:,.0f}" in opening


def test_the_mosaic_cut_from_the_pictures_is_the_one_that_the_sheet_would_draw(
    copy_sample_survey, monkeypatch
):
    whole = survey_map(Folder(copy_sample_survey("p")), {"trust": "stated"}, silent)
    rows, cols = whole.plan.grid.ground.shape
    box = Box(rows // 3, cols // 5, rows // 3 + 400, cols // 5 + 480)
    monkeypatch.setattr(map_face, "_OVERVIEW_PIXELS", rows * cols // 3)
    cut = map_face._mosaic(whole, box, (100, 120)).astype(int)
    monkeypatch.setattr(map_face, "_OVERVIEW_PIXELS", 1)
    drawn = map_face._mosaic(whole, box, (100, 120))
    assert 0 < abs(cut - drawn).mean() < abs(cut[1:] - drawn[:-1]).mean() / 2
