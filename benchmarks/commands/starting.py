"""`info` and `--help`, beside loading NumPy, h5py and rasterio"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import head, ms, once, row
from sonarfuse import Project

IMPORTS = "import numpy, h5py, rasterio"
ROUNDS = 15


def python(*words: object) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def info_afresh(project: Path) -> None:
    shutil.rmtree(os.environ["SONARFUSE_CACHE"], ignore_errors=True)
    python("-m", "sonarfuse", "info", project)


def run() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sample = Project.demo(Path(scratch, "sample")).path
        survey = Project.demo(Path(scratch, "survey"), survey=True).path
        sonarfuse = partial(python, "-m", "sonarfuse")
        works = {
            f'`python -c "{IMPORTS}"`': partial(python, "-c", IMPORTS),
            "`--help`": partial(sonarfuse, "--help"),
            "`info`, the sample project": partial(sonarfuse, "info", sample),
            "`info`, the sample survey, with nothing cached": partial(info_afresh, survey),
            "`info` again": partial(sonarfuse, "info", survey),
        }
        # In turns, so that a busy spell of the machine falls on all alike.
        rounds = [[once(work) for work in works.values()] for _ in range(ROUNDS)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    head("Whole process", "Time", "Times the imports")
    for title, time in zip(works, best, strict=True):
        row(title, ms(time), f"{time / best[0]:.2f}")
