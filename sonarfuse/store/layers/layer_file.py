"""A layer as an HDF5 file, which is only ever replaced whole.

HDF5 that is edited in place does not survive a crash, and opening a live file for writing can
empty it. So h5py only sees bytes in memory, and never a path.
"""

import hashlib
import io
import struct
from dataclasses import dataclass
from typing import Any

import h5py
import msgspec
import numpy as np

from sonarfuse._base.box import Shape
from sonarfuse.labels.layer import CHUNK, Key, Layer
from sonarfuse.store.layers.lineage import Lineage
from sonarfuse.store.layers.picks_file import decode_picks, encode_picks
from sonarfuse.store.manifest import FORMAT
from sonarfuse.store.migrations import NewerFormatError

MAX_BYTES = 1 << 30
_DATASETS = {"codes", "accepted", "picks"}
_FIELDS = {"format", "revision", "done", "assisted", "lineage", "sha256", *_DATASETS}
_FEW_CHUNKS = 512
_AFRESH_EVERY = 1000  # revisions, since HDF5 can set a file's attributes only 65,535 times
_INDEX_BYTES = 64  # about what HDF5 spends on finding a chunk


class DamagedLayerError(Exception):
    """The caller knows whose layer it is, and words the message."""


@dataclass(frozen=True)
class LayerVersion:
    layer: Layer
    lineage: Lineage

    @property
    def revision(self) -> int:
        return sum(self.lineage.values())


def digest(layer: Layer) -> str:
    """Hash the layer's chunks, or one that goes missing would read as unpainted."""
    parts = [struct.pack("<2Q", *layer.shape)]
    for key, chunk in sorted(layer.chunks.items()):
        parts += struct.pack("<3Q", *key, len(chunk)), chunk
    # In one call, since each gives up the GIL, and a busy window is slow to hand it back.
    return hashlib.sha256(b"".join(parts)).hexdigest()


def paint_digest(layer: Layer) -> str:
    """Hash all of a layer but its picks; "" if there is nothing else."""
    if not (layer.chunks or layer.accepted or layer.done or layer.assisted):
        return ""
    accepted = digest(layer.suggestions)
    return f"{digest(layer)}{accepted}{layer.done:d}{layer.assisted:d}"


def encode_layer(version: LayerVersion) -> bytes:
    shape = version.layer.shape
    # Tracking the order of attributes also lifts the limit on their size.
    with h5py.File.in_memory(track_order=True) as file:
        for name in ("codes", "accepted") if version.layer.accepted else ("codes",):
            file.create_dataset(
                name,
                shape,
                "u1",
                chunks=(CHUNK, CHUNK),
                maxshape=tuple(max(side, CHUNK) for side in shape),
                compression="gzip",
            )
        _write(file, "accepted", version.layer.accepted)
        if version.layer.picks:
            file["picks"] = np.frombuffer(encode_picks(version.layer.picks), np.uint8)
        return _completed(file, version, version.layer.chunks)


def encode_successor(version: LayerVersion, before: Layer, content: bytes) -> bytes:
    """Encode a layer by changing the file's earlier ``content``, given the layer that it holds.

    h5py gives up the GIL for each chunk that it writes, and a busy window is slow to hand it back.
    A large layer would take seconds, so only its changed chunks are written, into a copy.
    """
    chunks, edit = version.layer.chunks, before.edit_to(version.layer)
    changed = {key: chunk for key, chunk in edit.items() if chunk is not None}
    # HDF5 cannot remove a chunk, and does not use the room of a replaced one again.
    held = (*chunks.values(), *version.layer.accepted.values())
    is_compact = len(content) < 2 * sum(len(chunk) + _INDEX_BYTES for chunk in held)
    is_worn = version.revision % _AFRESH_EVERY == 0 or not is_compact
    only_adds = len(changed) == len(edit) and version.layer.accepted == before.accepted
    if len(chunks) < _FEW_CHUNKS or not only_adds or is_worn or version.layer.picks != before.picks:
        return encode_layer(version)
    with h5py.File.in_memory(content) as file:
        return _completed(file, version, changed)


