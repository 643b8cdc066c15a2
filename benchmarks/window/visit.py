"""Open a project in the window, work in it, and print a line of JSON after each stage.

It is a process of its own, so that start-up and memory are those that a user gets.
"""

import gc
import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QSettings, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

gc.disable()  # as the command does
from sonarfuse._base.box import Box  # noqa: E402
from sonarfuse.gui.review.review_state import ReviewArea  # noqa: E402
from sonarfuse.gui.shell.application import new_window  # noqa: E402
from sonarfuse.gui.state.tasks import Worker  # noqa: E402
from sonarfuse.labels.layer import Layer  # noqa: E402
from sonarfuse.labels.picks import Picks, new_picks  # noqa: E402
from sonarfuse.operations.compiling import compiling_ahead, load_a_kernel  # noqa: E402
from sonarfuse.operations.study.rulings import give_ruling  # noqa: E402
from sonarfuse.store.folder import Folder  # noqa: E402
from sonarfuse.store.records import SURVEY, Expert, Verdict, new_id  # noqa: E402

PRESS, MOVE = QEvent.Type.MouseButtonPress, QEvent.Type.MouseMove
RELEASE = QEvent.Type.MouseButtonRelease


def say(**figures: float) -> None:
    print(json.dumps(figures), flush=True)


def until(condition: Callable[[], object]) -> None:
    while not condition():
        QApplication.processEvents()
        time.sleep(0.0005)


def pause(seconds: float) -> None:
    end = time.perf_counter() + seconds
    until(lambda: time.perf_counter() > end)


def frame(act: Callable[[], object]) -> float:
    """Seconds from an event until it is on the screen. Then wait, as between a mouse's events."""
    start = time.perf_counter()
    act()
    QApplication.processEvents()
    elapsed = time.perf_counter() - start
    pause(0.008)
    return elapsed


def mouse(
    kind: QEvent.Type, step: int, button: Qt.MouseButton = Qt.MouseButton.LeftButton
) -> float:
    canvas, none = window.page.workspace.canvas, Qt.MouseButton.NoButton
    at = QPointF(canvas.rect().center()) + QPointF(np.sin(step / 31), np.cos(step / 43)) * 220
    buttons = (none if kind == MOVE else button), (none if kind == RELEASE else button)
    event = QMouseEvent(kind, at, at, *buttons, Qt.KeyboardModifier.NoModifier)
    return frame(lambda: QApplication.sendEvent(canvas, event))


def drag(steps: range, button: Qt.MouseButton = Qt.MouseButton.LeftButton) -> list[float]:
    times = [mouse(PRESS, steps[0], button), *(mouse(MOVE, step, button) for step in steps)]
    mouse(RELEASE, steps[-1], button)
    return times


def zoom(factor: float) -> float:
    return frame(lambda: window.page.workspace.canvas.zoom(factor))


def to_map(act: Callable[[], object] | None = None) -> float:
    """Seconds until the map is on the screen, by default from the key for Fuse."""
    start, live = time.perf_counter(), window.page.fuse.live
    (act or window.commands["fuse"].trigger)()
    until(lambda: not live.busy)
    QApplication.processEvents()
    assert live.value, live.problem
    return time.perf_counter() - start


def longest_stall(work: Callable[[], object]) -> float:
    beats, timer = [time.perf_counter()], QTimer(window, interval=1)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    work()
    timer.stop()
    return float(np.diff([*beats, time.perf_counter()]).max())


def first_use() -> None:
    """Paint for eight seconds while the kernels are loaded or compiled, and then fuse."""
    page, dabs = window.page, []
    until(lambda: page.scene.picture.shown.overview)
    say(shown=1)
    page.project.set_painter(page.project.manifest.experts[0])
    window.commands["annotate"].trigger()

    def paint() -> None:
        end = time.perf_counter() + 8
        while time.perf_counter() < end:
            dabs.extend(drag(range(len(dabs), len(dabs) + 40)))

    with compiling_ahead():  # as the command does
        threading.Thread(target=load_a_kernel).start()
        say(stall=longest_stall(paint), dab=np.percentile(dabs, 95), first_map=to_map())


