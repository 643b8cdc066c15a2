"""A project's images stay where they are. The project keeps their paths and hashes."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from sonarfuse._base.disk.cache import cached_arrays
from sonarfuse._base.disk.files import make_folder, replacing
from sonarfuse._base.disk.held_files import move
from sonarfuse._base.disk.path_encoding import stored_path, system_path
from sonarfuse._base.errors import Caution, InputError, StorageError
from sonarfuse._base.names import checked_name
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.formats.raster.choose_reading import examine
from sonarfuse.formats.raster.image_reading import ImageChoices
from sonarfuse.formats.raster.raster_kinds import SUFFIXES
from sonarfuse.formats.raster.sonar_image import ImagePart, SonarImage
from sonarfuse.labels.layer import Layer
from sonarfuse.store.calibration.terms import copy_terms, correction_of
from sonarfuse.store.folder import IMAGES, MANIFEST, Folder
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Image, new_id
from sonarfuse.store.tracks import read_navigation, write_navigation


@dataclass(frozen=True)
class NewImage:
    record: Image
    no_data: Layer
    warnings: tuple[Caution, ...] = ()


def read_new_image(
    folder: Folder,
    path: Path,
    name: str,
    progress: Progress,
    choices: ImageChoices | None = None,
    watcher: Callable[[SonarImage], Callable[[ImagePart], None]] | None = None,
) -> NewImage:
    """Turn a file and the user's choices into an image's record.

    The file is read through, so that a damaged one is refused before anyone paints it.
    ``watcher`` returns a function that is shown each strip.
    """
    found = examine(path, choices or ImageChoices())
    sonar = SonarImage(found.file, file_hash(path), found.reading)
    stretch, no_data = sonar.scan(progress, watcher(sonar) if watcher else None)
    name, size = checked_name("An image", name), path.stat().st_size
    record = Image(
        new_id(), name, "", file_hash(path), size, found.ground, stretch, reading=found.reading
    )
    record = replace(record, calibrated=True)
    return NewImage(with_path(folder, record, path), no_data, found.warnings)


def open_image(folder: Folder, image: Image) -> SonarImage:
    """Open an image to read calibrated values, or with `Image.as_recorded` the recorded ones."""
    path = locate(folder, image)
    sonar = SonarImage(path, image.sha256, image.reading, correction_of(folder, image))
    if sonar.shape != image.ground.shape:
        raise StorageError(f"{folder.path} has the wrong size for '{image.name}'; restore it.")
    return sonar


def locate(folder: Folder, image: Image, trust_time: bool = True) -> Path:
    """Return the image's file, which must still be the one that was painted."""
    places = _places(folder, image)
    present = list(filter(_may_be_read, places))
    for path in present:
        if _is_the_file_of(image, path, trust_time):
            return path
    near = dict.fromkeys([*(path.parent for path in places), folder.path])
    if not present and (moved := _search(image, near)):
        return moved
    if present:
        raise StorageError(
            f"{present[0]} has changed since it was added as '{image.name}', so its labels may "
            "not fit; put the original back, or add the original from where it is now."
        )
    if barred := next(filter(_is_barred, places), None):
        raise StorageError(
            f"The image '{image.name}' may no longer be read at {barred}; ask for access to it, "
            "or add a copy from elsewhere, and its labels will follow."
        )
    raise StorageError(
        f"The image '{image.name}' is no longer at {places[0]}; add it again from where it is "
        "now, and its labels will follow."
    )


