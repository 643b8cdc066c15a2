"""Small pictures of one place, from each image that sees it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely

from sonarfuse._base.arrays import Array, Bools, Bytes, Floats
from sonarfuse._base.box import Box
from sonarfuse.export.pictures.sonar_colouring import SonarColouring
from sonarfuse.formats.raster.sonar_image import ImagePart
from sonarfuse.geo.crs import metres_per_unit
from sonarfuse.geo.placement import Placement
from sonarfuse.maps.contacts.placed_picks import PlacedPicks
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.mosaic_image import MosaicImage
from sonarfuse.store.records import GROUND, Image

_LEAST_METRES = 16
_LEAST_PIXELS = 40  # of the best look, along a crop's side
_IMAGES_OPEN = 16


@dataclass(frozen=True)
class ContactCrop:
    """One image's look at a place: north up, in true proportions, with the place in its middle."""

    image: Image
    pixel: tuple[float, float]  # the image's row and column at the place
    quality: float
    picture: Bytes  # (side, side, 4), transparent where the image has nothing
    metres: float  # along its side
    picks: Array  # of `PLACED_PICK`: those given that are on this image, or on no one image
    pick_places: Floats  # (picks, 2): their x and y, from 0 to 1 from the top left corner


class ContactCropper:
    """Makes crops from the images of some picks. Keep one for many, as it keeps them open."""

    def __init__(self, folder: Folder, picks: PlacedPicks) -> None:
        self._crs, self._unit = picks.crs, metres_per_unit(picks.crs)
        self._sources = {
            n: MosaicImage(image, placement)
            for n, (image, placement) in enumerate(zip(picks.images, picks.placements, strict=True))
            if image.id != GROUND
        }
        covers = {n: source.placement.cover(picks.crs) for n, source in self._sources.items()}
        self._owners = np.repeat(list(covers), [len(cover) for cover in covers.values()])
        self._tree = shapely.STRtree([hull for cover in covers.values() for hull in cover])
        self._open = lru_cache(_IMAGES_OPEN)(lambda n: open_image(folder, self._sources[n].image))

    def crops(
        self, x: float, y: float, picks: Array, side: int = 192, metres: float | None = None
    ) -> Iterator[ContactCrop]:
        """Yield a crop of ``side`` pixels from each look at a place, the best first.

        Each is read only when it is asked for. By default they are wide enough for the ``picks``,
        with their sizes and some shadow.
        """
        anywhere = picks["by_position"] | ~np.isin(picks["image"], list(self._sources))
        away = np.column_stack([picks["x"] - x, y - picks["y"]]) * self._unit
        for n, placement, pixel, quality in self._looks(x, y, picks[~anywhere]):
            metres = metres or _fitting_metres(picks, away, placement)
            picture, valid = self._picture(n, x, y, side, metres)
            shown = anywhere | (picks["image"] == n)
            if valid.any():
                image, places = self._sources[n].image, away[shown] / metres + 0.5
                yield ContactCrop(image, pixel, quality, picture, metres, picks[shown], places)

    def _looks(
        self, x: float, y: float, picks: Array
    ) -> list[tuple[int, Placement, tuple[float, float], float]]:
        """Rank the images that see a place. One with a pick counts, even if it is trimmed there."""
        near = self._owners[self._tree.query(shapely.Point(x, y))]
        looks = []
        for n in sorted({*near.tolist(), *picks["image"].tolist()}):
            source, own = self._sources[n], picks[picks["image"] == n]
            found = source.placement.locate(np.array([x]), np.array([y]), self._crs)
            if len(found.points) and (source.image.in_survey or len(own)):
                pixel, quality = (float(found.rows[0]), float(found.cols[0])), found.quality[0]
                looks.append((-source.scores(found)[0], n, source.placement, pixel, float(quality)))
            elif len(own):
                pixel = float(own["row"][0]), float(own["col"][0])
                looks.append((0, n, source.placement, pixel, 0.0))
        return [look[1:] for look in sorted(looks, key=lambda look: look[:2])]

    def _picture(self, n: int, x: float, y: float, side: int, metres: float) -> tuple[Bytes, Bools]:
        image, placement = self._sources[n].image, self._sources[n].placement.whole
        steps = ((np.arange(side) + 0.5) / side - 0.5) * metres / self._unit
        found = placement.locate(*np.meshgrid(x + steps, y - steps), self._crs)
        source = MosaicImage(image, placement, calms_nadir=False)
        own, known = source.values(self._open(n), found, metres / side)
        values, valid = np.zeros((side**2, own.shape[1]), np.float32), np.zeros(side**2, bool)
        values[found.points], valid[found.points] = own, known
        shape = side, side
        part = ImagePart(Box.of(shape), 1, values.reshape(*shape, -1), valid.reshape(shape))
        black, white = image.shown_stretch
        if known.any():  # bright ground is dimmed to mid-grey, or it would hide an object's echo
            white = max(white, 2 * float(np.median(own[known])) - black)
        return SonarColouring(black, white).rgba(part), part.valid


def _fitting_metres(picks: Array, away: Floats, best: Placement) -> float:
    """Return a whole number of metres that shows the picks, and enough of the image's pixels."""
    sizes = np.nan_to_num([2.5 * picks["length"], 2.5 * picks["width"], 10 * picks["height"]])
    coarse = _LEAST_PIXELS * math.sqrt(math.prod(best.metres))
    return math.ceil(max(sizes.max(initial=_LEAST_METRES), 3 * abs(away).max(initial=0), coarse))
