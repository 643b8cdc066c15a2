"""Placed images drawn on another grid: the survey's mosaic, and an image's backdrops."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial

import numpy as np
import shapely

from sonarfuse._base.arrays import Array, Bools
from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_stream
from sonarfuse._base.disk.cache import cached_arrays
from sonarfuse._base.progress import Progress, silent, tracked
from sonarfuse.formats.raster.sonar_image import ImagePart, step_for
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.placement import GridPlacement, Located, Placement
from sonarfuse.geo.resampling import centres
from sonarfuse.geo.seams import BLEND_METRES, blend_in, enlarged, seam_weights
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.scattered import ScatteredPixels
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.mosaic_image import MosaicImage, drawing_tiers
from sonarfuse.store.records import EXCLUSION, NO_DATA, Image
from sonarfuse.store.tracks import placed

_BLOCK = 512  # values along the side of what one thread draws
_IMAGES_OPEN = 8
_CELLS_IN_A_BLEND = 5  # seams are found on a coarser grid than the mosaic's
_EXCLUDED = 1e-6  # a factor on a score, so that any other look is shown instead
_SHOWN = 0.05  # a score that every look has, unless it is excluded
_ALIKE = 0.5


class Mosaic:
    """The best look at each pixel of a grid, read by windows as a `SonarImage` is.

    Finer images lie over coarser ones, and only those of one `drawing_tiers` are blended, at
    their seams. No value depends on the window that it was read in.
    Several images are shown in grey. ``mask`` gives an image's `EXCLUSION` or `NO_DATA` layer.
    Given all the ``inputs`` that it depends on, its overview is cached.
    The ``sources`` are slow to place, so they are asked for only when something is drawn.
    Ground that every look excludes is drawn too, unless it ``hides_excluded``.
    """

    def __init__(
        self,
        folder: Folder,
        target: Placement,
        sources: Callable[[], Sequence[MosaicImage]],
        mask: Callable[[Image, str], Layer] = lambda image, _: Layer(image.ground.shape),
        inputs: object = None,
        hides_excluded: bool = False,
    ) -> None:
        self._hides_excluded = hides_excluded
        self.shape, self.box = target.shape, Box.of(target.shape)
        self.target, self._place_sources, self._inputs = target, sources, inputs
        self._metres = math.sqrt(math.prod(target.metres))
        self._open = lru_cache(_IMAGES_OPEN)(lambda n: open_image(folder, self._sources[n].image))
        self._mask = lru_cache(8 * _IMAGES_OPEN)(lambda n, kind: mask(self._sources[n].image, kind))

    @cached_property
    def _sources(self) -> Sequence[MosaicImage]:
        return self._place_sources()

    @cached_property
    def covers(self) -> list[shapely.Geometry]:
        return [
            shapely.GeometryCollection(list(source.placement.cover_on(self.target)))
            for source in self._sources
        ]

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.covers)

    @cached_property
    def _tiers(self) -> list[set[int]]:
        return drawing_tiers(self._sources)

    def read(self, box: Box) -> ImagePart:
        return self.view(box, 1)

    def squares(self, side: int) -> list[tuple[int, int]]:
        """Return the squares that may show anything, image by image so that few are open."""
        found = dict[tuple[int, int], None]()
        for cover in self.covers:
            area = shapely.union_all(shapely.get_parts(cover))
            found |= dict.fromkeys(sorted(self.target.squares_under(area, side)))
        return list(found)

    def overview(self, most_pixels: int, progress: Progress = silent) -> ImagePart:
        """Return a `view` of the whole in at most so many pixels."""
        step = step_for(self.box, most_pixels)

        def draw() -> list[Array]:
            whole = self.view(self.box, step, progress)
            return [whole.values, whole.valid]

        kept = cached_arrays(("mosaic", self._inputs, step), draw) if self._inputs else draw()
        return ImagePart(self.box, step, *kept)

    def view(self, box: Box, step: int, progress: Progress = silent) -> ImagePart:
        """Read a window, with the mean of each square of ``step`` pixels."""
        if len(blocks := box.blocks(_BLOCK * step, _BLOCK * step)) == 1:
            return self._block(step, box, progress)
        shape = Box.of(box.shape).in_cells(step).shape
        values, valid = np.zeros((*shape, 1), np.float32), np.zeros(shape, bool)
        for part in parallel_stream(partial(self._block, step), blocks, progress):
            if part.values.shape[2] > values.shape[2]:
                values = values.repeat(part.values.shape[2], axis=2)
            at = part.box.moved(-box.top, -box.left).in_cells(step).slices
            values[at], valid[at] = part.values, part.valid
        return ImagePart(box, step, values, valid)

    def _block(self, step: int, box: Box, progress: Progress) -> ImagePart:
        shape = Box.of(box.shape).in_cells(step).shape
        values, best = np.zeros((*shape, 1), np.float32), np.zeros(shape)
        left, nearby = np.ones(shape, bool), self._near(box)
        for tier in self._tiers:
            if tier.isdisjoint(nearby):
                continue
            left &= ~self._blend(tier, box, step, left, values, progress)
            if not left.any():
                return ImagePart(box, step, values, ~left)
            # The rest has one image near it, or is too coarse to blend, or is a hole in the best.
            for place in tracked([n for n in nearby if n in tier], progress):
                near = self._part_near(place, box, step)
                found, seen = self._locate(place, box, step, near, left[near.slices])
                scores = self._sources[place].scores(found)
                scores[self._masked(place, EXCLUSION, found)] *= (
                    0 if self._hides_excluded else _EXCLUDED
                )
                own, valid = self._values(place, found, step)
                if own.shape[1] > values.shape[2]:
                    values = values.repeat(own.shape[1], axis=2)
                scores = _laid_out(scores, seen)
                better = _laid_out(valid, seen) & (scores >= best[near.slices])
                np.copyto(best[near.slices], scores, where=better)
                for band in range(values.shape[2]):
                    shown = _laid_out(own[:, band % own.shape[1]], seen)
                    np.copyto(values[*near.slices, band], shown, where=better)
            if not (left := left & (best < _SHOWN)).any():
                break
        return ImagePart(box, step, values, ~left | (best > 0))

    def _blend(
        self, tier: set[int], box: Box, step: int, wanted: Bools, values: Array, progress: Progress
    ) -> Bools:
        """Write a tier's weighted means into the wanted values of a box, and mark those written."""
        totals = np.zeros(wanted.shape, np.float32)
        for place, near, weights in self._weights(tier, box, step):
            progress(0)
            found, seen = self._locate(place, box, step, near, (weights > 0) & wanted[near.slices])
            own, valid = self._values(place, found, step)
            shows = valid & ~self._masked(place, EXCLUSION, found)
            # Several images are grey.
            blend_in(values[..., 0], totals, (near.top, near.left), seen, weights, own[:, 0], shows)
        return totals > 0

    def _weights(self, tier: set[int], box: Box, step: int) -> Iterator[tuple[int, Box, Array]]:
        """Yield each image that shows in a box, with its weights on a part of the box's values."""
        cell = step * max(int(BLEND_METRES / _CELLS_IN_A_BLEND / (self._metres * step)), 1)
        radius = int(BLEND_METRES / (self._metres * cell))
        cells = box.in_cells(cell).grown(radius + 1)
        around = cells.scaled(cell)
        if not radius or len(places := [n for n in self._near(around) if n in tier]) < 2:
            return
        looks = []
        for place in places:
            near = self._part_near(place, around, cell)
            found, seen = self._locate(place, around, cell, near, np.ones(near.shape, bool))
            hidden = self._masked(place, EXCLUSION, found) | self._masked(place, NO_DATA, found)
            looks.append((near, _laid_out(self._sources[place].scores(found) * ~hidden, seen)))
        rows, cols = centres(box, step)
        for number, wide, weights in seam_weights(looks, cells.shape, radius):
            wide = wide.moved(cells.top, cells.left)
            near = (wide.scaled(cell) & box).moved(-box.top, -box.left).in_cells(step)
            down, across = rows[near.slices[0]] / cell, cols[near.slices[1]] / cell
            if not near.empty:
                yield places[number], near, enlarged(weights, down - wide.top, across - wide.left)

    def _near(self, box: Box) -> list[int]:
        """Return the places of the images that may see a box."""
        cover = self.target.cover(self.target.crs, box)
        return sorted(set(self._tree.query(cover, "intersects")[1].tolist()))

    def _part_near(self, place: int, box: Box, step: int) -> Box:
        return self.target.part_near(self._sources[place].placement, box).in_cells(step)

    def _locate(
        self, place: int, box: Box, step: int, near: Box, wanted: Bools
    ) -> tuple[Located, Bools]:
        """Find an image's pixels under those values of a box that are wanted in a part of it.

        Also mark those that it sees.
        """
        (rows, cols), (down, across) = centres(box, step), near.slices
        x, y = self.target.to_map(rows[down, None], cols[across], self.target.crs)
        found = self._sources[place].placement.locate(x[wanted], y[wanted], self.target.crs)
        if len(found.points) == (n_wanted := np.count_nonzero(wanted)):
            return found, wanted
        seen = np.zeros(n_wanted, bool)
        seen[found.points] = True
        return found, _laid_out(seen, wanted)

    def _values(self, place: int, found: Located, step: int) -> tuple[Array, Bools]:
        if not len(found.points):
            return np.zeros((0, 1), np.float32), np.zeros(0, bool)
        values, valid = self._sources[place].values(self._open(place), found, step * self._metres)
        to_grey = len(self._sources) > 1 and values.shape[1] > 1
        return values.mean(axis=1, keepdims=True) if to_grey else values, valid

    def _masked(self, place: int, kind: str, found: Located) -> Bools:
        masked = np.zeros(len(found.points), bool)
        matters = len(self._sources) > 1 or self._hides_excluded
        if matters and (layer := self._mask(place, kind)).chunks:
            pixels = ScatteredPixels(found.rows, found.cols)
            masked[pixels.order] = pixels.read(layer) > 0
        return masked


