"""What earlier runs kept of trust and of a report is used again, and is never stale."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import shapely

from sonarfuse._base.box import Box
from sonarfuse._base.errors import StorageError
from sonarfuse._base.progress import silent
from sonarfuse.analysis import sensitivity
from sonarfuse.analysis.incremental_maps import IncrementalMaps
from sonarfuse.engine.tiles import counting
from sonarfuse.engine.trust import answers
from sonarfuse.export.report import page
from sonarfuse.labels.layer import Layer
from sonarfuse.maps import trust_learning
from sonarfuse.maps.mappable_image import PooledImage, image_maps
from sonarfuse.maps.study import Study
from sonarfuse.maps.survey import Survey, maps_of
from sonarfuse.operations.options import SURVEY_KEYWORDS, study_of
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.records import EXCLUSION
from tests.contacts.picking import pick
from tests.support import save_picture
from tests.survey.judged import put_samples
from tests.survey.lines import HOME, spot, write_line
from tests.survey.mosaics import SAND, add_mosaic, filled, new_project, write_shapes
from tests.survey.test_trust import NAMES, SHAPE, readings

OPTIONS = {"tile": 4, "cell": 4}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Two mosaics, each in a block of the survey of its own."""
    monkeypatch.setenv("SONARFUSE_CACHE", str(tmp_path / "cache"))
    project = new_project()
    for n in range(2):
        add_mosaic(project, f"m{n}", dict(zip(NAMES, readings(n), strict=True)), east=1100 * n)
    return project


@pytest.fixture
def calls(monkeypatch):
    counted = Counter()

    def watch(owner, name, step):
        work = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: counted.update([step]) or work(*given))

    watch(trust_learning, "learn", "learn")
    watch(Survey, "count", "count")
    watch(sensitivity, "majority_vote", "compare")
    watch(Study, "own_labels", "load")
    watch(page, "open_image", "draw")
    return counted


def repaint(project):
    mask = save_picture(Path("mask.png"), filled(SAND, SHAPE))
    project.import_(mask, expert=NAMES[0], image="m1", replace=True)


def tick_done(folder):
    manifest, store = folder.read(), Layers(folder)
    image, expert = manifest.images[0], manifest.experts[0].id
    layer = store.load(manifest, image, expert).layer
    layer.done = not layer.done
    store.save(image, expert, layer)


def reported(project, **options):
    summary = project.report("r", **OPTIONS | options)
    return summary, re.findall('image/jpeg[^"]+', Path("r/report.html").read_text())


def test_a_report_redoes_only_what_a_change_touches(project, calls, monkeypatch):
    first = reported(project, trust="stated")
    assert calls == {"learn": 2, "count": 2, "compare": 2, "draw": 2, "load": 6}
    calls.clear()
    pick(project, NAMES[0], "m0", (9, 9))
    assert reported(project, trust="stated")[1][:4] == first[1] and not calls
    repaint(project)
    again = reported(project, trust="stated")
    assert calls == {"learn": 2, "count": 1, "compare": 1, "draw": 1, "load": 3}
    monkeypatch.setenv("SONARFUSE_CACHE", "another")
    assert again == reported(project, trust="stated") != first


def test_every_change_gives_what_an_empty_cache_gives(project, monkeypatch):
    corner, folder = shapely.box(0, 0, 40, 40), Folder(project.path)
    mask = np.tri(*SHAPE, -40, np.uint8)
    changes = [
        lambda: repaint(project),
        lambda: project.place(image="m1", shift=(-1050, 0)),
        lambda: project.import_(
            write_shapes("g.geojson", (corner, "rock")), expert=NAMES[1], survey=True
        ),
        lambda: Layers(folder).save(folder.read().image("m0"), EXCLUSION, Layer.from_array(mask)),
        lambda: put_samples(project, [(10, 50, "silt"), (70, 50, "rock")]),
        lambda: project.rule(write_shapes("r.geojson", (corner, "silt")), reason="seen on video"),
        lambda: project.rule(
            write_shapes("s.geojson", (shapely.box(20, 20, 70, 60), "rock")), reason="a grab"
        ),
        lambda: project.import_(
            write_shapes("h.geojson", (corner, "silt")), expert=NAMES[1], survey=True, replace=True
        ),
        lambda: tick_done(folder),
        lambda: project.configure(min_share=0.3),
        lambda: project.configure(rule="pcr6", trust="learned"),
        lambda: put_samples(project, [(10, 50, "rock")]),
    ]

    def figures(cache):
        monkeypatch.setenv("SONARFUSE_CACHE", cache)
        study = study_of(Folder(project.path), OPTIONS, SURVEY_KEYWORDS)
        found = page.gather_findings(study, silent)
        return found.summary, [page._figure(study, x)["maps"][0].picture for x in found.shown]

    project.configure(trust="stated")  # or any change would reach every block through trust
    before = figures("kept")
    for number, change in enumerate(changes):
        change()
        now = figures("kept")
        assert now == figures(f"empty{number}") != before, number
        before = now


