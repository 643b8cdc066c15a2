"""Asks for an image's band, no-data and CRS, with a preview."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from sonarfuse._base.disk.path_encoding import readable
from sonarfuse._base.errors import CancelledError, InputError, SonarFuseError, counted, without_flag
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.formats.raster.band_choice import band_titles
from sonarfuse.formats.raster.choose_reading import Examined, examine
from sonarfuse.formats.raster.image_reading import ImageChoices, parse_no_data
from sonarfuse.formats.raster.raster_file import RasterFile
from sonarfuse.formats.raster.sonar_image import SonarImage
from sonarfuse.formats.sidescan.readers import is_recording
from sonarfuse.geo.crs import crs_name
from sonarfuse.geo.ground import size_text
from sonarfuse.gui.canvas.sonar_picture import ColouredPart
from sonarfuse.gui.controls import widgets as w
from sonarfuse.gui.controls.dialog import Dialog
from sonarfuse.gui.images.recording import ask_about_recordings
from sonarfuse.gui.images.sonar_preview import SonarPreview, stretched
from sonarfuse.gui.state.tasks import Worker, with_progress
from sonarfuse.operations.images.additions import AddOptions
from sonarfuse.operations.images.image_files import image_files

_PREVIEW_PIXELS = 2 << 20
_TYPING_PAUSE_MS = 400


def ask_how_to_add(parent: QWidget, paths: Sequence[Path]) -> tuple[AddOptions, list[str]]:
    """Ask about any recordings, and any images that leave something in doubt.

    Return the options, and the warnings that were shown. Raise CancelledError on Cancel.
    """
    waterfall = ask_about_recordings(parent, paths)
    images = [file for file in image_files(paths) if not is_recording(file)]

    def in_doubt(progress: Progress) -> list[Path]:
        return [
            file for file in tracked(images, progress) if examine(file, ImageChoices()).warnings
        ]

    waiting = with_progress(parent, "Looking at the images", in_doubt)
    chosen, told = dict[Path, ImageChoices](), list[str]()
    while waiting:
        dialog = ImageChoicesDialog(parent, waiting[0], "Add", n_others=len(waiting) - 1)
        if not dialog.ask():
            raise CancelledError("Cancelled.")
        n_answered = len(waiting) if dialog.for_all.isChecked() else 1
        if dialog.choices != ImageChoices():
            chosen |= dict.fromkeys(waiting[:n_answered], dialog.choices)
        waiting, told = waiting[n_answered:], told + dialog.told
    return AddOptions(waterfall=waterfall, choices_by_file=chosen), told


@dataclass(frozen=True)
class _Preview:
    found: Examined
    picture: ColouredPart
    summary: str


class ImageChoicesDialog(Dialog):
    """The three choices, above the image as they would have it read."""

    def __init__(
        self,
        parent: QWidget,
        path: Path,
        verb: str,
        earlier: ImageChoices | None = None,
        n_others: int = 0,
    ) -> None:
        titles = with_progress(
            parent, "Reading", lambda _: band_titles(RasterFile(path).all_bands())
        )
        super().__init__(parent, f"How to read {readable(path.name)}", verb)
        self._path, self.choices = path, earlier or ImageChoices()
        self.told: list[str] = []
        self.band = w.Chooser([("Automatic", None), *((t, n) for n, t in enumerate(titles, 1))])
        self.band.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.band.choose(self.choices.band)
        self.band.setEnabled(len(titles) > 1)
        no_data = "" if self.choices.no_data is None else str(self.choices.no_data)
        self.no_data = QLineEdit(no_data, placeholderText="Automatic; or a value, or none")
        self.crs = QLineEdit(self.choices.crs or "", placeholderText="The file's; or as EPSG:32630")
        self.for_all = QCheckBox(f"Choose the same for {counted(n_others, 'more image')} in doubt")
        self.preview, self._summary, self._notes = SonarPreview(), w.label(wrap=True), w.hint()
        fields = w.label("Band"), self.band, w.label("No-data"), self.no_data, w.label("CRS")
        self.lay_out(
            w.row(*fields, self.crs, spacing=12),
            self.preview,
            self._summary,
            self._notes,
            self.for_all,
        )
        self.for_all.setVisible(n_others > 0)
        self.resize(940, 640)
        self._worker = Worker(self)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._refresh)
        self.band.currentIndexChanged.connect(self._refresh)
        for field in (self.no_data, self.crs):
            field.textEdited.connect(lambda: self._pause.start())
        self.finished.connect(self._pause.stop)
        self.finished.connect(self._worker.stop)
        self._refresh()

    def commit(self) -> None:
        path, choices = self._path, self._typed()
        with_progress(self, "Checking", lambda _: examine(path, choices))
        self.choices = choices

    def _typed(self) -> ImageChoices:
        no_data, crs = (field.text().strip() or None for field in (self.no_data, self.crs))
        return ImageChoices(self.band.value, parse_no_data(no_data), crs)

    def _refresh(self) -> None:
        try:
            path, choices = self._path, self._typed()
        except InputError as error:
            self._worker.cancel()
            self._failed(error)
            return
        self._summary.setText("Reading…")
        self._worker.supersede(lambda _: _previewed(path, choices), self._show, self._failed)

    def _show(self, preview: _Preview) -> None:
        warnings = preview.found.warnings
        self.told = [str(warning) for warning in warnings]
        self.preview.show_picture(preview.picture, preview.found.ground.aspect)
        self._summary.setText(preview.summary)
        # The remedy is this dialog.
        causes = (without_flag(warning).rpartition("; ")[0] + "." for warning in warnings)
        path = str(preview.found.file.path)
        self._notes.setText("\n".join(causes).replace(path, readable(self._path.name)))
        self.show_problem("")

    def _failed(self, error: SonarFuseError) -> None:
        self.preview.show_picture(None)
        self._summary.clear()
        self._notes.clear()
        self.show_problem(error.without_flag)


def _previewed(path: Path, choices: ImageChoices) -> _Preview:
    found = examine(path, choices)
    part = SonarImage(found.file, reading=found.reading).overview(_PREVIEW_PIXELS)
    ground, (rows, cols) = found.ground, found.ground.shape
    size = f" of {size_text(ground.metres)}" if ground.metres else ""
    place = f", in {crs_name(ground.crs)}" if ground.crs else ""
    hidden = f"{100 * (1 - part.valid.mean()):.0f} % is no-data, shown in blue"
    summary = f"{cols:,} × {rows:,} pixels{size}{place}. {hidden}."
    return _Preview(found, stretched(part), summary)
