"""An operation is declared once, and a script can make each change that the window makes."""

import inspect
import subprocess
import sys
import warnings

import click
import numpy as np
import pytest

from sonarfuse import Project, SonarFuseError, SonarFuseWarning
from sonarfuse.analysis import stability
from sonarfuse.cli import app
from sonarfuse.operations.public import edits
from sonarfuse.operations.results import exporting
from sonarfuse.store.folder import Folder

LOADED = """
import atexit, sys
from sonarfuse.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""
NOT_FOR_INFO = {
    *("rasterio", "numba", "scipy.ndimage", "skimage", "matplotlib", "PIL", "tifffile", "pyxtf"),
    *("pyogrio", "PySide6", "rich.console", "sonarfuse.learn", "sonarfuse.engine"),
}


@pytest.fixture
def demo():
    return Project.demo("demo")


def stored(project):
    return Folder(project.path).read()


def loaded_by(*words):
    done = subprocess.run([sys.executable, "-c", LOADED, *words], check=True, capture_output=True)
    return set(done.stderr.decode().split())


@pytest.mark.parametrize("words", [["--help"], ["fuse", "--help"]], ids=" ".join)
def test_help_loads_no_heavy_library(words):
    assert loaded_by(*words) & {"click", "numpy", "h5py", *NOT_FOR_INFO} == {"click"}


def test_info_loads_only_what_reads_layers_and_tracks(demo, copy_sample_survey):
    for path in demo.path, copy_sample_survey("survey"):
        assert loaded_by("info", path) & {"h5py", *NOT_FOR_INFO} == {"h5py"}


def test_info_follows_a_track_again_only_once_it_has_changed(copy_sample_survey):
    project = Project(copy_sample_survey("survey"))
    before = project.info()["images"][0]["line"]
    assert "pyproj" not in loaded_by("info", project.path)
    project.place(image="line-1", layback=12)
    assert (before["layback"], project.info()["images"][0]["line"]["layback"]) == (0, 12)


def test_every_flag_has_help():
    commands = app.commands
    assert [(name, x.name) for name, c in commands.items() for x in c.params if not x.help] == []


def test_a_method_shows_its_own_signature_and_docstring():
    assert list(inspect.signature(Project.fuse).parameters)[:3] == ["self", "out", "polygons"]
    assert list(inspect.signature(Project.new).parameters)[:2] == ["path", "images"]
    assert inspect.signature(Project.prune).return_annotation is int
    assert "`min_share`" in Project.fuse.__doc__


def test_simulate_draws_as_many_pairs_as_the_window():
    default = inspect.signature(Project.simulate).parameters["samples"].default
    assert default == stability.DEFAULT_SAMPLES


def test_a_warning_before_the_work_points_at_the_callers_line(demo, monkeypatch):
    monkeypatch.setattr(exporting, "_LARGE_TABLE", 1)
    with warnings.catch_warnings(record=True) as caught, pytest.raises(SonarFuseError):
        warnings.simplefilter("always", SonarFuseWarning)
        demo.fuse(demo.path / "project.json")  # refused after the warning, and before the work
    assert [warning.filename for warning in caught] == [__file__]


def test_a_setting_stays_until_it_is_changed_or_reset(demo):
    demo.configure(tile=16, cell=2, join=["simulated-1", "simulated-2"])
    demo.configure(cell=None, reliability={"simulated-3": 0.5})
    settings, experts = stored(demo).settings, stored(demo).experts
    assert (settings.tile, settings.cell) == (16, None)
    assert settings.reliability == {experts[2].id: 0.5}
    assert [set(group) for group in settings.one_source] == [{experts[0].id, experts[1].id}]
    demo.configure(separate=["simulated-1"])
    assert stored(demo).settings.one_source == ()


def test_an_edit_of_a_record_can_be_repeated_after_a_rename(demo):
    expert, once = stored(demo).experts[0], {"name": "simulated-9", "counts": False}
    edited = edits.edit_expert(stored(demo), expert, **once)
    assert edits.edit_expert(edited, expert, **once) == edited
    assert [x.name for x in edited.counted_experts] == ["simulated-2", "simulated-3"]
    assert edits.edit_expert(edited, expert, counts=True).counted_experts[0].name == "simulated-9"


def test_a_pixel_size_is_shared_and_taken_away(demo):
    first, second = (image.name for image in stored(demo).images)
    demo.edit_image(first, pixel_size=())
    demo.edit_image(second, pixel_size=np.array([0.1, 0.2]), share_size=True)
    demo.edit_image(second, pixel_size=[])
    assert [image["pixel_size"] for image in demo.info()["images"]] == [[0.1, 0.2], None]


def test_a_class_that_another_legend_hid_comes_back_with_its_paint(demo):
    def sand():
        labels, _ = demo.layer("simulated-1", "simulated-scene")
        return (labels == demo.info()["classes"].index("sand") + 1).sum()

    before = sand()
    with pytest.warns(SonarFuseWarning, match="No successor is known for"):
        demo.legend(to=Project.new("other", classes=["rock", "weed"]).path)
    assert demo.info()["classes"] == ["rock", "weed"]
    demo.bring_back("sand")
    assert sand() == before > 0


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda p: p.configure(tile=0), "tile size"),
        (lambda p: p.configure(tiles=8), "Unknown setting"),
        (lambda p: p.add_expert("simulated-1"), "already has"),
        (lambda p: p.edit_expert("simulated-1", name="new", reliability=2), "from 0 to 1"),
        (lambda p: p.edit_image("simulated-scene", credit=3), "as text"),
        (lambda p: p.add_label("sand or lava"), "lava"),
        (lambda p: p.bring_back("simulated-1"), "was removed"),
    ],
)
def test_a_mistaken_edit_changes_nothing(demo, mistake, words):
    before = (demo.path / "project.json").read_bytes()
    with pytest.raises(SonarFuseError, match=words):
        mistake(demo)
    assert (demo.path / "project.json").read_bytes() == before


def test_an_option_takes_the_next_word_even_if_that_starts_with_a_dash():
    for name, command in app.commands.items():
        for option in (x for x in command.params if not getattr(x, "is_flag", True)):
            parser = command.make_parser(click.Context(command))
            value = parser.parse_args([option.opts[0], "-1", "p", "q"])[0][option.name]
            assert value in ("-1", ["-1"]), (name, option.name)
