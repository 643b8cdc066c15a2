"""The Assistant workspace: its maps, and taking its suggestions."""

from functools import partial

from PySide6.QtGui import QPainter

from sonarfuse._base.box import Box
from sonarfuse._base.errors import InputError
from sonarfuse._base.progress import Progress
from sonarfuse.annotation import regions
from sonarfuse.annotation.layer import Edit
from sonarfuse.annotation.regions import Point
from sonarfuse.api.assisting import where_to_paint
from sonarfuse.api.studies import study_of
from sonarfuse.gui import messages
from sonarfuse.gui import widgets as w
from sonarfuse.gui.assist.errands import NO_ASSISTANT
from sonarfuse.gui.assist.live import LivePrediction
from sonarfuse.gui.assist.panel import AssistPanel, verdict
from sonarfuse.gui.canvas.canvas import Picker
from sonarfuse.gui.canvas.marks import draw_frame
from sonarfuse.gui.canvas.outline import Outline
from sonarfuse.gui.canvas.rasters import draw_map
from sonarfuse.gui.canvas.scene import Scene
from sonarfuse.gui.canvas.view import Samples, View
from sonarfuse.gui.commands import Commands, Handler
from sonarfuse.gui.fuse.map_key import MapKey
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.tasks import with_progress
from sonarfuse.gui.work_progress import WorkProgress
from sonarfuse.gui.workspace import Workspace
from sonarfuse.report.predictions import MEANINGS, PredictionKind
from sonarfuse.study.teaching import PlaceToPaint, suggestions


class AssistWorkspace(Workspace):
    panel: AssistPanel

    def __init__(self, bench: Workbench, scene: Scene, commands: Commands) -> None:
        super().__init__()
        self._bench, self._scene, self._commands = bench, scene, commands
        self.live, self.panel = LivePrediction(self, bench), AssistPanel(bench, commands)
        self._picked: Point | None = None
        self._places: list[PlaceToPaint] = []
        self._places_from = bench.manifest.assistant
        self._picker, self._lasso = (
            Picker(self._pick),
            Outline(lambda: bench.wanted_image, self._accept),
        )
        self._draw_exclusion = scene.labels(lambda: None)
        self.canvas = scene.canvas(self._draw_map, self._draw_picked)
        self.maps = w.Chooser((kind.value, kind) for kind in PredictionKind)
        self.maps.setMinimumContentsLength(10)
        self.maps.activated.connect(self._choose_map)
        self.key, self._meaning = MapKey(), w.hint()
        progress = WorkProgress(self.live.worker, self.live.cancel)
        accept = w.action_button(commands["accept"], with_text=True)
        bar = w.row(w.label(" Map"), self.maps, self._meaning, progress, accept, margin=3)
        bar.setStretchFactor(self._meaning, 1)
        self.setLayout(w.column(bar, self.canvas, self.key, spacing=0))
        self.live.changed.connect(self._follow)
        self.live.changed.connect(self.problem_changed)
        self.panel.places.currentRowChanged.connect(self._go_to)
        bench.image_changed.connect(lambda: self._pick(None))
        bench.manifest_changed.connect(self._drop_stale_places)

    def handlers(self) -> dict[str, Handler]:
        return {"accept": self._take_tool, "places": self._find_places}

    def set_active(self, active: bool) -> None:
        self.live.set_active(active)
        self._commands["accept"].setChecked(False)
        self.canvas.set_tool(self._picker)
        self._follow()

    def describe(self, row: int, col: int) -> str:
        if (reading := self.live.reading) is None:
            return ""
        tile = reading.prediction.tile
        return verdict(reading.prediction, (row // tile, col // tile))

    def problem(self) -> str:
        return self.live.problem

    def _choose_map(self) -> None:
        self.live.kind = self.maps.value
        self.live.refresh()

    def _follow(self) -> None:
        reading = self.live.reading
        self._meaning.setText(MEANINGS[self.live.kind] if reading else "")
        self.key.show_map(reading.tile_map if reading else None, self._bench)
        self.panel.show_reading(reading, self._picked_tile())
        self._scene.changed.emit()

    def _pick(self, point: Point | None) -> None:
        self._picked = point
        if point is not None:
            self.panel.tabs.setCurrentIndex(0)
        self._follow()

    def _picked_tile(self) -> tuple[int, int] | None:
        if self._picked is None or self.live.reading is None:
            return None
        tile = self.live.reading.prediction.tile
        return int(self._picked[0]) // tile, int(self._picked[1]) // tile

    def _find_places(self) -> None:
        self._bench.hand_over()
        folder, manifest = self._bench.folder, self._bench.manifest

        def find(progress: Progress) -> list[PlaceToPaint]:
            if manifest.assistant is None:
                raise InputError(NO_ASSISTANT)
            return where_to_paint(study_of(folder, {}), progress)

        self._list_places(with_progress(self, "Reading every image", find))
        if not self._places:
            self._bench.notice.emit("Every tile has been painted by someone.")

    def _list_places(self, places: list[PlaceToPaint]) -> None:
        self._places, self._places_from = places, self._bench.manifest.assistant
        self.panel.show_places(places)
        self._scene.place = None
        self._scene.changed.emit()

    def _drop_stale_places(self) -> None:
        if self._places_from != self._bench.manifest.assistant:
            self._list_places([])

    def _go_to(self, number: int) -> None:
        if number >= 0:
            place = self._places[number]
            self._scene.place = place.image.id, place.box
            self._bench.show_image(place.image.id)
            self._bench.refresh(wait=True)
            self._scene.viewport.frame(place.box.grown(place.box.shape[0]))

    def _take_tool(self) -> None:
        action = self._commands["accept"]
        if action.isChecked() and not (self._bench.painter and self.live.reading):
            action.setChecked(False)
            if self._bench.manifest.assistant is None:
                raise InputError(NO_ASSISTANT)
            if self._bench.painter is None:
                raise InputError("First say who is painting, under Annotate.")
            raise InputError(self.live.problem or "Wait until the assistant's map shows.")
        self.canvas.set_tool(self._lasso if action.isChecked() else self._picker)
        if action.isChecked():
            self._bench.notice.emit("Draw round the area. This marks your layer as assisted.")

    def _accept(self, corners: list[Point]) -> None:
        bench, reading = self._bench, self.live.reading
        if not (reading and bench.painter and bench.image):
            return
        with messages.telling_errors(self):
            target, validity = bench.claim(bench.painter.id), bench.image.validity.snapshot()
            layer = target.layer.snapshot()

            def suggested(progress: Progress) -> Edit:
                area = regions.as_mask(
                    partial(regions.polygon, corners, progress=progress), layer.shape
                )
                return suggestions(reading.prediction, area, layer, validity)

            if not (edit := with_progress(self, "Accepting", suggested)):
                raise InputError("It suggests no single class on any unpainted pixel of that area.")
            target.layer.assisted = True
            bench.edit("Suggestions", target, edit)
            bench.end_step()
            self._commands["annotate"].trigger()
            bench.notice.emit("Accepted as “not sure”. Your layer is now marked as assisted.")

    def _draw_map(self, painter: QPainter, samples: Samples) -> None:
        if (reading := self.live.reading) and (image := self._bench.image):
            draw_map(painter, samples, reading.tile_map, image.validity, self._scene.map_opacity)
        self._draw_exclusion(painter, samples)

    def _draw_picked(self, painter: QPainter, view: View) -> None:
        if (tile := self._picked_tile()) and (reading := self.live.reading):
            draw_frame(painter, view, Box.cell(*tile, reading.prediction.tile))
