"""The window's way of doing what the commands do."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace
from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from sonarfuse._base.errors import InputError, counted
from sonarfuse._base.progress import Progress
from sonarfuse.api import adding, importing
from sonarfuse.api.project import Project
from sonarfuse.formats import raster_file
from sonarfuse.gui import widgets as w
from sonarfuse.gui.commands import Handler
from sonarfuse.gui.dialogs import files
from sonarfuse.gui.dialogs.experts import ExpertsDialog
from sonarfuse.gui.dialogs.export import ExportDialog
from sonarfuse.gui.dialogs.image_details import ImageDetailsDialog
from sonarfuse.gui.dialogs.import_labels import ImportDialog
from sonarfuse.gui.dialogs.legend import LegendDialog
from sonarfuse.gui.dialogs.restore import RestoreDialog
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.tasks import with_progress
from sonarfuse.store.manifest import Image

Result = TypeVar("Result")


class Errands(QObject):
    def __init__(self, page: QWidget, bench: Workbench) -> None:
        super().__init__(page)
        self._page, self._bench = page, bench

    def handlers(self) -> dict[str, Handler]:
        page, bench = self._page, self._bench
        return {
            "add_images": lambda: self.add_images(files.choose_images(page)),
            "import": lambda: self.import_labels(files.choose_labels(page)),
            "export_report": self._export_report,
            "export_maps": self._export_maps,
            "export_layers": self._export_layers,
            "legend": lambda: LegendDialog(page, bench).ask(),
            "experts": lambda: ExpertsDialog(page, bench).ask(),
            "image_details": lambda: ImageDetailsDialog(page, bench, self._shown_image()).ask(),
            "remove_image": self._remove_image,
            "restore": lambda: RestoreDialog(page, bench).ask(),
            "check": self._check,
        }

    def take_dropped(self, paths: Sequence[Path]) -> None:
        """Files named after the project's images are labels, and other pictures are images."""
        manifest = self._bench.manifest
        labels = not self._bench.problem and any(
            path.is_file()
            and (
                path.suffix.lower() not in raster_file.SUFFIXES
                or importing.image_named_by(manifest, path)
            )
            for path in paths
        )
        self.import_labels(paths) if labels else self.add_images(paths)

    def add_images(self, paths: Sequence[Path]) -> None:
        if not paths:
            return
        folder = self._bench.folder

        def add(progress: Progress) -> adding.Additions:
            additions = adding.prepare_additions(folder, folder.read(), paths, None, progress)
            folder.update(additions.into)
            return additions

        additions = self._run("Reading images", add)
        if additions.images:
            self._bench.show_image(additions.images[0].id)
        if additions.warnings:
            w.tell(self._page, "\n".join(additions.warnings[:10]), warning=False)

    def import_labels(self, paths: Sequence[Path]) -> None:
        if paths:
            ImportDialog(self._page, self._bench, paths, self._shown_image()).ask()

    def _run(self, title: str, work: Callable[[Progress], Result]) -> Result:
        self._bench.hand_over()
        return with_progress(self._page, title, work)

    def _shown_image(self) -> Image:
        if self._bench.image is None:
            raise InputError("The project has no image yet; add one with File > Add images.")
        return self._bench.image.record

    def _export_report(self) -> None:
        dialog = ExportDialog(self._page, self._bench, "report", self._shown_image())
        if dialog.ask():
            project, out, images = Project(self._bench.folder.path), dialog.out, dialog.images
            self._run(
                "Writing the report", lambda p: project.report(out, images=images, progress=p)
            )
            self._offer(f"The report is in {out}.", "Open the report", out / "report.html")

    def _export_maps(self) -> None:
        dialog = ExportDialog(self._page, self._bench, "maps", self._shown_image())
        if dialog.ask():
            project, out, images = Project(self._bench.folder.path), dialog.out, dialog.images
            written = self._run(
                "Writing maps", lambda p: project.fuse(out, images=images, progress=p)
            )
            self._offer(f"Wrote {counted(len(written), 'file')} to {out}.", "Open the folder", out)

    def _export_layers(self) -> None:
        dialog = ExportDialog(self._page, self._bench, "layers", self._shown_image())
        if dialog.ask():
            project, out, name = Project(self._bench.folder.path), dialog.out, dialog.expert.value
            written = self._run(
                "Writing layers", lambda p: project.export(expert=name, out=out, progress=p)
            )
            self._offer(f"Wrote {counted(len(written), 'file')} to {out}.", "Open the folder", out)

    def _offer(self, text: str, verb: str, path: Path) -> None:
        if w.offer(self._page, text, verb):
            QDesktopServices.openUrl(QUrl.fromLocalFile(path))

    def _remove_image(self) -> None:
        image = self._shown_image()
        question = (
            f"Remove '{image.name}' from the project?\n\nIts file and its layers are kept, and "
            "Project > Restore brings it back."
        )
        if w.confirm(self._page, question, "Remove"):
            self._bench.change(lambda manifest: manifest.with_image(replace(image, removed=True)))
            self._bench.hand_over()

    def _check(self) -> None:
        project = Project(self._bench.folder.path)
        faults = self._run("Checking", lambda progress: project.check(progress=progress))
        more = [f"There are {len(faults) - 5} more."] if len(faults) > 5 else []
        text = "\n\n".join(faults[:5] + more) or "Every image and layer is whole."
        w.tell(self._page, text, warning=bool(faults))
