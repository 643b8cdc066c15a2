"""Choosing files and folders, starting where the user last was."""

from collections.abc import Sequence
from pathlib import Path

import platformdirs
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from sonarfuse._base.errors import InputError
from sonarfuse._base.names import natural_key
from sonarfuse.gui.controls import widgets as w
from sonarfuse.operations.images.image_files import SUFFIXES
from sonarfuse.operations.labels import label_files


def documents() -> Path:
    folder = platformdirs.user_documents_path()
    return folder if folder.is_dir() else Path.home()


def choose_files(parent: QWidget, title: str, kind: str, suffixes: Sequence[str]) -> list[Path]:
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    names, _ = QFileDialog.getOpenFileNames(
        parent, title, _last_folder(), f"{kind} ({patterns});;All files (*)"
    )
    return _noting_folder(names)


def choose_new_file(parent: QWidget, title: str, start: Path) -> list[Path]:
    """Ask for one file to write. A name without a suffix gets that of ``start``."""
    dialog = QFileDialog(parent, title, str(start), f"*{start.suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(start.suffix)
    names = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return _noting_folder(names)


def choose_images(parent: QWidget) -> list[Path]:
    return choose_files(parent, "Choose sonar images", "Images and recordings", SUFFIXES)


def choose_labels(parent: QWidget) -> list[Path]:
    return choose_files(parent, "Choose labels to import", "Labels", label_files.SUFFIXES)


def choose_folder(parent: QWidget, title: str, start: Path | None = None) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(start or _last_folder()))
    return Path(name) if name else None


class FolderField(QWidget):
    """A folder that need not exist yet."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.text = QLineEdit(str(path))
        self.text.setMinimumWidth(380)
        self.setLayout(w.row(self.text, w.button("Browse…", self._browse)))

    @property
    def path(self) -> Path:
        path = Path(self.text.text().strip().strip('"')).expanduser()
        if not path.is_absolute():
            raise InputError("Give the folder's whole path, or choose it with Browse.")
        return path

    def _browse(self) -> None:
        if path := choose_folder(self, "Choose a folder", Path(self.text.text()).parent):
            self.text.setText(str(path))


def _noting_folder(names: Sequence[str]) -> list[Path]:
    if names:
        QSettings().setValue("last_folder", str(Path(names[0]).parent))
    return [Path(name) for name in sorted(names, key=natural_key)]


def _last_folder() -> str:
    return str(QSettings().value("last_folder", str(documents())))
