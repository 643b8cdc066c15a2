"""The conflict matrix of two experts. It depends on neither model, rule nor reliability."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sonarfuse._base.arrays import Floats
from sonarfuse.study.pipeline import ImageFusion

Pair = tuple[int, int]  # places among the experts who count: rows, then columns


@dataclass(frozen=True)
class PairConflict:
    """Sums over the tiles on which both have an opinion, so that images pool by adding."""

    tiles: int
    products: Floats  # (K, K)
    floors: float
    ceilings: float

    def __add__(self, other: "PairConflict") -> "PairConflict":
        return PairConflict(
            self.tiles + other.tiles,
            self.products + other.products,
            self.floors + other.floors,
            self.ceilings + other.ceilings,
        )

    @property
    def matrix(self) -> Floats:
        return self.products / self.tiles

    @property
    def total(self) -> float:
        return float(self.matrix.sum())

    @property
    def floor(self) -> float:
        """The total if the two agreed on every tile's proportions."""
        return self.floors / self.tiles

    @property
    def ceiling(self) -> float:
        """The total if they never named the same class."""
        return self.ceilings / self.tiles

    def worst(self, most: int) -> list[tuple[int, int]]:
        """The row and column of the largest cells."""
        order = np.argsort(-self.products, axis=None, kind="stable")[:most]
        cells = [divmod(int(place), len(self.products)) for place in order]
        return [cell for cell in cells if self.products[cell] > 0]


def pair_conflicts(fusion: ImageFusion) -> dict[Pair, PairConflict]:
    """For each two experts who overlap on this image."""
    weights = fusion.weights
    support = weights.sum(axis=2)
    with_oneself = np.maximum(support**2 - (weights**2).sum(axis=2), 0)
    off_diagonal = 1 - np.eye(weights.shape[2])
    conflicts = {}
    for e, f in combinations(range(weights.shape[1]), 2):
        tiles = fusion.counts.occurrences * ((support[:, e] > 0) & (support[:, f] > 0))
        if tiles.any():
            conflicts[e, f] = PairConflict(
                int(tiles.sum()),
                (weights[:, e].T * tiles) @ weights[:, f] * off_diagonal,
                float(tiles @ np.sqrt(with_oneself[:, e] * with_oneself[:, f])),
                float(tiles @ (support[:, e] * support[:, f])),
            )
    return conflicts


def cell_conflict(fusion: ImageFusion, pair: Pair, cell: tuple[int, int]) -> Floats:
    """What each distinct tile adds to one cell of a pair's matrix."""
    return fusion.weights[:, pair[0], cell[0]] * fusion.weights[:, pair[1], cell[1]]
