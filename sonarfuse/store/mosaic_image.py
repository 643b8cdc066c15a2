"""One image of a mosaic: how good its look at a point is, and its value there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from affine import Affine

from sonarfuse._base.arrays import Array, Bools, Floats
from sonarfuse._base.box import Box, Shape
from sonarfuse.formats.raster.means import box_means
from sonarfuse.formats.raster.relief import shaded
from sonarfuse.formats.raster.sonar_image import ImagePart, SonarImage
from sonarfuse.geo.placement import Located, Placement
from sonarfuse.store.records import Image

Relief = Callable[[Array, float, float], Array]  # one of `formats.relief`

_MOST_READ = 1 << 23  # values at once
_BEAM = 0.005  # a usual beam's width along the track, in radians
# One echo covers much ground out to a slant range of so many altitudes, and so many pixels more.
_NADIR, _NADIR_PIXELS = 1.04, 5
_NADIR_METRES = np.array([3.0, 0.5])  # along the track and in range, that are averaged there
_SOFTEST = 1.5  # pixels of a background along a square of the copy that it is drawn from
_TIE = 1e-7  # what a metre of blur takes from a score: too little to outweigh any quality
_SAME_PIXEL = 1.1  # the most that the pixels of mosaics differ by, if they are to be blended
_LIKE_LINES = 2.0  # the same for a mosaic and the lines, whose detail varies with range


@dataclass(frozen=True)
class MosaicImage:
    """An image of a mosaic."""

    image: Image
    placement: Placement
    stretch: tuple[float, float] = (0.0, 1.0)  # the values that become 0 and 1
    to_own: Affine | None = None  # from the placement's pixels, if those are not the image's
    relief: Relief = shaded  # what a depth grid is shown as
    nearest: bool = False  # whether the nearest value is taken, and none is interpolated
    calms_nadir: bool = True  # which would blur an object that lies there
    background: bool = False  # to a map, so it may come from a reduced copy and be a little softer

    def scores(self, found: Located) -> Floats:
        """Rank its looks against other images': by who is on top, then quality, then sharpness."""
        width, height = self.placement.metres
        blur: float | Floats = math.sqrt(width * height)
        if self.image.track:
            blur = width * (1 + _BEAM * np.abs(found.cols - self.placement.shape[1] / 2))
        return np.asarray(found.quality.astype(float) + self.image.on_top - _TIE * blur)

    def values(self, sonar: SonarImage, found: Located, metres: float) -> tuple[Array, Bools]:
        """Return the mean of a square of ``metres`` round each point, and whether it has one.

        A square that is smaller than a pixel gives a value between the pixels round it.
        """
        values, valid = self._values(sonar, found, np.full(2, metres))
        is_fine = metres < _NADIR_METRES[0] and not self.nearest and self.calms_nadir
        if self.image.track and self.image.track.slant and is_fine:
            self._calm_nadir(sonar, found, metres, values)
        return values, valid

    def _calm_nadir(self, sonar: SonarImage, found: Located, metres: float, values: Array) -> None:
        """Fade to the mean of the ground on both sides, as the first echo would show as streaks."""
        middle = self.placement.shape[1] / 2
        near = self._near_nadir(found, _NADIR * self._most_water + _NADIR_PIXELS)
        at, across, heights = near.points, near.cols - middle, self._water(near.rows)
        edges = _NADIR * heights + _NADIR_PIXELS
        if not (inside := (abs(across) < edges) & (heights > 0)).any():
            return
        at, across, water, edge = at[inside], across[inside], heights[inside] ** 2, edges[inside]
        # From -1 at the strip's port edge to 1 at its starboard edge, evenly over the ground.
        place = np.sign(across) * np.sqrt((across**2 - water).clip(0) / (edge**2 - water))
        fade, edge = (4 - 4 * abs(place)).clip(0, 1), np.minimum(edge, middle - 0.5)
        mean, total = np.zeros((len(at), values.shape[1])), np.zeros(len(at))
        for side in (-1, 1):
            beside = Located(at, found.rows[at], middle + side * edge, found.quality[at])
            own, valid = self._values(sonar, beside, np.maximum(_NADIR_METRES, metres))
            weights = valid * (1 + side * place)
            mean, total = mean + own * weights[:, None], total + weights
        mean /= np.maximum(total, 1e-9)[:, None]
        values[at] += (mean - values[at]) * (fade * (total > 0))[:, None]

    def _near_nadir(self, found: Located, pixels: float) -> Located:
        """Pick the points within so many columns of the nadir, with their places in ``found``."""
        middle = self.placement.shape[1] / 2
        at = np.flatnonzero((found.cols > middle - pixels) & (found.cols < middle + pixels))
        return Located(at, found.rows[at], found.cols[at], found.quality[at])

    def _water(self, rows: Floats) -> Floats:
        """Return the columns of water to each side of the nadir in some rows."""
        middle = np.full(len(rows), self.placement.shape[1] / 2)
        beneath = Located(np.arange(len(rows)), rows, middle, np.ones(len(rows)))
        return np.asarray(self.placement.clear_of_water(beneath, 0).cols - middle)

    @cached_property
    def _most_water(self) -> float:
        return float(np.fmax.reduce(self._water(np.arange(self.placement.shape[0], dtype=float))))

    def _values(self, sonar: SonarImage, found: Located, metres: Floats) -> tuple[Array, Bools]:
        """Return the means of boxes of so many metres down and across."""
        size = metres / np.array(self.placement.metres[::-1])  # in rows and columns
        if self.to_own is not None:
            size *= math.sqrt(abs(self.to_own.determinant))
        # On pixels of its own size a raster keeps its values, which interpolating would blur.
        nearest = self.nearest or (not self.image.track and np.allclose(size, 1, atol=0.01))
        most = math.sqrt(size.prod()) if nearest else size.min() / 2
        step = 2 ** int(math.log2(max(1.001 * most, 1)))
        if self.background and not nearest:
            step = max(step, sonar.reduction_within(_SOFTEST * size.min()))
        size = np.ones(2) if nearest else np.maximum(size / step, 1)
        rows, cols = found.rows, found.cols
        if step > 1 or not nearest:  # a mean must not take in black water
            pixels = math.ceil(step * (size[1] + 1) / 2)
            near, cols = self._near_nadir(found, self._most_water + pixels), cols.copy()
            cols[near.points] = self.placement.clear_of_water(near, pixels).cols
        if self.to_own is not None:
            cols, rows = self.to_own @ (cols, rows)
        strips = _strips(rows, cols, sonar.shape, _MOST_READ * step**2)
        if step > 1:
            rows, cols = rows / step, cols / step
        if nearest:
            rows, cols = np.floor(rows) + 0.5, np.floor(cols) + 0.5
        values, valid = np.zeros((len(rows), 1), np.float32), np.zeros(len(rows), bool)
        for at in strips:
            means, valid[at] = self._means(sonar, rows[at], cols[at], size, step)
            if means.shape[1] > values.shape[1]:
                values = values.repeat(means.shape[1], axis=1)
            values[at] = means
        black, white = self.stretch
        return (values - black) / (white - black), valid

    def _means(
        self, sonar: SonarImage, rows: Floats, cols: Floats, size: Floats, step: int
    ) -> tuple[Array, Bools]:
        """Read the means round some points. They and ``size`` count in squares of ``step``."""
        down, across = size / 2 + self.image.relief
        near, far = (
            (rows.min() - down, cols.min() - across),
            (rows.max() + down, cols.max() + across),
        )
        window = Box(*map(math.floor, near), *map(math.ceil, far)).scaled(step) & sonar.box
        part = sonar.view(window, step)
        if self.image.relief:
            part = self._as_relief(part)
        rows, cols = rows - window.top // step, cols - window.left // step
        return box_means(part.values, part.valid, rows, cols, *size)

    def _as_relief(self, depths: ImagePart) -> ImagePart:
        """Return what a window of a depth grid shows. Values above 0 count downwards."""
        downwards = self.image.stretch[0] >= 0
        heights = np.where(depths.valid, depths.values[..., 0].astype(float), np.nan)
        width, height = self.image.ground.pixel_size or self.placement.metres
        values = self.relief(heights * (-1) ** downwards, width * depths.step, height * depths.step)
        return ImagePart(depths.box, depths.step, values, depths.valid)


