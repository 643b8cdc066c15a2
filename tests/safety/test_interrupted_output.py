import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import BaseFileLock

from sonarfuse import Project
from sonarfuse._base.disk import drafts
from sonarfuse._base.disk.files import staged_output, write_whole
from tests.support import contents, patches, save_geotiff, save_picture, speckle

needs_posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals, forks and limits")

# Runs a command that stops for good after its first file.
STALLING = """
import sys, time
from sonarfuse._base.disk import files
from sonarfuse.cli import main
def stall(source, target, move=files.move):
    move(source, target)
    if ".draft" in str(target):
        sys.stdout.write("stalled\\n")
        sys.stdout.flush()
        time.sleep(600)
files.move = stall
main(sys.argv[1:])
"""


@contextmanager
def stalled(*words):
    command = [sys.executable, "-c", STALLING, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().strip() == b"stalled"
            yield process
        finally:
            process.kill()


def hidden(folder="out"):
    return list(Path(folder).glob(".*.draft*"))


def age(folder, days):
    for path in Path(folder).rglob("*"):
        os.utime(path, (time.time() - days * 86400,) * 2)


@needs_posix
def test_a_cap_on_file_size_gives_one_sentence_and_changes_nothing():
    words = [sys.executable, "-m", "tests.safety.capping", "2"]
    said = subprocess.run(words, capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
    assert said.stdout.count("refused cleanly 2 times") == 14


@needs_posix
@pytest.mark.parametrize("suffix", ["shp", "gpkg", "geojson"])
def test_features_are_never_cut_off_at_any_cap(suffix):
    script = f"""
import resource, pathlib, numpy, shapely
from sonarfuse._base.errors import StorageError
from sonarfuse.formats.write.vector import write_features
from sonarfuse.geo.ground import Ground
def write():
    boxes = [shapely.box(n, 0, n + 1, 1) for n in range(40)]
    write_features(pathlib.Path("a.{suffix}"), boxes, dict(n=numpy.arange(40)), Ground((9, 9)))
write()
size = max(file.stat().st_size for file in pathlib.Path().iterdir())
for cap in [*range(1, size, size // 30), size - 1]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (cap, size))
    try:
        write()
        print(cap, "passed for whole")
    except StorageError as error:
        print(error)
"""
    said = subprocess.run([sys.executable, "-Bc", script], capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
    assert {os.strerror(errno.EFBIG) in line for line in said.stdout.splitlines()} == {True}


@needs_posix
def test_a_terminated_command_removes_its_draft(painted, tmp_path):
    painted.export(expert="simulated-1", out="out")
    before = contents(tmp_path)
    with stalled("export", "p", "--expert", "simulated-2", "--out", "out") as process:
        assert hidden()
        process.terminate()
        assert (process.communicate()[1], process.returncode) == (b"", 128 + signal.SIGTERM)
    assert contents(tmp_path) == before and not hidden()


def test_the_next_run_removes_a_dead_draft_but_never_a_live_one(painted):
    with stalled("export", "p", "--expert", "simulated-1", "--out", "out"):
        live = hidden()
        age("out", 9)
        painted.export(expert="simulated-2", out="out")
        assert hidden() == live and list(live[0].rglob("*.tif"))
    age("out", 0)
    painted.export(expert="simulated-2", out="out")
    assert not hidden()


def test_a_killed_pack_does_not_block_its_folder(painted):
    Path("out").mkdir()
    with stalled("pack", "p", "--expert", "simulated-1", "--out", "out"):
        assert hidden()
    assert painted.pack(expert="simulated-1", out="out").check() == []
    assert not hidden()


def test_a_draft_that_cannot_be_proved_dead_stays_for_a_day():
    elsewhere = Path("out/.0123456789ab.draft")
    elsewhere.mkdir(parents=True)
    (elsewhere / "computer").write_text("another")
    Path("out/.0123456789ab.draft.tif").touch()
    (not_ours := Path("out/.notes.draft")).touch()
    drafts.remove_dead_drafts(Path("out"))
    assert len(hidden()) == 3
    age("out", 2)
    drafts.remove_dead_drafts(Path("out"))
    assert hidden() == [not_ours]


@pytest.mark.parametrize("can_lock", [True, False])
def test_two_exports_of_one_program_share_a_folder(can_lock, monkeypatch):
    def cannot(*_, **__):
        raise OSError(errno.ENOLCK, "no locks")

    if not can_lock:
        monkeypatch.setattr(BaseFileLock, "acquire", cannot)
    with staged_output(Path("out"), lambda _: None) as (first, _):
        write_whole(first / "a", b"a")
        with staged_output(Path("out"), lambda _: None) as (second, _):
            write_whole(second / "b", b"b")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a", "b"]


def test_no_file_takes_its_name_before_it_is_on_the_disk(monkeypatch):
    flushed = set()

    def flush(descriptor):
        file = os.fstat(descriptor).st_ino
        if file not in {
            x.stat().st_ino for x in (*Path().glob("out/[!.]*"), *Path().glob("p/*/[!.]*"))
        }:
            flushed.add(file)

    monkeypatch.setattr(os, "fsync", flush)
    project = Project.new("p", [save_geotiff(Path("a.tif"), speckle((40, 40), 1))])
    project.import_(save_picture(Path("a.png"), patches((40, 40), (1, 2))), expert="simulated-1")
    written = [*project.fuse("out"), *Path("p/layers").iterdir()]
    assert len(written) > 10 and {file.stat().st_ino for file in written} <= flushed
