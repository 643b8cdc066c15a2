"""Remake the manual's screenshots: `uv run python docs/screenshots.py`. It needs Poppler."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTabWidget, QWidget

from sonarfuse import Project
from sonarfuse.gui.canvas.canvas import Canvas
from sonarfuse.gui.samples.accuracy import AccuracyDialog
from sonarfuse.gui.shell.application import new_window
from sonarfuse.gui.shell.main_window import MainWindow
from sonarfuse.gui.state.tasks import Worker, wait_until
from sonarfuse.gui.study.blind_work import MergeDialog, PackDialog
from sonarfuse.gui.study.trust import TrustDialog
from sonarfuse.operations.public import edits
from sonarfuse.operations.results.assistant import train_and_keep
from sonarfuse.store.records import Expert, new_id

IMAGES = Path(__file__).parent / "images"
STROKES = [  # on the sample survey, as rows and columns
    ("rock", (560, 190), (590, 140)),
    ("rock", (340, 690), (330, 750)),
    ("cobble", (480, 700), (500, 650)),
    ("cobble", (700, 200), (650, 230)),
    ("sand", (690, 1190), (780, 1240)),
    ("sand", (480, 550), (550, 620)),
    ("silt", (240, 1060), (250, 1160)),
    ("silt", (1050, 410), (970, 350)),
    ("ripple", (500, 1270), (560, 1290)),
    ("ripple", (900, 810), (900, 870)),
]
NEW_BOUNDARY = [(810, 950), (885, 1010), (860, 1070), (800, 1095), (720, 1070)]


def settle(window: QWidget) -> None:
    for _ in range(3):  # one result can start the next piece of work
        wait_until(lambda: False, 600)
        wait_until(lambda: not any(worker.busy for worker in window.findChildren(Worker)))


def shoot(window: QWidget, name: str) -> None:
    settle(window)
    window.grab().save(str(IMAGES / f"{name}.jpg"), quality=88)


def click(canvas: Canvas, point: tuple[int, int]) -> None:
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=canvas.view.to_widget(point).toPoint())


def show_tab(panel: QWidget, title: str) -> None:
    tabs = panel.findChild(QTabWidget)
    tabs.setCurrentIndex([tabs.tabText(n) for n in range(tabs.count())].index(title))


def suggest(window: MainWindow) -> None:
    """Paint a few strokes on the survey as a new expert."""
    project, annotate = window.page.project, window.page.annotate
    expert = Expert(new_id(), "simulated-4", simulated=True)
    project.change(edits.add_expert, expert)
    window.commands["annotate"].trigger()
    project.set_painter(expert)
    window.commands["fit"].trigger()
    settle(window)
    for name, *ends in STROKES:
        annotate.paint_state.choose(entry_id=project.manifest.legend.named(name).id)
        start, end = (annotate.canvas.view.to_widget(at).toPoint() for at in ends)
        QTest.mousePress(annotate.canvas, Qt.MouseButton.LeftButton, pos=start)
        QTest.mouseRelease(annotate.canvas, Qt.MouseButton.LeftButton, pos=end)
    window.commands["suggest"].trigger()
    shoot(window, "suggest")


def tour(window: MainWindow, sample: Project) -> None:
    window.open_project(sample.path)
    page = window.page
    shoot(window, "fuse")
    window.commands["annotate"].trigger()
    page.project.set_painter(page.project.manifest.expert("simulated-2"))
    shoot(window, "annotate")
    page.project.run(page, "", partial(train_and_keep, page.project.folder, None, False))
    window.commands["assist"].trigger()
    window.commands["fit"].trigger()
    shoot(window, "assistant")
    click(page.assist.canvas, (560, 1450))  # between two classes
    shoot(window, "assistant")
    pack = sample.pack(expert="simulated-4", out=sample.path.with_name("pack"))
    pack.import_(sample.path / "truth", expert="simulated-4")
    file = pack.submit(expert="simulated-4", out=pack.path / "simulated-4.sonarfuse")
    for name, dialog in (
        ("pack", PackDialog(window, page.project)),
        ("merge", MergeDialog(window, page.project, [file])),
    ):
        if name == "pack":
            dialog.expert.setCurrentText("simulated-4")
            dialog.folder.text.setText("/surveys/outgoing")
        dialog.resize(dialog.sizeHint().width(), 250)
        dialog.show()
        shoot(dialog, name)
        dialog.close()


def survey_tour(window: MainWindow, sample: Project) -> None:
    window.open_project(sample.path)
    page = window.page
    window.commands["fuse"].trigger()
    shoot(window, "survey")
    window.commands["show_contacts"].trigger()  # they would hide the line
    window.commands["reshape"].trigger()
    for corner in NEW_BOUNDARY:
        click(page.fuse.canvas, corner)
    shoot(window, "reshape")
    QTest.keyClick(page.fuse.canvas, Qt.Key.Key_Escape)
    window.commands["inspect"].trigger()
    click(page.fuse.canvas, (430, 720))  # in shadow on one line
    shoot(window, "looks")
    window.commands["review"].trigger()
    shoot(window, "review")
    page.review.panel.disputes.pick(1)
    page.review.panel.reason.setText("Only the brightness differs; take a grab here")
    shoot(window, "review")
    show_tab(page.review.panel, "Contacts")
    page.review.panel.reason.setText("Rounded, and in a field of boulders")
    shoot(window, "contacts")
    show_tab(page.review.panel, "Disputes")
    trust = TrustDialog(window, page.project)
    trust.show()
    shoot(trust, "trust")
    trust.close()
    window.commands["accuracy"].trigger()
    shoot(accuracy := page.findChild(AccuracyDialog), "accuracy")
    accuracy.close()
    sample.survey(sample.path / "map", min_area=100, smooth=True)
    pdf = sample.path / "map" / "survey_sheet.pdf"
    subprocess.run(
        ["pdftoppm", "-jpeg", "-r", "80", "-singlefile", pdf, IMAGES / "sheet"], check=True
    )
    suggest(window)


with tempfile.TemporaryDirectory() as scratch:
    main_window = new_window(Path(scratch))
    main_window.resize(1366, 730)
    main_window.show()
    tour(main_window, Project.demo(Path(scratch) / "sample"))
    survey_tour(main_window, Project.demo(Path(scratch) / "survey", survey=True))
    main_window.close()
