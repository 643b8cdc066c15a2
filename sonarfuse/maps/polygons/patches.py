"""The survey's final map as patches of one class, with the small ones merged away on request."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sonarfuse._base.arrays import Array, Bytes, Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.groups import connected_groups
from sonarfuse.engine.belief.decisions import MIXTURE, NO_OPINION, UNDECIDED, is_class
from sonarfuse.engine.belief.opinions import class_bits
from sonarfuse.engine.belief.table import batches
from sonarfuse.labels.layer import Key, Layer
from sonarfuse.maps.block_fusion import BlockFusion
from sonarfuse.maps.blocks import first_regions, summed, touching

Totals = dict[str, Array]  # sums over cells, with a row for each region or patch


def decision_codes(n_classes: int) -> Bytes:
    """Return the codes that the columns of a patch's ``decisions`` count."""
    return np.array([*range(1, n_classes + 1), MIXTURE, UNDECIDED, NO_OPINION], np.uint8)


@dataclass(frozen=True)
class BlockPatches:
    """One block's seen cells, as regions of one final class. It is small enough to keep."""

    tiles: Box
    numbers: Integers  # on the grid; 0 for a cell that no image sees
    codes: Bytes  # each region's final class
    totals: Totals
    unseen_chunks: dict[Key, bytes]
    tile: int

    @property
    def unseen(self) -> Layer:
        """The points of the lattice that no image sees."""
        return Layer(self.tiles.scaled(self.tile).shape, self.unseen_chunks)

    @staticmethod
    def of(fusion: BlockFusion) -> "BlockPatches":
        counts, fused, final = fusion.counts, fusion.fused, fusion.final
        valid, index = counts.valid[counts.index], counts.index
        regions = fusion.regions((final.decision.astype(np.int16) + 1) * (valid > 0))
        area, spoken = fusion.seen_area, (fused.n_experts > 0)[index]
        betp = np.vstack([fusion.in_detail(rows).betp for rows in batches(0, len(counts.rows))])
        by_row = {
            "support": np.nan_to_num(betp) * counts.valid[:, None],
            "decisions": fused.decision[:, None] == decision_codes(counts.n_classes),
            "candidates": fused.candidates[:, None] & class_bits(counts.n_classes) != 0,
        }
        on_grid = {
            "cells": None,
            "area": area,
            "points": valid * spoken,
            "ruled": area * final.ruled,
            "kept": final.ruled | (final.dealt_with & ~final.needs_sample),
            "by_model": area * final.model_labelled,
            "confidence": np.nan_to_num(fusion.final_confidence),
            "with_confidence": np.isfinite(fusion.final_confidence),
            "conflict": fused.conflict[index] * spoken,
            "with_conflict": spoken,
        }
        totals = {name: regions.total(values) for name, values in on_grid.items()}
        totals |= {n: regions.total_by_row(index, x).astype(np.float32) for n, x in by_row.items()}
        return BlockPatches(
            fusion.tiles,
            regions.numbers.astype(np.min_scalar_type(regions.count)),
            regions.common(final.decision),
            totals,
            fusion.labels.validity.no_data.chunks,
            counts.tile,
        )


