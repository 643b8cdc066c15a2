"""Agreement, conflict and disputes over some maps, gathered block by block in flat memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, Generic, TypeVar

import numpy as np

from sonarfuse._base.arrays import Integers
from sonarfuse._base.box import Box
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.analysis.agreement import Agreement, AgreementSums
from sonarfuse.analysis.conflict import Conflicts, added, pair_conflicts
from sonarfuse.analysis.disputes import BlockDisputes, Dispute, MapDisputes
from sonarfuse.analysis.sensitivity import Changes, Decided, other_trust, total_changes
from sonarfuse.maps.block_fusion import BlockFusion
from sonarfuse.maps.fused_map import Fuser, Sources
from sonarfuse.maps.mappable import Mappable, each_box
from sonarfuse.maps.mappable_image import MappableImage
from sonarfuse.maps.repeated_ground import without_repeats
from sonarfuse.maps.study import Study
from sonarfuse.store.records import Image

Figures = TypeVar("Figures")
_Measure = Callable[[BlockFusion, Progress], Figures]

_FOREMOST_DISPUTES = 10


@dataclass(frozen=True)
class _BlockFindings(Generic[Figures]):
    """All that a report takes of a block, but for what the other kind of trust would change."""

    disputes: BlockDisputes
    agreement: AgreementSums
    conflicts: Conflicts
    repeats: Integers | None
    overlap: float
    decided: Decided
    figures: Figures


class Findings:
    """What a report says of a study's images, or of its survey.

    Agreement is between the experts' best looks, and is expected in ``n_parts`` blocks.
    """

    def __init__(self, maps: Sequence[Mappable], n_parts: int) -> None:
        self._maps, study = maps, maps[0].study
        self.agreement = Agreement(len(study.experts), len(study.manifest.legend.classes), n_parts)
        self.conflicts: Conflicts = {}
        self.dispute_totals = dict.fromkeys(("interiors", "slivers", "settled", "pixels"), 0)
        self.open_disputes: list[Dispute] = []  # the foremost few
        self.repeats = np.zeros((len(study.experts), 3), np.int64)  # see `CellCounts`
        self.overlap = 0.0  # m² in tiles that several images see
        self.by_trust: Changes = {}  # one row, if trust has been learned
        self.changed_by_trust = np.zeros(2)  # see `Decided.pixels_changed`

    def gather(
        self, kind: type[Figures], measure: _Measure[Figures], progress: Progress, *inputs: object
    ) -> Iterator[Figures]:
        """Add up every block's findings, and yield what else ``measure`` takes of its fusion.

        A block is fused only if it, or the other ``inputs`` of ``measure``, changed since last run.
        """
        found = each_box(self._maps, partial(self._of_block, kind, measure, inputs), progress)
        for whole, blocks in groupby(filter(None, found), lambda block: block[0]):
            disputes = []
            for _, block, by_trust in blocks:
                disputes.append(block.disputes)
                self.agreement.add(block.agreement)
                self.conflicts = added(self.conflicts, block.conflicts)
                self.repeats += 0 if block.repeats is None else block.repeats
                self.overlap += block.overlap
                self.by_trust = total_changes([*filter(None, [self.by_trust]), by_trust])
                self.changed_by_trust += sum(map(block.decided.pixels_changed, by_trust.values()))
                yield block.figures
            self._add_disputes(MapDisputes(whole, disputes))

    def _of_block(
        self,
        kind: type[Figures],
        measure: _Measure[Figures],
        inputs: object,
        mappable: Mappable,
        tiles: Box,
        progress: Progress,
    ) -> tuple[Image, _BlockFindings[Figures], Changes] | None:
        study, fused = mappable.study, list[BlockFusion]()

        def find() -> _BlockFindings[Figures] | None:
            if not (block := mappable.fuse(tiles, part(progress, 0, 0.5))):
                return None
            fused.append(block)
            once = _counted_once(study, block)
            return _BlockFindings(
                BlockDisputes.of(block),
                self.agreement.sums_of(once.labels, part(progress, 0.5, 0.7)),
                pair_conflicts(once),
                block.counted.repeats,
                block.overlap,
                Decided.of(block),
                measure(block, part(progress, 0.7, 0.95)),
            )

        if study.settings.uses_assistant:
            found = find()
        else:
            inputs = inputs, self.agreement.by_images, mappable.fusing_inputs(tiles)
            stored: Any = _BlockFindings[kind] | None  # type: ignore[valid-type]
            found = mappable.cached(tiles, stored, find, inputs)
        if not (found and study.learned):
            return (mappable.extent, found, {}) if found else None
        # A stroke on any other block changes what is learned, so this is never kept.
        fuser = fused[0] if fused else _fuser(mappable, tiles)
        change = found.decided.change_by_trust(fuser, study.learned, part(progress, 0.95, 1))
        return mappable.extent, found, {("trust", other_trust(study.trust).value): change}

    def _add_disputes(self, disputes: MapDisputes) -> None:
        for name in self.dispute_totals:
            self.dispute_totals[name] += getattr(disputes, name)
        waiting = self.open_disputes + [one for one in disputes.foremost if not one.settled]
        self.open_disputes = sorted(waiting, key=lambda one: one.rank)[:_FOREMOST_DISPUTES]


def _fuser(mappable: Mappable, tiles: Box) -> Fuser:
    """Return what fuses a block from its cached counts alone."""
    study, counts = mappable.study, mappable.tile_counts(tiles, silent)
    assert counts is not None
    sources = Sources(study.manifest.legend, study.experts, counts, None, study.learned)
    return Fuser(sources, study.settings)


def _counted_once(study: Study, block: BlockFusion) -> BlockFusion:
    """Return a block without the ground paint that an earlier image has brought to the totals."""
    if not block.labels.own_layers:  # as on the survey, which has no overlap
        return block
    if (labels := without_repeats(study, block.labels)) is block.labels:
        return block
    return MappableImage(
        study.without_assistant(), block.image, replace(labels, rulings=())
    ).fused()
