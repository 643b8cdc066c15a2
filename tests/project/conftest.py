from types import SimpleNamespace

import pytest

from sonarfuse import Project
from sonarfuse.cli import main
from tests.project.survey import CLASSES, EXPERTS, SHAPES, certainty_of, labels_of
from tests.support import contents, save_picture, speckle


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command in this process, and check its exit status."""

    def run(*words, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def refused(run, tmp_path):
    """Run a mistaken command, which must change no file, and return its one line."""

    def refused(*words):
        before = contents(tmp_path)
        said = run(*words, status=1)
        assert said.out == "" and said.err.startswith("Error: ") and said.err.endswith(".\n")
        assert said.err.count("\n") == 1
        assert contents(tmp_path) == before
        return said.err

    return refused


@pytest.fixture
def blank(tmp_path):
    """The project "p", with the survey's images beside it and nothing painted."""
    for seed, (name, shape) in enumerate(SHAPES.items()):
        save_picture(tmp_path / "images" / f"{name}.png", speckle(shape, seed))
    return Project.new("p", "images", classes=CLASSES)


@pytest.fixture
def painted(blank, tmp_path):
    """The same, with every expert's layers, whose masks are in a folder named after each."""
    for expert in EXPERTS:
        for image in SHAPES:
            for ending, pixels in (("labels", labels_of), ("certainty", certainty_of)):
                save_picture(tmp_path / expert / f"{image}_{ending}.png", pixels(expert, image))
        blank.import_(expert, expert=expert)
    return blank
