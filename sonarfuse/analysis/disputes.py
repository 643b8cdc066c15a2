"""Connected tiles on which the experts' heaviest classes differ, or one expert's own looks do.

Every class of a heaviest "or" is among the heaviest. No model or rule affects disputes.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, groupby
from operator import or_

import numpy as np
import scipy

from sonarfuse._base.arrays import Bools, ClassSets, Floats, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.groups import connected_groups
from sonarfuse._base.label_sets import LabelSets
from sonarfuse._base.progress import Progress
from sonarfuse.analysis.conflict import between, with_oneself
from sonarfuse.engine.belief.decisions import TIE
from sonarfuse.engine.belief.opinions import class_bits, classes_in
from sonarfuse.labels import code_tables
from sonarfuse.labels.layer import CHUNK, Key, Layer, pack
from sonarfuse.maps.block_fusion import BlockFusion
from sonarfuse.maps.blocks import Blocks, first_regions, read_blocks, summed, touching
from sonarfuse.maps.mappable import Mappable, each_fusion
from sonarfuse.store.records import Image

MOST_ON_A_MAP = 500
_SLIVER_REACH = 64  # pixels
_SLIVER_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class Dispute:
    image: Image
    tile: int
    tiles: Box  # round it, on the tile grid
    masks: dict[Box, Bools]  # its tiles in each block
    pixels: int  # valid ones
    square_metres: float | None
    strength: float  # conflict above the floor, averaged over pairs and pixels
    sliver: bool
    classes: tuple[str, ...]  # the readings at odds, the most common first
    ruled_share: float  # of its pixels, counting "needs a sample"
    dealt_with: Blocks  # the tiles of its whole map that rulings have dealt with

    @property
    def rank(self) -> tuple[bool, float]:
        """Interiors come before slivers, and then the most area times strength."""
        return self.sliver, -self.pixels * self.strength

    @property
    def settled(self) -> bool:
        return self.ruled_share > 0.5

    @property
    def box(self) -> Box:
        return self.tiles.scaled(self.tile) & Box.of(self.image.ground.shape)

    @property
    def middles(self) -> Integers:
        """The row and column of the pixel in the middle of each of its tiles."""
        tiles = [np.add(np.argwhere(mask), (b.top, b.left)) for b, mask in self.masks.items()]
        return np.asarray(np.vstack(tiles) * self.tile + self.tile // 2)

    @property
    def place(self) -> tuple[int, int]:
        """The row and column of a pixel in its tile that is nearest to its middle."""
        middles = self.middles
        nearest = middles[((middles - middles.mean(axis=0)) ** 2).sum(axis=1).argmin()]
        row, col = np.minimum(nearest, np.subtract(self.image.ground.shape, 1))
        return int(row), int(col)

    @property
    def key(self) -> tuple[str, int, Box, int]:
        """The same for as long as the dispute is."""
        return self.image.id, self.tile, self.tiles, self.pixels

    def area(self) -> Layer:
        """Return its pixels, as a mask over the image."""
        return tiles_as_pixels(self.masks.items(), self.tile, self.image.ground.shape)


@dataclass(frozen=True)
class BlockDisputes:
    """The disputed regions of one block, which may run on into the next."""

    tile: int
    tiles: Box
    reach: int  # tiles within which agreement makes a dispute a sliver
    class_names: list[str]
    numbers: Integers  # on the grid
    kinds: Integers  # by region; only those of one kind join
    agreed: ClassSets  # on the grid
    dealt_with: Bools  # likewise
    named: ClassSets  # for each disputed tile, in reading order
    valid: Integers  # likewise
    totals: Floats  # by region: pixels, those times strength, those dealt with, and m² or NaN
    votes: Floats  # by region and class

    @staticmethod
    def of(fusion: BlockFusion) -> "BlockDisputes":
        index, weights, focal = fusion.counts.index, fusion.weights, fusion.focal
        bits = class_bits(focal.n_classes)
        is_heaviest = (weights > 0) & (weights >= weights.max(axis=2, keepdims=True) * (1 - TIE))
        is_heaviest = focal.by_class(is_heaviest).astype(bool, copy=False)
        heaviest = np.bitwise_or.reduce(is_heaviest * bits, axis=2)
        named = np.bitwise_or.reduce(heaviest, axis=1)
        agreed = np.bitwise_and.reduce(np.where(heaviest > 0, heaviest, named[:, None]), axis=1)
        named, agreed, strength = named[index], agreed[index], _strength(weights, focal)[index]
        if (split := fusion.split) is not None:
            named, agreed = named | split, agreed * (split == 0)
            strength += (split != 0) * with_oneself(weights, focal).max(axis=1)[index]
        disputed = (named != 0) & (agreed == 0)
        # On a survey every boundary is disputed by some look, and would join all disputes in one.
        kinds = disputed * (np.uint8(1) if split is None else _leading_pair(weights, focal)[index])
        regions, valid = fusion.regions(kinds), fusion.counts.valid[index]
        area = np.nan if fusion.grid.pixel_area is None else fusion.grid.pixel_area
        amounts = (1.0, strength, fusion.final.dealt_with, area)
        votes = regions.total_by_row(index, is_heaviest.sum(axis=1))
        if split is not None:
            at = np.nonzero(split)
            lighter = (split[at][:, None] & bits != 0) & ~is_heaviest[index[at]].any(axis=1)
            np.add.at(votes, regions.numbers[at] - 1, lighter)
        return BlockDisputes(
            fusion.counts.tile,
            fusion.tiles,
            math.ceil(_SLIVER_REACH / fusion.settings.tile),
            fusion.legend.class_names,
            regions.numbers.astype(np.min_scalar_type(regions.count)),
            regions.common(kinds),
            agreed.astype(np.min_scalar_type(bits[-1])),
            fusion.final.dealt_with,
            named[disputed],
            valid[disputed],
            np.column_stack([regions.total(valid * amount) for amount in amounts]),
            votes,
        )


class MapDisputes:
    """The disputes of an image or the survey: the regions of its blocks, joined."""

    def __init__(self, image: Image, blocks: Sequence[BlockDisputes]) -> None:
        numbers = {block.tiles: block.numbers for block in blocks}
        agreed = {block.tiles: block.agreed for block in blocks}
        kinds, pairs = np.concatenate([block.kinds for block in blocks]), touching(numbers)
        groups = connected_groups(len(kinds), pairs[kinds[pairs[:, 0]] == kinds[pairs[:, 1]]])
        self._blocks, self._starts, self._groups = blocks, first_regions(numbers), groups
        self._totals = summed(groups, np.vstack([block.totals for block in blocks]))
        self._votes = summed(groups, np.vstack([block.votes for block in blocks]))
        pixels, _, ruled, _ = self._totals.T
        near = summed(groups, np.concatenate([_along_a_boundary(x, agreed) for x in blocks]))
        self.image = image
        self.is_sliver: Bools = near >= _SLIVER_SHARE * pixels
        self.is_settled: Bools = ruled / pixels > 0.5
        self.slivers, self.settled = int(self.is_sliver.sum()), int(self.is_settled.sum())
        self.interiors, self.pixels = len(pixels) - self.slivers, int(pixels.sum())

    @cached_property
    def foremost(self) -> list[Dispute]:
        """The most important. If there are too many, those that are settled make way."""
        ranked = np.lexsort((-self._totals[:, 1], self.is_sliver, self.is_settled))
        return self._disputes(ranked[:MOST_ON_A_MAP])

    def all_open(self) -> list[Dispute]:
        """Return every dispute that is not settled, however many there are."""
        return self._disputes(np.flatnonzero(~self.is_settled))

    def _disputes(self, groups: Integers) -> list[Dispute]:
        masks: dict[int, dict[Box, Bools]] = {group: {} for group in groups.tolist()}
        for block, start in zip(self._blocks, self._starts, strict=False):
            extents = scipy.ndimage.find_objects(block.numbers)
            own = self._groups[start : start + len(extents)]
            for place in np.flatnonzero(np.isin(own, groups)):
                down, across = extent = extents[place]
                box = Box(down.start, across.start, down.stop, across.stop)
                box, found = box.moved(block.tiles.top, block.tiles.left), masks[own[place]]
                found[box] = found.get(box, False) | (block.numbers[extent] == place + 1)
        first, dealt_with = self._blocks[0], {x.tiles: x.dealt_with for x in self._blocks}
        disputes = (
            Dispute(
                self.image,
                first.tile,
                reduce(or_, masks[group]),
                masks[group],
                int(pixels),
                None if math.isnan(metres) else metres,
                strength / pixels,
                bool(self.is_sliver[group]),
                tuple(first.class_names[x] for x in _at_odds(self._votes[group])),
                ruled / pixels,
                dealt_with,
            )
            for group, (pixels, strength, ruled, metres) in zip(
                masks, self._totals[groups].tolist(), strict=True
            )
        )
        return sorted(disputes, key=lambda one: one.rank)


def disputes_of(maps: Sequence[Mappable], progress: Progress) -> Iterator[MapDisputes]:
    """Yield the disputes of each of some maps that has a valid pixel."""
    blocks = each_fusion(maps, lambda block, _: (block.whole, BlockDisputes.of(block)), progress)
    for whole, own in groupby(blocks, lambda block: block[0]):
        yield MapDisputes(whole, [disputes for _, disputes in own])


def ranked_disputes(maps: Sequence[Mappable], progress: Progress) -> list[Dispute]:
    """Return the foremost disputes of each of some maps, the most important first."""
    found = (one for of_map in disputes_of(maps, progress) for one in of_map.foremost)
    return sorted(found, key=lambda one: one.rank)


def tiles_as_pixels(masks: Iterable[tuple[Box, Bools]], tile: int, shape: Shape) -> Layer:
    """Return the pixels of the marked tiles of some boxes, as one mask over a map."""
    area, by_chunk = Layer(shape), defaultdict[Key, list[tuple[Box, Bools]]](list)
    for tiles, mask in masks:
        for key in (tiles.scaled(tile) & area.box).cells(CHUNK):
            by_chunk[key].append((tiles, mask))
    for key, own in by_chunk.items():
        cell, marked = Box.cell(*key, CHUNK), np.zeros((CHUNK, CHUNK), bool)
        for tiles, mask in own:
            part = tiles.scaled(tile) & area.box & cell
            rows = np.arange(part.top, part.bottom) // tile - tiles.top
            cols = np.arange(part.left, part.right) // tile - tiles.left
            marked[part.within(cell)] |= mask[np.ix_(rows, cols)]
        area.apply({key: pack(marked * np.uint8(code_tables.MASKED))})
    return area


def _leading_pair(weights: Floats, focal: LabelSets) -> Integers:
    """Return for each row a number above 0 that tells its two heaviest classes, in either order."""
    totals = focal.by_class(weights.sum(axis=1))
    leading = np.sort(np.argsort(-totals, axis=1, kind="stable")[:, :2], axis=1)
    return np.asarray(1 + leading[:, 0] * focal.n_classes + leading[:, -1], np.int16)


def _at_odds(votes: Floats) -> list[int]:
    order = [int(x) for x in np.argsort(-votes, kind="stable") if votes[x] >= votes.sum() / 10]
    return order or [int(votes.argmax())]


def _strength(weights: Floats, focal: LabelSets) -> Floats:
    support, own = weights.sum(axis=2), with_oneself(weights, focal)
    total = np.zeros(len(weights))
    for e, f in combinations(range(weights.shape[1]), 2):
        total += between(weights[:, e], weights[:, f], focal) - np.sqrt(own[:, e] * own[:, f])
    speaking = (support > 0).sum(axis=1)
    return np.asarray(np.maximum(total, 0) / np.maximum(speaking * (speaking - 1) / 2, 1))


def _along_a_boundary(block: BlockDisputes, agreed: Blocks) -> Floats:
    """Return each region's pixels on which every class at odds is undisputed close by."""
    if not len(block.named):
        return np.zeros(0)
    round_it = block.tiles.grown(block.reach)
    agreed_there, disputed = read_blocks(agreed, round_it), block.numbers > 0
    near = np.zeros_like(block.named)
    for x in classes_in(int(np.bitwise_or.reduce(agreed_there, axis=None))):
        close = scipy.ndimage.maximum_filter(agreed_there >> x & 1 != 0, 2 * block.reach + 1)
        near |= close[block.tiles.within(round_it)][disputed] * np.uint32(1 << x)
    pixels = block.valid * (block.named & ~near == 0)
    return np.asarray(np.bincount(block.numbers[disputed], pixels)[1:], float)
