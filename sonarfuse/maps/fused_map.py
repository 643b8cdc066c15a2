"""Sources on a grid, fused."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from sonarfuse._base.arrays import Array, Bools, Bytes, Floats, Integers, Rows
from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_map
from sonarfuse._base.options import Model, Rule
from sonarfuse._base.progress import Progress, silent
from sonarfuse.engine.belief.budget import MAX_STEPS
from sonarfuse.engine.belief.decisions import NO_OPINION, is_class
from sonarfuse.engine.belief.fusion import Fused
from sonarfuse.engine.belief.table import BATCH, FusedTable, batches
from sonarfuse.engine.tiles.counting import TileCounts
from sonarfuse.engine.trust.learning import LearnedTrust
from sonarfuse.geo.grid import Grid
from sonarfuse.labels.legend import Legend
from sonarfuse.learn.assistant.prediction import Prediction
from sonarfuse.maps.polygons.tile_regions import TileRegions
from sonarfuse.maps.rulings.pixels import FinalMap, Rulings, apply_rulings
from sonarfuse.maps.sources import assistant_source, expert_sources, focal_sets, weigh
from sonarfuse.maps.trust import fuse_rows
from sonarfuse.store.records import Expert
from sonarfuse.store.settings import Settings


@dataclass(frozen=True)
class Sources:
    """What the experts, and perhaps the assistant, say on each tile of a grid."""

    legend: Legend
    experts: tuple[Expert, ...]
    counts: TileCounts
    prediction: Prediction | None = None  # if the settings give the assistant a part
    learned: LearnedTrust | None = None  # needed if the settings ask for learned trust


class Fuser:
    """Fuses the distinct tiles of some sources on request, and nothing before."""

    def __init__(self, sources: Sources, settings: Settings) -> None:
        self.sources, self.settings = sources, settings
        self.legend, self.experts = sources.legend, sources.experts
        voter = sources.prediction if settings.assistant_votes else None
        self.counts = sources.counts.one_row_a_tile() if voter else sources.counts
        ids = [expert.id for expert in self.experts]
        self._voters = expert_sources(ids, self.counts)
        if voter:
            self._voters.append(
                assistant_source(voter.belief_unless_refused, self.counts.n_classes)
            )

    def in_detail(self, rows: Rows, progress: Progress = silent, **changes: Any) -> Fused:
        """Fuse some rows with every measure, under any ``changes`` to the settings.

        Those may also give what is ``learned``, and the ``most_steps`` to spend.
        """
        learned = changes.pop("learned", self.sources.learned)
        most_steps = changes.pop("most_steps", MAX_STEPS)
        settings = replace(self.settings, **changes)
        return fuse_rows(self._voters, self.counts, settings, learned, rows, progress, most_steps)

    def decisions_with(self, progress: Progress, **changes: Any) -> Bytes:
        """Return every row's decision under some changes to the settings."""

        def decide(rows: slice, step: Progress) -> Bytes:
            return self.in_detail(rows, step, **changes).decision

        return np.concatenate(parallel_map(decide, batches(0, len(self.counts.rows)), progress))


