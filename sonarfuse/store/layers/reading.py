"""Reading a layer's file, without decoding the same bytes again and again."""

import hashlib
import stat
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache, cached

from sonarfuse._base.box import Shape
from sonarfuse._base.disk.cached_values import cached_value
from sonarfuse._base.disk.held_files import read_whole
from sonarfuse.store.layers.layer_file import (
    MAX_BYTES,
    DamagedLayerError,
    LayerVersion,
    decode_layer,
    paint_digest,
)
from sonarfuse.store.migrations import NewerFormatError

# What tells one state of a layer's file from another without reading it; () if there is none.
Stamp = tuple[str | int, ...]

_MOST_DECODED_BYTES = 16 << 20


def layer_bytes(path: Path) -> bytes:
    """Return a file's content, unless it is a link or too large to be a layer."""
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
        raise DamagedLayerError
    return read_whole(path)


def first_sound(paths: Sequence[Path], shape: Shape) -> LayerVersion | None:
    """Return the version in the first of these files that can be read."""
    for path in paths:
        with suppress(DamagedLayerError, NewerFormatError, OSError):
            return decode_layer(layer_bytes(path), shape)
    return None


def _content_key(content: bytes, shape: Shape) -> tuple[bytes, Shape]:
    return hashlib.sha256(content).digest(), shape


def _size_of(version: LayerVersion) -> int:
    layer = version.layer
    return 1 + sum(map(len, (*layer.chunks.values(), *layer.accepted.values())))


@cached(LRUCache(_MOST_DECODED_BYTES, _size_of), _content_key, threading.Lock())
def decoded(content: bytes, shape: Shape) -> LayerVersion:
    """Return a version that nobody may edit. A command reads one to hash, to learn and to fuse."""
    return decode_layer(content, shape)


@cached(LRUCache(1 << 16), lock=threading.Lock())
def summary_of(path: Path, _: Stamp, shape: Shape) -> tuple[str, bool]:
    """Return a sound file's hash of paint, and whether it has picks. Only new bytes are decoded."""
    content = layer_bytes(path)

    def decode() -> tuple[str, bool]:
        layer = decoded(content, shape).layer
        return paint_digest(layer), bool(layer.picks)

    return cached_value(_content_key(content, shape), tuple[str, bool], decode)
