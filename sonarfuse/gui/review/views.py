"""The sonar image, the final map and every expert's reading, with the subject outlined on each."""

from functools import partial

from PySide6.QtGui import QPainter

from sonarfuse.gui.canvas.canvas import Canvas, Panning, Tool
from sonarfuse.gui.canvas.grid import CanvasGrid, caption
from sonarfuse.gui.canvas.marks import draw_samples
from sonarfuse.gui.canvas.rasters import draw_map, draw_outline
from sonarfuse.gui.canvas.scene import Scene
from sonarfuse.gui.canvas.view import Samples, View
from sonarfuse.gui.review.desk import Desk
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.store.manifest import Verdict


class ReviewViews(CanvasGrid):
    def __init__(self, bench: Workbench, scene: Scene, desk: Desk) -> None:
        self._bench, self._scene, self._desk = bench, scene, desk
        self._tool: Tool = Panning()
        self._draw_exclusion = scene.labels(lambda: None)
        self.sonar = scene.canvas(self._draw_subject, caption(lambda: "Sonar image"))
        self.final = scene.canvas(self._draw_final, caption(lambda: "Final map"), self._draw_wanted)
        super().__init__([self.sonar, self.final], lambda: 1.0)
        self.set_tool(self._tool)

    def set_tool(self, tool: Tool) -> None:
        self._tool = tool
        for canvas in self.canvases:
            canvas.set_tool(tool)

    def follow(self) -> None:
        """One canvas for each expert who has painted on the shown image."""
        image = self._bench.image
        readers = [e.id for e in self._desk.experts if image and image[e.id].layer.chunks]
        self.show_others({reader: partial(self._canvas_of, reader) for reader in readers})
        self._scene.changed.emit()

    def _canvas_of(self, expert_id: str) -> Canvas:
        draw_labels = self._scene.labels(lambda: expert_id)

        def draw(painter: QPainter, samples: Samples) -> None:
            draw_labels(painter, samples)
            self._draw_subject(painter, samples)

        canvas = self._scene.canvas(draw, caption(lambda: self._desk.names[expert_id]))
        canvas.set_tool(self._tool)
        return canvas

    def _draw_subject(self, painter: QPainter, samples: Samples) -> None:
        if (area := self._desk.area) is not None:
            draw_outline(painter, samples, area)

    def _draw_final(self, painter: QPainter, samples: Samples) -> None:
        if (shown := self._desk.live.shown) and (image := self._bench.image):
            draw_map(painter, samples, shown.tile_map, image.validity, self._scene.map_opacity)
        self._draw_exclusion(painter, samples)
        self._draw_subject(painter, samples)

    def _draw_wanted(self, painter: QPainter, view: View) -> None:
        if image := self._bench.image:
            rulings = self._bench.manifest.rulings_on(image.record)
            places = (ruling.place for ruling in rulings if ruling.verdict is Verdict.SAMPLE)
            draw_samples(painter, view, [(row, col, "needs a sample") for row, col in places])
