"""The figures that a report gives image by image."""

from dataclasses import dataclass

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Bytes, Floats, Integers
from sonarfuse._base.progress import Progress
from sonarfuse.analysis import sensitivity
from sonarfuse.analysis.coverage import Coverage
from sonarfuse.analysis.sensitivity import Changes
from sonarfuse.maps.block_fusion import BlockFusion
from sonarfuse.store.layers.layer_file import digest
from sonarfuse.store.records import Image


@dataclass(frozen=True)
class Areas:
    """By decision code (256 places), over valid pixels only."""

    tiles: Integers
    pixels: Integers
    square_metres: Floats | None  # None unless the image has a pixel size

    @staticmethod
    def of(fusion: BlockFusion, decision: Bytes) -> "Areas":
        """Total the areas of a decision that is laid on the tile grid."""

        def summed(amounts: Array) -> Floats:
            return np.asarray(np.bincount(decision.ravel(), amounts.ravel(), minlength=256), float)

        valid = fusion.counts.valid[fusion.counts.index]
        return Areas(
            summed(valid > 0).astype(np.int64),
            summed(valid).astype(np.int64),
            None if fusion.grid.pixel_area is None else summed(valid * fusion.grid.pixel_area),
        )


@dataclass(frozen=True)
class ImageFigures:
    image: Image
    coverage: tuple[Coverage, ...]  # for each expert who counts
    layer_hashes: tuple[str, ...]
    exclusion_hash: str
    areas: Areas
    final_areas: Areas
    mapped_pixels: int  # on tiles that someone painted, or that have a final class
    ruled_pixels: int
    model_labelled_pixels: int
    fill: Floats  # see `FusedMap.fill`
    compared_pixels: int  # on tiles with two or more opinions
    mean_conflict: float  # over the tiles with an opinion
    changes: Changes
    levels_used: Bools
    ruling_hashes: dict[str, str]
    outdated_rulings: set[str]

    @property
    def tiles_with_opinion(self) -> int:
        return int(self.areas.tiles[1:].sum())


def image_figures(fusion: BlockFusion, progress: Progress) -> ImageFigures:
    """Measure an image's fusion."""
    labels, counts, final = fusion.labels, fusion.counts, fusion.final
    valid = counts.valid[counts.index]
    areas = Areas.of(fusion, fusion.fused.decision[counts.index])
    painted = np.einsum("d,dekl->e", counts.occurrences, counts.by_label) / max(valid.sum(), 1)
    n_speaking = fusion.weights.any(axis=2).sum(axis=1)[counts.index]
    return ImageFigures(
        image=fusion.image,
        coverage=tuple(
            Coverage(float(share), layer.done, layer.assisted)
            for share, layer in zip(painted, labels.layers, strict=True)
        ),
        layer_hashes=tuple(digest(layer) for layer in labels.layers),
        exclusion_hash=digest(labels.validity.exclusion),
        areas=areas,
        final_areas=Areas.of(fusion, final.decision),
        mapped_pixels=int(valid[(n_speaking > 0) | (final.decision > 0)].sum()),
        ruled_pixels=int(valid[final.ruled].sum()),
        model_labelled_pixels=int(valid[final.model_labelled].sum()),
        fill=fusion.fill,
        compared_pixels=int(valid[n_speaking > 1].sum()),
        mean_conflict=float(
            counts.occurrences @ fusion.fused.conflict / max(areas.tiles[1:].sum(), 1)
        ),
        changes=sensitivity.changes(fusion, progress),
        levels_used=np.asarray(counts.by_label.max(axis=0).any(axis=(0, 1))),
        ruling_hashes={ruled.ruling.id: digest(ruled.layer) for ruled in labels.rulings},
        outdated_rulings=labels.outdated_rulings(),
    )
