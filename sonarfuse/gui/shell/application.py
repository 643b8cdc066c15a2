"""Starting the window."""

import gc
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from PySide6.QtCore import QEvent, QObject, QSettings, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from sonarfuse.gui.controls.widgets import STYLE, icon
from sonarfuse.gui.shell.crash import CrashHandler
from sonarfuse.gui.shell.main_window import MainWindow
from sonarfuse.operations.compiling import compiling_ahead, load_a_kernel


def prepare(application: QApplication) -> None:
    application.setOrganizationName("SonarFuse")
    application.setApplicationName("SonarFuse")
    application.setStyle("Fusion")
    application.setStyleSheet(STYLE)
    application.setWindowIcon(icon("waves", "#1b7f9e"))
    # A QObject that is collected on a worker thread crashes Qt, so only this thread collects.
    gc.disable()
    gc.freeze()  # the modules never become garbage, and looking through them would be a stall
    sys.setswitchinterval(0.001)  # so that a busy worker hands the GIL back within a frame
    collector = QTimer(application)
    collector.timeout.connect(_collect_garbage)
    collector.start(1000)


class FileOpenFilter(QObject):
    """Hands the window the files that macOS asks it to open, which are no arguments there."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            _open_soon(self._window, [Path(event.file())])
        return False


def _open_soon(window: MainWindow, paths: Sequence[Path]) -> None:
    QTimer.singleShot(0, window, lambda: window.open_files(paths))


def new_window(preferences: Path | None = None) -> MainWindow:
    """Start Qt and make the window. A script can keep its ``preferences`` apart from the user's."""
    if preferences:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(preferences))
    prepare(QApplication(sys.argv[:1]))
    return MainWindow()


def run(paths: Sequence[Path]) -> int:
    window = new_window()
    sys.excepthook = CrashHandler(window)
    for request in (signal.SIGINT, signal.SIGTERM):  # closing saves
        signal.signal(request, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    if sys.platform == "darwin":  # a filter sees every event, which costs time
        cast(QApplication, QApplication.instance()).installEventFilter(FileOpenFilter(window))
    if paths:
        _open_soon(window, paths)
    QTimer.singleShot(2000, lambda: threading.Thread(target=load_a_kernel, daemon=True).start())
    with compiling_ahead():
        return QApplication.exec()


def _collect_garbage() -> None:
    """Collect the generations that are due, as the interpreter would by itself."""
    due = [count > most for count, most in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0]:
        gc.collect(2 if due[2] else int(due[1]))
