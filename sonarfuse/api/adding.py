"""Making a project, and adding images to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sonarfuse._base.errors import InputError, listing
from sonarfuse._base.progress import Progress, steps
from sonarfuse.annotation.legend import Legend
from sonarfuse.formats.raster_file import SUFFIXES
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import NewImage, examine, found_again
from sonarfuse.store.layers import Layers
from sonarfuse.store.manifest import FORMAT, NO_DATA, Image, Manifest, new_id


@dataclass
class Additions:
    """Images that have been read and found sound, and are ready to enter a manifest."""

    folder: Folder
    new: list[NewImage] = field(default_factory=list)
    changed: list[Image] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def images(self) -> list[Image]:
        return [*self.changed, *(image.record for image in self.new)]

    def into(self, manifest: Manifest) -> Manifest:
        for image in self.images:
            manifest = manifest.with_image(image)
        for new in self.new:
            if new.no_data.chunks:
                manifest = Layers(self.folder).added(manifest, new.record, NO_DATA, new.no_data)
        return manifest


def files_in(path: Path, suffixes: Sequence[str], what: str) -> list[Path]:
    """The path itself or, for a folder, the fitting files in it."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in suffixes and file.is_file() and not file.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{path} holds no {what} ({listing(suffixes)}); name another folder.")
    return files


def blank_manifest(classes: Sequence[str] | None) -> Manifest:
    return Manifest(FORMAT, new_id(), Legend.default() if classes is None else Legend.of(classes))


def prepare_additions(
    folder: Folder,
    manifest: Manifest,
    paths: Sequence[Path],
    name: str | None,
    progress: Progress,
) -> Additions:
    files = [file for path in paths for file in files_in(path, SUFFIXES, "image")]
    if name is not None and len(files) != 1:
        raise InputError(f"One name cannot serve {len(files)} images; add them one at a time.")
    additions = Additions(folder)
    for file, step in steps(files, progress):
        image = examine(folder, file, file.stem if name is None else name, step)
        lost = [moved for known in manifest.images if (moved := found_again(folder, known, file))]
        namesake = manifest.find_image(image.record.name)
        if lost:
            additions.changed += lost
            additions.warnings.append(f"{file} is the lost image '{lost[0].name}', found again.")
        elif namesake and namesake.sha256 == image.record.sha256 and file not in paths:
            additions.warnings.append(f"{file} is already in the project, so it was skipped.")
        else:
            manifest = manifest.with_image(image.record)
            additions.new.append(image)
    return additions
