"""Compiling the usual kernels in a second process, which leaves them in the cache for the first.

Threads would not do: Numba compiles one kernel at a time, and mostly holds the GIL meanwhile.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL

import numpy as np
from filelock import FileLock

from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.jit import kernel_folder, on_first_compile
from sonarfuse._base.options import DEFAULT_CERTAINTY_WEIGHTS
from sonarfuse._base.processes import start_module


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start that process if a kernel proves not to be cached. It ends with the block.

    One is enough for the computer, however many of our programs find the cache empty.
    """

    def start() -> None:
        with suppress(OSError):  # another has the lock, or else each kernel compiles when needed
            if folder := kernel_folder():
                lock = FileLock(
                    folder / "ahead.lock", 0, thread_local=False, fallback_to_soft=False
                )
                helping.enter_context(lock)
                process = start_module(__name__, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
                helping.callback(process.wait)
                helping.callback(process.kill)

    with ExitStack() as helping, on_first_compile(start):
        yield


def load_a_kernel() -> None:
    """Load Numba before it is needed, and so find out whether the kernels are in the cache."""
    distinct_rows(np.zeros((1, 1), np.uint32))


def load_fusion_kernels(**method: str) -> None:
    """Count and fuse a few tiles.

    Before learning, this fills the time in which the first process would wait for the second.
    """
    from sonarfuse.operations.arrays import fuse_layers
    from sonarfuse.store.settings import Settings

    layers = np.arange(3 * 64, dtype=np.uint8).reshape(3, 1, 64) % 7
    fuse_layers(layers, None, None, 7, None, Settings.of(**method))


def compile_usual_kernels() -> None:
    """Call each on a few tiles: first the slowest, while the first process compiles counting."""
    from sonarfuse.engine.belief.exclusive import redistribute
    from sonarfuse.engine.trust.answers import NO_SAMPLE, WIDTH, Answers
    from sonarfuse.engine.trust.learning import learn

    strip, first = np.ones((1, WIDTH)), np.zeros(1, np.int64)
    sampled = np.full((1, WIDTH), NO_SAMPLE, np.int64)
    answers = Answers(strip, first, first[None] + 1, strip, sampled)
    learn(answers, 2, np.array(DEFAULT_CERTAINTY_WEIGHTS), np.ones(1))
    for pcr5 in (True, False):
        redistribute(np.eye(2)[None], np.zeros((1, 2)), np.ones((1, 2), bool), np.ones(1), pcr5)
    for method in ({"trust": "learned"}, {"model": "M1"}, {"model": "M4", "rule": "pcr5"}):
        load_fusion_kernels(**method)


if __name__ == "__main__":
    compile_usual_kernels()
