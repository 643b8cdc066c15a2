"""Asks how a side-scan recording becomes an image, with a preview."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QWidget

from sonarfuse._base.box import Box
from sonarfuse._base.errors import CancelledError, InputError, SonarFuseError
from sonarfuse._base.progress import Progress
from sonarfuse.formats.raster.sonar_image import ImagePart
from sonarfuse.formats.sidescan.readers import is_recording, read_recording
from sonarfuse.formats.sidescan.recording import Recording
from sonarfuse.formats.sidescan.waterfall import Waterfall, WaterfallOptions, make_waterfall
from sonarfuse.gui.canvas.sonar_picture import ColouredPart
from sonarfuse.gui.controls import widgets as w
from sonarfuse.gui.controls.dialog import Dialog
from sonarfuse.gui.images.sonar_preview import SonarPreview, stretched
from sonarfuse.gui.state.tasks import Worker, with_progress
from sonarfuse.operations.images.image_files import image_files

_PREVIEW_ROWS = 1500


def ask_about_recordings(parent: QWidget, paths: Sequence[Path]) -> WaterfallOptions:
    """Ask for the options of any recordings among ``paths``; raise CancelledError on Cancel."""
    recordings = [file for file in image_files(paths) if is_recording(file)]
    if not recordings:
        return WaterfallOptions()
    first = with_progress(
        parent, "Reading the recording", lambda p: read_recording(recordings[0], p)
    )
    dialog = RecordingDialog(parent, first, recordings)
    if not dialog.ask():
        raise CancelledError("Cancelled.")
    return dialog.options


class RecordingDialog(Dialog):
    """The choice of frequency, above a preview of the first recording."""

    def __init__(self, parent: QWidget, recording: Recording, paths: Sequence[Path]) -> None:
        super().__init__(parent, f"Add {paths[0].name}", "Add")
        self._recording = recording
        self.options = WaterfallOptions()
        self.frequency = w.Chooser(
            (pair.describe(), pair.frequency) for pair in reversed(recording.pairs)
        )
        self.frequency.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.frequency.setMinimumContentsLength(0)  # or a narrow dialog would cut the label
        self._notes, self._worker, self.preview = w.hint(), Worker(self), SonarPreview()
        others = f" The frequency applies to all {len(paths)} files." if len(paths) > 1 else ""
        self.lay_out(
            w.row(w.label("Frequency"), self.frequency, w.STRETCH, spacing=12),
            self.preview,
            self._notes,
            w.hint(
                f"This is as recorded. Survey > Lines changes how it is shown and placed.{others}"
            ),
        )
        self.resize(940, 600)
        self.frequency.currentIndexChanged.connect(self._preview)
        self.finished.connect(self._worker.stop)
        self._preview()

    def commit(self) -> None:
        if self.problem.text():
            raise InputError(self.problem.text())

    def _preview(self) -> None:
        frequency = self.frequency.value if self.frequency.count() > 1 else None
        options = self.options = WaterfallOptions(frequency)
        recording = self._recording
        self._notes.setText("Reading…")
        self._worker.supersede(
            lambda p: _previewed(recording, options, p), self._show, self._failed
        )

    def _show(self, result: tuple[Waterfall, ColouredPart]) -> None:
        waterfall, picture = result
        across, along = waterfall.pixel_size or (1, 1)
        self.preview.show_picture(
            picture, along / across, flipped=True
        )  # or it would mirror the bed
        self._notes.setText("\n".join(waterfall.warnings))
        self.show_problem("")

    def _failed(self, error: SonarFuseError) -> None:
        self.preview.show_picture(None)
        self._notes.clear()
        self.show_problem(str(error))


def _previewed(
    recording: Recording, options: WaterfallOptions, progress: Progress
) -> tuple[Waterfall, ColouredPart]:
    waterfall = make_waterfall(recording, options, progress, most_rows=_PREVIEW_ROWS)
    values, valid = waterfall.values[..., None], waterfall.valid
    return waterfall, stretched(ImagePart(Box.of(valid.shape), 1, values, valid))
