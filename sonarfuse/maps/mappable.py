"""The protocol of a thing that can be mapped: an image, or the survey."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from sonarfuse._base.arrays import Integers
from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_stream
from sonarfuse._base.disk.cached_values import Value, cached_value
from sonarfuse._base.errors import InputError
from sonarfuse._base.options import Trust
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.engine.belief.table import FusedTable
from sonarfuse.engine.tiles.counting import TileCounts
from sonarfuse.formats.raster.sonar_image import SonarImage
from sonarfuse.geo.grid import Grid
from sonarfuse.labels.layer import Layer
from sonarfuse.learn.assistant.prediction import Prediction
from sonarfuse.maps.block_fusion import BlockCounts, BlockFusion
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.rulings.ground_rulings import ruling_area
from sonarfuse.maps.rulings.pixels import RulingPixels
from sonarfuse.maps.study import Study, fusing_share
from sonarfuse.store.layers.layer_file import digest
from sonarfuse.store.mosaic import Mosaic
from sonarfuse.store.records import Image, Ruling
from sonarfuse.store.tracks import samples_on

Result = TypeVar("Result")


class Mappable(ABC):
    """A grid of tiles, cut into blocks that are counted and fused apart, on any thread.

    Making one reads no layer.
    """

    study: Study
    extent: Image  # its id, its name and the ground of its pixels
    grid: Grid
    images: tuple[Image, ...]  # whose layers count
    blocks: Mapping[Box, tuple[Image, ...]]  # by a box of tiles, the images that may see it
    learning_share: float  # of the time to learn trust and then fuse

    @abstractmethod
    def with_study(self, study: Study) -> Self:
        """Return the same map for a study that counts the same."""

    @abstractmethod
    def only(self, tiles: Box) -> Self:
        """Return the map of one block, small enough to send to a worker."""

    @abstractmethod
    def picture(self) -> SonarImage | Mosaic:
        """Return the sonar on its pixels. ``extent.stretch`` is the usual black and white."""

    @abstractmethod
    def trust_maps(self) -> Sequence["Mappable"]:
        """Return the maps, as they are on disk, that its trust is learned from."""

    @cached_property
    def sample_tiles(self) -> Integers:
        """The row and column of the tile that holds each sample, or -1 for one off the grid."""
        samples = self.study.manifest.grab_samples
        tiles = np.full((len(samples.points) if samples else 0, 2), -1)
        for place, (*point, _) in samples_on(self.study.folder, samples, self.extent).items():
            # Rounded, so that a sample on an edge always takes the tile to its east or south.
            tiles[place] = [round(at / self.grid.tile, 6) // 1 for at in point]
        return tiles

    # Counting and fusing

    @abstractmethod
    def count(self, tiles: Box, progress: Progress) -> BlockCounts | None:
        """Count a block, or return None if no image sees it."""

    @abstractmethod
    def labels_in(self, counted: BlockCounts) -> ImageLabels:
        """Return a counted block's labels with today's legend, experts and rulings."""

    @abstractmethod
    def prediction_in(
        self, counted: BlockCounts, labels: ImageLabels, progress: Progress
    ) -> Prediction | None:
        """Return what the assistant reads on a block, if the settings give it a part."""

    @abstractmethod
    def rulings_in(self, tiles: Box) -> tuple[RulingPixels, ...]:
        """Return the rulings that reach a block, on its pixels, oldest first."""

    def fuse_counts(
        self, counted: BlockCounts, progress: Progress, known: FusedTable | None = None
    ) -> BlockFusion:
        """Fuse a counted block. ``known`` is the fusion of its first rows, if that is done."""
        study, labels = self.study, self.labels_in(counted)
        split = (1 - fusing_share(study.settings, 0.5)) * study.settings.uses_assistant
        prediction = self.prediction_in(counted, labels, part(progress, 0, split))
        fusing = part(progress, split, 1)
        return BlockFusion(study, self.extent, counted, labels, prediction, fusing, known)

    def fuse(self, tiles: Box, progress: Progress = silent) -> BlockFusion | None:
        """Count and fuse a block, or return None if no image sees it."""
        split = 1 - fusing_share(self.study.settings, 0.3)
        counted = self.cached_count(tiles, part(progress, 0, split))
        return self.fuse_counts(counted, part(progress, split, 1)) if counted else None

    def each_block(
        self, work: Callable[[BlockFusion, Progress], Result], progress: Progress
    ) -> Generator[Result, None, None]:
        """Fuse each block that some image sees, and yield the work's result for it."""
        return each_fusion([self], work, progress)

    def nothing_seen(self) -> InputError:
        """Return the refusal for a map of which no block is seen."""
        return InputError(f"{self.extent.name} has no valid pixel.")

    # Reusing the work of earlier runs

    @abstractmethod
    def saved_inputs(self, tiles: Box) -> object:
        """Return all that a block's counts depend on. Hashes stand for its saved layers."""

    def cached(
        self, tiles: Box, kind: type[Value], make: Callable[[], Value], *inputs: object
    ) -> Value:
        """Return what ``make`` finds from a block's layers and other ``inputs``.

        If an earlier run found it from the same, no layer is loaded.
        """
        before = self.saved_inputs(tiles)
        return cached_value(
            [before, *inputs], kind, make, lambda: self.saved_inputs(tiles) == before
        )

    def cached_count(self, tiles: Box, progress: Progress) -> BlockCounts | None:
        """Return what `count` does, and keep it for the fusion that follows and for later runs."""
        return self.count(tiles, progress)

    def tile_counts(self, tiles: Box, progress: Progress) -> TileCounts | None:
        """Return the counts alone of `cached_count`."""
        counted = self.cached_count(tiles, progress)
        return counted.counts if counted else None

    def fusing_inputs(self, tiles: Box) -> object:
        """Return what else than its layers and an assistant a block's fusion depends on."""
        study = self.study
        rulings = [(ruled.ruling, digest(ruled.layer)) for ruled in self.rulings_in(tiles)]
        learned = study.trust is Trust.LEARNED and study.learned and study.learned.masses.tobytes()
        return study.settings, study.experts, study.manifest.ground_grid, rulings, learned

    # Following changes

    @property
    @abstractmethod
    def counting_inputs(self) -> object:
        """All that its counts depend on, other than the layers, the experts and the classes."""

    @abstractmethod
    def blocks_under(self, image: Image, boxes: Sequence[Box]) -> list[Box]:
        """Return the blocks that some boxes of an image's pixels reach."""

    @abstractmethod
    def block_inputs(self) -> Mapping[Box, object]:
        """Return by block a value that changes whenever `labels_in` would add something else."""

    @property
    def holders(self) -> Sequence[Image]:
        """All whose layers it counts."""
        return self.images

    def stamp(self, image: Image) -> object | None:
        """Return a value that changes with an image's layers, or None if only they can tell."""
        return self.study.stamps(image)

    def labels_on(self, image: Image) -> ImageLabels:
        """Return the layers that count on one of its images."""
        return self.study.own_labels(image)

    def recount(
        self, before: BlockCounts, changed: Sequence[Box], progress: Progress
    ) -> tuple[BlockCounts | None, Integers | None]:
        """Count a block after some pixels changed. Also return the earlier rows that come first.

        Those are None if the block was counted afresh.
        """
        return self.count(before.tiles, progress), None

    # Rulings

    @abstractmethod
    def ruling_to_store(self, drawn: RulingPixels, progress: Progress) -> RulingPixels:
        """Return a ruling on its pixels as it is stored, with a note of the labels beneath."""

    def area_of(self, ruling: Ruling, progress: Progress) -> Layer:
        """Return the pixels that a stored ruling covers here, wherever it was given."""
        return ruling_area(self.study.folder, self.study.manifest, ruling, self.extent, progress)


def each_box(
    maps: Sequence[Mappable], work: Callable[[Mappable, Box, Progress], Result], progress: Progress
) -> Iterator[Result]:
    """Yield in order the work's result for every block of some maps, several at a time."""
    blocks = [(one, tiles) for one in maps for tiles in one.blocks]
    at_once = maps[0].study.blocks_at_once(tiles for _, tiles in blocks)
    return parallel_stream(lambda block, step: work(*block, step), blocks, progress, at_once)


def each_fusion(
    maps: Sequence[Mappable], work: Callable[[BlockFusion, Progress], Result], progress: Progress
) -> Generator[Result, None, None]:
    """Fuse each block of some maps that an image sees, and yield the work's result for it."""

    def fused(mappable: Mappable, tiles: Box, step: Progress) -> list[Result]:
        split = fusing_share(mappable.study.settings, 0.5)
        block = mappable.fuse(tiles, part(step, 0, split))
        return [work(block, part(step, split, 1))] if block else []

    for results in each_box(maps, fused, progress):
        yield from results