def _completed(file: h5py.File, version: LayerVersion, chunks: dict[Key, bytes]) -> bytes:
    layer = version.layer
    file.attrs.update(format=FORMAT, revision=version.revision, done=int(layer.done))
    file.attrs["assisted"] = int(layer.assisted)
    # Of fixed length, since HDF5 can hang on a damaged string of variable length.
    file.attrs["lineage"] = np.bytes_(msgspec.json.encode(version.lineage))
    file.attrs["sha256"] = np.bytes_(_file_digest(layer))
    _write(file, "codes", chunks)
    file.flush()
    return bytes(file.id.get_file_image())


def _write(file: h5py.File, name: str, chunks: dict[Key, bytes]) -> None:
    dataset = file.get(name)
    for (row, col), chunk in chunks.items():
        dataset.id.write_direct_chunk((row * CHUNK, col * CHUNK), chunk)


def _file_digest(layer: Layer) -> str:
    accepted = digest(layer.suggestions) if layer.accepted else ""
    return digest(layer) + accepted + "picks" * bool(layer.picks)  # zlib checks their content


def decode_layer(content: bytes, shape: Shape) -> LayerVersion:
    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            attrs = file.attrs
            if (found := _attribute(attrs, "format", "iu")) > FORMAT:
                raise NewerFormatError(
                    f"has format {found}, and this SonarFuse reads up to {FORMAT}"
                )
            names = {*file}
            if unknown := sorted({*attrs, *names} - _FIELDS):
                raise NewerFormatError(f"holds what this SonarFuse does not know ({unknown[0]})")
            done, assisted = (bool(_attribute(attrs, name, "iu")) for name in ("done", "assisted"))
            accepted = _chunks(file, "accepted", content, shape) if "accepted" in names else None
            layer = Layer(shape, _chunks(file, "codes", content, shape), done, assisted, accepted)
            if "picks" in names:
                layer.picks = decode_picks(_bytes_of(file, "picks", content), shape)
            if _attribute(attrs, "sha256", "S").decode() != _file_digest(layer):
                raise DamagedLayerError
            lineage = msgspec.json.decode(bytes(_attribute(attrs, "lineage", "S")), type=Lineage)
            return LayerVersion(layer, lineage)
    except (DamagedLayerError, NewerFormatError):
        raise
    except Exception as error:  # h5py answers damage with nearly every kind of error
        raise DamagedLayerError from error


def _attribute(attrs: h5py.AttributeManager, name: str, kinds: str) -> Any:
    stored = attrs.get_id(name)
    if stored.shape != () or (kind := stored.dtype).kind not in kinds:
        raise DamagedLayerError
    stored.read(value := np.empty((), kind))
    return value[()]


def _bytes_of(file: h5py.File, name: str, content: bytes) -> bytes:
    if not isinstance(file.get(name, getlink=True), h5py.HardLink):
        raise DamagedLayerError
    start = file[name].id.get_offset()
    return content[start : start + file[name].id.get_storage_size()]


def _chunks(file: h5py.File, name: str, content: bytes, shape: Shape) -> dict[Key, bytes]:
    """Cut from the file's own bytes, so that no link, filter or other file is ever followed."""
    if not isinstance(file.get(name, getlink=True), h5py.HardLink):
        raise DamagedLayerError
    codes, chunks, room = file[name], dict[Key, bytes](), len(content)
    if codes.chunks != (CHUNK, CHUNK) or codes.shape != shape:
        raise DamagedLayerError

    def keep(stored: h5py.h5d.StoreInfo) -> None:
        nonlocal room
        (row, col), start = stored.chunk_offset, stored.byte_offset
        room -= max(stored.size, 1)  # or chunks that overlap could fill the memory
        if room < 0 or row >= shape[0] or col >= shape[1]:
            raise DamagedLayerError
        chunks[row // CHUNK, col // CHUNK] = content[start : start + stored.size]

    codes.id.chunk_iter(keep)
    return chunks
