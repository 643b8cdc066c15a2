"""All that an assistant reads on an image: its texture, its backdrops and a pretrained network."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_map
from sonarfuse._base.errors import InputError
from sonarfuse._base.names import folded
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse._base.stored import StoredRecord
from sonarfuse.formats.raster.relief import slope_and_roughness
from sonarfuse.labels.validity import Validity
from sonarfuse.learn.features import resnet
from sonarfuse.learn.features.backbone import load_backbone
from sonarfuse.learn.features.tiles import N_FEATURES, Picture, read_grey, tile_features
from sonarfuse.store.backdrop_pictures import backdrop_picture
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.mosaic import Mosaic
from sonarfuse.store.records import Image

_BLOCK = 1024  # pixels a side
_DEPTH_SAY, _BACKBONE_SAY = 0.5, 1.5  # in a distance, against one picture's texture
_LEAST_OF_USUAL = 0.3  # a variance; many of the network's channels are nearly always silent


class Recipe(StoredRecord, frozen=True, omit_defaults=True):
    """What is read beside the image's own texture. Backdrops go by their folded names."""

    pictures: tuple[str, ...] = ()
    depths: tuple[str, ...] = ()
    backbone: bool = False

    @staticmethod
    def common_to(images: Sequence[Image], backbone: bool) -> "Recipe":
        """Return the recipe with the backdrops that all of these images have."""
        own = [{(folded(x.name), x.relief) for x in image.backdrops} for image in images]
        shared = sorted(set.intersection(*own))
        names = (tuple(name for name, relief in shared if relief == x) for x in (False, True))
        return Recipe(next(names), next(names), backbone)

    def is_met_by(self, image: Image) -> bool:
        """Say whether an image has every backdrop that is read."""
        own = Recipe.common_to([image], self.backbone)
        return {*self.pictures} <= {*own.pictures} and {*self.depths} <= {*own.depths}

    @property
    def widths(self) -> list[int]:
        """The number of features of each part, in their order."""
        pictures = [N_FEATURES] * (1 + len(self.pictures))
        return pictures + [2] * len(self.depths) + [resnet.N_CHANNELS] * self.backbone

    def scale(self, variance: Floats) -> Floats:
        """Return factors that standardise features, so that a wide part has no more say."""
        says = [1.0] * (1 + len(self.pictures)) + [_DEPTH_SAY] * len(self.depths)
        if len(says := says + [_BACKBONE_SAY] * self.backbone) == 1:
            return np.asarray(1 / np.sqrt(variance))
        if self.backbone:
            own = variance[-resnet.N_CHANNELS :]
            variance = np.r_[variance[: -len(own)], own + _LEAST_OF_USUAL * np.median(own)]
        factors = np.array(says) * np.sqrt(N_FEATURES / np.array(self.widths))
        return np.asarray(np.repeat(factors, self.widths) / np.sqrt(variance))


TEXTURE_ALONE = Recipe()