def _laid_out(values: Array, where: Bools) -> Array:
    """Return a grid with the values at the marked places, in reading order, and 0 elsewhere."""
    grid = np.zeros(where.shape, values.dtype)
    grid[where] = values
    return grid


def survey_picture(
    folder: Folder,
    manifest: Manifest,
    images: Sequence[Image],
    ground: Ground,
    stretched: bool = True,
    only: Image | None = None,
    hides_excluded: bool = False,
    background: bool = False,
) -> Mosaic:
    """Return the mosaic of placed images: to look at, from 0 to 1, or else in their own values.

    With ``only``, that one of them is drawn alone, as bright as it is among the rest.
    As the ``background`` to a map it is a little softer, and seldom reads the images themselves.
    """
    shown = [x for x in zip(images, _stretches(images), strict=True) if only in (None, x[0])]

    def sources() -> list[MosaicImage]:
        return [
            MosaicImage(
                image,
                placed(folder, image),
                stretch if stretched else (0.0, 1.0),
                background=background,
            )
            for image, stretch in shown
        ]

    def mask(image: Image, kind: str) -> Layer:
        return Layers(folder).load(manifest, image, kind).layer

    excluded = [sorted(mask(image, EXCLUSION).chunks.items()) for image, _ in shown]
    inputs = images, ground, stretched, excluded, only, hides_excluded, background
    return Mosaic(folder, GridPlacement(ground), sources, mask, inputs, hides_excluded)


def _stretches(images: Sequence[Image]) -> Iterator[tuple[float, float]]:
    """Give the usual stretch to all images near it, so that a line over soft ground stays dark."""
    usual = np.median([image.shown_stretch for image in images], axis=0)
    for image in images:
        alike = np.abs(usual - image.shown_stretch).sum() < _ALIKE * np.ptp(usual)
        yield tuple(usual.tolist()) if alike else image.shown_stretch
