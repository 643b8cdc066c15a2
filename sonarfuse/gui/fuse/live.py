"""The fusion of the shown image, kept in step with its labels and the settings."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, QTimer, Signal

from sonarfuse._base.errors import SonarFuseError, StorageError
from sonarfuse._base.options import Rule
from sonarfuse._base.progress import Progress, part
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.tasks import Worker
from sonarfuse.report.maps import MapKind, TileMap, highlight, make_map
from sonarfuse.store.manifest import EXCLUSION, NO_DATA
from sonarfuse.study.conflict import Pair, cell_conflict
from sonarfuse.study.image_fusion import ImageFusion
from sonarfuse.study.incremental import Current, fuse_again
from sonarfuse.study.labels import ImageLabels
from sonarfuse.study.pipeline import Study, counted_experts
from sonarfuse.study.rulings import Ruled


@dataclass(frozen=True)
class Lit:
    """A cell of a conflict matrix, whose tiles are shown instead of a map."""

    experts: tuple[str, str]  # ids
    classes: tuple[int, int]  # legend ids


@dataclass(frozen=True)
class Wish:
    kind: MapKind = MapKind.DECISION
    other_rule: Rule = Rule.PCR5
    lit: Lit | None = None


@dataclass(frozen=True)
class Shown(Current):
    tile_map: TileMap
    lit: tuple[Pair, tuple[int, int]] | None  # as places, if the wished cell still exists


class LiveFusion(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, bench: Workbench) -> None:
        super().__init__(parent)
        self._bench = bench
        self.shown: Shown | None = None
        self.problem = ""
        self.wish = Wish()
        self.worker = Worker(self)
        self._active = False
        self._soon = QTimer(self, singleShot=True, interval=0)  # gathers a burst of signals
        self._soon.timeout.connect(self._start)
        bench.image_changed.connect(self._forget)
        bench.manifest_changed.connect(self._schedule)
        bench.pixels_changed.connect(self._schedule)

    @property
    def busy(self) -> bool:
        return self._soon.isActive() or self.worker.busy

    def set_active(self, active: bool) -> None:
        """A hidden map costs nothing."""
        self._active = active
        self._schedule() if active else self.worker.cancel()

    def show(self, wish: Wish) -> None:
        self.wish = wish
        self._schedule()

    def cancel(self) -> None:
        self.worker.cancel()
        self._take(None, "The fusion was cancelled. Change any setting to start it again.")

    def _forget(self) -> None:
        self.worker.cancel()
        self._take(None)
        self._schedule()

    def _schedule(self) -> None:
        if self._active:
            self._soon.start()

    def _start(self) -> None:
        try:
            labels = self._labels()
        except SonarFuseError as error:
            self.worker.cancel()
            self._failed(error)
            return
        if labels is not None:
            before, manifest, wish = self.shown, self._bench.manifest, self.wish
            study = Study(self._bench.folder, manifest, manifest.settings, (labels.image,))
            self.worker.supersede(
                lambda progress: _fuse(before, labels, study, wish, progress),
                self._take,
                self._failed,
            )

    def _labels(self) -> ImageLabels | None:
        if (image := self._bench.image) is None:
            return None
        manifest = self._bench.manifest
        experts = counted_experts(manifest, manifest.settings)
        rulings = manifest.rulings_on(image.record)
        for owner in (NO_DATA, EXCLUSION, *(e.id for e in experts), *(r.id for r in rulings)):
            if image[owner].fault:
                raise StorageError(image[owner].fault)
        layers = tuple(image[expert.id].layer.snapshot() for expert in experts)
        ruled = tuple(Ruled(r, image[r.id].layer) for r in rulings if image[r.id].layer.chunks)
        validity = image.validity.snapshot()
        return ImageLabels(image.record, manifest.legend, experts, layers, validity, ruled)

    def _failed(self, error: SonarFuseError) -> None:
        self._take(None, str(error))

    def _take(self, shown: Shown | None, problem: str = "") -> None:
        self.shown, self.problem = shown, problem
        self.changed.emit()


def _fuse(
    before: Shown | None, labels: ImageLabels, study: Study, wish: Wish, progress: Progress
) -> Shown:
    current = fuse_again(before, labels, study, part(progress, 0, 0.8))
    fusion = current.fusion
    lit = _places(fusion, wish.lit)
    if lit is None:
        tile_map = make_map(fusion, wish.kind, wish.other_rule, part(progress, 0.8, 1))
    else:
        (e, f), (x, y) = lit
        names, experts = fusion.legend.class_names, fusion.experts
        title = f"{experts[e].name} sees {names[x]}, {experts[f].name} sees {names[y]}"
        tile_map = highlight(fusion, title, cell_conflict(fusion, *lit))
    return Shown(fusion, current.conflicts, tile_map, lit)


def _places(fusion: ImageFusion, lit: Lit | None) -> tuple[Pair, tuple[int, int]] | None:
    experts = [expert.id for expert in fusion.experts]
    classes = [entry.id for entry in fusion.legend.classes]
    if lit is None or not (set(lit.experts) <= set(experts) and set(lit.classes) <= set(classes)):
        return None
    e, f = map(experts.index, lit.experts)
    x, y = map(classes.index, lit.classes)
    return (e, f), (x, y)
