"""A project's layers on disk: who may write one, and how it is loaded, saved and replaced."""

from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock

from sonarfuse._base.errors import InUseError, StorageError
from sonarfuse._base.files import write_whole, writing
from sonarfuse.annotation.layer import Layer
from sonarfuse.annotation.validity import Validity
from sonarfuse.store.folder import LAYERS, Folder
from sonarfuse.store.layer_file import DamagedLayerError, read_layer, write_layer
from sonarfuse.store.manifest import EXCLUSION, NO_DATA, Image, Manifest, new_id

# What tells one state of a layer's file from another without reading it; () if there is none.
Stamp = tuple[str | int, ...]


@dataclass(frozen=True)
class Stored:
    layer: Layer
    revision: int
    stamp: Stamp


class Layers:
    """The owner of a layer is an expert's id, EXCLUSION or NO_DATA."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def stamp(self, manifest: Manifest, image: Image, owner: str) -> Stamp:
        files = manifest.layer_files(image, owner)
        return self._stamp(files[-1]) if files else ()

    def load(self, manifest: Manifest, image: Image, owner: str) -> Stored:
        """A layer that nobody has painted is empty; one whose file is lost or damaged is not."""
        if not (files := manifest.layer_files(image, owner)):
            return Stored(Layer(image.ground.shape), 0, ())
        path, stamp = self._path(files[-1]), self._stamp(files[-1])
        try:
            return Stored(*read_layer(path, image.ground.shape), stamp)
        except DamagedLayerError as error:
            previous = _previous(path)
            remedy = f"copy {previous.name} over it" if previous.exists() else "restore a backup"
            raise StorageError(
                f"{path}, {manifest.owner_name(owner)} on {image.name}, is "
                f"{'damaged' if path.exists() else 'missing'}; {remedy}."
            ) from error

    def validity(self, manifest: Manifest, image: Image) -> Validity:
        return Validity(*(self.load(manifest, image, o).layer for o in (NO_DATA, EXCLUSION)))

    def claim(self, manifest: Manifest, image: Image, owner: str) -> BaseFileLock:
        """The right to write a layer, until the lock is released."""
        if (lock := self._folder.lock(f"{image.id}-{owner}")) is None:
            raise InUseError(
                f"Another window is editing {manifest.owner_name(owner)} on {image.name}; "
                "close it there first."
            )
        return lock

    def check_unclaimed(self, manifest: Manifest, image: Image, owner: str) -> None:
        self.claim(manifest, image, owner).release()

    def last_revision(self, manifest: Manifest, image: Image, owner: str) -> int:
        """0 for a damaged layer, which an import may still replace."""
        try:
            return self.load(manifest, image, owner).revision
        except StorageError:
            return 0

    def save(self, image: Image, owner: str, layer: Layer, revision: int) -> Stamp:
        """Write a claimed layer, keeping its previous version."""
        if files := self._folder.read().layer_files(image, owner):
            path = self._path(files[-1])
            with writing(path):
                if path.exists():
                    write_whole(_previous(path), path.read_bytes())
            write_layer(path, layer, revision)
            return self._stamp(files[-1])
        manifest = self._folder.update(lambda m: self.added(m, image, owner, layer, revision))
        return self.stamp(manifest, image, owner)

    def added(
        self, manifest: Manifest, image: Image, owner: str, layer: Layer, revision: int = 1
    ) -> Manifest:
        """Write a new file for the layer. It takes effect only when the result is written too."""
        file = new_id()
        with writing(self._folder.path):
            self._path(file).parent.mkdir(exist_ok=True)
        write_layer(self._path(file), layer, revision)
        return manifest.with_layer_files(image, owner, (*manifest.layer_files(image, owner), file))

    def _path(self, file: str) -> Path:
        return self._folder.path / LAYERS / f"{file}.h5"

    def _stamp(self, file: str) -> Stamp:
        try:
            status = self._path(file).stat()
        except OSError:
            return (file,)
        return file, status.st_mtime_ns, status.st_size, status.st_ino


def _previous(path: Path) -> Path:
    return path.with_suffix(".previous.h5")
