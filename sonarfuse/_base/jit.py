"""The one place for Numba's options.

Numba's cache does not notice a change to a helper in another file, so a kernel only calls
kernels of its own module. Write loops in them, and let NumPy make their results: assigning one
array to another takes seconds to compile, and each kind of `np.zeros` a tenth of a second.
`np.dot` makes each command that uses the kernel import SciPy's BLAS; see `summing_kernel`.
A kernel hashes no text, since that needs a part of Numba which reading the cache leaves out.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import BaseFileLock, FileLock

from sonarfuse._base.cores import loading_code
from sonarfuse._base.disk.cache import cache_folder
from sonarfuse._base.disk.drafts import nameless_file
from sonarfuse._base.version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PATIENCE = 20  # seconds to wait for another process's kernel
_ONE_AT_A_TIME = threading.Lock()
_being_compiled: list[object] = []
_watchers: list[Callable[[], None]] = []


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL while running, and cache the machine code."""
    return cast(Function, _Kernel(function))


def summing_kernel(function: Function) -> Function:
    """Make a `kernel` that may add in any order, so that its sums vectorise."""
    return cast(Function, _Kernel(function, fastmath={"reassoc", "contract"}))


def is_compiling() -> bool:
    """Say whether a kernel is being compiled now. Loading one from the cache does not count."""
    return bool(_being_compiled)


@contextmanager
def on_first_compile(action: Callable[[], object]) -> Iterator[None]:
    """Do something, once and on any thread, if a kernel proves not to be in the cache."""
    waiting = [action]

    def watcher() -> None:
        if waiting:
            waiting.pop()()

    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


class _Kernel:
    """A kernel that imports Numba when first called, saving a fifth of the window's start-up."""

    def __init__(self, function: Callable[..., Any], **options: object) -> None:
        self._function, self._options = function, _OPTIONS | options
        self._dispatcher: Any = None

    @cached_property
    def as_callee(self) -> Any:
        """The kernel for others to call. It becomes part of them, so needs no entry from Python."""
        return _load_numba().njit(no_cpython_wrapper=True, **self._options)(self._function)

    def __call__(self, *arguments: Any) -> Any:
        if self._dispatcher is None:
            with _ONE_AT_A_TIME, loading_code():
                self._dispatcher = self._dispatcher or _compiled(
                    self._function, self._options, arguments
                )
        return self._dispatcher(*arguments)


def _compiled(
    function: Callable[..., Any], options: dict[str, object], arguments: tuple[Any, ...]
) -> Any:
    """Return Numba's dispatcher, with the code for these arguments loaded or compiled."""
    numba, folder = _load_numba(), kernel_folder()
    if numba.config.DISABLE_JIT:
        return function
    # Numba lists a kernel before it replaces the old code, which another process could then load.
    own_folder = f"{folder}/{__version__}-{numba.__version__}"
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, own_folder
    try:
        dispatcher = numba.njit(cache=bool(folder), **options)(function)
    finally:
        numba.config.CACHE_DIR = usual  # for the kernels of a program that uses us
    with ExitStack() as turn:
        if folder:
            lock = FileLock(folder / f"{function.__name__}.lock", _PATIENCE, fallback_to_soft=False)
            _guard_saves(dispatcher, lock)
            _load_without_compiler(dispatcher)
            with suppress(OSError), _as_compiling():  # wait, if another process is compiling it
                turn.enter_context(lock)
        dispatcher.compile(tuple(map(numba.typeof, arguments)))
    return dispatcher


@contextmanager
def _as_compiling() -> Iterator[None]:
    _being_compiled.append(None)
    try:
        yield
    finally:
        _being_compiled.pop()


@cache
def kernel_folder() -> Path | None:
    """Return the first folder that can keep machine code.

    Numba's own search uses `tempfile`, and never ends in a read-only folder on Windows.
    """
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    usual = Path(__file__).with_name("__pycache__"), cache_folder() / "kernels"
    for folder in (Path(chosen), *usual) if chosen else usual:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            nameless_file(folder).close()
            return folder
    return None


def _guard_saves(dispatcher: Any, lock: BaseFileLock) -> None:
    """Let processes save in turn, and run a kernel even if there is no room to cache it.

    Numba has an option for neither, and two saves at once could take the same file name.
    """
    save = dispatcher._cache.save_overload

    def save_if_possible(*arguments: Any) -> None:
        with suppress(OSError), lock:
            save(*arguments)

    dispatcher._cache.save_overload = save_if_possible


def _load_without_compiler(dispatcher: Any) -> None:
    """Start only Numba's runtime before reading the cache.

    Numba would also `refresh` its compiler, which imports all that any kernel could use, SciPy's
    BLAS included. It does that again before it compiles, and holds its own lock throughout.
    """
    from numba.core.runtime import rtsys

    load = dispatcher._cache.load_overload

    def load_alone(signature: Any, context: Any) -> Any:
        context.refresh = partial(rtsys.initialize, context)
        try:
            return load(signature, context)
        finally:
            del context.refresh

    dispatcher._cache.load_overload = load_alone


@cache
def _load_numba() -> Any:
    """Import Numba, listen to its compiler, and let one kernel call another."""
    import numba.extending
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            for watcher in _watchers.copy():
                watcher()
            _being_compiled.append(started)

        def on_end(self, _: Any) -> None:
            _being_compiled.pop()

    event.register("numba:compile", Listener())
    numba.extending.typeof_impl.register(_Kernel, lambda called, _: numba.typeof(called.as_callee))
    return numba