def visit() -> None:
    page = window.page
    until(lambda: page.scene.picture.shown.overview)
    QApplication.processEvents()
    say(shown=1)
    page.project.set_painter(page.project.manifest.experts[0])
    say(first_map=to_map())
    window.commands["annotate"].trigger()
    pause(2)
    moves, notches = [], round(np.log(page.workspace.canvas.view.spacing) / np.log(1.25))
    for notch in range(notches):  # from the whole image down to its own pixels
        moves += [
            zoom(1.25),
            *drag(range(12 * notch, 12 * notch + 12), Qt.MouseButton.MiddleButton),
        ]
    say(pan=np.quantile(moves, 0.95))
    pause(1)
    say(dab=np.quantile(drag(range(400)), 0.95))
    updates, switches, stalls = [], [], []
    for stroke in range(1, 7):
        to_map()
        window.commands["annotate"].trigger()
        page.annotate.paint_state.choose(entry_id=page.project.manifest.legend.classes[stroke].id)
        until(lambda: not page.project.autosave.pending)
        drag(range(8))  # short, so that it ends before the save starts
        assert page.project.autosave.pending
        stalls.append(longest_stall(lambda: pause(1.5)))
        switches.append(to_map())
        pause(0.5)
        # The stroke's pixels change under a shown map.
        updates.append(to_map(page.project.editor.undo))
        pause(1.5)
    say(update=np.median(updates), switch=np.median(switches), stall=max(stalls))


def scribble(backbone: bool) -> None:
    """Paint as a new expert with Suggest on, and the whole image in view."""
    page, expert = window.page, Expert(new_id(), "simulated-scribbler")
    live, classes = page.annotate.suggest.live, page.project.manifest.legend.classes
    until(lambda: page.scene.picture.shown.overview)
    page.project.change(lambda manifest: manifest.with_new_expert(expert))
    page.project.set_painter(expert)
    for name in ("annotate", "suggest", *["backbone"] * backbone):
        window.commands[name].trigger()
    pause(4)  # for the window to finish starting

    def stroke(number: int) -> list[float]:
        page.annotate.paint_state.choose(entry_id=classes[number % len(classes)].id, size=12)
        return drag(range(40 * number, 40 * number + 30))

    def wait() -> float:
        start = time.perf_counter() - 0.008  # the pause after the mouse's last event
        until(lambda: not live.busy)
        QApplication.processEvents()
        assert live.suggester, live.problem
        return time.perf_counter() - start

    stroke(0)
    start = time.perf_counter()
    dabs = stroke(1) + stroke(2)
    wait()
    say(first=time.perf_counter() - start, dab=np.quantile(dabs, 0.95))
    times = [(stroke(number), wait())[1] for number in range(3, 24)]
    say(follow=np.median(times), slowest=max(times))