class ImageInputs:
    """Reads an image by a recipe. Any thread may ask."""

    def __init__(self, folder: Folder, image: Image, validity: Validity, recipe: Recipe) -> None:
        self._folder, self.image, self.validity, self.recipe = folder, image, validity, recipe
        self.box = Box.of(image.ground.shape)
        own = {(folded(x.name), x.relief): x for x in image.backdrops}
        wanted = [(x, False) for x in recipe.pictures] + [(x, True) for x in recipe.depths]
        if lost := [name for name, relief in wanted if (name, relief) not in own]:
            raise InputError(
                f"The assistant reads the backdrop '{lost[0]}', which {image.name} lacks; add it "
                "there, or train again with that image."
            )
        self.backdrops = [own[key] for key in wanted]

    def of(self, image: Image) -> "ImageInputs":
        """Return the same inputs for a changed record of the image."""
        return ImageInputs(self._folder, image, self.validity, self.recipe)

    @cached_property
    def identity(self) -> str:
        """All that its features depend on, but for its masks."""
        return repr((image_identity(self.image), self.recipe))

    def squares(self, side: int) -> list[tuple[int, int]]:
        """Return the squares of ``side`` pixels that may hold sonar."""
        return list(self.box.cells(side))

    def near(self, box: Box) -> "ImageInputs":
        """Return inputs for reading several times inside a box, and nowhere else."""
        return self

    @cached_property
    def _sonar(self) -> Picture:
        return open_image(self._folder, self.image)

    def grey(self, box: Box) -> tuple[Array, Bools]:
        """Return grey levels from 0 to 1, and which are valid. The image's edges mirror it."""
        rows = _mirrored(box.top, box.bottom, self.box.bottom)
        cols = _mirrored(box.left, box.right, self.box.right)
        inside = Box(int(rows.min()), int(cols.min()), int(rows.max()) + 1, int(cols.max()) + 1)
        grey, valid = read_grey(self._sonar, self.image.shown_stretch, self.validity.read, inside)
        at = np.ix_(rows - inside.top, cols - inside.left)
        return np.where(valid, np.minimum(grey, 1), np.float32(resnet.MEAN_GREY))[at], valid[at]

    def texture(self, tile: int, tiles: Box, progress: Progress = silent) -> Array:
        """Return the first part of `features`, which is the image's own."""
        stretch = self.image.shown_stretch
        return tile_features(self._sonar, stretch, self.validity.read, tile, tiles, progress)

    def features(self, tile: int, tiles: Box, progress: Progress = silent) -> Array:
        """Return float32 (rows, cols, features) for a box of the tile grid.

        The first is NaN where a tile has no valid pixel. A backdrop's are where it has none.
        """
        valid, split = self.validity.read, 1 - 0.9 * self.recipe.backbone
        parts = [self.texture(tile, tiles, part(progress, 0, split))]
        for backdrop in self.backdrops:
            picture = backdrop_picture(self._folder, self.image, backdrop, slope_and_roughness)
            if backdrop.relief:
                means = partial(_tile_means, picture, tile)
                parts.append(self._by_blocks(means, 2, tile, tiles, parts[0], silent))
            else:
                parts.append(tile_features(picture, backdrop.stretch, valid, tile, tiles))
        if self.recipe.backbone:
            read = partial(self._pretrained, tile)
            rest = part(progress, split, 1)
            parts.append(self._by_blocks(read, resnet.N_CHANNELS, tile, tiles, parts[0], rest))
        return np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]

    def _by_blocks(
        self,
        read: Callable[[Box, Progress], Array],
        width: int,
        tile: int,
        tiles: Box,
        texture: Array,
        progress: Progress,
    ) -> Array:
        """Gather what ``read`` gives for boxes of pixels, but for those with no valid one."""
        found, side = np.full((*tiles.shape, width), np.nan, np.float32), _BLOCK // tile

        def fill(block: Box, step: Progress) -> None:
            if np.isfinite(texture[block.within(tiles)][..., 0]).any():
                found[block.within(tiles)] = read(block.scaled(tile) & self.box, step)

        parallel_map(fill, (tiles & self.box.in_cells(tile)).blocks(side, side), progress)
        return found

    def _pretrained(self, tile: int, pixels: Box, progress: Progress) -> Array:
        cells, half = pixels.in_cells(resnet.STRIDE), resnet.STRIDE // 2
        # The network's outputs are centred on pixels, and these are to be the cells' middles.
        seen = cells.scaled(resnet.STRIDE).grown(resnet.RADIUS - half)
        grey = self.grey(Box(seen.top, seen.left, seen.bottom + 1, seen.right + 1))[0]
        values = np.sqrt(load_backbone()(grey, progress))
        for start, stop in ((pixels.top, pixels.bottom), (pixels.left, pixels.right)):
            shares = overlaps(start, stop, tile, resnet.STRIDE).toarray().astype(np.float32)
            shares /= shares.sum(axis=1, keepdims=True)
            values = np.tensordot(shares, values, 1).swapaxes(0, 1)
        return np.asarray(values)


def image_identity(image: Image) -> str:
    """Return all of an image's record that its features depend on."""
    pictures = [(x.sha256, x.reading, x.stretch, x.relief) for x in (image, *image.backdrops)]
    places = [(x.name, x.ground, x.track, x.shift) for x in (image, *image.backdrops)]
    calibration = image.applied and (image.applied, image.track and image.track.file)
    return repr((pictures, places if image.backdrops else (), calibration))


def overlaps(start: int, stop: int, ours: int, theirs: int) -> Any:
    """Return a sparse matrix of the pixels that our cells along a stretch share with theirs."""
    pixels = np.arange(start, stop)
    places = pixels // ours - start // ours, pixels // theirs - start // theirs
    return scipy.sparse.csr_array((np.ones(len(pixels)), places))


def _mirrored(start: int, stop: int, length: int) -> Integers:
    turned = np.arange(start, stop) % (2 * length)
    return np.asarray(np.minimum(turned, 2 * length - 1 - turned))


def _tile_means(picture: Mosaic, tile: int, pixels: Box, _: Progress) -> Floats:
    """Return each tile's mean of the valid values, or NaN."""
    window = picture.read(pixels)
    sums = np.dstack([window.values * window.valid[..., None], window.valid])
    for axis in (0, 1):
        sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], tile), axis)
    with np.errstate(invalid="ignore"):
        return np.asarray(sums[..., :-1] / sums[..., -1:])
