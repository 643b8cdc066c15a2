"""The Annotate workspace: the tools beside a canvas of one expert's own layer."""

from functools import partial

from PySide6.QtGui import QPainter

from sonarfuse._base.arrays import Bytes
from sonarfuse._base.errors import SonarFuseError
from sonarfuse.annotation import inks, regions
from sonarfuse.annotation.legend import LEVEL_OF_CODE, Certainty
from sonarfuse.gui import widgets as w
from sonarfuse.gui.annotate.easel import MAX_BRUSH, Easel
from sonarfuse.gui.annotate.panel import AnnotatePanel
from sonarfuse.gui.annotate.superpixel_brush import SuperpixelBrush
from sonarfuse.gui.annotate.tools import Brush, Eraser, Fill, Polygon
from sonarfuse.gui.canvas.canvas import Tool
from sonarfuse.gui.canvas.scene import Scene
from sonarfuse.gui.canvas.view import Samples
from sonarfuse.gui.commands import Commands, Handler
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.workspace import Workspace


class AnnotateWorkspace(Workspace):
    panel: AnnotatePanel

    def __init__(self, bench: Workbench, scene: Scene, commands: Commands) -> None:
        super().__init__()
        self._bench, self._commands, self._active = bench, commands, False
        self.easel = easel = Easel(self, bench)
        self.panel = AnnotatePanel(easel, commands)
        self.smart = SuperpixelBrush(easel, scene.backdrop)
        self._tools: dict[str, Tool] = {
            "brush": Brush(easel),
            "smart": self.smart,
            "eraser": Eraser(easel),
            "polygon": Polygon(easel),
            "fill": Fill(easel, "Fill", easel.ink),
            "recertify": Fill(easel, "Certainty change", self._certainty_ink),
        }
        self._draw_labels = scene.labels(lambda: bench.painter.id if bench.painter else None)
        self.canvas = scene.canvas(self._draw)
        self._hint = w.hint()
        buttons = [w.action_button(commands[name]) for name in self._tools]
        extras = [w.action_button(commands[name]) for name in ("fill_all", "protect", "unpainted")]
        bar = w.row(*buttons, w.divider(), *extras, w.divider(), self._hint, margin=3, spacing=2)
        bar.setStretchFactor(self._hint, 1)
        self.setLayout(w.column(bar, self.canvas, spacing=0))
        self.smart.patches.changed.connect(self.canvas.redraw)
        for signal in (self.canvas.shown, easel.changed, scene.backdrop.changed):
            signal.connect(self._follow_view)
        easel.changed.connect(self.canvas.update)
        for signal in (bench.image_changed, bench.painter_changed):
            signal.connect(self._take_tool)
        bench.painter_changed.connect(self._welcome_painter)
        bench.layers_changed.connect(self._follow_history)
        self._protect()

    def handlers(self) -> dict[str, Handler]:
        return {
            **dict.fromkeys(self._tools, self._take_tool),
            **{f"class_{n}": partial(self._choose_class, n) for n in range(1, 10)},
            "undo": self._bench.undo,
            "redo": partial(self._bench.undo, redo=True),
            "fill_all": self._fill_all,
            "protect": self._protect,
            "smaller": partial(self._resize_brush, -1),
            "larger": partial(self._resize_brush, 1),
            "certainty": self._next_certainty,
            "exclude": lambda: self.easel.choose(excluding=not self.easel.choices.excluding),
        }

    def set_active(self, active: bool) -> None:
        self._active = active
        self._take_tool()

    def describe(self, row: int, col: int) -> str:
        image, painter = self._bench.image, self._bench.painter
        if image is None or painter is None:
            return ""
        code, legend = image[painter.id].layer.at(row, col), self._bench.manifest.legend
        entry = legend.numbered(int(legend.value_of_code[code]))
        return f"{entry.name}, {Certainty(LEVEL_OF_CODE[code]).label}" if entry else "unpainted"

    def problem(self) -> str:
        if self._bench.image is not None and (painter := self._bench.painter):
            try:
                self._bench.claim(painter.id)
            except SonarFuseError as error:
                return f"Read-only. {error}"
        return ""

    @property
    def _tool_name(self) -> str:
        return next(name for name in self._tools if self._commands[name].isChecked())

    def _draw(self, painter: QPainter, samples: Samples) -> None:
        self._draw_labels(painter, samples)
        self.smart.patches.draw(painter, samples)

    def _take_tool(self) -> None:
        self.canvas.set_tool(self._tools[self._tool_name])
        self._hint.setText(self._commands[self._tool_name].statusTip())
        self._follow_view()
        self._follow_history()

    def _welcome_painter(self) -> None:
        if self._bench.painter:
            self.canvas.setFocus()
        else:  # or the next expert would state this one's certainty unawares
            self.easel.choose(level=Certainty.SURE)

    def _follow_view(self) -> None:
        self.smart.follow(self.canvas.view if self._active and self._tool_name == "smart" else None)

    def _follow_history(self) -> None:
        history = (
            self._bench.image.history
            if self._active and self._bench.image and self._bench.painter
            else None
        )
        for verb, steps in (
            ("undo", history and history.undoable),
            ("redo", history and history.redoable),
        ):
            self._commands[verb].setEnabled(bool(steps))
            self._commands[verb].setText(f"{verb} {steps[-1].name if steps else ''}".capitalize())

    def _choose_class(self, number: int) -> None:
        """The same key again steps through the class's subtypes."""
        legend = self._bench.manifest.legend
        if number <= len(legend.classes):
            family = [legend.classes[number - 1], *legend.subtypes(legend.classes[number - 1])]
            again = self.easel.entry in family and not self.easel.choices.excluding
            place = family.index(self.easel.entry) + 1 if again else 0
            self.easel.choose(entry_id=family[place % len(family)].id, excluding=False)

    def _next_certainty(self) -> None:
        self.easel.choose(level=Certainty(self.easel.choices.level % len(Certainty) + 1))

    def _resize_brush(self, direction: int) -> None:
        size = self.easel.choices.size
        change = max(round(size * (0.25 if direction > 0 else 0.2)), 1)
        self.easel.choose(size=min(max(size + direction * change, 1), MAX_BRUSH))

    def _protect(self) -> None:
        self.easel.choose(protect=self._commands["protect"].isChecked())

    def _has_class(self) -> bool:
        if self.easel.choices.excluding:
            self._bench.notice.emit("Choose a class first; this does not apply to the mask.")
        return not self.easel.choices.excluding

    def _certainty_ink(self) -> Bytes | None:
        return inks.with_certainty(self.easel.choices.level) if self._has_class() else None

    def _fill_all(self) -> None:
        if self._has_class():
            self.easel.paint_at_length(
                "Fill",
                lambda layer, valid, progress: regions.everything(layer.box, valid.read, progress),
                self.easel.ink(protect=True),
            )
