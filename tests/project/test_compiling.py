"""Kernels are compiled once, in the open, and the window waits for none."""

import gc
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from sonarfuse import Project
from sonarfuse._base import jit
from sonarfuse._base.processes import start_module
from sonarfuse.cli import commands, window
from sonarfuse.operations import compiling

LOAD_THEN_COMPILE = """
import sys
import numpy as np
from sonarfuse._base.jit import kernel
from sonarfuse.operations.compiling import load_a_kernel
load_a_kernel()
print("numba.np.arraymath" in sys.modules)
sys.modules["sonarfuse._base.jit"].kernel_folder = lambda: None
print(kernel(lambda x: np.isnan(x[0]))(np.ones(1)), "numba.np.arraymath" in sys.modules)
"""


def doubled(x):
    return 2 * x


@pytest.fixture
def no_kernels(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "kernel_folder", lambda: tmp_path)
    monkeypatch.setattr(compiling, "kernel_folder", lambda: tmp_path)


def compiles(argument=2):
    noticed = []
    with jit.on_first_compile(lambda: noticed.append(True)):
        assert jit.kernel(doubled)(argument) == 2 * argument
    assert not jit.is_compiling()
    return len(noticed)


def test_only_a_kernel_that_is_not_cached_counts_as_compiling(no_kernels, monkeypatch):
    assert [compiles(), compiles(), compiles(0.5)] == [1, 0, 1]
    monkeypatch.setattr(jit, "__version__", "next")
    assert compiles() == 1


def test_the_compiler_is_loaded_only_to_compile():
    compiling.load_a_kernel()
    printed = subprocess.check_output([sys.executable, "-c", LOAD_THEN_COMPILE], text=True)
    assert printed.split() == ["False", "False", "True"]


@pytest.mark.parametrize("collecting", [True, False])
def test_the_collector_is_left_as_it_was(collecting):
    restore = gc.enable if gc.isenabled() else gc.disable
    (gc.enable if collecting else gc.disable)()
    try:
        compiles()
        assert gc.isenabled() == collecting
    finally:
        restore()


def test_a_command_collects_garbage_once_it_is_at_work(run, monkeypatch):
    collecting = []
    bar = nullcontext(lambda _: collecting.append(gc.isenabled()))
    monkeypatch.setattr(commands, "progress_bar", lambda _: bar)
    run("check", Project.demo("sample").path)
    assert collecting and set(collecting) == {gc.isenabled()}


def test_one_second_process_helps_only_while_there_is_need(no_kernels, monkeypatch):
    started = []

    def start(module, **options):
        started.append(start_module(module, **options))
        return started[-1]

    monkeypatch.setattr(compiling, "start_module", start)
    for _ in range(2):
        with compiling.compiling_ahead(), compiling.compiling_ahead():  # a window, and a command
            compiles()
    assert [process.returncode is not None for process in started] == [True]
    with compiling.compiling_ahead():
        compiles(0.5)
    assert len(started) == 2


def test_the_second_process_runs_to_its_end_beside_a_module_named_like_a_library(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    process = start_module(compiling.__name__, cwd=tmp_path, stderr=subprocess.PIPE)
    assert (process.communicate()[1], process.returncode) == (b"", 0)


def test_the_demo_opens_the_window_before_it_writes_its_files(run, monkeypatch):
    written_by_then = []

    def show_window(paths):
        written_by_then.append((paths[0] / "report").exists())
        return 0

    monkeypatch.setattr(window, "show_window", show_window)
    monkeypatch.setattr(window, "drawn_off_screen", lambda: False)
    monkeypatch.setattr(window, "missing_for_window", lambda: None)
    run("demo", "copy")
    assert written_by_then == [False] and Path("copy/report/report.html").is_file()
