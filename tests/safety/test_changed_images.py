"""Labels are never laid on another picture than the one that was painted."""

import os
from pathlib import Path
from types import SimpleNamespace

from sonarfuse import Project
from tests.support import patches, save_geotiff, save_picture, speckle


def test_two_images_of_one_size_and_time_that_swap_names_are_refused(refused, monkeypatch):
    def as_on_windows(path, **options):  # where st_ctime is when the file was made
        status = os.stat(path, **options)  # noqa: PTH116
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | {"st_ctime_ns": 0})

    monkeypatch.setattr(Path, "stat", as_on_windows)
    first, second = (save_geotiff(Path(f"{n}.tif"), speckle((40, 40), n)) for n in (1, 2))
    for file in (first, second):
        os.utime(file, (1e9, 1e9))  # as after unzipping
    project = Project.new("p", [first, second])
    project.import_(save_picture(Path("1.png"), patches((40, 40), (1, 2))), expert="simulated-1")
    first.rename("spare.tif")
    second.rename(first)
    Path("spare.tif").rename(second)
    assert "has changed since it was added" in refused("fuse", "p", "--out", "out")
