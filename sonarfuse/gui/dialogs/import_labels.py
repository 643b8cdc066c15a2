"""Importing labels: a table from what the files hold to the legend, with a preview."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from sonarfuse._base.errors import CancelledError, InputError, SonarFuseError, counted, listing
from sonarfuse.annotation.legend import Certainty
from sonarfuse.api import importing
from sonarfuse.formats import masks
from sonarfuse.formats.foreign import translate
from sonarfuse.gui import widgets as w
from sonarfuse.gui.dialogs import files
from sonarfuse.gui.dialogs.import_preview import MappingTable, Preview
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.tasks import with_progress
from sonarfuse.store.manifest import Image

_FROM_MASK = "mask"


class ImportDialog(w.Dialog):
    def __init__(
        self, parent: QWidget, bench: Workbench, paths: Sequence[Path], shown: Image
    ) -> None:
        super().__init__(parent, f"Import {listing((path.name for path in paths), 3)}", "Import")
        self._bench, self._paths, manifest = bench, paths, bench.manifest
        self._readings: list[importing.Reading] = []
        self._certainty_mask: Path | None = None
        self.expert = QComboBox(editable=True)
        self.expert.addItems([expert.name for expert in manifest.experts])
        self.expert.setCurrentText("")
        if typed := self.expert.lineEdit():
            typed.setPlaceholderText("A new name, or one from the list")
        self.expert.setCompleter(None)  # type: ignore[arg-type]
        self.image = w.Chooser(
            [("Match by file name", None), *((i.name, i) for i in manifest.images)]
        )
        if len(paths) == 1 and not importing.image_named_by(manifest, paths[0]):
            self.image.choose(shown)
        self.certainty = w.Chooser(
            [
                ("As in the file, else sure", None),
                *((f"All {level.label}", level) for level in Certainty),
                ("From a mask…", _FROM_MASK),
            ]
        )
        self.table, self.preview = MappingTable(manifest.legend), Preview(bench)
        self._notes = w.hint()
        self.form = QFormLayout()
        self.form.addRow("Expert", self.expert)
        self.form.addRow("Image", self.image)
        self.form.addRow("Certainty", self.certainty)
        sides = w.row(w.column(self.form, self.table), self.preview, spacing=12)
        sides.setStretch(0, 4)
        sides.setStretch(1, 5)
        self.lay_out(sides, self._notes)
        self.resize(900, 540)
        self.image.activated.connect(self._read)
        self.certainty.activated.connect(self._choose_certainty)
        self.table.changed.connect(self._show_preview)
        QTimer.singleShot(0, self, self._read)

    def commit(self) -> None:
        bench, name, readings = self._bench, self.expert.currentText(), self._readings
        if not readings:
            raise InputError(self.problem.text())
        if not name.strip():
            raise InputError("Say whose labels these are, under Expert.")
        if undecided := self.table.undecided():
            raise InputError(f"Choose a class, or Leave unpainted, for {listing(undecided)}.")
        bench.hand_over()
        manifest, translation, level = bench.folder.read(), self.table.translation(), self._level
        expert = manifest.find_expert(name)
        taken = [
            r.image.name for r in readings if expert and manifest.layer_files(r.image, expert.id)
        ]
        if taken:
            question = (
                f"{name} already has a layer on {listing(taken, 5)}. Replace it?\n\n"
                "Project > Restore can bring it back."
            )
            w.confirm_or_cancel(self, question, "Replace")

        def store(_: object) -> None:
            legend = manifest.legend
            layers = [(r.image, translate(r.labels, translation, legend, level)) for r in readings]
            importing.store_layers(bench.folder, name, layers, replace=bool(taken))

        bench.hand_over()
        with_progress(self, "Importing", store)
        bench.show_image(readings[0].image.id)
        bench.notice.emit(f"Imported {counted(len(readings), 'layer')} of {name}.")

    @property
    def _level(self) -> Certainty | None:
        return self.certainty.value if isinstance(self.certainty.value, Certainty) else None

    def _choose_certainty(self) -> None:
        before, self._certainty_mask = self._certainty_mask, None
        if self.certainty.value == _FROM_MASK:
            chosen = files.choose_files(self, "Choose the certainty mask", "Masks", masks.SUFFIXES)
            self._certainty_mask = chosen[0] if chosen else None
            if not chosen:
                self.certainty.choose(None)
        self._read() if self._certainty_mask != before else self._show_preview()

    def _read(self) -> None:
        manifest, paths = self._bench.manifest, self._paths
        image, mask = self.image.value, self._certainty_mask
        self._readings = []
        try:
            self._readings = with_progress(
                self,
                "Reading labels",
                lambda p: importing.read_labels(manifest, paths, image, mask, p),
            )
            self.complain("")
        except CancelledError:
            self.reject()
        except SonarFuseError as error:
            self.complain(str(error))
        images = listing((reading.image.name for reading in self._readings), 4)
        notes = importing.warnings_of(self._readings, {})[:4]
        self._notes.setText("\n".join([f"For {images}.", *notes]) if self._readings else "")
        self.table.offer([value for r in self._readings for value in r.labels.values])

    def _show_preview(self) -> None:
        first = self._readings[0] if self._readings else None
        self.preview.show_reading(first, self.table.translation(), self._level)
