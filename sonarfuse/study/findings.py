"""The figures of a report, gathered one image at a time so that memory stays flat."""

from dataclasses import dataclass

import numpy as np

from sonarfuse._base.arrays import Array, Bytes, Floats, Integers
from sonarfuse._base.errors import TooCostlyError
from sonarfuse._base.options import N_LEVELS, Rule
from sonarfuse._base.progress import Progress, part
from sonarfuse.store.layer_file import digest
from sonarfuse.store.manifest import Image
from sonarfuse.study import sensitivity
from sonarfuse.study.agreement import Agreement
from sonarfuse.study.conflict import Pair, PairConflict, pair_conflicts
from sonarfuse.study.coverage import Coverage, coverage_of
from sonarfuse.study.disputes import Dispute, find_disputes
from sonarfuse.study.pipeline import ImageFusion, Study

_FOREMOST_DISPUTES = 10


@dataclass(frozen=True)
class Areas:
    """By decision code (256 places), over valid pixels only."""

    tiles: Integers
    pixels: Integers
    square_metres: Floats | None  # None unless every image has a pixel size

    @staticmethod
    def of(fusion: ImageFusion, decision: Bytes) -> "Areas":
        """``decision`` is on the tile grid."""

        def summed(amounts: Array) -> Floats:
            return np.asarray(np.bincount(decision.ravel(), amounts.ravel(), minlength=256), float)

        valid = fusion.counts.valid[fusion.counts.index]
        return Areas(
            summed(valid > 0).astype(np.int64),
            summed(valid).astype(np.int64),
            None if fusion.pixel_area is None else summed(valid * fusion.pixel_area),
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
    exclusion_hash: str
    areas: Areas
    final_areas: Areas
    mapped_pixels: int  # on tiles that someone painted, or that have a final class
    ruled_pixels: int
    model_labelled_pixels: int
    compared_pixels: int  # on tiles with two or more opinions
    mean_conflict: float  # over the tiles with an opinion
    rules_differ: int | None  # tiles that consensus and PCR5 decide differently, unless too costly
    disputes: dict[str, int]

    @property
    def tiles_with_opinion(self) -> int:
        return int(self.areas.tiles[1:].sum())


class Findings:
    def __init__(self, study: Study) -> None:
        n_classes = len(study.manifest.legend.classes)
        self.images: list[ImageFindings] = []
        self.conflicts: dict[Pair, PairConflict] = {}
        self.agreement = Agreement(len(study.experts), n_classes, study.n_shared_images)
        self.changes: dict[sensitivity.Choice, sensitivity.Change | None] = {}
        self.open_disputes: list[Dispute] = []
        self.outdated_rulings: set[str] = set()
        self.ruling_hashes: dict[str, str] = {}
        self.levels_used = np.zeros(N_LEVELS, bool)

    def add(self, fusion: ImageFusion, progress: Progress) -> None:
        labels, tiles, valid = fusion.labels, fusion.counts.occurrences, fusion.counts.valid
        self.agreement.add(labels.pixels, part(progress, 0, 0.5))
        for pair, conflict in pair_conflicts(fusion).items():
            before = self.conflicts.get(pair)
            self.conflicts[pair] = conflict if before is None else before + conflict
        for choice, change in sensitivity.changes(fusion, part(progress, 0.5, 1)).items():
            earlier = self.changes.get(choice)
            self.changes[choice] = (
                earlier and change and earlier + change if self.images else change
            )
        self.levels_used |= fusion.counts.painted.any(axis=(0, 1, 2))
        disputes = find_disputes(fusion)
        waiting = self.open_disputes + [d for d in disputes.foremost if not d.settled]
        self.open_disputes = sorted(waiting, key=lambda d: d.rank)[:_FOREMOST_DISPUTES]
        self.ruling_hashes |= {ruled.ruling.id: digest(ruled.layer) for ruled in labels.rulings}
        self.outdated_rulings |= labels.outdated_rulings()
        areas = Areas.of(fusion, fusion.fused.decision[fusion.counts.index])
        self.images.append(
            ImageFindings(
                fusion.image,
                tuple(coverage_of(x, labels.validity, labels.legend) for x in labels.layers),
                tuple(digest(layer) for layer in labels.layers),
                digest(labels.validity.exclusion),
                areas,
                Areas.of(fusion, fusion.final.decision)
                if labels.rulings or fusion.prediction
                else areas,
                int(valid[fusion.counts.index[fusion.painted | (fusion.final.decision > 0)]].sum()),
                int(valid[fusion.counts.index[fusion.final.ruled]].sum()),
                int(valid[fusion.counts.index[fusion.final.model_labelled]].sum()),
                int((tiles * valid)[(fusion.weights.any(axis=2)).sum(axis=1) > 1].sum()),
                float(tiles @ fusion.fused.conflict / max(areas.tiles[1:].sum(), 1)),
                _rules_differ(fusion),
                {
                    name: getattr(disputes, name)
                    for name in ("interiors", "slivers", "settled", "pixels")
                },
            )
        )

    @property
    def rules_differ(self) -> int | None:
        counts = [image.rules_differ for image in self.images]
        return None if None in counts else sum(filter(None, counts))


def _rules_differ(fusion: ImageFusion) -> int | None:
    try:
        pcr5 = fusion.under(Rule.PCR5)
    except TooCostlyError:
        return None
    differ = pcr5.decision != fusion.under(Rule.CONSENSUS).decision
    return int(fusion.counts.occurrences @ differ)