def _strips(rows: Floats, cols: Floats, shape: Shape, most: int) -> Sequence[slice | Array]:
    """Group the points that are inside an image, so that no group's window has too many pixels.

    A line that comes back sees one place in rows that are far apart.
    """
    if not len(rows):
        return []
    top, left, bottom, right = rows.min(), cols.min(), rows.max(), cols.max()
    is_small = (bottom - top + 1) * (right - left + 1) <= most
    if is_small and min(top, left) >= 0 and bottom < shape[0] and right < shape[1]:
        return [slice(None)]
    if not (inside := (rows >= 0) & (rows < shape[0]) & (cols >= 0) & (cols < shape[1])).any():
        return []
    strips = (rows * ((np.ptp(cols[inside]) + 1) / most)).astype(np.intp)
    used = np.flatnonzero(np.bincount(strips[inside]))
    return [np.flatnonzero(inside & (strips == strip)) for strip in used]


def drawing_tiers(images: Sequence[MosaicImage]) -> list[set[int]]:
    """Group the places of images that show about the same detail, with the uppermost group first.

    Images that were put on top come first, and then the finer. Lines count as equally fine.
    """
    lines = [n for n, x in enumerate(images) if x.image.track]
    pixels = {
        n: math.sqrt(math.prod(x.placement.metres))
        for n, x in enumerate(images)
        if not x.image.track
    }
    sizes, size = dict[int, float](), 0.0
    for place in sorted(pixels, key=pixels.__getitem__):
        sizes[place] = size = pixels[place] if pixels[place] > _SAME_PIXEL * size else size
    if lines:
        usual = float(np.median([max(images[n].placement.metres) for n in lines]))
        alike = (x for x in sizes.values() if 1 / _LIKE_LINES <= x / usual <= _LIKE_LINES)
        sizes |= dict.fromkeys(lines, min(alike, default=usual))
    order = sorted(sizes, key=lambda n: (-images[n].image.on_top, sizes[n]))
    return [set(tier) for _, tier in groupby(order, sizes.__getitem__)]
