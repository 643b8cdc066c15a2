"""Silencing a library's warning."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_ONE_AT_A_TIME = threading.RLock()  # the filters belong to the whole process


@contextmanager
def ignoring(message: str) -> Iterator[None]:
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=message)
        yield
