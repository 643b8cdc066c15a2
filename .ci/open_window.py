"""Open a project in a real window, and fail unless its fused map appears."""

import sys
import tempfile
from pathlib import Path

from sonarfuse.gui.shell.application import new_window
from sonarfuse.gui.state.tasks import wait_until

with tempfile.TemporaryDirectory() as settings:
    window = new_window(Path(settings))
    window.show()
    window.open_project(Path(sys.argv[1]))
    page = window.page
    wait_until(lambda: bool(page.fuse.live.value and page.scene.picture.shown.sonar), 120_000)
    appeared = page.fuse.live.value and page.scene.picture.shown.sonar
    window.close()
    sys.exit(0 if appeared else "The map did not appear.")
