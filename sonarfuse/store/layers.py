"""A project's layers on disk: who may write one, and how it is loaded, saved and replaced."""

from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock

from sonarfuse._base.errors import InUseError, StorageError
from sonarfuse._base.files import write_whole, writing
from sonarfuse.annotation.layer import Layer
from sonarfuse.annotation.validity import Validity
from sonarfuse.store.folder import LAYERS, Folder
from sonarfuse.store.layer_file import DamagedLayerError, LayerVersion, decode_layer, encode_layer
from sonarfuse.store.lineage import saved_in
from sonarfuse.store.manifest import EXCLUSION, NO_DATA, Image, Manifest, new_id

# What tells one state of a layer's file from another without reading it; () if there is none.
Stamp = tuple[str | int, ...]


@dataclass(frozen=True)
class Stored(LayerVersion):
    stamp: Stamp


class Layers:
    """The owner of a layer is the id of an expert or a ruling, EXCLUSION or NO_DATA."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def stamp(self, manifest: Manifest, image: Image, owner: str) -> Stamp:
        files = manifest.layer_files(image, owner)
        return self._stamp(files[-1]) if files else ()

    def stamps(self, manifest: Manifest, image: Image) -> list[Stamp]:
        return [self.stamp(manifest, image, owner) for owner in manifest.layers.get(image.id, ())]

    def load(self, manifest: Manifest, image: Image, owner: str) -> Stored:
        """A layer that nobody has painted is empty; one whose file is lost or damaged is not."""
        if not (files := manifest.layer_files(image, owner)):
            return Stored(Layer(image.ground.shape), {}, ())
        path, stamp = self._path(files[-1]), self._stamp(files[-1])
        try:
            version = decode_layer(path.read_bytes(), image.ground.shape)
        except (DamagedLayerError, OSError) as error:
            previous = _previous(path)
            remedy = f"copy {previous.name} over it" if previous.exists() else "restore a backup"
            raise StorageError(
                f"{path}, {manifest.owner_name(owner)} on {image.name}, is "
                f"{'damaged' if path.exists() else 'missing'}; {remedy}."
            ) from error
        return Stored(version.layer, version.lineage, stamp)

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

    def save(self, image: Image, owner: str, layer: Layer) -> Stamp:
        """Write a claimed layer, keeping its previous version."""
        manifest = self._folder.read()
        if (version := self._successor(manifest, image, owner, layer)) is None:
            # No file yet, or one that has been damaged meanwhile and must stay as it is.
            manifest = self._folder.update(lambda now: self.replaced(now, image, owner, layer))
        else:
            path = self._path(manifest.layer_files(image, owner)[-1])
            with writing(path):
                write_whole(_previous(path), path.read_bytes())
            write_whole(path, encode_layer(version))
        return self.stamp(manifest, image, owner)

    def replaced(self, manifest: Manifest, image: Image, owner: str, layer: Layer) -> Manifest:
        """As `added`, for a layer that is made here and follows whichever is there."""
        version = self._successor(manifest, image, owner, layer)
        return self.added(
            manifest, image, owner, version or LayerVersion(layer, saved_in({}, self._folder.path))
        )

    def added(
        self, manifest: Manifest, image: Image, owner: str, version: LayerVersion
    ) -> Manifest:
        """Write a new file for the layer. It takes effect only when the result is written too."""
        file = new_id()
        with writing(self._folder.path):
            self._path(file).parent.mkdir(exist_ok=True)
        write_whole(self._path(file), encode_layer(version))
        return manifest.with_layer_files(image, owner, (*manifest.layer_files(image, owner), file))

    def _successor(
        self, manifest: Manifest, image: Image, owner: str, layer: Layer
    ) -> LayerVersion | None:
        """None if there is no sound file to follow."""
        try:
            before = self.load(manifest, image, owner)
        except StorageError:
            return None
        if not before.stamp:
            return None
        if layer.chunks == before.layer.chunks:  # a tick of "done" must not make copies diverge
            return LayerVersion(layer, before.lineage)
        return LayerVersion(layer, saved_in(before.lineage, self._folder.path))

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
