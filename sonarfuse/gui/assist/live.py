"""The assistant's reading of the shown image, kept in step with the project."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from sonarfuse._base.errors import SonarFuseError
from sonarfuse._base.progress import Progress
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.tasks import Worker
from sonarfuse.report.maps import TileMap
from sonarfuse.report.predictions import PredictionKind, prediction_map
from sonarfuse.study.assistant_file import kept_assistant
from sonarfuse.study.prediction import Prediction, Predictor


@dataclass(frozen=True)
class Reading:
    predictor: Predictor
    prediction: Prediction
    tile_map: TileMap


class LivePrediction(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, bench: Workbench) -> None:
        super().__init__(parent)
        self._bench = bench
        self.reading: Reading | None = None
        self.problem = ""
        self.kind = PredictionKind.PREDICTION
        self.worker = Worker(self)
        self._active = False
        bench.image_changed.connect(lambda: self._take(None))
        for signal in (bench.image_changed, bench.manifest_changed, bench.pixels_changed):
            signal.connect(self.refresh)

    def set_active(self, active: bool) -> None:
        self._active = active
        self.refresh()

    def cancel(self) -> None:
        self.worker.cancel()
        self._take(None, "The prediction was cancelled. Choose a map to start it again.")

    def refresh(self) -> None:
        self.worker.cancel()
        if not self._active or (image := self._bench.image) is None:
            return
        folder, manifest, kind = self._bench.folder, self._bench.manifest, self.kind
        record, validity = image.record, image.validity.snapshot()

        def read(progress: Progress) -> Reading | None:
            if (predictor := kept_assistant(folder, manifest)) is None:
                return None
            threshold = manifest.settings.threshold
            found = predictor.predict(
                folder, record, manifest.legend, validity, threshold, progress
            )
            return Reading(predictor, found, prediction_map(found, kind))

        self.worker.submit(read, self._take, self._failed)

    def _failed(self, error: SonarFuseError) -> None:
        self._take(None, str(error))

    def _take(self, reading: Reading | None, problem: str = "") -> None:
        self.reading, self.problem = reading, problem
        self.changed.emit()
