"""The counts of a block of the survey as plain data, which the cache can keep."""

from dataclasses import dataclass

from sonarfuse._base.arrays import Array
from sonarfuse._base.box import Box
from sonarfuse.engine.tiles.counting import TileCounts
from sonarfuse.labels.layer import Key, Layer
from sonarfuse.labels.validity import Validity
from sonarfuse.maps.block_fusion import BlockCounts
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.study import Study
from sonarfuse.store.records import Extent

_Chunks = dict[Key, bytes]


@dataclass(frozen=True)
class StoredCounts:
    counts: TileCounts
    layers: list[tuple[_Chunks, bool, bool, _Chunks]]  # as `Layer` takes them
    unseen: _Chunks
    of_looks: list[Array | None]

    @staticmethod
    def of(counted: BlockCounts) -> "StoredCounts":
        labels = counted.labels
        layers = [(x.chunks, x.done, x.assisted, x.accepted) for x in labels.layers]
        of_looks = [counted.n_looks, counted.split, counted.repeats, counted.logits]
        return StoredCounts(counted.counts, layers, labels.validity.no_data.chunks, of_looks)

    def restored(self, study: Study, tiles: Box, extent: Extent) -> BlockCounts:
        shape = extent.ground.shape
        layers = tuple(Layer(shape, *layer) for layer in self.layers)
        validity = Validity(Layer(shape, self.unseen), Layer(shape))
        labels = ImageLabels(extent, study.manifest.legend, study.experts, layers, validity)
        return BlockCounts(tiles, labels, self.counts, *self.of_looks)
