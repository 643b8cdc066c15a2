"""The window's way of doing what the commands do."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from sonarfuse._base.errors import InputError, counted, without_flag
from sonarfuse._base.progress import Progress
from sonarfuse.formats.raster import raster_kinds
from sonarfuse.formats.sidescan.readers import is_recording
from sonarfuse.gui.controls import files, messages
from sonarfuse.gui.controls.choice import choose_one, type_one
from sonarfuse.gui.images.image_choices import ImageChoicesDialog, ask_how_to_add
from sonarfuse.gui.images.image_details import ImageDetailsDialog
from sonarfuse.gui.project.experts import ExpertsDialog
from sonarfuse.gui.project.export import ExportDialog
from sonarfuse.gui.project.import_labels import ImportDialog
from sonarfuse.gui.project.legend import LegendDialog
from sonarfuse.gui.project.restore import RestoreDialog
from sonarfuse.gui.samples.load import load_samples
from sonarfuse.gui.samples.load_picks import ONLY_POINTS, load_if_like_picks
from sonarfuse.gui.shell.commands import Handler
from sonarfuse.gui.state.open_project import OpenProject
from sonarfuse.gui.state.tasks import with_progress
from sonarfuse.gui.study.blind_work import CoverageDialog, MergeDialog, PackDialog, SubmitDialog
from sonarfuse.gui.study.figures import AgreementDialog
from sonarfuse.gui.study.trust import TrustDialog
from sonarfuse.operations.images.adding import add_images, find_image
from sonarfuse.operations.images.additions import AddOptions
from sonarfuse.operations.images.image_files import SUFFIXES, image_files
from sonarfuse.operations.labels import label_names
from sonarfuse.operations.outcome import Outcome
from sonarfuse.operations.public import figures, layers, projects, teamwork
from sonarfuse.operations.results import exporting
from sonarfuse.store.folder import OPENER
from sonarfuse.store.images import locate
from sonarfuse.store.logo import replaced_logos
from sonarfuse.store.records import SURVEY, Image
from sonarfuse.store.submission import SUFFIX as SUBMISSION

Value = TypeVar("Value")

_NO_IMAGE = "The project has no image yet; add one with File > Add images."


class ProjectActions(QObject):
    def __init__(
        self, page: QWidget, project: OpenProject, with_shown_names: Callable[[str], str]
    ) -> None:
        super().__init__(page)
        self._with_shown_names = with_shown_names
        self._page, self._project = page, project

    def handlers(self) -> dict[str, Handler]:
        page, project = self._page, self._project
        return {
            "add_images": lambda: self.add_images(files.choose_images(page)),
            "import": lambda: self.import_labels(files.choose_labels(page)),
            "export_report": self._export_report,
            "export_maps": self._export_maps,
            "export_layers": self._export_layers,
            "legend": lambda: LegendDialog(page, project).ask(),
            "experts": lambda: ExpertsDialog(page, project).ask(),
            "image_details": lambda: ImageDetailsDialog(page, project, self.one_image()).ask(),
            "image_choices": self._read_anew,
            "find_image": self._find_image,
            "remove_image": self._remove_image,
            "restore": lambda: RestoreDialog(page, project, self._with_shown_names).ask(),
            "prune": self._prune,
            "pack": self._pack,
            "update_pack": self._update_pack,
            "submit": self._submit,
            "merge": lambda: self.merge(
                files.choose_files(page, "Choose submissions", "Submissions", [SUBMISSION])
            ),
            "coverage": self._coverage,
            "trust": lambda: TrustDialog(page, project).ask(),
            "agreement": lambda: AgreementDialog(page, project).ask(),
            "check": self._check,
        }

    def take_dropped(self, paths: Sequence[Path]) -> None:
        """Merge, load, import or add dropped files. A picture named after an image holds labels."""
        manifest = self._project.manifest
        for path in paths:
            raster_kinds.refuse_raw_recording(path)
        labels = any(
            path.is_file()
            and (
                path.suffix.lower() not in SUFFIXES
                or (label_names.image_named_by(manifest, path) and not is_recording(path))
            )
            for path in paths
        )
        if paths[0].suffix.lower() == SUBMISSION:
            self.merge(paths)
        elif load_if_like_picks(self._page, self._project, paths):
            return
        elif paths[0].suffix.lower() in ONLY_POINTS:
            load_samples(self._page, self._project, paths)
        else:
            self.import_labels(paths) if labels else self.add_images(paths)

    def add_images(self, paths: Sequence[Path]) -> None:
        if not paths:
            return
        folder = self._project.folder
        options, told = ask_how_to_add(self._page, paths)
        while True:
            try:
                add = partial(add_images, folder, paths, options)
                added = self._project.run(self._page, "Reading images", add, told)
                break
            except InputError as error:
                name_is_taken = error.remedy and error.remedy.option == "name"
                if not name_is_taken or len(image_files(paths)) > 1:
                    raise
                question = f"The project already has an image of that name. Add {paths[0].name} as:"
                name = type_one(self._page, question, f"{options.name or paths[0].stem} 2")
                options = dataclasses.replace(options, name=name)
        if added:
            joins = added[0].in_survey and len(self._project.manifest.survey_images) > 1
            as_survey = joins and (len(added) > 1 or self._project.wanted_image == SURVEY)
            self._project.show_image(SURVEY if as_survey else added[0].id)

    def import_labels(self, paths: Sequence[Path]) -> None:
        if paths:
            likeliest = self.shown_image() or self._project.manifest.images[0]
            ImportDialog(self._page, self._project, paths, likeliest).ask()

    def merge(self, paths: Sequence[Path]) -> None:
        if paths:
            MergeDialog(self._page, self._project, paths).ask()

    def _pack(self) -> None:
        self._need_an_image()
        dialog = PackDialog(self._page, self._project)
        if dialog.ask():
            text = (
                f"Send this whole folder. Its file “{Path(OPENER).stem}” opens it. An expert who "
                "has a pack already opens that, and chooses Study > Update this pack."
            )
            self.offer(f"{text}\n\n“{dialog.out}”", "Show it", dialog.out.parent)

    def _update_pack(self) -> None:
        if self._project.manifest.pack is None:
            raise InputError("This is not a pack. To update an expert's, make them a new one.")
        if newer := files.choose_folder(self._page, "Choose the newer pack's folder"):
            update = partial(teamwork.update, self._project.folder, newer)
            new = self.run("Updating", lambda progress: update(progress=progress))
            self._project.notice.emit(f"Updated, with {counted(len(new), 'new image')}.")

    def _coverage(self) -> None:
        self._need_an_image()
        CoverageDialog(self._page, self._project).ask()

    def _submit(self) -> None:
        dialog = SubmitDialog(self._page, self._project)
        if dialog.ask():
            self.offer(
                f"Send this file to the lead:\n\n“{dialog.out}”", "Show it", dialog.out.parent
            )

    def run(self, title: str, operation: Callable[[Progress], Outcome[Value]]) -> Value:
        return self._project.run(self._page, title, operation)

    def shown_image(self) -> Image | None:
        """Return the image that is shown, or None for the survey."""
        self._need_an_image()
        return self._project.surface.image

    def one_image(self) -> Image:
        """Return the image that is shown. On the survey, ask which is meant."""
        manifest = self._project.manifest
        if image := self.shown_image():
            return image
        names = [image.name for image in manifest.images]
        return manifest.image(
            choose_one(self._page, "Which image?", names) if names[1:] else names[0]
        )

    def _need_an_image(self) -> None:
        if not self._project.manifest.images:
            raise InputError(_NO_IMAGE)

    def _export_report(self) -> None:
        dialog = ExportDialog(self._page, self._project, "report", self.shown_image())
        if dialog.ask():
            folder, out = self._project.folder, dialog.out
            write = partial(figures.report, folder, out, **dialog.options)
            self.run("Writing the report", lambda progress: write(progress=progress))
            self.offer(f"The report is in {out}.", "Open the report", out / "report.html")

    def _export_maps(self) -> None:
        dialog = ExportDialog(self._page, self._project, "maps", self.shown_image())
        if dialog.ask():
            csv, foresee = (
                dialog.csv.isChecked(),
                partial(exporting.foresee_tables, self._project.folder, dialog.options),
            )
            for warning in (
                with_progress(self._page, "Checking", lambda _: foresee()).warnings if csv else ()
            ):
                csv = messages.confirm(
                    self._page, without_flag(warning), "Write it", "Leave it out"
                )
            choices = dialog.options, exporting.image_export(dialog.polygons.value, csv), None
            write = partial(exporting.write_maps, self._project.folder, dialog.out, *choices)
            self.offer_written(self.run("Writing maps", write), dialog.out)

    def _export_layers(self) -> None:
        dialog = ExportDialog(self._page, self._project, "layers", self.shown_image())
        if dialog.ask():
            folder, out = self._project.folder, dialog.out
            write = partial(layers.export, folder, expert=dialog.expert.value, out=out)
            written = self.run("Writing layers", lambda progress: write(progress=progress))
            self.offer_written(written, out)

    def offer_written(self, written: list[Path], out: Path) -> None:
        self.offer(f"Wrote {counted(len(written), 'file')} to {out}.", "Open the folder", out)

    def offer(self, text: str, verb: str, path: Path) -> None:
        if messages.offer(self._page, text, verb):
            QDesktopServices.openUrl(QUrl.fromLocalFile(path))

    def _read_anew(self) -> None:
        image, folder = self.one_image(), self._project.folder
        if self._project.manifest.pack:
            raise InputError("In a pack, the bands and no-data are the lead's; ask for a new pack.")
        file = self.run("Finding the image", lambda _: Outcome(locate(folder, image)))
        earlier = image.reading.choices if image.reading else None
        dialog = ImageChoicesDialog(self._page, file, "Apply", earlier)
        if dialog.ask():
            options = AddOptions(image.name, choices_by_file={file: dialog.choices})
            add = partial(add_images, folder, [file], options)
            self._project.run(self._page, "Reading the image", add, dialog.told)

    def _find_image(self) -> None:
        image, folder = self.one_image(), self._project.folder
        title = f"Where is {image.name} now?"
        if paths := files.choose_files(self._page, title, "Images", raster_kinds.SUFFIXES):
            self.run("Comparing", lambda _: find_image(folder, image, paths[0]))
            self._project.image_changed.emit()

    def _remove_image(self) -> None:
        image = self.one_image()
        question = (
            f"Remove '{image.name}' from the project?\n\nIts file and its layers are kept, and "
            "come back if you add it again or use Project > Restore."
        )
        if messages.confirm(self._page, question, "Remove"):
            self.run("Removing", lambda _: projects.remove(self._project.folder, image=image.name))

    def _prune(self) -> None:
        folder, manifest = self._project.folder, self._project.manifest
        counts = {
            "replaced layer": layers.count_replaced(manifest),
            "replaced logo": len(replaced_logos(folder, manifest.details.logo)),
        }
        if not (what := " and ".join(counted(n, name) for name, n in counts.items() if n)):
            self._project.notice.emit("No layer has been replaced.")
            return
        question = (
            f"Delete {what} for good?\n\nThe layers in use stay "
            "as they are, but Project > Restore will no longer bring back earlier ones."
        )
        if messages.confirm(self._page, question, "Delete"):
            self.run("Deleting", lambda p: layers.prune(folder, progress=p))
            self._project.notice.emit("Deleted.")

    def _check(self) -> None:
        faults = self.run("Checking", lambda p: projects.check(self._project.folder, progress=p))
        messages.show_warnings(self._page, faults)
        if not faults:
            messages.tell(self._page, "Every image and layer is whole.", warning=False)
