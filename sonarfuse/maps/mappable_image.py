"""An image as a map of one block."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Self

from msgspec.structs import replace

from sonarfuse._base.arrays import Integers
from sonarfuse._base.box import Box
from sonarfuse._base.disk.cached_values import cached_value
from sonarfuse._base.errors import InputError
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.engine.tiles.counting import TileCounts, count_tiles
from sonarfuse.formats.raster.sonar_image import SonarImage
from sonarfuse.geo.grid import Grid
from sonarfuse.learn.assistant.prediction import Prediction
from sonarfuse.maps.block_fusion import BlockCounts, BlockFusion
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.mappable import Mappable
from sonarfuse.maps.repeated_ground import earlier_looks, without_repeats
from sonarfuse.maps.rulings.ground_rulings import with_ground_rulings
from sonarfuse.maps.rulings.pixels import RulingPixels
from sonarfuse.maps.study import Study, fusing_share
from sonarfuse.store.images import open_image
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.records import EXCLUSION, Image

MAX_TILES = 1 << 27


class MappableImage(Mappable):
    """An image with its layers on disk, or else with ``unsaved`` ones and its own rulings."""

    learning_share = 0.1

    def __init__(self, study: Study, image: Image, unsaved: ImageLabels | None = None) -> None:
        self.study, self.extent, self._unsaved = study, image, unsaved
        self.grid, self.images = Grid(image.ground, study.settings.tile), (image,)
        self.blocks = {self.grid.tiles: self.images}

    def with_study(self, study: Study) -> Self:
        return type(self)(study, self.extent, self._unsaved)

    def only(self, tiles: Box) -> Self:
        return self.with_study(self.study.only(self.extent))

    def picture(self) -> SonarImage:
        return open_image(self.study.folder, self.extent)

    def trust_maps(self) -> Sequence[Mappable]:
        """Return all the project's images, so that a map does not depend on what else is fused."""
        whole = dataclasses.replace(self.study, images=self.study.manifest.images)
        return [PooledImage(whole, image) for image in whole.images]

    def count(self, tiles: Box, progress: Progress) -> BlockCounts:
        labels = self.labels_on(self.extent)
        return BlockCounts(tiles, labels, self._counts(labels.identity, lambda: labels, progress))

    def cached_count(self, tiles: Box, progress: Progress) -> BlockCounts:
        counted = cache(lambda: self.count(tiles, progress))
        if not self._unsaved:
            self._identity(lambda: counted().labels)  # by which `tile_counts` finds them
        return counted()

    def tile_counts(self, tiles: Box, progress: Progress) -> TileCounts:
        labels = cache(lambda: self.labels_on(self.extent))
        return self._counts(self._identity(labels), labels, progress)

    def _identity(self, labels: Callable[[], ImageLabels]) -> str:
        return self.cached(self.grid.tiles, str, lambda: labels().identity, type(self))

    def _counts(
        self, identity: str, labels: Callable[[], ImageLabels], progress: Progress
    ) -> TileCounts:
        """Count some labels, or take their counts from the cache, which the window shares."""
        if math.prod(self.grid.tiles.shape) > MAX_TILES:
            raise InputError(
                f"{self.extent.name} would have over {MAX_TILES:,} tiles; use larger ones."
            )
        return cached_value(
            [identity, self.grid.tile, self.study.manifest.legend.label_sets],
            TileCounts,
            lambda: count_tiles(labels().pixels, self.grid.tile, progress),
            lambda: labels().identity == identity,
        )

    def saved_inputs(self, tiles: Box) -> object:
        assert self._unsaved is None, "only saved work has hashes"
        study, image = self.study, self.extent
        masks = [(x, study.paint_hashes(x)[:2]) for x in self._earlier_looks]
        paint = study.paint_hashes(image), study.ground_hashes(image)
        return image, self.grid.tile, study.manifest.legend, paint, masks

    @cached_property
    def _earlier_looks(self) -> list[Image]:
        return earlier_looks(self.study, self.extent)

    def rulings_in(self, tiles: Box) -> tuple[RulingPixels, ...]:
        study, image = self.study, self.extent
        own = self._unsaved.rulings if self._unsaved else study.own_rulings(image)
        return with_ground_rulings(study.folder, study.manifest, image, own)

    def labels_in(self, counted: BlockCounts) -> ImageLabels:
        study = self.study
        labels = dataclasses.replace(
            self._unsaved or counted.labels,
            image=self.extent,
            legend=study.manifest.legend,
            experts=study.experts,
            rulings=self._unsaved.rulings if self._unsaved else study.own_rulings(self.extent),
        )
        return study.on_the_ground(labels)

    def prediction_in(
        self, counted: BlockCounts, labels: ImageLabels, progress: Progress
    ) -> Prediction | None:
        return self.study.prediction(labels, progress)

    def fused(self, progress: Progress = silent) -> BlockFusion:
        """Count and fuse its one block."""
        split = 1 - fusing_share(self.study.settings, 0.5)
        counted = self.count(self.grid.tiles, part(progress, 0, split))
        return self.fuse_counts(counted, part(progress, split, 1))

    @property
    def counting_inputs(self) -> object:
        return self.extent.id, self.extent.ground.shape, self.grid.tile

    def blocks_under(self, image: Image, boxes: Sequence[Box]) -> list[Box]:
        return list(self.blocks)

    def block_inputs(self) -> Mapping[Box, object]:
        manifest, image = self.study.manifest, self.extent
        own = self._unsaved.rulings if self._unsaved else manifest.rulings_on(image)
        return {self.grid.tiles: (image, own, manifest.ground_rulings * image.is_placed)}

    def stamp(self, image: Image) -> object | None:
        return None if self._unsaved else super().stamp(image)

    def labels_on(self, image: Image) -> ImageLabels:
        return self.study.under_ground_paint(self._unsaved or super().labels_on(image))

    def recount(
        self, before: BlockCounts, changed: Sequence[Box], progress: Progress
    ) -> tuple[BlockCounts | None, Integers | None]:
        labels = self.labels_on(self.extent)
        if labels.has_suggestions != before.counts.suggested:
            return super().recount(before, changed, progress)
        counts, kept = before.counts.recounted(labels.pixels, changed, progress)
        return BlockCounts(before.tiles, labels, counts), kept

    def ruling_to_store(self, drawn: RulingPixels, progress: Progress) -> RulingPixels:
        beneath = self.labels_on(self.extent).beneath(drawn.layer)
        ruling = replace(drawn.ruling, image=self.extent.id, beneath=beneath)
        return RulingPixels(ruling, drawn.layer)


class PooledImage(MappableImage):
    """An image as one part of a sum over the study's images, in which ground paint counts once."""

    @property
    def counting_inputs(self) -> object:
        manifest, store = self.study.manifest, Layers(self.study.folder)
        others = self.study.images if manifest.painters_on(manifest.ground_holder) else ()
        masked = (x for x in others if manifest.layer_files(x, EXCLUSION))
        return (
            super().counting_inputs,
            others,
            [store.stamp(manifest, x, EXCLUSION) for x in masked],
        )

    def labels_on(self, image: Image) -> ImageLabels:
        return without_repeats(self.study, super().labels_on(image))

    def recount(
        self, before: BlockCounts, changed: Sequence[Box], progress: Progress
    ) -> tuple[BlockCounts | None, Integers | None]:
        """Also put the rows in their usual order, on which the sample that trust takes depends."""
        counted, kept = super().recount(before, changed, progress)
        if counted and kept is not None:
            counts = counted.counts.as_if_afresh(counted.labels.pixels)
            counted = dataclasses.replace(counted, counts=counts)
        return counted, None


def image_maps(study: Study) -> list[MappableImage]:
    """Return each image of a study as a map."""
    return [MappableImage(study, image) for image in study.images]