def _may_be_read(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            path.open("rb").close()
            return True
    return False


def _is_barred(path: Path) -> bool:
    try:
        return path.is_file() and not _may_be_read(path)
    except OSError as error:
        return isinstance(error, PermissionError)


def _search(image: Image, folders: Iterable[Path]) -> Path | None:
    """Find the image's file under any name, in these folders or just below them."""
    for folder in folders:
        nearby: list[Path] = []
        with suppress(OSError):
            nearby += chain(folder.glob("*"), folder.glob("*/*"))
        for path in nearby:
            with suppress(OSError, InputError):
                unlinked = path.suffix.lower() in SUFFIXES and path.resolve() == path
                if unlinked and has_content_of(image, path):
                    return path
    return None


def has_content_of(image: Image, path: Path) -> bool:
    """Say whether a file has the image's hash. Two strips may well share a size and time."""
    return path.stat().st_size == image.size and file_hash(path) == image.sha256


def _is_the_file_of(image: Image, path: Path, trust_time: bool) -> bool:
    status = path.stat()
    if status.st_size != image.size:
        return False
    if not trust_time:
        return file_hash(path, trust_time=False) == image.sha256
    if _stamp(status) == image.modified:
        return True
    # Kept, or each run would read all the images of a project that has been copied.
    state = "hash", path.absolute(), _stamp(status)
    return str(cached_arrays(state, lambda: [np.array(file_hash(path))])[0]) == image.sha256


def _stamp(status: os.stat_result) -> int:
    """Return a number that changes when a file does, or when another takes its name.

    Unzipping can give two files the same times, and on Windows renaming changes none of them.
    """
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def relocated(folder: Folder, known: Image, path: Path) -> Image | None:
    """Return ``known`` at its new place, if it is lost and ``path`` is the same file."""
    if not has_content_of(known, path):
        return None
    places = filter(_may_be_read, _places(folder, known))
    is_lost = not any(_is_the_file_of(known, place, trust_time=True) for place in places)
    return with_path(folder, known, path) if is_lost else None


def copy_into_project(folder: Folder, image: Image, file: Path) -> Image:
    """Copy a file into the project, as the image's own."""
    own = _own_path(folder, image, file)
    with replacing(own) as draft:
        shutil.copyfile(file, draft)
    return with_path(folder, image, own)


def move_into_project(folder: Folder, image: Image, file: Path) -> Image:
    """Move a finished file from a draft folder of the project, to be the image's own."""
    own = _own_path(folder, image, file)
    with replacing(own) as draft:
        move(file, draft)
    return with_path(folder, image, own)


def _own_path(folder: Folder, image: Image, file: Path) -> Path:
    return make_folder(folder.path / IMAGES) / f"{image.id}{file.suffix.lower()}"


def copied_with_belongings(
    source: Folder,
    images: Sequence[Image],
    target: Folder,
    progress: Progress,
    there: Iterable[Image] = (),
) -> list[Image]:
    """Copy images into another project, with their tracks, calibration and backdrops.

    A file is copied once, and not at all if one of the images ``there`` has it already.
    """
    known = {(x.id, x.sha256): x for image in there for x in (image, *image.backdrops)}

    def copied(picture: Image) -> Image:
        if old := known.get((picture.id, picture.sha256)):
            with suppress(StorageError):
                return with_path(target, picture, locate(target, old))
        new = copy_into_project(target, picture, locate(source, picture))
        known[picture.id, picture.sha256] = new
        return new

    found = []
    for image in tracked(images, progress):
        if image.track:
            write_navigation(target, read_navigation(source, image))
        copy_terms(source, image, target)
        found.append(copied(replace(image, backdrops=tuple(map(copied, image.backdrops)))))
    return found


def check_not_overwritten(folder: Folder, images: Iterable[Image], outputs: Iterable[Path]) -> None:
    """Refuse to write over a folder, a part of the project, or one of its images."""
    images = [picture for image in images for picture in (image, *image.backdrops)]
    names = {os.path.realpath(path): i.name for i in images for path in _places(folder, i)}
    for output in outputs:
        if output.is_dir() or output.name == MANIFEST or folder.holds(output):
            raise InputError(f"{output} is a folder or a project's own file; write somewhere else.")
        if name := names.get(os.path.realpath(output)):
            raise InputError(f"{output} is the project's image '{name}'; write to another folder.")


def _places(folder: Folder, image: Image) -> list[Path]:
    relative = Path(os.path.normpath(folder.path / system_path(image.path)))
    return [relative, Path(system_path(image.last_seen))] if image.last_seen else [relative]


def with_path(folder: Folder, image: Image, path: Path) -> Image:
    path = path.parent.resolve() / path.name
    # Windows has no relative path from one drive to another.
    relative = os.path.relpath(path, folder.path) if path.drive == folder.path.drive else path
    return replace(
        image,
        path=stored_path(Path(relative).as_posix()),
        last_seen=None if path.is_relative_to(folder.path) else stored_path(str(path)),
        modified=_stamp(path.stat()),
    )


def file_hash(path: Path, trust_time: bool = True) -> str:
    """Return a file's SHA-256. It is read again only if it may have changed, or if asked."""
    try:
        hash_file = _hash_file if trust_time else _hash_file.__wrapped__
        return hash_file(path, _stamp(path.stat()))
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check its name.") from error


@lru_cache(maxsize=4096)
def _hash_file(path: Path, stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_added_again(manifest: Manifest, image: NewImage) -> NewImage:
    """Give a new image the place, and so the layers, of a removed one of the same content.

    It lies where its file and options put it, but a shift that the lead gave it stays.
    """
    new = image.record
    for old in reversed(manifest.all_images):
        if old.removed and (old.sha256, old.ground.shape) == (new.sha256, new.ground.shape):
            record = replace(new, id=old.id, backdrops=old.backdrops, credit=old.credit)
            if any(old.shift) and new.ground.crs in (None, old.ground.crs):
                record = replace(record, ground=old.ground, shift=old.shift)
            return NewImage(record, image.no_data, image.warnings)
    return image