def rule() -> None:
    """Rule on squares in Review, on an image that has 50 rulings and then 500."""
    project, review, rng = window.page.project, window.page.review, np.random.default_rng(0)
    window.commands["review"].trigger()

    def idle() -> bool:
        workers = window.findChildren(Worker)
        return not any(worker.busy for worker in workers) and bool(review.state.live.value)

    def square() -> Layer:
        top, left = (rng.integers(0, 4000, 2) // 32 * 32).tolist()
        block = Box(top, left, top + 96, left + 96), np.ones((96, 96), np.uint8)
        return Layer.from_blocks((4096, 4096), [block])

    def one_more() -> float:
        review.state.look_at(ReviewArea(project.shown, square(), ""))
        pause(0.3)
        until(idle)
        start = time.perf_counter()
        review.state.rule(Verdict.CLASS, entry, "A benchmark")
        until(lambda: not review.state.live.busy)
        QApplication.processEvents()
        return time.perf_counter() - start

    until(idle)
    entry, shown = project.manifest.legend.classes[0], review.state.live.value
    mappable = shown.result.mappable
    for count in (50, 500):
        while len(project.folder.read().rulings) < count:
            give_ruling(mappable, shown.blocks, square(), Verdict.CLASS, "A benchmark", entry)
        project.refresh(wait=True)
        say(**{f"ruling_{count}": np.median([one_more() for _ in range(5)])})


def pick() -> None:
    """Pan over an expert's picks, and make one more, with 50 on the image and then 50,000."""
    page, project, rng = window.page, window.page.project, np.random.default_rng(0)
    shown, canvas = page.annotate.pick.shown, page.annotate.canvas
    until(lambda: page.scene.picture.shown.overview)
    project.set_painter(project.manifest.experts[0])
    for name in ("annotate", "pick"):
        window.commands[name].trigger()
    pause(2)

    def one_more() -> float:
        start, before = time.perf_counter(), len(shown.value.ids)
        point = tuple(rng.uniform(1000, 3000, 2))
        page.annotate.pick.picking.add(point)  # a click in a crowd would select
        until(lambda: len(shown.value.ids) > before)
        canvas.repaint()
        seconds = time.perf_counter() - start
        until(lambda: not project.autosave.pending)
        return seconds

    for count in (50, 50_000):
        table = new_picks(*rng.uniform(0, 4096, (2, count)), "boulder")
        project.editor.edit_picks("Picks", {project.shown: Picks(table)})
        page.scene.viewport.fit()
        project.autosave.flush()
        pause(0.5)
        more, moves = np.median([one_more() for _ in range(5)]), []
        for notch in range(10):
            moves += drag(range(12 * notch, 12 * notch + 12), Qt.MouseButton.MiddleButton)
            moves.append(zoom(1.4))
        say(**{f"pan_{count}": np.quantile(moves, 0.95), f"pick_{count}": more})


def opening() -> None:
    until(lambda: window.page.scene.picture.shown.overview)
    QApplication.processEvents()
    say(opening=time.perf_counter() - opened)


def survey() -> None:
    """Show the survey and an image, paint on both, and begin to fuse the survey."""
    page, project, expert = window.page, window.page.project, Expert(new_id(), "simulated-new")
    one, other = project.manifest.images[:2]

    def idle() -> bool:
        return not any(worker.busy for worker in window.findChildren(Worker))

    def picture(surface_id: str) -> float:
        start = time.perf_counter()
        project.show_image(surface_id)
        until(lambda: project.surface.id == surface_id and page.scene.picture.shown.overview)
        QApplication.processEvents()
        return time.perf_counter() - start

    def dab(surface_id: str, tool: str = "brush") -> float:
        """Paint the middle of one image, with a pixel of the layer to one of the screen.

        Then cover it all, so that the next stroke lies wholly over paint.
        """
        picture(surface_id)
        canvas, link = page.annotate.canvas, project.surface.link
        page.scene.viewport.frame(project.surface.shown_box(one.id, Box.of(one.ground.shape)))
        canvas.zoom(canvas.view.spacing * (link.scale if link else 1))
        window.commands[tool].trigger()
        page.annotate.paint_state.choose(size=48)
        pause(0.3)
        until(idle)
        usual = float(np.median(drag(range(100))))
        page.annotate.paint_state.choose(size=500)
        drag(range(0, 300, 20))
        project.autosave.flush()
        return usual

    opening()
    picture(other.id)
    until(idle)
    say(image=picture(one.id), survey=picture(SURVEY))
    project.change(lambda manifest: manifest.with_new_expert(expert))
    project.set_painter(expert)
    say(image_dab=dab(one.id), survey_dab=dab(SURVEY))
    say(over_ground=dab(one.id), over_image=dab(SURVEY, "eraser"))
    page.scene.viewport.fit()
    until(idle)
    start, live = time.perf_counter(), page.fuse.live
    window.commands["fuse"].trigger()
    until(lambda: live.draft.tile_map or not live.busy)
    assert not live.problem, live.problem
    say(draft=time.perf_counter() - start)


with tempfile.TemporaryDirectory() as scratch:
    window = new_window(Path(scratch))
    window.resize(1366, 730)
    window.show()
    for shown in sys.argv[3:]:  # as if the window had been left there
        remembered = f"projects/{Folder(Path(sys.argv[1])).read().id}"
        QSettings().setValue(f"{remembered}/image", shown)
        QSettings().setValue(f"{remembered}/workspace", "annotate")
    opened = time.perf_counter()
    window.open_project(Path(sys.argv[1]))
    modes = {"visit": visit, "rule": rule, "survey": survey, "texture": lambda: scribble(False)}
    modes |= {"first_use": first_use}
    (modes | {"backbone": lambda: scribble(True), "open": opening, "pick": pick})[sys.argv[2]]()
    window.close()
