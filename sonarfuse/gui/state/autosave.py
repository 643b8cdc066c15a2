"""Writing what changed, shortly after it changed, off the window's thread."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, QTimer, Signal

from sonarfuse._base.errors import InputError, SonarFuseError
from sonarfuse.annotation.layer import Layer
from sonarfuse.gui.state.open_image import OpenLayer
from sonarfuse.gui.tasks import Worker, wait_until
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers import Layers, Stamp
from sonarfuse.store.manifest import Image, Manifest

Change = Callable[[Manifest], Manifest]

_DELAY_MS = 700  # from the first unsaved edit, so a long stroke is saved while it lasts
_RETRY_MS = 3000


@dataclass
class _Outcome:
    changes_done: int = 0
    stamps: list[Stamp] = field(default_factory=list)
    refusal: str = ""
    problem: str = ""


class Autosave(QObject):
    state_changed = Signal()
    saved = Signal()
    refused = Signal(str)  # a change no longer fitted the manifest on disk

    def __init__(self, parent: QObject, folder: Folder, disk: Worker) -> None:
        super().__init__(parent)
        self._folder, self._disk = folder, disk
        self._changes: list[Change] = []
        self._edited: list[OpenLayer] = []
        self._writing: list[OpenLayer] | None = None
        self.problem = ""
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._save)

    @property
    def pending(self) -> bool:
        return bool(self._changes or self._edited) or self._writing is not None

    @property
    def changes(self) -> list[Change]:
        """The changes that the manifest on disk may still lack."""
        return self._changes

    def holds(self, layer: OpenLayer) -> bool:
        return layer in self._edited or layer in (self._writing or ())

    def add_change(self, change: Change) -> None:
        self._changes.append(change)
        self._schedule()

    def add_layer(self, layer: OpenLayer) -> None:
        if layer not in self._edited:
            self._edited.append(layer)
            self._schedule()

    def flush(self) -> bool:
        """Save now, and say whether everything is on disk."""
        wait_until(lambda: self._writing is None)
        self._save()
        wait_until(lambda: self._writing is None)
        return not self.pending

    def _schedule(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_RETRY_MS if self.problem else _DELAY_MS)
        self.state_changed.emit()

    def _save(self) -> None:
        if self._writing is not None or not self.pending:
            return
        self._writing, self._edited = self._edited, []
        folder, changes = self._folder, list(self._changes)
        layers = [(x.image, x.owner, x.layer.snapshot()) for x in self._writing]
        self._disk.submit(lambda _: _write(folder, changes, layers), self._finish)

    def _finish(self, outcome: _Outcome) -> None:
        written, self._writing = self._writing or [], None
        del self._changes[: outcome.changes_done]
        for layer, stamp in zip(written, outcome.stamps, strict=False):
            layer.stamp = stamp
        self._edited = list(dict.fromkeys(written[len(outcome.stamps) :] + self._edited))
        self.problem = outcome.problem
        if self.pending:
            self._schedule()
        self.state_changed.emit()
        self.saved.emit()
        if outcome.refusal:
            self.refused.emit(outcome.refusal)


def _write(
    folder: Folder, changes: list[Change], layers: list[tuple[Image, str, Layer]]
) -> _Outcome:
    outcome = _Outcome()

    def apply_all(manifest: Manifest) -> Manifest:
        for change in changes:
            try:
                manifest = change(manifest)
            except InputError as error:
                outcome.refusal = str(error)
        return manifest

    try:
        if changes:
            folder.update(apply_all)
            outcome.changes_done = len(changes)
        for layer in layers:
            outcome.stamps.append(Layers(folder).save(*layer))
    except Exception as error:  # whatever the cause, the work stays in memory for the next try
        outcome.problem = str(error) if isinstance(error, SonarFuseError) else repr(error)
    return outcome