def test_every_change_to_lines_and_legend_gives_what_an_empty_cache_gives(tmp_path, monkeypatch):
    project, random = new_project(), np.random.default_rng(0)
    for name, middle in ("a", HOME), ("b", spot(HOME, 120, 30)):
        project.add(write_line(f"{name}.xtf", HOME, middle))
        rows, cols = Folder(project.path).read().image(name).ground.shape
        for expert in NAMES:
            codes = (
                random.integers(1, 4, (9, 9), np.uint8).repeat(rows // 8, 0).repeat(cols // 8, 1)
            )
            project.import_(
                save_picture(Path("m.png"), codes[:rows, :cols]), expert=expert, image=name
            )
    options = {"tile": 16, "cell": 4, "trust": "stated"}
    changes = [
        lambda: project.place(image="a", trim=(30, -30)),
        lambda: project.place(image="b", max_range=20),
        lambda: project.place(image="a", layback=12),
        lambda: project.set_bottom([(0, 20), (50, 25)], image="b"),
        lambda: project.edit_expert(NAMES[0], counts=False),
        lambda: project.legend(rename={"rock": "bedrock"}),
        lambda: project.legend(merge="sand,silt=fine"),
        lambda: options.update(cell=5),
        lambda: project.place(image="a", leave_out=True),
    ]

    def figures(cache):
        monkeypatch.setenv("SONARFUSE_CACHE", str(tmp_path / cache))
        study = study_of(Folder(project.path), options, SURVEY_KEYWORDS)
        return page.gather_findings(study, silent).summary

    before = figures("kept")
    for number, change in enumerate(changes):
        change()
        now = figures("kept")
        assert now == figures(f"empty{number}") and now["survey"] != before["survey"], number
        before = now


def test_ground_paint_spares_the_blocks_that_it_does_not_reach(project, calls):
    for name in ("rock", "silt"):
        shapes = write_shapes("g.geojson", (shapely.box(0, 0, 40, 40), name))
        project.import_(shapes, expert=NAMES[1], survey=True, replace=True)
        calls.clear()
        reported(project, trust="stated")
    assert calls["count"] == calls["compare"] == 1


def test_a_layer_that_was_damaged_since_is_refused(project):
    reported(project, trust="stated")
    manifest = Folder(project.path).read()
    (name,) = manifest.layer_files(manifest.images[0], manifest.experts[0].id)
    layer = Layers(Folder(project.path)).load(manifest, manifest.images[0], manifest.experts[0].id)
    file, chunk = project.path / "layers" / f"{name}.h5", layer.layer.chunks[0, 0]
    file.write_bytes(file.read_bytes().replace(chunk, bytes(len(chunk))))
    with pytest.raises(StorageError, match="is damaged"):
        reported(project, trust="stated")


@pytest.mark.parametrize("of_survey", [False, True])
def test_nothing_is_kept_of_paint_that_was_saved_meanwhile(project, monkeypatch, of_survey):
    folder = Folder(project.path)
    study = study_of(folder, OPTIONS, SURVEY_KEYWORDS)
    image, expert, load = study.images[0], study.experts[0].id, Study.own_labels
    layer = Layers(folder).load(study.manifest, image, expert).layer

    def learned():
        maps = trust_learning.with_learned_trust(maps_of(study, of_survey), silent)[0]
        return maps[0].study.learned.masses.tolist()

    def save_and_load(study, wanted):
        if wanted == image:
            Layers(folder).save(image, expert, Layer.from_array(filled(SAND, SHAPE)))
        return load(study, wanted)

    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(Study, "own_labels", save_and_load)
        disturbed = learned()
    Layers(folder).save(image, expert, layer)
    again = learned()
    monkeypatch.setenv("SONARFUSE_CACHE", "another")
    assert again == learned() != disturbed


def test_paint_is_noticed_on_a_layer_that_held_only_picks_when_the_run_began(project):
    folder = Folder(project.path)
    project.add(save_picture(Path("new.png"), filled(9, SHAPE)))
    pick(project, NAMES[0], "new", (9, 9))
    manifest, store = folder.read(), Layers(folder)
    image, expert = manifest.image("new"), manifest.expert(NAMES[0]).id
    assert store.paint_hash(manifest, image, expert) == ""
    store.save(image, expert, Layer.from_array(filled(SAND, SHAPE)))
    painted = store.paint_hash(folder.read(), image, expert)
    assert store.paint_hash(manifest, image, expert) == painted != ""


@pytest.mark.parametrize("tile", [1, 3])
def test_a_saved_stroke_teaches_the_window_what_it_teaches_afresh(project, monkeypatch, tile):
    monkeypatch.setattr(answers, "MOST_STRIPS", 60)  # so that the rows' order matters
    monkeypatch.setattr(counting, "_PIXELS_IN_A_BLOCK", 400)
    monkeypatch.setattr(counting, "_RECOUNTED_SIDE", 30)
    monkeypatch.setattr("sonarfuse.analysis.incremental_maps.CHUNK", 30)  # the stroke's reach
    folder, window = Folder(project.path), IncrementalMaps()
    study = study_of(folder, {"tile": tile})
    image, expert = study.images[0], study.experts[0].id
    before = window.learned(image_maps(study)[0], silent)
    layer = Layers(folder).load(study.manifest, image, expert).layer
    layer.apply(layer.recoded([(Box(2, 2, 20, 28), None)], np.full(256, 4, np.uint8)))
    Layers(folder).save(image, expert, layer)
    afresh = IncrementalMaps().learned(image_maps(study)[0], silent)
    monkeypatch.setattr(PooledImage, "count", None)
    now = window.learned(image_maps(study)[0], silent)
    assert now.masses.tolist() == afresh.masses.tolist() != before.masses.tolist()
