"""What a new side-scan format gets from a reader and a row of the table, and reading in blocks."""

from pathlib import Path

import numpy as np
import pytest
import rasterio

from sonarfuse import Project
from sonarfuse.formats.raster.raster_file import RasterFile
from sonarfuse.formats.sidescan import readers, waterfall_file
from sonarfuse.formats.sidescan.pairs import pair_channels
from sonarfuse.formats.sidescan.recording import PING, TRACE, ChannelPair, Recording, read_samples
from sonarfuse.formats.sidescan.waterfall import WaterfallOptions, make_waterfall
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from tests.formats import xtf_writer as xtf

N_PINGS, N_SAMPLES = 40, 50
BED = np.where(np.arange(N_SAMPLES) < 10, 2, 80)
ECHOES = (BED * np.random.default_rng(0).uniform(1, 2, (2, N_PINGS, N_SAMPLES))).astype(np.uint8)


def read_made_up(path, progress):
    """Read a main file with a folder of the same name, which has a file of bytes for each side."""
    pieces = tuple(sorted(path.with_suffix("").glob("*.son")))
    pings, traces = np.zeros(N_PINGS, PING), np.zeros((N_PINGS, 2), TRACE)
    pings["number"] = count = np.arange(N_PINGS)
    pings["seconds"], pings["altitude"] = count / 10, 2
    pings["sensor"] = np.column_stack([np.full(N_PINGS, 7), 50 + count * 2e-6])
    traces["ping"], traces["offset"] = count[:, None], count[:, None] * N_SAMPLES
    traces["channel"] = traces["side"] = 0, 1
    traces["khz"], traces["samples"], traces["length"] = 455, N_SAMPLES, 10

    def read(some):
        return read_samples(pieces[some["channel"][0]], some, np.dtype("u1"))

    pairs = [ChannelPair(*paired, read) for paired in pair_channels(pings, traces.ravel())]
    return Recording(path, pairs, in_degrees=True, pieces=pieces)


def made_up_main(path):
    main = path.parent.with_suffix(".dat") if path.suffix == ".son" else path
    return main if main.with_suffix("").is_dir() else None


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    row = readers.SonarFormat("Made-up", (".dat", ".son"), read_made_up, made_up_main)
    monkeypatch.setattr(readers, "FORMATS", [row])
    monkeypatch.setattr("sonarfuse.operations.images.image_files.SUFFIXES", row.suffixes)
    monkeypatch.chdir(tmp_path)
    Path("card/river").mkdir(parents=True)
    for name in ("river.dat", "notes.dat"):
        Path("card", name).write_text("x")
    for side, echoes in enumerate(ECHOES):
        Path(f"card/river/{side}.son").write_bytes(echoes.tobytes())


@pytest.mark.parametrize("named", ["card", "card/river", "card/river.dat", "card/river/1.son"])
def test_a_recording_in_pieces_comes_in_as_one_placed_line(made_up, named):
    folder = Folder(Project.new("p", [named]).path)
    (image,) = folder.read().images
    assert image.name == "river" and image.is_placed
    assert image.ground.pixel_size == pytest.approx((0.2, 0.2225), rel=0.01)
    sonar = open_image(folder, image.as_recorded)
    expected = np.hstack([ECHOES[0, :, ::-1], ECHOES[1]])
    np.testing.assert_array_equal(sonar.read(sonar.box).values[..., 0], expected)
    assert not list(folder.path.glob(".*draft*"))


def test_recordings_with_like_main_files_are_told_apart_by_their_pieces(made_up):
    project = Project.new("p", ["card/river.dat"])
    Path("card/river/1.son").write_bytes(ECHOES[0].tobytes())
    project.add(["card/river.dat"], name="later")
    first, second = Folder(project.path).read().images
    assert first.track.recording != second.track.recording


@pytest.mark.parametrize("most_deflated", [0, 1 << 28])
def test_a_waterfall_of_several_blocks_is_written_whole(tmp_path, monkeypatch, most_deflated):
    monkeypatch.setattr(waterfall_file, "_MOST_DEFLATED_PIXELS", most_deflated)
    pings = (xtf.ping(n, xtf.sides([n, 1], [n, 2])[n == 300 :]) for n in range(600))
    (path := tmp_path / "line.xtf").write_bytes(xtf.file_header() + b"".join(pings))
    waterfall = make_waterfall(readers.read_recording(path), WaterfallOptions())
    waterfall_file.write_waterfall(tmp_path / "line.tif", waterfall)
    expected = [[0, 0, n, 2] if n == 300 else [1, n, n, 2] for n in range(600)]
    with rasterio.open(tmp_path / "line.tif") as written:
        assert written.read(1).tolist() == expected
        assert np.argwhere(written.read_masks(1) == 0).tolist() == [[300, 0], [300, 1]]
        assert bool(written.compression) == bool(most_deflated)
    assert waterfall_file.options_of(RasterFile(tmp_path / "line.tif")).normalise_gain is False
