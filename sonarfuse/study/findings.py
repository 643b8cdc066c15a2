"""The figures of a report, gathered one image at a time so that memory stays flat."""

from dataclasses import dataclass, field

import numpy as np

from sonarfuse._base.arrays import Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.errors import TooCostlyError
from sonarfuse._base.options import Rule
from sonarfuse._base.progress import Progress, part, tracked
from sonarfuse.store.layer_file import digest
from sonarfuse.store.manifest import Image
from sonarfuse.study.conflict import Pair, PairConflict, pair_conflicts
from sonarfuse.study.coverage import Coverage, coverage_of
from sonarfuse.study.pipeline import ImageFusion
from sonarfuse.tiles.joint import JointCounts, count_jointly, pooled

_BLOCK = 1024


@dataclass(frozen=True)
class Areas:
    """By decision code (256 places), over valid pixels only."""

    tiles: Integers
    pixels: Integers
    square_metres: Floats | None  # None unless every image has a pixel size

    @staticmethod
    def of(fusion: ImageFusion) -> "Areas":
        def by_decision(amounts: Floats | Integers) -> Floats:
            return np.asarray(np.bincount(fusion.fused.decision, amounts, minlength=256), float)

        tiles, valid = fusion.counts.occurrences, fusion.counts.valid
        return Areas(
            by_decision(tiles * (valid > 0)).astype(np.int64),
            by_decision(tiles * valid).astype(np.int64),
            None if fusion.square_metres is None else by_decision(fusion.square_metres),
        )

    def __add__(self, other: "Areas") -> "Areas":
        mine, theirs = self.square_metres, other.square_metres
        metres = None if mine is None or theirs is None else mine + theirs
        return Areas(self.tiles + other.tiles, self.pixels + other.pixels, metres)


@dataclass(frozen=True)
class ImageFindings:
    image: Image
    coverage: tuple[Coverage, ...]  # for each expert who counts
    layer_hashes: tuple[str, ...]
    areas: Areas
    mean_conflict: float  # over the tiles with an opinion
    rules_differ: int | None  # tiles that consensus and PCR5 decide differently, unless too costly

    @property
    def tiles_with_opinion(self) -> int:
        return int(self.areas.tiles[1:].sum())


@dataclass
class Findings:
    images: list[ImageFindings] = field(default_factory=list)
    conflicts: dict[Pair, PairConflict] = field(default_factory=dict)
    joints: list[JointCounts] = field(default_factory=list)

    def add(self, fusion: ImageFusion, progress: Progress) -> None:
        labels, tiles = fusion.labels, fusion.counts.occurrences
        blocks = Box.of(fusion.image.ground.shape).blocks(_BLOCK, _BLOCK)
        counting = tracked(blocks, part(progress, 0, 0.5))
        self.joints.append(pooled([count_jointly(labels.pixels, block) for block in counting]))
        for pair, conflict in pair_conflicts(fusion).items():
            before = self.conflicts.get(pair)
            self.conflicts[pair] = conflict if before is None else before + conflict
        areas = Areas.of(fusion)
        self.images.append(
            ImageFindings(
                fusion.image,
                tuple(coverage_of(x, labels.validity, labels.legend) for x in labels.layers),
                tuple(digest(layer) for layer in labels.layers),
                areas,
                float(tiles @ fusion.fused.conflict / max(areas.tiles[1:].sum(), 1)),
                _rules_differ(fusion, part(progress, 0.5, 1)),
            )
        )

    @property
    def areas(self) -> Areas:
        return sum((image.areas for image in self.images[1:]), self.images[0].areas)

    @property
    def rules_differ(self) -> int | None:
        counts = [image.rules_differ for image in self.images]
        return None if None in counts else sum(filter(None, counts))


def _rules_differ(fusion: ImageFusion, progress: Progress) -> int | None:
    try:
        pcr5 = fusion.under(Rule.PCR5, progress)
    except TooCostlyError:
        return None
    differ = pcr5.decision != fusion.under(Rule.CONSENSUS).decision
    return int(fusion.counts.occurrences @ differ)
