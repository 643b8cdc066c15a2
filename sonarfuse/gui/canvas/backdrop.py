"""The sonar image behind everything: a coarse whole, and the visible window in full detail."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QPainter

from sonarfuse._base.arrays import Array
from sonarfuse._base.box import Box
from sonarfuse._base.errors import SonarFuseError
from sonarfuse.formats.sonar_image import Patch, SonarImage, step_for
from sonarfuse.gui.canvas.rasters import draw_pixels
from sonarfuse.gui.canvas.view import Samples, View
from sonarfuse.gui.tasks import Worker
from sonarfuse.report.sonar_look import SonarLook
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.manifest import Image

_OVERVIEW_PIXELS = 2 << 20
_MOST_DETAIL_PIXELS = 24 << 20


@dataclass(frozen=True)
class _Coloured:
    patch: Patch
    look: SonarLook
    rgba: Array  # (rows, cols) of four bytes each

    @staticmethod
    def of(patch: Patch, look: SonarLook) -> "_Coloured":
        return _Coloured(patch, look, look.rgba(patch).view(np.uint32)[..., 0])

    def serves(self, box: Box, step: int) -> bool:
        return self.patch.step == step and box & self.patch.box == box

    def draw(self, painter: QPainter, samples: Samples) -> None:
        box, step = self.patch.box, self.patch.step
        top, bottom = np.searchsorted(samples.rows, [box.top, box.bottom])
        left, right = np.searchsorted(samples.cols, [box.left, box.right])
        rows, cols = samples.rows[top:bottom], samples.cols[left:right]
        if len(rows) and len(cols):
            x, y = samples.x + int(left), samples.y + int(top)
            start = (cols[0] - box.left) // step
            down = self.rgba[:, start : (cols[-1] - box.left) // step + 1][(rows - box.top) // step]
            part = Samples(x, y, rows, cols, samples.spacing, samples.ratio)
            draw_pixels(painter, part, down.take((cols - box.left) // step - start, axis=1))


class Backdrop(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.sonar: SonarImage | None = None
        self.look = SonarLook(0, 1)
        self.problem = ""
        self._overview: _Coloured | None = None
        self._detail: _Coloured | None = None
        self._view: View | None = None
        self._reader = Worker(self)

    def open(self, folder: Folder, image: Image | None) -> None:
        self.sonar, self._overview, self._detail, self.problem = None, None, None, ""
        self._reader.cancel()
        if image is not None:
            self._reader.submit(lambda _: open_image(folder, image), self._opened, self._failed)
        self.changed.emit()

    def set_look(self, look: SonarLook) -> None:
        self.look = look
        self._fetch()

    def follow(self, view: View) -> None:
        self._view = view
        self._fetch()

    def draw(self, painter: QPainter, samples: Samples) -> None:
        box = Box(samples.rows[0], samples.cols[0], samples.rows[-1] + 1, samples.cols[-1] + 1)
        if self._overview and not (self._detail and box & self._detail.patch.box == box):
            self._overview.draw(painter, samples)
        if self._detail:
            self._detail.draw(painter, samples)

    def _opened(self, sonar: SonarImage) -> None:
        self.sonar = sonar
        self._fetch()

    def _failed(self, error: SonarFuseError) -> None:
        self.sonar, self.problem = None, str(error)
        self.changed.emit()

    def _fetch(self) -> None:
        """Start on the most urgent thing that is missing. Each result comes back here."""
        sonar, look, overview, detail = self.sonar, self.look, self._overview, self._detail
        if sonar is None or self._reader.busy:
            return
        if overview is None or overview.look != look:
            self._reader.submit(
                lambda _: _Coloured.of(
                    overview.patch if overview else sonar.overview(_OVERVIEW_PIXELS), look
                ),
                self._take_overview,
                self._failed,
            )
            return
        if self._view is None or self._view.shape != sonar.shape or self._view.visible.empty:
            return
        visible = self._view.visible
        step = 2 ** max(round(math.log2(self._view.spacing)), 0)
        step = max(step, step_for(visible, _MOST_DETAIL_PIXELS))
        if step >= overview.patch.step:
            if detail is not None:
                self._take_detail(None)
        elif not (detail and detail.serves(visible, step) and detail.look == look):
            box = visible.grown(min(visible.shape) // 4).in_cells(step).scaled(step) & sonar.box
            known = detail.patch if detail and detail.serves(visible, step) else None
            self._reader.submit(
                lambda _: _Coloured.of(known or sonar.view(box, step), look),
                self._take_detail,
                self._failed,
            )

    def _take_overview(self, overview: _Coloured) -> None:
        self._overview = overview
        self.changed.emit()
        self._fetch()

    def _take_detail(self, detail: _Coloured | None) -> None:
        self._detail = detail
        self.changed.emit()
        self._fetch()
