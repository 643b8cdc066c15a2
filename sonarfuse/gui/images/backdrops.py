"""Adding and removing the backdrops of an image, or of all the survey's images."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QListWidget, QSpinBox, QWidget

from sonarfuse._base.errors import InputError
from sonarfuse.gui.controls import files
from sonarfuse.gui.controls import widgets as w
from sonarfuse.gui.controls.choice import choose_one
from sonarfuse.gui.controls.dialog import Dialog
from sonarfuse.gui.state.open_project import OpenProject
from sonarfuse.operations.images.backdrops import (
    BackdropOptions,
    add_backdrop,
    add_shared_backdrop,
    remove_backdrops,
)
from sonarfuse.operations.images.image_files import SUFFIXES
from sonarfuse.store.records import Image


class BackdropsDialog(Dialog):
    """``added`` is the name of the last one that was added."""

    def __init__(self, parent: QWidget, project: OpenProject, image: Image | None) -> None:
        super().__init__(parent, "Backdrops", None)
        self._project, self._image, self.added = project, image, ""
        self.listed, self.name = QListWidget(), QLineEdit(placeholderText="The file's")
        self.listed.setMaximumHeight(120)
        self.band = QSpinBox(maximum=9999)
        self.band.setSpecialValueText("automatic")
        self.relief = QCheckBox("It holds depths: show it as shaded relief")
        self._remove = w.button("Remove", self._take_away)
        form = QFormLayout()
        form.addRow("Name", self.name)
        form.addRow("Band", self.band)
        form.addRow(self.relief)
        under = image.name if image else "every image of the survey that it meets"
        self.lay_out(
            w.label(f"Other pictures of the same ground, to lie under {under}.", wrap=True),
            w.row(self.listed, w.column(self._remove, w.STRETCH)),
            w.label("Add one", "heading"),
            w.hint("A raster on any grid, or a waterfall's own recording for its other frequency."),
            form,
            w.row(w.button("Choose the file…", self._add), w.STRETCH),
        )
        self.setMinimumWidth(480)
        self._list()

    @property
    def _images(self) -> tuple[Image, ...]:
        manifest = self._project.manifest
        return (manifest.image(self._image.name),) if self._image else manifest.placed_images

    def _list(self) -> None:
        self.listed.clear()
        self.listed.addItems(list({x.name: 0 for image in self._images for x in image.backdrops}))
        self.listed.setCurrentRow(self.listed.count() - 1)
        self._remove.setEnabled(self.listed.count() > 0)

    def _add(self) -> None:
        paths, folder = (
            files.choose_files(self, "Choose a backdrop", "Images", SUFFIXES),
            self._project.folder,
        )
        name, band = self.name.text().strip() or None, self.band.value() or None
        given = BackdropOptions(name, band, relief=self.relief.isChecked())
        while paths:
            add = partial(add_shared_backdrop, folder, paths[0], given)
            if self._image is not None:
                add = partial(add_backdrop, folder, paths[0], self._image.name, given)
            try:
                self.added = self._project.run(self, "Reading the backdrop", add)
                break
            except InputError as error:
                if not (error.remedy and error.remedy.option == "frequency"):
                    raise
                frequency = choose_one(self, "Which frequency, in kHz?", error.remedy.choices)
                given = replace(given, frequency=float(frequency))
        self.name.clear()
        self._list()

    def _take_away(self) -> None:
        name, folder = self.listed.currentItem().text(), self._project.folder
        images = [i.name for i in self._images if any(x.name == name for x in i.backdrops)]
        self._project.run(self, "Removing", lambda _: remove_backdrops(folder, images, name))
        self._list()
