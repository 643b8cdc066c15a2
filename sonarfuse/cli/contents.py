"""Commands that make, fill and inspect a project."""

import json
from pathlib import Path
from typing import Annotated

import typer

import sonarfuse
from sonarfuse._base.errors import counted, listing
from sonarfuse.cli.common import ExpertName, ProjectPath, print_table, progress_bar

_IMAGES = typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")


def new(
    project: ProjectPath,
    images: Annotated[list[Path] | None, _IMAGES] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="The classes; by default the paper's seven.")
    ] = None,
) -> None:
    """Make a project."""
    with progress_bar("Reading images") as progress:
        made = sonarfuse.Project.new(project, images or (), classes=classes, progress=progress)
    print(f"Made {made.path} with {counted(len(made.info()['images']), 'image')}.")


def add(
    project: ProjectPath,
    images: Annotated[list[Path], _IMAGES],
    name: Annotated[str | None, typer.Option(help="A name other than the file's stem.")] = None,
) -> None:
    """Add images to a project."""
    with progress_bar("Reading images") as progress:
        names = sonarfuse.Project(project).add(images, name=name, progress=progress)
    print(f"Added {counted(len(names), 'image')}: {listing(names)}.")


def import_labels(
    project: ProjectPath,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Labels, or folders.")],
    expert: ExpertName,
    image: Annotated[
        str | None, typer.Option(metavar="NAME", help="The image; by default the file's stem.")
    ] = None,
    certainty: Annotated[
        str | None,
        typer.Option(metavar="LEVEL_OR_MASK", help="sure, moderate, unsure, or a mask of 1 to 3."),
    ] = None,
    mapping: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="VALUE=CLASS,...", help="A class, or none, for each value."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an existing layer.")] = False,
) -> None:
    """Make an expert's layers from another tool's labels."""
    from sonarfuse.formats.foreign import parse_mapping

    with progress_bar("Reading labels") as progress:
        names = sonarfuse.Project(project).import_(
            files,
            expert=expert,
            image=image,
            certainty=certainty,
            map=parse_mapping(mapping or ()),
            replace=replace,
            progress=progress,
        )
    print(f"Imported {counted(len(names), 'layer')} of {expert}: {listing(names)}.")


def revert(
    project: ProjectPath,
    expert: ExpertName,
    image: Annotated[str, typer.Option(metavar="NAME", help="The image's name.")],
) -> None:
    """Bring back the layer that an import replaced."""
    sonarfuse.Project(project).revert(expert=expert, image=image)
    print(f"Brought back the other layer of {expert} on {image}. Run this again to undo that.")


def info(
    project: ProjectPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List a project's contents and each expert's coverage."""
    from sonarfuse.study.coverage import Coverage

    contents = sonarfuse.Project(project).info()
    if as_json:
        print(json.dumps(contents, indent=1))
        return
    experts = contents["experts"]
    print(f"Classes: {', '.join(contents['classes'])}")
    print(f"Experts: {', '.join(experts) or 'none yet'}")
    if contents["simulated"]:
        print(f"Simulated, not people: {', '.join(contents['simulated'])}")
    print(
        "Settings: {model}, {rule}, {criterion}, tiles of {tile} px\n".format(
            **contents["settings"]
        )
    )
    rows = [["Image", "Pixels", *experts]]
    for image in contents["images"]:
        layers = (image["layers"].get(name) for name in experts)
        cells = (str(Coverage(x["coverage"], x["done"])) if x else "-" for x in layers)
        rows.append([image["name"], f"{image['cols']} x {image['rows']}", *cells])
    print_table(rows)


def check(project: ProjectPath) -> None:
    """Look for missing, changed and damaged files."""
    with progress_bar("Checking") as progress:
        faults = sonarfuse.Project(project).check(progress=progress)
    print("\n".join(faults) or "Every image and layer is whole.")
    raise typer.Exit(1 if faults else 0)
