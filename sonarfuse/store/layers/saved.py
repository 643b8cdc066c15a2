"""A project's layers on disk: who may write one, and how it is loaded, saved and replaced."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache
from filelock import BaseFileLock

from sonarfuse._base.disk.files import make_folder, write_whole, writing
from sonarfuse._base.disk.held_files import remove
from sonarfuse._base.errors import InUseError, StorageError, UnusableLayerError
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.picks import NO_PICKS, Picks
from sonarfuse.labels.validity import Validity
from sonarfuse.store.folder import LAYERS, Folder
from sonarfuse.store.layers.layer_file import (
    DamagedLayerError,
    LayerVersion,
    encode_layer,
    encode_successor,
)
from sonarfuse.store.layers.lineage import Lineage, saved_in
from sonarfuse.store.layers.reading import Stamp, decoded, first_sound, layer_bytes, summary_of
from sonarfuse.store.manifest import FORMAT, Manifest
from sonarfuse.store.migrations import NewerFormatError
from sonarfuse.store.records import EXCLUSION, NO_DATA, Image, new_id


@dataclass(frozen=True)
class Stored(LayerVersion):
    stamp: Stamp


@dataclass(frozen=True)
class Saved:
    lineage: Lineage
    stamp: Stamp
    displaced: bool  # another's version had come meanwhile, and is now its predecessor


_rulings_read: LRUCache[object, Layer] = LRUCache(1 << 14)
_rulings_lock = threading.Lock()
_last_saved: dict[Path, tuple[bytes, LayerVersion]] = {}  # of one file
_same_paint: dict[Stamp, Stamp] = {}  # from a save that changed only picks, to the paint's own


class Layers:
    """The owner of a layer is the id of an expert or a ruling, EXCLUSION or NO_DATA."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def stamp(self, manifest: Manifest, image: Image, owner: str) -> Stamp:
        files = manifest.layer_files(image, owner)
        return self._stamp(files[-1]) if files else ()

    def paint_stamp(self, manifest: Manifest, image: Image, owner: str) -> Stamp:
        """Return a `stamp` that stays the same while this program saves only the layer's picks."""
        stamp = self.stamp(manifest, image, owner)
        return _same_paint.get(stamp, stamp)

    def paint_hash(self, manifest: Manifest, image: Image, owner: str) -> str:
        """Return what identifies a layer's paint from one run to the next; "" if it has none."""
        return self._summary(manifest, image, owner)[0]

    def picks(self, manifest: Manifest, image: Image, owner: str) -> Picks:
        """Read a layer's picks. One that is known to have none is not loaded."""
        has_picks = self._summary(manifest, image, owner)[1]
        return self.load(manifest, image, owner).layer.picks if has_picks else NO_PICKS

    def _summary(self, manifest: Manifest, image: Image, owner: str) -> tuple[str, bool]:
        if not (files := manifest.layer_files(image, owner)):
            return "", False
        try:
            return summary_of(self._path(files[-1]), self._stamp(files[-1]), image.ground.shape)
        except (DamagedLayerError, NewerFormatError, OSError):
            return new_id(), True  # so that the layer gets loaded, which says what is wrong

    def stamps(self, manifest: Manifest, image: Image) -> list[Stamp]:
        return [self.stamp(manifest, image, owner) for owner in manifest.layers.get(image.id, ())]

    def load(self, manifest: Manifest, image: Image, owner: str) -> Stored:
        """Read a layer. One that nobody painted is empty; a lost or damaged one is an error."""
        if not manifest.layer_files(image, owner):
            return Stored(Layer(image.ground.shape), {}, ())
        return self._read(manifest, image, owner)[0]

    def ruling_layer(self, manifest: Manifest, holder: Image, ruling: str) -> Layer:
        """Return a ruling's pixels, which nobody may edit. A file is read only once."""
        key = self.folder.path, self.stamp(manifest, holder, ruling)
        with _rulings_lock:
            layer = _rulings_read.get(key)
        if layer is None or not key[1]:
            layer = self.load(manifest, holder, ruling).layer
            with _rulings_lock:
                _rulings_read[key] = layer
        return layer

    def _read(self, manifest: Manifest, image: Image, owner: str) -> tuple[Stored, bytes]:
        """Return the layer, and the very bytes that it was decoded from."""
        files = manifest.layer_files(image, owner)
        path, stamp = self._path(files[-1]), self._stamp(files[-1])
        which = f"{path}, {manifest.owner_name(owner)} on {image.name},"
        try:
            content = layer_bytes(path)
            saved, version = _last_saved.get(path, (None, None))
            if version is None or saved != content:  # decoding a large layer would stall the brush
                version = decoded(content, image.ground.shape)
        except NewerFormatError as error:
            raise StorageError(f"{which} {error}; install a newer SonarFuse.") from error
        except (DamagedLayerError, FileNotFoundError) as error:
            state = "missing" if isinstance(error, FileNotFoundError) else "damaged"
            earlier = any(file.exists() for file in self._earlier(files))
            remedy = "restore its previous version" if earlier else "put it back from a backup"
            raise UnusableLayerError(f"{which} is {state}; {remedy}.") from error
        except OSError as error:
            raise StorageError(f"{which} cannot be read ({error.strerror}).") from error
        return Stored(version.layer.snapshot(), version.lineage, stamp), content

    def previous(self, manifest: Manifest, image: Image, owner: str) -> LayerVersion | None:
        """Return the newest sound version before the one in use."""
        return first_sound(self._earlier(manifest.layer_files(image, owner)), image.ground.shape)

    def predecessor(
        self, manifest: Manifest, image: Image, owner: str, number: int | None = None
    ) -> LayerVersion | None:
        """Return a sound version that was replaced: the newest, or that of this number, from 1."""
        files = manifest.layer_files(image, owner)[:-1]
        chosen = files if number is None else [f for n, f in enumerate(files, 1) if n == number]
        return first_sound(self._versions(chosen), image.ground.shape)

    def versions(self, manifest: Manifest, image: Image, owner: str) -> list[LayerVersion]:
        """Return the sound versions that were replaced, oldest first, and then the one in use."""
        numbers = range(1, len(manifest.layer_files(image, owner)))
        replaced = (self.predecessor(manifest, image, owner, number) for number in numbers)
        return [*filter(None, replaced), self.load(manifest, image, owner)]

    def newest_sound(self, manifest: Manifest, image: Image, owner: str) -> LayerVersion | None:
        """Return the version in use or, if it is damaged, the `previous` one."""
        return self._sound(manifest, image, owner)[0] or self.previous(manifest, image, owner)

    def predecessor_times(self, manifest: Manifest, image: Image, owner: str) -> dict[int, float]:
        """Return, by number, when each replaced version whose file is there was saved."""
        times = {}
        for number, file in enumerate(manifest.layer_files(image, owner)[:-1], 1):
            with suppress(OSError):
                times[number] = self._path(file).stat().st_mtime
        return times

    def copy_to(self, other: "Layers", files: Sequence[str]) -> bool:
        """Copy what can be read of one layer's files, and say whether the one in use could."""
        content = None
        for path in (*self._earlier(files), *map(self._path, files[-1:])):
            try:
                content = layer_bytes(path)
            except (DamagedLayerError, OSError):
                content = None
            else:
                write_whole(make_folder(other.folder.path / LAYERS) / path.name, content)
        return content is not None

    def validity(self, manifest: Manifest, image: Image) -> Validity:
        return Validity(*(self.load(manifest, image, o).layer for o in (NO_DATA, EXCLUSION)))

    def claim(self, manifest: Manifest, image: Image, owner: str) -> BaseFileLock:
        """Take the right to write a layer, until the lock is released."""
        if (lock := self.folder.lock(f"{image.id}-{owner}")) is None:
            raise InUseError(
                f"Another window is editing {manifest.owner_name(owner)} on {image.name}; "
                "close it there first."
            )
        return lock

    def check_unclaimed(self, manifest: Manifest, image: Image, owner: str) -> None:
        self.claim(manifest, image, owner).release()

    def save(self, image: Image, owner: str, layer: Layer, after: Lineage | None = None) -> Saved:
        """Write a claimed layer, keeping its previous version.

        ``after`` is the lineage that it was edited from, by default that of its file.
        """
        if (manifest := self.folder.read()).format < FORMAT:
            manifest = self.folder.upgrade()
        before, content = self._sound(manifest, image, owner)
        if before and after in (None, before.lineage):
            version = self._successor(manifest, before, layer)
            file = manifest.layer_files(image, owner)[-1]
            path, was = self._path(file), file in manifest.picks_only
            # The mark goes before paint is written and comes after, so a kill never hides paint.
            if was and not _is_picks_only(layer, was):
                self.folder.update(lambda now: now.with_picks_only(file, False))
            write_whole(_previous(path), content)
            write_whole(path, content := encode_successor(version, before.layer, content))
            _last_saved.clear()
            _last_saved[path] = content, LayerVersion(layer.snapshot(), version.lineage)
            if not was and _is_picks_only(layer, was):
                with suppress(StorageError):  # the work is saved, and the next save tries again
                    self.folder.update(lambda now: now.with_picks_only(file, True))
            stamp, of_paint = self._stamp(file), _same_paint.pop(before.stamp, before.stamp)
            if _paint_of(layer) == _paint_of(before.layer):
                _same_paint[stamp] = of_paint
            return Saved(version.lineage, stamp, False)
        # There is no file yet, or one that must stay: it is damaged, or holds another's work.
        version = LayerVersion(layer, saved_in(after or {}, self.folder.path))
        manifest = self.folder.update(lambda now: self.write_version(now, image, owner, version))
        return Saved(version.lineage, self.stamp(manifest, image, owner), before is not None)

    def write_successor(
        self, manifest: Manifest, image: Image, owner: str, layer: Layer
    ) -> Manifest:
        """Write a layer that is made here as the next version of whichever is there."""
        before = self.newest_sound(manifest, image, owner)
        return self.write_version(manifest, image, owner, self._successor(manifest, before, layer))

    def write_version(
        self, manifest: Manifest, image: Image, owner: str, version: LayerVersion
    ) -> Manifest:
        """Write a new file for the layer. It takes effect only when the result is written too."""
        file = self._new_file(encode_layer(version))
        files = (*manifest.layer_files(image, owner), file)
        return _with_files(manifest, image, owner, files, version.layer)

    def write_in_place_of(
        self, manifest: Manifest, image: Image, owner: str, version: LayerVersion
    ) -> Manifest:
        """Write a version, and drop the file in use from the list: it is nothing to go back to."""
        earlier, content = manifest.layer_files(image, owner)[:-1], encode_layer(version)
        file = self._new_file(content)
        write_whole(_previous(self._path(file)), content)
        return _with_files(manifest, image, owner, (*earlier, file), version.layer)

    def delete_unlisted(self, manifest: Manifest, files: set[str]) -> None:
        """Delete those of these files that no layer lists, each with its previous version."""
        listed = {f for owners in manifest.layers.values() for ids in owners.values() for f in ids}
        for path in self._versions(sorted(files - listed)):
            with writing(path):
                remove(path)

    def _new_file(self, content: bytes) -> str:
        file = new_id()
        with writing(self.folder.path):
            self._path(file).parent.mkdir(exist_ok=True)
        write_whole(self._path(file), content)
        return file

    def _sound(self, manifest: Manifest, image: Image, owner: str) -> tuple[Stored | None, bytes]:
        """Read a version, or return None if it is damaged or absent. A passing fault is raised."""
        with suppress(UnusableLayerError):
            if manifest.layer_files(image, owner):
                return self._read(manifest, image, owner)
        return None, b""

    def _successor(
        self, manifest: Manifest, before: LayerVersion | None, layer: Layer
    ) -> LayerVersion:
        lineage = before.lineage if before else {}
        # The lead's tick of "done" must not make a pack diverge. The expert's own is news.
        ticked_in_pack = manifest.pack and before and layer.done != before.layer.done
        if before and layer.holds_same(before.layer) and not ticked_in_pack:
            return LayerVersion(layer, lineage)
        return LayerVersion(layer, saved_in(lineage, self.folder.path))

    def _versions(self, files: Sequence[str]) -> list[Path]:
        """Newest first."""
        paths = map(self._path, reversed(files))
        return [version for path in paths for version in (path, _previous(path))]

    def _earlier(self, files: Sequence[str]) -> list[Path]:
        return self._versions(files)[1:]

    def _path(self, file: str) -> Path:
        return self.folder.path / LAYERS / f"{file}.h5"

    def _stamp(self, file: str) -> Stamp:
        try:
            status = self._path(file).stat()
        except OSError:
            return (file,)
        return file, status.st_mtime_ns, status.st_size, status.st_ino


def _paint_of(layer: Layer) -> object:
    return layer.chunks, layer.accepted, layer.done, layer.assisted


def _is_picks_only(layer: Layer, was: bool) -> bool:
    """Say whether a layer has no paint, and either has picks or ``was`` there only for them."""
    return not layer.chunks and (was or bool(layer.picks))


def _with_files(
    manifest: Manifest, image: Image, owner: str, files: tuple[str, ...], layer: Layer
) -> Manifest:
    """Return the manifest with a layer's files, of which the last holds ``layer``."""
    old = manifest.layer_files(image, owner)
    if was := bool(old) and old[-1] in manifest.picks_only:
        manifest = manifest.with_picks_only(old[-1], False)
    if _is_picks_only(layer, was):
        manifest = manifest.with_picks_only(files[-1], True)
    return manifest.with_layer_files(image, owner, files)


def _previous(path: Path) -> Path:
    return path.with_suffix(".previous.h5")
