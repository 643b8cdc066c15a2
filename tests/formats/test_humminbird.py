"""Humminbird recordings: each family of header, their pieces, damage, and a real river."""

import shutil
from pathlib import Path

import numpy as np
import pyproj
import pytest

from sonarfuse import Project
from sonarfuse._base.errors import InputError
from sonarfuse.formats.sidescan.readers import is_recording, read_recording
from sonarfuse.formats.sidescan.waterfall import WaterfallOptions, make_waterfall
from sonarfuse.operations.images.image_files import image_files
from tests.formats import humminbird_writer as hum
from tests.support import REAL_DATA, needs_real_data

EVERY = np.arange(24)


def waterfall(path, **options):
    return make_waterfall(read_recording(path), WaterfallOptions(**options))


def edges(path):
    """Return the pings that port's and starboard's farthest samples are of, or -1 for none."""
    made = waterfall(path)
    return np.where(made.valid[:, [0, -1]], made.values[:, [0, -1]] - [100, 150], -1).T.tolist()


@pytest.mark.parametrize("salt", [False, True])
@pytest.mark.parametrize("family", ["9xx", "helix", "onix", "solix"])
def test_each_family_is_read_by_its_tags(tmp_path, family, salt):
    path = hum.write(tmp_path, hum.beams(family), family, salt=salt)
    recording = read_recording(path)
    pings = recording.pair().pings
    assert recording.frequencies == (455,) and not waterfall(path).warnings
    assert edges(path) == [EVERY.tolist()] * 2
    assert waterfall(path).column == pytest.approx(0.0195 if salt else 0.01902, abs=1e-5)
    assert pings[["heading", "speed", "altitude"]][5].tolist() == (359.9, 2.0, 1.0)
    assert pings["sensor"][0] == pytest.approx([-111.514259, 36.878808], abs=1e-5)
    assert (recording.epoch is None) == (family == "onix")
    assert pings["seconds"][5] == 0.5 + hum.START * (family != "onix")


@pytest.mark.parametrize("case", [str, str.lower, str.title])
@pytest.mark.parametrize(
    "named",
    [".", "R1.5", "R1.5.DAT", "R1.5/B003.SON", "R1.5/B001.IDX", "R1.5.DAT R1.5 R1.5/B001.SON"],
)
def test_any_pieces_in_any_case_are_one_recording(tmp_path, monkeypatch, named, case):
    hum.write(tmp_path, hum.beams(), name="R1.5")
    for file in sorted(tmp_path.rglob("*"), reverse=True):
        file.rename(file.with_name(case(file.name)))
    (tmp_path / "notes.dat").write_bytes(b"1 2 3 4\n" * 8)
    monkeypatch.chdir(tmp_path)
    (main,) = image_files([Path(name) for name in case(named).split()])
    assert main == tmp_path / case("R1.5.DAT") and len(read_recording(main).pieces) == 2


def test_a_line_is_named_after_its_recording_from_inside_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(hum.write_example(tmp_path).with_suffix(""))
    project = Project.new(tmp_path / "p", ["B002.SON", "."])
    assert [image["name"] for image in project.info()["images"]] == ["R00001"]


def test_a_dat_may_lie_among_its_beams(tmp_path):
    path = hum.write_example(tmp_path)
    folder = path.with_suffix("").rename(tmp_path / "river")
    path = path.rename(folder / path.name)
    assert image_files([folder]) == [path] and edges(path) == [EVERY.tolist()] * 2


@pytest.mark.parametrize("content", [b"", b"1 2 3 4\n" * 8, b"\xc1" + bytes(5000)])
def test_another_dat_is_no_recording(tmp_path, content):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes.dat").write_bytes(content)
    assert not is_recording(tmp_path / "notes.dat")


