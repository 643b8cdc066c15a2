"""Arrays that are slow to make, kept in the user's cache folder by a hash of their inputs.

The cache is never needed. An entry that is missing or damaged is made again, and one that cannot
be written is let go.
"""

import hashlib
import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
from zlib_ng import gzip_ng

from sonarfuse._base.arrays import Array
from sonarfuse._base.disk.compression import shrinks
from sonarfuse._base.version import __version__

MOST_BYTES = 2 << 30
_LAYOUT = 3  # raise it when a change gives other arrays for the same inputs
_LARGEST_ENTRY = 256 << 20  # before compression
_written_since_pruning = MOST_BYTES  # bytes written since the last sweep


def cached_arrays(inputs: Sequence[object], make: Callable[[], list[Array]]) -> list[Array]:
    """Return the arrays kept for ``inputs``, or else call ``make`` and keep its result.

    ``inputs`` are all that the arrays depend on, as values whose repr is complete.
    """
    if not (arrays := read_cached(inputs)):
        write_cached(inputs, arrays := make())
    return arrays


def read_cached(inputs: Sequence[object]) -> list[Array]:
    """Return the arrays kept for ``inputs``, which may be none."""
    with suppress(Exception):  # damage shows as nearly any kind of error
        return _read(_path(inputs))
    return []


def write_cached(inputs: Sequence[object], arrays: list[Array]) -> None:
    """Keep arrays in the place of any for the same ``inputs``, if there is room."""
    if sum(array.nbytes for array in arrays) <= _LARGEST_ENTRY:
        with suppress(OSError):
            _write(_path(inputs), arrays)


def _path(inputs: Sequence[object]) -> Path:
    name = hashlib.sha256(repr((__version__, _LAYOUT, *inputs)).encode()).hexdigest()
    return cache_folder() / f"{name}.arrays"


def cache_folder() -> Path:
    """Return the user's cache folder, which may not exist yet."""
    chosen = os.environ.get("SONARFUSE_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("SonarFuse", appauthor=False)


def _read(path: Path) -> list[Array]:
    arrays = []
    with gzip_ng.GzipNGFile(path) as file:  # which verifies a checksum on reaching the end
        while file.peek(1):
            arrays.append(np.lib.format.read_array(file, allow_pickle=False))
    with suppress(OSError):
        path.touch()
    return arrays


def _write(path: Path, arrays: list[Array]) -> None:
    global _written_since_pruning
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_stem(secrets.token_hex(32))
    speckle = sum(array.nbytes for array in arrays if not shrinks(array))
    level = 0 if 2 * speckle > sum(array.nbytes for array in arrays) else 1
    try:
        with gzip_ng.GzipNGFile(draft, "wb", compresslevel=level) as file:
            for array in arrays:
                np.lib.format.write_array(file, array, allow_pickle=False)
        _written_since_pruning += draft.stat().st_size
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if _written_since_pruning >= MOST_BYTES // 16:
        _written_since_pruning = 0
        _prune(path.parent)


def _prune(folder: Path) -> None:
    """Remove what has gone unused the longest."""
    entries, room = {path: path.stat() for path in folder.glob("?" * 64 + ".arrays")}, MOST_BYTES
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime_ns):
        if (room := room - entries[path].st_size) < 0:
            path.unlink()
