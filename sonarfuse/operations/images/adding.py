"""Making a project, and adding images to it."""

from collections.abc import Sequence
from pathlib import Path

from sonarfuse._base.disk.bundled import SAMPLE_PROJECT
from sonarfuse._base.disk.files import make_folder, write_whole
from sonarfuse._base.errors import InputError
from sonarfuse._base.progress import Progress, part
from sonarfuse.labels.legend import Legend
from sonarfuse.maps.first_picture import cache_first_picture
from sonarfuse.operations.images.additions import AddOptions, prepared_additions
from sonarfuse.operations.outcome import Outcome, after_change
from sonarfuse.store.folder import MANIFEST, Folder
from sonarfuse.store.images import (
    copy_into_project,
    has_content_of,
    with_path,
)
from sonarfuse.store.manifest import FORMAT, Manifest
from sonarfuse.store.records import Image, new_id


def create_project(
    folder: Folder,
    legend: Legend,
    paths: Sequence[Path],
    options: AddOptions,
    progress: Progress,
) -> Outcome[None]:
    """Make a project."""
    folder.check_vacant()
    blank = Manifest(FORMAT, new_id(), legend)
    with prepared_additions(folder, blank, paths, options, part(progress, 0, 0.75)) as additions:
        after = folder.create(blank, additions.into, part(progress, 0.75, 1))
    cache_first_picture(folder, after)
    return Outcome(None, additions.warnings)


def copy_sample(folder: Folder) -> Outcome[None]:
    """Copy the sample project to a folder, unless a copy is there already."""
    is_there = (folder.path / MANIFEST).exists()
    if not (is_there and folder.read().id == Folder(SAMPLE_PROJECT).read().id):
        with folder.drafted("the sample") as draft:
            for file in filter(Path.is_file, SAMPLE_PROJECT.rglob("*")):
                copy = draft.path / file.relative_to(SAMPLE_PROJECT)
                write_whole(make_folder(copy.parent) / copy.name, file.read_bytes())
    return Outcome(None)


def add_images(
    folder: Folder, paths: Sequence[Path], options: AddOptions, progress: Progress
) -> Outcome[list[Image]]:
    """Add images and recordings, or those in folders, and return their records."""
    with prepared_additions(
        folder, folder.read(), paths, options, part(progress, 0, 0.75)
    ) as additions:
        after = folder.update(additions.into, part(progress, 0.75, 1))
    cache_first_picture(folder, after)
    return after_change(folder, additions.images, additions.warnings)


def find_image(folder: Folder, image: Image, file: Path) -> Outcome[None]:
    """Tell the project where an image's file is now."""
    if not has_content_of(image, file):
        raise InputError(
            f"{file} is not the file that '{image.name}' was painted on; its hash differs."
        )
    folder.update(
        lambda m: m.with_image(
            (copy_into_project if m.pack else with_path)(folder, m.image(image.name), file)
        )
    )
    return after_change(folder, None)
