"""Opening the window. As `sonarfuse-window` this needs no console, and takes the files to open."""

import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sonarfuse._base.cores import set_up_process
from sonarfuse._base.errors import SonarFuseError
from sonarfuse.gui.shell.system_requirements import missing_for_window


def show_window(paths: Sequence[Path]) -> int:
    """Show the window until it is closed, and return the exit status."""
    if missing := missing_for_window():
        raise SonarFuseError(missing)
    gc.disable()  # as the window will anyway; it shortens the imports
    from sonarfuse.gui.shell.application import run

    return run(paths)


def main() -> None:
    set_up_process()
    if sys.stderr is None:  # as without a console on Windows, where libraries still write to it
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    try:
        sys.exit(show_window([Path(word).absolute() for word in sys.argv[1:]]))
    except SonarFuseError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