@pytest.mark.parametrize(
    ("lost", "named", "said"),
    [
        ("R00001.DAT", "R00001", "R00001.DAT is not beside that folder"),
        ("R00001", "R00001.DAT", "copy the folder R00001"),
        ("R00001/B00[23].SON", "R00001.DAT", "neither B002.SON nor B003.SON"),
    ],
)
def test_a_missing_piece_is_named(tmp_path, lost, named, said):
    hum.write_example(tmp_path)
    for path in list(tmp_path.glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (main,) = image_files([tmp_path / named])
    with pytest.raises(InputError, match=said):
        read_recording(main)


@pytest.mark.parametrize("port", [{}, {2: []}])
def test_one_side_is_read_with_a_warning(tmp_path, port):
    path = hum.write(tmp_path, port | {3: hum.beams()[3]})
    assert edges(path) == [[-1] * 24, EVERY.tolist()]
    assert "R00001 has no port side" in waterfall(path).warnings[0]


def test_a_side_that_ends_early_between_pings_is_noticed(tmp_path):
    beams = hum.beams(pings=50)
    (warning,) = read_recording(hum.write(tmp_path, beams | {2: beams[2][:20]})).warnings
    assert "B002.SON ends 3 s before the other side" in warning


@pytest.mark.parametrize(
    ("damaged", "said"),
    [
        (b"\xc0\xde\xab\x21junk" * 2000, "unreadable"),
        (hum.record(9, 2)[:-50], "unreadable"),
        (hum.record(9, 2, count=2**31 - 1), "unreadable"),
        (hum.record(9, 2, count=60_000), "unreadable"),
        (hum.record(9, 2, late=10**8), "garbled time"),
    ],
    ids=["junk", "no tail", "absurd size", "past the end", "time"],
)
def test_the_sides_stay_in_step_after_a_damaged_ping(tmp_path, damaged, said):
    beams = hum.beams()
    beams[2][9] = damaged
    path = hum.write(tmp_path, beams)
    assert edges(path) == [np.where(EVERY == 9, -1, EVERY).tolist(), EVERY.tolist()]
    assert said in read_recording(path).warnings[0]


def test_nothing_but_absurd_sizes_is_refused(tmp_path):
    path = hum.write(tmp_path, {n: [hum.record(0, n, count=2**31 - 1)] for n in (2, 3)})
    with pytest.raises(InputError, match="no whole side-scan ping"):
        read_recording(path)


def test_a_damaged_dat_loses_only_the_date(tmp_path):
    (path := hum.write_example(tmp_path)).write_bytes(b"")
    assert read_recording(path).epoch is None and edges(path) == [EVERY.tolist()] * 2
    assert "has no date" in read_recording(path).warnings[0]


def test_sides_stamped_a_little_apart_share_a_row(tmp_path):
    beams = {b: [hum.record(n, b, late=7 * b) for n in range(24)] for b in (2, 3)}
    assert read_recording(hum.write(tmp_path, beams)).pair().present.tolist() == [[True] * 2] * 24


def test_a_change_of_frequency_counts_but_one_garbled_ping_does_not(tmp_path):
    hertz = [455_000] * 5 + [9_000_000] + [455_000] * 8 + [800_000] * 10
    beams = {b: [hum.record(n, b, hertz=f) for n, f in enumerate(hertz)] for b in (2, 3)}
    pairs = read_recording(hum.write(tmp_path, beams)).pairs
    assert [pair.describe() for pair in pairs] == ["455 kHz, 14 pings", "800 kHz, 10 pings"]


@needs_real_data
def test_the_real_recording_lies_on_its_river():
    made = waterfall(REAL_DATA / "humminbird/R00001/B000.IDX")
    rows = made.navigation.rows
    to_utm = pyproj.Transformer.from_crs(4326, 32612, always_xy=True)
    track = np.column_stack(to_utm.transform(*rows["sensor"].T))
    assert track.mean(axis=0) == pytest.approx([454_060, 4_081_460], abs=1)
    assert np.hypot(*np.diff(track[::-50], axis=0).T).sum() == pytest.approx(302, abs=3)
    assert 2 * np.median(rows["reach"]) == pytest.approx(56, abs=1)
    # Over the shoal the unit's depth jumps to the second and third echoes.
    assert rows["recorded_altitude"][2500:].max() > 6 and rows["altitude"][2500:].max() < 2.1
    # The starboard swath ends on the bank, beyond which nothing echoes.
    assert made.values[:800, -300:-100].mean() < 0.6 * made.values[:800, 100:300].mean()