class FusedMap(Fuser):
    """The fusion of a grid. Its arrays have a row for each distinct tile; see `TileCounts`.

    ``known`` is the fusion of the first rows, if that has been done.
    """

    def __init__(
        self,
        grid: Grid,
        sources: Sources,
        settings: Settings,
        rulings: Rulings,
        progress: Progress = silent,
        known: FusedTable | None = None,
    ) -> None:
        super().__init__(sources, settings)
        self.grid, self.rulings = grid, rulings
        self._people = expert_sources([x.id for x in self.experts], self.counts, by_hand=True)
        self.focal = self.counts.sets.focal  # what the last axis of `weights` stands for
        self.n_sources = len(self._voters)
        self._decisions: dict[Rule, Bytes] = {}
        self._whole: Fused | None = None
        n_known, n_rows = len(known.decision) if known else 0, len(self.counts.rows)
        if known is None and n_rows <= BATCH:
            whole = self._whole = self.in_detail(slice(None), progress)
            self.fused = FusedTable.of(lambda *_: whole, 0, n_rows, silent)
        elif known is None or n_known < n_rows:
            rest = FusedTable.of(self.in_detail, n_known, n_rows, progress)
            self.fused = FusedTable.joined([known, rest]) if known else rest
        else:
            self.fused = known

    def weights_of(self, rows: Rows, with_suggestions: bool = False) -> Floats:
        """Return the experts' own w in M5 before reliability, as conflict and disputes need it."""
        settings = replace(self.settings, model=Model.M5, reliability={})
        sources = self._voters[: len(self.experts)] if with_suggestions else self._people
        return weigh(sources, settings, rows)

    @cached_property
    def weights(self) -> Floats:
        return self.weights_of(slice(None))

    @property
    def weights_with_suggestions(self) -> Floats:
        return self.weights_of(slice(None), True) if self.counts.suggested else self.weights

    def detail_over(self, tiles: Box) -> tuple[Fused, Integers]:
        """Return a fusion that covers a box of the grid, and each of its tiles' rows in that."""
        index = self.counts.index[tiles.slices]
        if self._whole:
            return self._whole, index
        rows, places = np.unique(index, return_inverse=True)
        return self.in_detail(rows), places.reshape(index.shape)

    def decisions_under(
        self, rule: Rule, progress: Progress = silent, most_steps: float = MAX_STEPS
    ) -> Bytes:
        """Return every row's decision under a rule, kept since it is asked for more than once."""
        if rule is self.settings.rule:
            return self.fused.decision
        if rule not in self._decisions:
            self._decisions[rule] = self.decisions_with(progress, rule=rule, most_steps=most_steps)
        return self._decisions[rule]

    @cached_property
    def final(self) -> FinalMap:
        """The decision with the rulings applied, and filled by the assistant if it may."""
        decision = self.fused.decision[self.counts.index]
        final = apply_rulings(decision, self.rulings, self.legend, self.grid.tile)
        if (prediction := self.sources.prediction) is not None:
            unpainted = ~self.painted & ~final.ruled
            if self.settings.assistant_fills:
                fill = unpainted & prediction.single
                np.copyto(final.decision, prediction.codes, where=fill)
            np.copyto(final.model_labelled, unpainted & (final.decision != NO_OPINION))
        if self.counts.suggested:
            suggested = self.counts.mostly_suggested & (self.fused.decision != NO_OPINION)
            final.model_labelled[suggested[self.counts.index] & ~final.ruled] = True
        return final

    @cached_property
    def final_confidence(self) -> Floats:
        """On the grid: the support for the final class, and NaN where nobody gives any.

        For a ruled class that is the experts' betp, and for a filled one the assistant's belief.
        """
        final, index = self.final, self.counts.index
        spoken = (self.fused.n_experts > 0)[index]
        confidence = np.where(spoken, self.fused.confidence[index], np.nan)
        confidence[final.ruled] = np.nan
        if (ruled := final.ruled & spoken & is_class(final.decision)).any():
            rows, places = np.unique(index[ruled], return_inverse=True)
            confidence[ruled] = self.in_detail(rows).betp[places, final.decision[ruled] - 1]
        if (prediction := self.sources.prediction) and self.settings.assistant_fills:
            filled = final.model_labelled & ~self.painted & prediction.single
            belief = prediction.belief_at(np.flatnonzero(filled))
            confidence[filled] = belief[np.arange(len(belief)), final.decision[filled] - 1]
        return confidence

    @cached_property
    def fill(self) -> Floats:
        """The unpainted pixels that the assistant fills, finds confusing, and finds unfamiliar."""
        if (prediction := self.sources.prediction) is None or not self.settings.assistant_fills:
            return np.zeros(3)
        unpainted = ~self.painted & ~self.final.ruled
        n_classes = np.minimum(np.bitwise_count(prediction.candidates[unpainted]), 2)
        return np.bincount(n_classes, prediction.valid[unpainted], 3)[[1, 2, 0]].astype(float)

    @cached_property
    def painted(self) -> Bools:
        """On the tile grid: where any expert has an opinion, whatever their reliability."""
        weights = self._weighed(self.weights_with_suggestions)
        return np.asarray(weights.any(axis=(1, 2)))[self.counts.index]

    def _weighed(self, weights: Floats) -> Floats:
        """Return the part of some `weights` that the model has a place for."""
        return weights[..., : len(focal_sets(self.focal, self.settings.model))]

    @cached_property
    def _counting(self) -> Bools:
        """For each label, whether the model counts it as painted."""
        counting, sets = np.ones(len(self.counts.sets), bool), self.counts.sets
        counting[len(focal_sets(sets, self.settings.model)) : len(sets.focal)] = False
        return counting

    def regions(self, kinds: Integers) -> TileRegions:
        """Return the connected tiles of equal kind, where ``kinds`` is not 0."""
        valid = self.counts.valid[self.counts.index]
        return TileRegions.of(kinds, self.grid, valid)

    def on_grid(self, values: Array, tiles: Box) -> Array:
        """Lay ``values``, one for each distinct tile, over a box of the tile grid."""
        return values[self.counts.index[tiles.slices]]

    @cached_property
    def painted_share(self) -> Floats:
        """The share of a tile's valid pixels that is painted, averaged over those who speak."""

        trusted = [self.settings.reliability.get(expert.id, 1) > 0 for expert in self.experts]

        def share(rows: slice) -> Floats:
            speaking = self._weighed(self.weights_of(rows, True)).any(axis=2) & np.array(trusted)
            by_label = self.counts.by_label[rows]
            counted = by_label if self._counting.all() else by_label[:, :, self._counting]
            painted = (counted.sum(axis=(2, 3)) * speaking).sum(axis=1)
            possible = self.counts.valid[rows].astype(float) * speaking.sum(axis=1)
            return np.asarray(painted / np.maximum(possible, 1))

        return np.concatenate([share(rows) for rows in batches(0, len(self.counts.rows))])

    @cached_property
    def square_metres(self) -> Floats | None:
        """The valid area of all the tiles of each row together, if the pixel size is known."""
        index, area = self.counts.index, self.grid.pixel_area
        if area is None:
            return None
        if area.ndim == 0:
            return np.asarray(self.counts.occurrences * area * self.counts.valid)
        summed = np.bincount(index.ravel(), area.ravel(), minlength=len(self.counts.rows))
        return np.asarray(summed * self.counts.valid)
