"""An image's name and what is known about it."""

from msgspec.structs import replace
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from sonarfuse.gui import widgets as w
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.store.manifest import Image


class ImageDetailsDialog(w.Dialog):
    def __init__(self, parent: QWidget, bench: Workbench, image: Image) -> None:
        super().__init__(parent, "Image details")
        self._bench, self._image = bench, image
        self.name, self.credit = QLineEdit(image.name), QLineEdit(image.credit)
        self.name.setMinimumWidth(360)
        self.credit.setPlaceholderText("Shown with its maps in the report")
        rows, cols = image.ground.shape
        form = QFormLayout()
        form.addRow("Name", self.name)
        form.addRow("Credit", self.credit)
        form.addRow("File", w.label(image.last_seen or image.path, wrap=True))
        form.addRow("Size", w.label(f"{cols:,} × {rows:,} pixels"))
        self.lay_out(form)

    def commit(self) -> None:
        image = replace(self._image, name=self.name.text(), credit=self.credit.text())
        self._bench.change(lambda manifest: manifest.with_image(image))
