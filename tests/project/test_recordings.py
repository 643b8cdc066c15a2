from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sonarfuse import Project
from sonarfuse.operations.images.recordings import _content_hash
from tests.formats import xtf_writer as xtf
from tests.support import read_band, save_picture, speckle


@pytest.fixture
def recording():
    """Twenty pings at two frequencies, with an index file that must not be opened."""
    pings = (
        xtf.ping(
            n, xtf.sides([n + 1] * 50, [n + 101] * 50) + xtf.sides([7] * 50, [8] * 50, first=2)
        )
        for n in range(20)
    )
    Path("raw").mkdir()
    Path("raw/Ligne é.XTF").write_bytes(
        xtf.file_header(xtf.pair(100) + xtf.pair(400)) + b"".join(pings)
    )
    Path("raw/Ligne é.pyxtf_idx").write_bytes(b"not an index")
    return Path("raw/Ligne é.XTF")


def test_a_recording_is_frozen_into_the_project(run, recording):
    project = Project.new("p")
    run("add", "p", "raw", "--frequency", 100)
    recording.unlink()
    (image,) = project.info()["images"]
    assert (image["name"], image["pixel_size"]) == ("Ligne é", pytest.approx([0.2, 0.25]))
    expected = np.arange(20)[:, None] + np.repeat([1, 101], 50)
    assert np.array_equal(read_band(project.path / image["path"]), expected)
    assert project.check() == []


def test_a_line_added_again_at_another_frequency_says_that_its_layers_stay_behind(run, recording):
    project = Project.new("p")
    run("add", "p", recording, "--frequency", 100)
    mask = save_picture(Path("mask.png"), np.ones((20, 100), np.uint8))
    project.import_(mask, expert="simulated-1", image="Ligne é")
    for frequency, comes_back in (400, False), (100, True):
        project.remove(image="Ligne é")
        warned = "do not come back" in run("add", "p", recording, "--frequency", frequency).err
        (image,) = project.info()["images"]
        assert (bool(image["layers"]), warned) == (comes_back, not comes_back)


def test_a_cut_off_recording_warns_by_name(run, recording):
    recording.write_bytes(recording.read_bytes()[:-100])
    assert "Ligne é.XTF" in run("new", "p", recording).err
    assert Project("p").info()["images"][0]["rows"] == 19


def test_options_that_cannot_apply_are_refused(refused, recording):
    Project.new("p")
    assert "400" in refused("add", "p", recording, "--frequency", 900)
    picture = save_picture(Path("a.png"), speckle((9, 9)))
    assert "recordings only" in refused("add", "p", picture, "--slant-correction")


def test_long_recordings_that_differ_in_one_byte_are_told_apart():
    content, hashes = bytearray(1 << 25), set()
    for content[100_000] in (0, 1):
        (path := Path("long.xtf")).write_bytes(content)
        hashes.add(_content_hash(SimpleNamespace(path=path, pieces=())))
    assert len(hashes) == 2


@pytest.fixture
def six_cut_off(recording, monkeypatch):
    """Recordings that each draw a warning, with a thread for each. The first is the longest."""
    monkeypatch.setattr("sonarfuse._base.cores.n_cores", lambda: 8)
    files = [Path(f"raw/{n}.xtf") for n in range(6)]
    for n, file in enumerate(files):
        file.write_bytes(recording.read_bytes()[: -100 - 2000 * n])
    return files


def test_recordings_that_are_read_together_keep_their_order(run, six_cut_off):
    warnings = run("new", "p", *six_cut_off).err
    assert [x["name"] for x in Project("p").info()["images"]] == [x.stem for x in six_cut_off]
    places = [warnings.index(file.name) for file in six_cut_off]
    assert places == sorted(places)


def test_one_bad_recording_among_good_ones_leaves_nothing_behind(refused, six_cut_off):
    six_cut_off[2].write_bytes(six_cut_off[2].read_bytes()[:500])
    Project.new("p")
    before = set(Path().rglob("*"))
    assert "2.xtf" in refused("add", "p", *six_cut_off)
    assert "2.xtf" in refused("new", "q", *six_cut_off)
    assert set(Path().rglob("*")) == before
