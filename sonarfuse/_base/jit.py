"""The one place for Numba's options.

Numba's cache does not notice a change to a helper in another file, so a kernel only calls
kernels of its own module.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}
_ONE_AT_A_TIME = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL while running, and cache the machine code."""
    return cast(Function, _Kernel(function))


class _Kernel:
    """Puts off importing Numba, which would be a fifth of the window's start-up."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._dispatcher or self._made())(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """How Numba knows this when another kernel calls it."""
        return self._made()._numba_type_

    def _made(self) -> Any:
        with _ONE_AT_A_TIME:
            import numba

            if self._dispatcher is None:
                try:
                    self._dispatcher = numba.njit(cache=True, **_OPTIONS)(self._function)
                except RuntimeError:  # neither the install nor the user's cache can be written
                    self._dispatcher = numba.njit(**_OPTIONS)(self._function)
        return self._dispatcher
