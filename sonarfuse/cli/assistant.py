"""Commands for the assistant."""

from pathlib import Path
from typing import Annotated

import typer

import sonarfuse
from sonarfuse.cli.common import Images, OutFolder, ProjectPath, progress_bar
from sonarfuse.cli.results import AssistantFile, Experts, Polygons, Scheduler, Threshold, Tile


def train(
    project: ProjectPath,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    tile: Tile = None,
    expert: Experts = None,
    image: Images = None,
) -> None:
    """Train an assistant on the fused labels."""
    with progress_bar("Training") as progress:
        score = sonarfuse.Project(project).train(
            out, seed=seed, tile=tile, experts=expert, images=image, progress=progress
        )
    print(score["summary"])
    print(f"Assistant: {out}")


def predict(
    project: ProjectPath,
    out: OutFolder,
    assistant: AssistantFile = None,
    threshold: Threshold = None,
    image: Images = None,
    polygons: Polygons = "gpkg",
    scheduler: Scheduler = None,
) -> None:
    """Write the assistant's maps of each image."""
    with progress_bar("Predicting") as progress:
        written = sonarfuse.Project(project).predict(
            out,
            assistant=assistant,
            threshold=threshold,
            images=image,
            polygons=polygons,
            scheduler=scheduler,
            progress=progress,
        )
    print(*written, sep="\n")
