"""Two images with textures to learn, of which only the first is painted."""

from pathlib import Path

import numpy as np

from sonarfuse import Project
from sonarfuse._base.box import Box
from tests.study.seabed import ROCK, SAND, SHAPE, paint
from tests.support import save_picture

STRANGE = Box(64, 384, 192, 480)  # on the second image only


def textured_study():
    rough = np.broadcast_to(np.arange(SHAPE[1]) < 256, SHAPE)
    for name in "ab":
        pixels = np.random.default_rng(ord(name)).normal(120, np.where(rough, 45, 6), SHAPE)
        if name == "b":
            pixels[STRANGE.slices] = 130 + 70 * np.sin(np.arange(STRANGE.shape[1]) / 3)
        save_picture(Path(f"{name}.png"), pixels.clip(0, 255).astype(np.uint8))
    project = Project.new("lead", ["a.png", "b.png"], classes="rock,sand,silt")
    paint(project, "simulated-1", np.where(rough, ROCK, SAND).astype(np.uint8))
    return project
