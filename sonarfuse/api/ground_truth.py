"""Giving a project its grab samples."""

from pathlib import Path

from msgspec.structs import replace

from sonarfuse._base.errors import InputError
from sonarfuse.formats.grab_samples import read_grab_samples
from sonarfuse.formats.ground import crs_name
from sonarfuse.store.folder import Folder


def set_samples(folder: Folder, file: Path | None, field: str | None, layer: str | None) -> int:
    """Replace the samples with the file's points, and return how many lie on an image."""
    samples, n_shown, grounds = None, 0, [image.ground for image in folder.read().images]
    if file is not None:
        in_pixels = not any(ground.georeferenced for ground in grounds)
        samples = read_grab_samples(file, field, layer, in_pixels)
        n_shown = len({place for ground in grounds for place in samples.on(ground)})
        if not n_shown:
            x, y, _ = samples.points[0]
            raise InputError(
                f"No point of {file} lies on an image (the first is at {x:.8g}, {y:.8g} in "
                f"{crs_name(samples.crs)}); check that the images are georeferenced, and the CRS."
            )
    folder.update(lambda manifest: replace(manifest, grab_samples=samples))
    return n_shown
