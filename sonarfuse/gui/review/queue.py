"""The project's disputes, kept in step with what is on disk."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, QTimer, Signal

from sonarfuse._base.errors import StorageError
from sonarfuse._base.progress import Progress, steps
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.tasks import Worker
from sonarfuse.store.layers import Layers
from sonarfuse.study.disputes import Dispute, find_disputes
from sonarfuse.study.pipeline import Study

_LOOK_AGAIN_MS = 5000  # for what others save meanwhile


@dataclass(frozen=True)
class _Examined:
    source: object  # all that the findings depend on
    disputes: list[Dispute]
    outdated_rulings: set[str]
    fault: str = ""


class DisputeQueue(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, bench: Workbench) -> None:
        super().__init__(parent)
        self._bench = bench
        self.disputes: list[Dispute] = []
        self.outdated_rulings: set[str] = set()
        self.problem = ""
        self.ready = False
        self.worker = Worker(self)
        self._examined: dict[str, _Examined] = {}  # only the worker touches it
        self._timer = QTimer(self, interval=_LOOK_AGAIN_MS)
        self._timer.timeout.connect(lambda: None if self.worker.busy else self.refresh())
        for signal in (bench.manifest_changed, bench.autosave.saved):
            signal.connect(self.refresh)

    def set_active(self, active: bool) -> None:
        self._timer.start() if active else self._timer.stop()
        self.worker.cancel()
        self.refresh()

    def refresh(self) -> None:
        if self._timer.isActive():
            manifest, examined = self._bench.manifest, self._examined
            study = Study(self._bench.folder, manifest, manifest.settings, manifest.images)
            self.worker.supersede(
                lambda progress: _examine(study.in_plainest_terms(), examined, progress),
                self._take,
                lambda error: self._take([_Examined(None, [], set(), str(error))]),
            )

    def _take(self, images: list[_Examined]) -> None:
        found = sorted((d for image in images for d in image.disputes), key=lambda d: d.rank)
        outdated = {ruling for image in images for ruling in image.outdated_rulings}
        state = found, outdated, next((image.fault for image in images if image.fault), ""), True
        if state != (self.disputes, self.outdated_rulings, self.problem, self.ready):
            self.disputes, self.outdated_rulings, self.problem, self.ready = state
            self.changed.emit()


def _examine(study: Study, known: dict[str, _Examined], progress: Progress) -> list[_Examined]:
    """Only images that have changed are counted again."""
    manifest, store = study.manifest, Layers(study.folder)
    for image, step in steps(study.images, progress):
        common = (image, study.settings, study.experts, manifest.legend)
        source = (*common, store.stamps(manifest, image), manifest.rulings_on(image))
        if image.id not in known or known[image.id].source != source:
            try:
                fusion = study.fuse(image, step)
            except StorageError as error:  # the other images can still be reviewed
                known[image.id] = _Examined(None, [], set(), str(error))
                continue
            outdated = fusion.labels.outdated_rulings()
            known[image.id] = _Examined(source, find_disputes(fusion).foremost, outdated)
    return [known[image.id] for image in study.images]
