"""Which files are meant by the files and folders that the user names."""

from collections.abc import Sequence
from pathlib import Path

from sonarfuse._base.errors import InputError, listing
from sonarfuse._base.names import natural_key
from sonarfuse.formats.raster import raster_kinds
from sonarfuse.formats.sidescan import readers
from sonarfuse.formats.sidescan.readers import is_recording, with_pieces_joined

SUFFIXES = (*raster_kinds.SUFFIXES, *readers.SUFFIXES)


def files_in(path: Path, suffixes: Sequence[str], what: str) -> list[Path]:
    """Return the path itself or, for a folder, the fitting files in it."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.iterdir(), key=natural_key)
        if file.suffix.lower() in suffixes and file.is_file() and not file.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{path} holds no {what} ({listing(suffixes)}); name another folder.")
    return files


def image_files(paths: Sequence[Path]) -> list[Path]:
    """Return the files that are named, and the images and recordings in the folders."""
    return with_pieces_joined(
        file for path in paths for file in (_images_in(path) if path.is_dir() else [path])
    )


def _images_in(folder: Path) -> list[Path]:
    try:
        files = files_in(folder, SUFFIXES, "image")
    except InputError:
        for file in sorted(folder.iterdir(), key=natural_key):
            raster_kinds.refuse_raw_recording(file)
        raise
    # Soundings, logs and much else share the suffixes of grids and recordings.
    unsure = [file for file in files if file.suffix.lower() not in raster_kinds.PICTURE_SUFFIXES]
    others = {file for file in unsure if not (is_recording(file) or raster_kinds.is_raster(file))}
    return [file for file in files if file not in others] or files