class Patches:
    """The connected cells of one final class, over all blocks.

    A patch of under ``min_area`` m² joins the neighbour whose class its own evidence favours.
    """

    def __init__(self, blocks: Sequence[BlockPatches], min_area: float) -> None:
        self.blocks = {block.tiles: block for block in blocks}
        numbers = {block.tiles: block.numbers for block in blocks}
        self._firsts = dict(zip(numbers, first_regions(numbers).tolist(), strict=False))
        was = np.concatenate([block.codes for block in blocks])
        totals = {
            name: np.concatenate([b.totals[name] for b in blocks]) for name in blocks[0].totals
        }
        pairs, codes = touching(numbers, within_blocks=min_area > 0), was
        self._patch_of = _joined_by_class(codes, pairs)
        if min_area:
            self._take(codes, totals)
            codes = _without_small(self.codes, self.totals, self._patch_of[pairs], min_area)
            codes = codes[self._patch_of]
            self._patch_of = _joined_by_class(codes, pairs)
            # A region that changed class has the confidence of its new one.
            at = np.flatnonzero((codes != was) & is_class(codes))
            betp = totals["support"][at, codes[at] - 1] / np.maximum(totals["points"][at], 1)
            totals["confidence"][at] = betp * totals["with_confidence"][at]
        self._take(codes, totals)
        self.merged_area = float(totals["area"][codes != was].sum())  # m² that changed class

    def numbers(self, tiles: Box) -> Integers:
        """Return the patch of each of a block's cells, from 1, and 0 for one that is not seen."""
        block, first = self.blocks[tiles], self._firsts[tiles]
        own = self._patch_of[first : first + len(block.codes)]
        return np.asarray(np.r_[0, own + 1], np.int32)[block.numbers]

    def final(self, tiles: Box) -> Bytes:
        """Return the final class of each of a block's cells."""
        block, first = self.blocks[tiles], self._firsts[tiles]
        own = self.codes[self._patch_of[first : first + len(block.codes)]]
        return np.asarray(np.r_[0, own], np.uint8)[block.numbers]

    @property
    def areas(self) -> Floats:
        """The seen square metres of each final code, in 256 places."""
        return np.asarray(np.bincount(self.codes, self.totals["area"], 256), float)

    def _take(self, codes: Bytes, totals: Totals) -> None:
        self.totals = {name: summed(self._patch_of, values) for name, values in totals.items()}
        self.codes: Bytes = np.zeros(len(self.totals["area"]), np.uint8)
        self.codes[self._patch_of] = codes


def _joined_by_class(codes: Bytes, pairs: Integers) -> Integers:
    return connected_groups(len(codes), pairs[codes[pairs[:, 0]] == codes[pairs[:, 1]]])


def _without_small(codes: Bytes, totals: Totals, pairs: Integers, least: float) -> Bytes:
    """Return each patch's class after the small ones have joined a neighbour, smallest first.

    One that holds a ruling stays, and so does one with no mapped neighbour.
    """
    area, kept, support = (totals[name].copy() for name in ("area", "kept", "support"))
    borders: defaultdict[int, Counter[int]] = defaultdict(Counter)
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & (codes[pairs] != NO_OPINION).all(axis=1)]
    for (a, b), length in zip(
        *(x.tolist() for x in np.unique(pairs, axis=0, return_counts=True)), strict=True
    ):
        borders[a][b] += length
        borders[b][a] += length
    code_of, part_of = codes.tolist(), np.arange(len(codes))
    least *= 1 - 1e-9  # a patch of just that size stays, however its cells add up

    def favour(patch: int, other: int) -> tuple[float, int, float]:
        x = code_of[other] - 1
        return (
            (support[patch, x] if x < support.shape[1] else -1),
            borders[patch][other],
            area[other],
        )

    def absorb(host: int, patch: int) -> None:
        part_of[patch] = host
        for sums in (area, kept, support):
            sums[host] += sums[patch]
        for other, length in borders.pop(patch).items():
            del borders[other][patch]
            if other != host:
                borders[other][host] += length
                borders[host][other] += length

    waiting = sorted((area[patch], patch) for patch in borders if area[patch] < least)
    while waiting:
        size, patch = heapq.heappop(waiting)
        if part_of[patch] != patch or size != area[patch] or kept[patch] or not borders[patch]:
            continue
        code = code_of[max(borders[patch], key=lambda other: favour(patch, other))]
        alike = [other for other in borders[patch] if code_of[other] == code]
        host = max(alike, key=lambda other: len(borders[other]))
        for other in (patch, *(x for x in alike if x != host)):
            absorb(host, other)
        if area[host] < least:
            heapq.heappush(waiting, (area[host], host))
    while (part_of != part_of[part_of]).any():
        part_of = part_of[part_of]
    return codes[part_of]
