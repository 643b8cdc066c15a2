"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from sonarfuse._base.disk.drafts import draft_folder, draft_path, final_path, remove_dead_drafts
from sonarfuse._base.disk.held_files import is_held, move, remove
from sonarfuse._base.disk.side_files import side_files
from sonarfuse._base.errors import StorageError

_STAGE = ".staged"
_tidy_once = lru_cache(remove_dead_drafts)  # or every save would list its whole folder


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write ``path`` into a message for the user."""
    try:
        yield
    except OSError as error:
        if is_held(error) and final_path(path).is_file():
            raise StorageError(
                f"Cannot replace {final_path(path)}, which is open in another program or "
                "read-only; close it there, and try again."
            ) from error
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise StorageError(
            f"Cannot write {final_path(path)} ({cause}); check that its drive is connected, "
            "has room and may be written to."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which then takes the place of ``path`` in one step.

    The old file's `side_files` go with it, so write any new ones afterwards.
    """
    draft = draft_path(path.parent, path.suffix)
    with writing(path):
        _tidy_once(path.parent)
        try:
            yield draft
            is_final = final_path(path) == path  # one in a draft folder has yet to move
            if is_final or _STAGE not in path.parts:
                _sync(draft, is_final)
            with _removing(side_files(path)):
                move(draft, path)
            if is_final:
                _sync_folder(path.parent)
        finally:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def staged_output(
    out: Path, check: Callable[[list[Path]], None]
) -> Iterator[tuple[Path, list[Path]]]:
    """Yield a hidden folder to write in, and a list that will hold the files' final paths.

    They move to ``out`` only if all were written and ``check`` accepts them, so an error or a
    cancel never leaves new results mixed with old ones.
    """
    delivered: list[Path] = []
    with staging(out) as stage:
        yield stage, delivered
        # Not drafts, which a worker leaves behind if it is killed.
        delivered += [out / file.name for file in sorted(stage.glob("[!.]*"))]
        check(delivered)
        move_all_or_none(stage, {stage / path.name: path for path in delivered}, (), {})


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """Yield a hidden folder in ``out``. A failure also removes the folders that were made.

    Its files are flushed to the disk only as they leave it, which is several times quicker.
    """
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        with ExitStack() as held:
            with writing(out):
                stage = make_folder(held.enter_context(draft_folder(make_folder(out))) / _STAGE)
            yield stage
            made = []
    finally:
        for folder in made:
            _remove_if_empty(folder)


def move_all_or_none(
    stage: Path, moves: Mapping[Path, Path], removed: Iterable[Path], aside: Mapping[Path, Path]
) -> None:
    """Move old files ``aside``, remove others, and move staged files to their targets.

    If one cannot move, all are put back.
    """
    for file, target in moves.items():
        with writing(target):
            _sync(file)
    with ExitStack() as undo_aside:
        for file, target in aside.items():
            undo_aside.callback(_remove_if_empty, make_folder(target.parent))
            with writing(file):
                undo_aside.callback(move, move(file, target), file)
        old = [file for path in (*removed, *moves.values()) for file in (path, *side_files(path))]
        with _removing(old, stage), ExitStack() as undo:
            for file, target in moves.items():
                with writing(target):
                    undo.callback(remove, move(file, target))
            undo.pop_all()
        undo_aside.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _removing(files: Iterable[Path], meanwhile_in: Path | None = None) -> Iterator[None]:
    """Remove files, but put them back if one cannot go or the block fails.

    On Windows, a file that is open in a GIS cannot be moved or replaced.
    """
    hidden = []
    with ExitStack() as undo:
        for file in filter(Path.is_file, files):
            with writing(file):
                hidden.append(move(file, draft_path(meanwhile_in or file.parent)))
                undo.callback(move, hidden[-1], file)
        yield
        undo.pop_all()
    for file in hidden:
        with suppress(OSError):
            file.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """Write bytes to a file, replacing it in one step."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def make_folder(path: Path) -> Path:
    """Make a folder and its parents if they are missing, and return it."""
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
    return path


def _sync(path: Path, past_the_drives_cache: bool = False) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
        if sys.platform == "darwin" and past_the_drives_cache:  # where fsync stops at the drive
            import fcntl

            with suppress(OSError):  # a network drive cannot
                fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
