"""Writing an HDF5 file that may be too large to build in memory."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sonarfuse._base.arrays import Array
from sonarfuse._base.disk.compression import deflated
from sonarfuse._base.disk.files import replacing


@contextmanager
def writing_hdf5(path: Path) -> Iterator[Any]:
    """Yield a new HDF5 file, which replaces ``path`` only if all of it reaches the disk."""
    with (
        replacing(path) as draft,
        _FailsOnExit(draft, "w+") as target,
        h5py.File(target, "w", rdcc_nbytes=0) as file,
    ):
        yield file


def write_chunk(dataset: Any, corner: tuple[int, int], values: Array) -> None:
    """Write one chunk of a gzip dataset, or as much of it as lies inside.

    HDF5's own zlib is three times as slow, and holds up every other thread that uses h5py.
    """
    lacking = np.subtract(dataset.chunks, values.shape)
    whole = np.pad(values, [(0, n) for n in lacking]) if lacking.any() else values
    dataset.id.write_direct_chunk((*corner, 0)[: values.ndim], deflated(whole))


class _FailsOnExit(io.FileIO):
    """A file that keeps a failed write to itself until its block ends.

    Once HDF5 has seen a write fail it cannot close the file, and may crash as Python exits.
    """

    _failure: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data)
        while left and not self._failure:
            left = left[self._attempt(super().write, left) :]
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return self._attempt(super().truncate, size)

    def _attempt(self, change: Callable[[Any], int], argument: Any) -> int:
        try:
            return change(argument)
        except OSError as error:
            self._failure = self._failure or OSError(*error.args)  # without HDF5's buffer
            return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._failure:
            raise self._failure
