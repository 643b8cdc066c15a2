import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from sonarfuse import Project
from sonarfuse._base.errors import InUseError, SonarFuseWarning
from sonarfuse.annotation.layer import Layer
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers import Layers
from sonarfuse.store.manifest import NO_DATA
from tests.project.survey import SHAPES, labels_of, layer_path
from tests.support import contents, save_geotiff, speckle


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it kills forked children")
def test_a_killed_change_leaves_the_old_state_or_the_new():
    words = [sys.executable, "-m", "tests.safety.killing", "32"]
    said = subprocess.run(words, capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
    assert sum(map(int, re.findall(r"after (\d+) kills", said.stdout))) == 32
    assert "old state" in said.stdout and "new state" in said.stdout


def test_a_dead_holders_locks_clear(painted):
    hold = """
import sys, pathlib
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers import Layers
folder = Folder(pathlib.Path("p"))
m = folder.read()
locks = Layers(folder).claim(m, m.image("north"), m.experts[0].id), folder.lock("manifest")
print(flush=True)
sys.stdin.read()
"""
    folder, pipes = Folder(painted.path), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    manifest = folder.read()
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(InUseError):
            Layers(folder).claim(manifest, manifest.image("north"), manifest.experts[0].id)
        holder.kill()
    assert "north" in painted.import_("simulated-2", expert="simulated-1", replace=True)


@pytest.mark.parametrize("how", ["saved", "imported"])
def test_a_damaged_layer_is_restored_and_its_file_is_kept(run, refused, painted, how):
    manifest = Folder(painted.path).read()
    if how == "saved":
        flat = Layer.from_array(np.ones(SHAPES["north"], np.uint8))
        Layers(Folder(painted.path)).save(manifest.image("north"), manifest.experts[0].id, flat)
    else:
        painted.import_("simulated-2", expert="simulated-1", replace=True)
    (path := layer_path(painted, "simulated-1", "north")).write_bytes(b"scrambled")
    for command in ("fuse", "report"):
        assert "restore its previous version" in refused(command, "p", "--out", "out")
    run("fuse", "p", "--out", "out", "--image", "south")
    listed = run("info", "p")
    assert listed.out.count("unreadable") == 1 and "simulated-1 on north" in listed.err
    assert run("restore", "p").out == "Restored the layer of simulated-1 on north.\n"
    run("check", "p")
    assert np.array_equal(
        painted.layer("simulated-1", "north")[0], labels_of("simulated-1", "north")
    )
    assert path.read_bytes() == b"scrambled"


def test_a_layer_with_no_earlier_version_is_not_restored_as_empty(painted):
    layer_path(painted, "simulated-1", "north").unlink()
    with pytest.warns(SonarFuseWarning, match="no earlier version of the layer of simulated-1"):
        assert painted.restore() == []
    assert len(painted.check()) == 1


def test_a_no_data_mask_is_restored_from_its_image():
    pixels = speckle((40, 50)) * (np.arange(50) < 30).astype(np.uint8)
    project = Project.new("p", save_geotiff(Path("a.tif"), pixels, nodata=0))
    next(Path("p/layers").iterdir()).write_bytes(b"")
    assert project.restore() == ["the no-data mask on a"]
    manifest = Folder(project.path).read()
    mask = Layers(Folder(project.path)).load(manifest, manifest.images[0], NO_DATA).layer
    assert np.array_equal(mask.read() > 0, pixels == 0)


def test_a_newer_layer_is_named_and_not_taken_for_a_damaged_one(refused, painted):
    with h5py.File(layer_path(painted, "simulated-1", "north"), "r+") as file:
        file.attrs["format"] = 2
    assert "has format 2" in refused("fuse", "p", "--out", "out")
    assert painted.restore() == []


@pytest.mark.parametrize("place", ["images/renamed.png", "images/2024/north.png", "p/scans/n.PNG"])
def test_an_image_that_moved_nearby_is_found_by_its_hash(painted, place):
    Path(place).parent.mkdir(exist_ok=True)
    shutil.move("images/north.png", place)
    assert painted.check() == []
    assert painted.fuse("out", images=["north"])


def test_results_never_write_to_the_project(painted):
    before = contents(painted.path)
    painted.fuse("maps")
    painted.disputes()
    painted.submit(expert="simulated-1", out="sent.sonarfuse")
    assert contents(painted.path) == before
