"""Backdrops drawn on the grid of their image, or on the survey."""

from collections.abc import Sequence

from msgspec.structs import replace

from sonarfuse.formats.raster.relief import shaded
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.placement import GridPlacement
from sonarfuse.store.folder import Folder
from sonarfuse.store.mosaic import Mosaic
from sonarfuse.store.mosaic_image import MosaicImage, Relief
from sonarfuse.store.records import Image
from sonarfuse.store.tracks import placed

_OWN_PIXELS = 'LOCAL_CS["pixels",UNIT["metre",1]]'


def survey_backdrop(folder: Folder, images: Sequence[Image], name: str, ground: Ground) -> Mosaic:
    """Return the mosaic of the images' backdrops of one name, in their own values."""
    sources: dict[str, MosaicImage] = {}  # many images may share one depth grid
    for image in images:
        for backdrop in (other for other in image.backdrops if other.name == name):
            if backdrop.is_placed:
                sources[backdrop.sha256] = MosaicImage(backdrop, placed(folder, backdrop))
            else:
                to_own = ~backdrop.ground.to_map
                sources[image.id] = MosaicImage(backdrop, placed(folder, image), to_own=to_own)
    return Mosaic(folder, GridPlacement(ground), lambda: list(sources.values()))


def backdrop_stretch(backdrop: Image) -> tuple[float, float]:
    """Return the values of a backdrop's picture that are shown as black and white."""
    return (0.0, 1.0) if backdrop.relief else backdrop.stretch


def backdrop_picture(
    folder: Folder, image: Image, backdrop: Image, relief: Relief = shaded
) -> Mosaic:
    """Return a backdrop on its image's grid.

    One that is not placed itself has a transform from its own pixels to the image's.
    Values are not interpolated, since the assistant reads their texture.
    """
    if backdrop.is_placed:
        return Mosaic(
            folder,
            placed(folder, image).whole,
            lambda: [MosaicImage(backdrop, placed(folder, backdrop), relief=relief, nearest=True)],
        )
    target = GridPlacement(Ground(image.ground.shape, (1, 0, 0, 0, 1, 0), _OWN_PIXELS))
    own = GridPlacement(replace(backdrop.ground, crs=_OWN_PIXELS, pixel_size=None))
    return Mosaic(folder, target, lambda: [MosaicImage(backdrop, own, relief=relief, nearest=True)])
