"""The experts' opinions on a list of tiles, and the focal elements that they stand for."""

from itertools import compress

import numpy as np

from sonarfuse._base.arrays import Bytes, ClassSets, Floats
from sonarfuse._base.jit import kernel
from sonarfuse._base.label_sets import LabelSets
from sonarfuse.engine.belief.budget import MAX_STEPS

_NO_DOUBT = 1e-15


def class_bits(n_classes: int) -> ClassSets:
    """Return the bit that stands for each class in a set."""
    return np.uint32(1) << np.arange(n_classes, dtype=np.uint32)


def classes_in(bits: int) -> list[int]:
    """Return the classes of a set, counted from 0."""
    return [x for x in range(bits.bit_length()) if bits >> x & 1]


class Opinions:
    """The experts' weights (tiles, experts, classes) after reliability, and what follows.

    After the classes, the last axis holds the weight on each of the sets ``either``.
    """

    def __init__(
        self, weights: Floats, either: tuple[int, ...] = (), most_steps: float = MAX_STEPS
    ) -> None:
        self.most_steps = most_steps  # that a rule may spend on them
        self.n_classes = n_classes = weights.shape[2] - len(either)
        used = np.asarray(weights[..., n_classes:].any(axis=(0, 1)))
        if not used.all():
            weights = weights.compress(np.r_[np.ones(n_classes, bool), used], axis=2)
            either = tuple(compress(either, used))
        self.weights, self.focal = weights, LabelSets(n_classes, either)
        shape = weights.shape[:2]
        # For each tile and expert: the sum of w, the mass left for ignorance, the classes named.
        self.support, self.doubt = np.empty(shape), np.empty(shape)
        self.composition = np.empty(shape, np.uint32)
        # For each tile: the number of experts with an opinion, and all that they name.
        self.n_experts, self.named = np.empty(shape[0], np.uint8), np.empty(shape[0], np.uint32)
        summary = self.support, self.doubt, self.composition, self.n_experts, self.named
        self.is_sound = _summarise(weights, self.focal.bits, *summary)

    def by_composition(self) -> tuple[Floats, ClassSets]:
        """Return masses (T, N, N) on each tile's distinct compositions, and those (T, N).

        An unused place holds 0.
        """
        n_tiles, n_experts, _ = self.weights.shape
        masses = np.zeros((n_tiles, n_experts, n_experts))
        distinct = np.zeros_like(self.composition)
        _number_compositions(self.support, self.composition, masses, distinct)
        return masses, distinct


@kernel
def _summarise(
    weights: Floats,
    sets: ClassSets,
    support: Floats,
    doubt: Floats,
    composition: ClassSets,
    speaking: Bytes,
    named: ClassSets,
) -> bool:
    """Fill in the last five, and return whether no weight is negative or NaN."""
    n_tiles, n_experts, n_focal = weights.shape
    is_sound = True
    for tile in range(n_tiles):
        n_speaking, all_bits = 0, 0
        for expert in range(n_experts):
            total, least, bits = 0.0, 0.0, 0
            for x in range(n_focal):
                w = weights[tile, expert, x]
                total, least = total + w, min(least, w)
                bits |= -np.int64(w > 0.0) & sets[x]  # the processor could not foresee a branch
            is_sound &= (least == 0.0) & (total >= 0.0)
            support[tile, expert], composition[tile, expert] = total, bits
            doubt[tile, expert] = 1.0 - total if 1.0 - total > _NO_DOUBT else 0.0
            n_speaking, all_bits = n_speaking + (bits != 0), all_bits | bits
        speaking[tile], named[tile] = n_speaking, all_bits
    return is_sound


@kernel
def _number_compositions(
    support: Floats, composition: ClassSets, masses: Floats, distinct: ClassSets
) -> None:
    n_tiles, n_experts = support.shape
    for tile in range(n_tiles):
        for expert in range(n_experts):
            first = 0
            while composition[tile, first] != composition[tile, expert]:
                first += 1
            distinct[tile, first] = composition[tile, expert]
            masses[tile, expert, first] = support[tile, expert]
