from pathlib import Path

import numpy as np
import pytest
from affine import Affine

from sonarfuse import Project
from sonarfuse.store.backdrop_pictures import backdrop_picture
from sonarfuse.store.folder import Folder
from tests.support import save_geotiff, save_picture, speckle
from tests.survey.mosaics import CRS, NORTH, WEST, add_mosaic, filled, new_project


def shown(place=0):
    folder = Folder(Path("p"))
    image = folder.read().images[0]
    picture = backdrop_picture(folder, image, image.backdrops[place])
    return picture.read(picture.box)


def depths(values, east=0):
    transform = Affine(4, 0, WEST + east, 0, -4, NORTH)
    return save_geotiff(Path("depth.tif"), values.astype(np.float32), transform=transform, crs=CRS)


def test_a_backdrop_on_another_grid_lies_on_the_same_ground(run, refused):
    add_mosaic(new_project(), "a", {"simulated-1": filled(1)})
    values = speckle((16, 16), 1, np.float32)
    run("backdrop", "p", depths(values, east=32), "--image", "a")
    part = shown()
    assert not part.valid[:, :32].any()
    assert np.array_equal(part.values[:, 32:, 0], values[:, :8].repeat(4, 0).repeat(4, 1))
    assert "none of the ground" in refused("backdrop", "p", depths(values, 900), "--image", "a")
    run("backdrop", "p", "none", "--image", "a", "--name", "depth")
    assert Project("p").info()["images"][0]["backdrops"] == []


@pytest.mark.parametrize("sign", [1, -1])
def test_relief_lights_the_north_west_of_a_mound_whichever_way_depths_count(run, sign):
    add_mosaic(new_project(), "a", {"simulated-1": filled(1)})
    mound = 30 + np.hypot(*(np.indices((16, 16)) - 7.5)) / 2
    run("backdrop", "p", depths(sign * mound), "--image", "a", "--relief")
    light = shown().values[..., 0]
    assert light[16, 16] > 0.8 > 0.5 > light[48, 48]


def test_a_plain_backdrop_needs_its_images_proportions(run, refused):
    Project.new("p", save_picture(Path("a.png"), speckle((60, 90))))
    small = speckle((20, 30), 1) | 1
    run("backdrop", "p", save_picture(Path("low.png"), small), "--image", "a")
    assert np.array_equal(shown().values[..., 0], small.repeat(3, 0).repeat(3, 1))
    other = save_picture(Path("other.png"), speckle((30, 30)))
    assert "proportions" in refused("backdrop", "p", other, "--image", "a")
