"""Training, loading, saving and exporting the project's assistant."""

from PySide6.QtWidgets import QWidget

from sonarfuse._base.errors import InputError
from sonarfuse._base.progress import Progress
from sonarfuse.api.assisting import other_tiles
from sonarfuse.api.project import Project
from sonarfuse.api.studies import study_of
from sonarfuse.assistant.file import load_assistant, save_assistant
from sonarfuse.gui.commands import Commands, Handler
from sonarfuse.gui.dialogs import files
from sonarfuse.gui.dialogs.export import ExportDialog
from sonarfuse.gui.errands import Errands
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.store.images import check_spared
from sonarfuse.study.assistant_file import keep_assistant, kept_assistant
from sonarfuse.study.prediction import Predictor
from sonarfuse.study.teaching import train_on

NO_ASSISTANT = "There is no assistant yet; train one first."


class AssistantErrands:
    def __init__(
        self, page: QWidget, bench: Workbench, errands: Errands, commands: Commands
    ) -> None:
        self._page, self._bench, self._errands, self._commands = page, bench, errands, commands

    def handlers(self) -> dict[str, Handler]:
        return {
            "train": self._train,
            "load_assistant": self._load,
            "save_assistant": self._save,
            "export_predictions": self._export,
        }

    def _train(self) -> None:
        folder = self._bench.folder

        def train(progress: Progress) -> None:
            assistant = train_on(study_of(folder, {}), 0, progress)
            keep_assistant(folder, Predictor(assistant, tuple(n for n, _ in assistant.classes)))

        self._errands.run("Training", train)
        self._show()

    def _load(self) -> None:
        folder, legend = self._bench.folder, self._bench.manifest.legend
        if paths := files.choose_files(self._page, "Choose an assistant", "Assistants", [".h5"]):

            def load(_: Progress) -> None:
                predictor = Predictor.by_name(load_assistant(paths[0]), legend, paths[0])
                keep_assistant(folder, predictor, paths[0].name)

            self._errands.run("Loading", load)
            self._show()

    def _save(self) -> None:
        assistant, folder = self._predictor().assistant, self._bench.folder
        start, images = folder.path.with_name("assistant.h5"), self._bench.manifest.all_images
        if paths := files.choose_new_file(self._page, "Save the assistant", start):

            def save(_: Progress) -> None:
                check_spared(folder, images, paths)
                save_assistant(paths[0], assistant)

            self._errands.run("Saving", save)
            self._bench.notice.emit(
                f"Saved {paths[0].name}, with its own threshold of {assistant.threshold:.2f}."
            )

    def _export(self) -> None:
        tile = self._predictor().assistant.tile
        dialog = ExportDialog(self._page, self._bench, "predictions", self._errands.shown_image())
        if dialog.ask():
            project, out, images = Project(self._bench.folder.path), dialog.out, dialog.images
            polygons = dialog.polygons.value
            written = self._errands.run(
                "Predicting",
                lambda p: project.predict(out, images=images, polygons=polygons, progress=p),
            )
            warnings = other_tiles(tile, self._bench.manifest.settings.tile)
            self._errands.offer_written(written, out, *warnings)

    def _predictor(self) -> Predictor:
        folder, manifest = self._bench.folder, self._bench.manifest
        if predictor := self._errands.run("Loading", lambda _: kept_assistant(folder, manifest)):
            return predictor
        raise InputError(NO_ASSISTANT)

    def _show(self) -> None:
        self._bench.refresh(wait=True)
        self._commands["assist"].trigger()
