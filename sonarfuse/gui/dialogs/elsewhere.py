"""Saving the project in another place, above all when its own can no longer be written."""

from PySide6.QtWidgets import QWidget

from sonarfuse.api.recovery import copy_project
from sonarfuse.gui import widgets as w
from sonarfuse.gui.dialogs import files
from sonarfuse.gui.dialogs.dialog import Dialog
from sonarfuse.gui.state.workbench import Workbench
from sonarfuse.gui.tasks import with_progress
from sonarfuse.store.folder import Folder


class ElsewhereDialog(Dialog):
    def __init__(self, parent: QWidget, bench: Workbench) -> None:
        super().__init__(parent, "Save elsewhere", "Save")
        self._bench = bench
        self.folder = files.FolderField(files.documents() / f"{bench.folder.path.name} copy")
        self.warnings: list[str] = []
        self.lay_out(
            w.label("A new folder for a copy of the project, with all your latest work:"),
            self.folder,
            w.hint("You carry on in the copy. To bring your work back, submit it and merge it."),
        )

    def commit(self) -> None:
        source, manifest, held = self._bench.folder, self._bench.manifest, self._bench.held()
        target = Folder(self.folder.path)
        self.warnings = with_progress(
            self, "Saving", lambda p: copy_project(source, manifest, held, target, p)
        )
