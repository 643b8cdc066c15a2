"""Paint one more pixel of a project's first row every 20 ms, and print its column, until killed."""

import itertools
import os
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from sonarfuse._base.box import Box
from sonarfuse.gui.shell.application import new_window
from sonarfuse.gui.state.tasks import wait_until
from sonarfuse.labels import code_tables
from sonarfuse.store.records import Expert

path = Path(sys.argv[1])
# New settings, so that it opens in Fuse and the stroke starts while the kernels still load.
settings = path / f"settings-{os.getpid()}"
window = new_window(settings)
window.show()
window.open_project(path)
project, expert = window.page.project, Expert("simulated-1", "simulated-1", simulated=True)
project.change(lambda manifest: manifest.with_expert(expert))
wait_until(lambda: project.surface.layers is not None)
project.set_painter(expert)
window.commands["annotate"].trigger()
target, columns = project.editor.claim(expert.id), itertools.count()


def dab() -> None:
    col = next(columns)
    edit = target.layer.recoded([(Box.cell(0, col, 1), None)], code_tables.paint_all(1))
    project.editor.edit("Brush", target, edit)
    print(col, flush=True)


timer = QTimer(window, interval=20)
timer.timeout.connect(dab)
timer.start()
QApplication.exec()
