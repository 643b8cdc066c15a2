"""Results that are slow to make, kept in the cache as MessagePack beside their arrays."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from sonarfuse._base.arrays import Array
from sonarfuse._base.disk.cache import read_cached, write_cached

Value = TypeVar("Value")


def cached_value(
    inputs: Sequence[object],
    kind: type[Value],
    make: Callable[[], Value],
    unchanged: Callable[[], bool] = lambda: True,
) -> Value:
    """Return the value kept for ``inputs``, or else call ``make`` and keep its result.

    ``kind`` is made of dataclasses, records, containers and arrays. If ``inputs`` describe files
    that ``make`` reads, ``unchanged`` says afterwards whether they still do.
    """
    key = kind, code_stamp(), *inputs
    if arrays := read_cached(key):
        with suppress(msgspec.DecodeError):
            return _decoded(arrays, kind)
    value = make()
    if unchanged():
        write_cached(key, _encoded(value))
    return value


def content_hash(value: object) -> str:
    """Return a hash of a value of a kind that `cached_value` can keep."""
    found = hashlib.sha256()
    for array in _encoded(value):
        found.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return found.hexdigest()


@cache
def code_stamp() -> int:
    """Return when the program's code last changed, as a checkout does with no new version."""
    return max(file.stat().st_mtime_ns for file in Path(__file__).parents[2].rglob("*.py"))


def _encoded(value: object) -> list[Array]:
    """Return a value's arrays, and last the rest of it, in which their places stand for them."""
    arrays = list[Array]()

    def plain(item: Any) -> object:
        if isinstance(item, np.generic):
            return item.item()
        arrays.append(item)
        return len(arrays) - 1

    rest = msgspec.msgpack.encode(value, enc_hook=plain)
    return [*arrays, np.frombuffer(rest, np.uint8)]


def _decoded(arrays: list[Array], kind: type[Value]) -> Value:
    return msgspec.msgpack.decode(arrays[-1].data, type=kind, dec_hook=lambda _, n: arrays[n])
