"""A fused belief function on each kind of frame, and its measures."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sonarfuse._base.arrays import Bools, ClassSets, Floats
from sonarfuse._base.jit import kernel
from sonarfuse._base.label_sets import LabelSets
from sonarfuse._base.options import Criterion
from sonarfuse.engine.belief import budget, unions
from sonarfuse.engine.belief.decisions import TIE, best_of
from sonarfuse.engine.belief.opinions import class_bits


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Return ``top / bottom``, and 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


@kernel
def _share_out(
    mass: Floats, mixture: Floats, ignorance: Floats, n_atoms: float, betp: Floats
) -> None:
    """Fill in each class's betp. NumPy is slow along so short an axis."""
    for tile in range(len(mass)):
        total = 0.0
        for x in range(mass.shape[1]):
            total += mass[tile, x]
        total = total + mixture[tile] + ignorance[tile]
        extra, divisor = ignorance[tile] / n_atoms, total if total > 0 else np.inf
        for x in range(mass.shape[1]):
            betp[tile, x] = (mass[tile, x] + extra) / divisor


@dataclass(frozen=True)
class Belief(ABC):
    """The fused masses of T tiles."""

    mass: Floats  # (T, K), on each class by itself
    ignorance: Floats
    mixture: Floats
    conflict: Floats  # of the consensus, whichever rule made the masses

    @abstractmethod
    def measure(self, criterion: Criterion) -> Floats:
        """Return the measure (T, K) of each class."""

    def hypotheses(self, criterion: Criterion) -> tuple[Floats, ClassSets]:
        """Return the scores and classes of all that ``criterion`` decides between."""
        return self.measure(criterion), class_bits(self.mass.shape[1])[None]

    def best(self, criterion: Criterion) -> tuple[ClassSets, Bools]:
        """Return the classes that win by ``criterion``, and whether several hypotheses tie."""
        return best_of(*self.hypotheses(criterion))


@dataclass(frozen=True)
class ExclusiveBelief(Belief):
    """The masses of M5, whose frame is the classes. Only ignorance covers several atoms."""

    atoms_in_ignorance: float

    def measure(self, criterion: Criterion) -> Floats:
        if criterion is Criterion.BETP:
            return self._betp
        return self._measure(criterion, self.mass, self.ignorance[:, None])

    @cached_property
    def _betp(self) -> Floats:
        betp = np.empty_like(self.mass)
        _share_out(self.mass, self.mixture, self.ignorance, float(self.atoms_in_ignorance), betp)
        return betp

    @property
    def _not_empty(self) -> Floats:
        # Added up, since 1 - conflict loses every digit with many experts.
        return np.asarray(np.einsum("tk->t", self.mass) + self.mixture + self.ignorance)

    def _measure(self, criterion: Criterion, mass: Floats, ignorance: Floats) -> Floats:
        if criterion is Criterion.PL:
            return mass + ignorance
        if criterion is Criterion.BETP:
            return ratio(mass + ignorance / self.atoms_in_ignorance, self._not_empty[:, None])
        return mass


@dataclass(frozen=True)
class SubsetBelief(Belief):
    """The masses of M5, where some lie on sets of several classes that are not all of them."""

    sets: LabelSets  # the classes, and those sets
    set_mass: Floats  # (T, sets)

    def measure(self, criterion: Criterion) -> Floats:
        n_classes, ignorance = self.sets.n_classes, self.ignorance[:, None]
        if criterion is Criterion.PL:
            return self.mass + self.set_mass @ self.sets.members[n_classes:] + ignorance
        if criterion is Criterion.BETP:
            betp = self.mass + self.set_mass @ self.sets.shares[n_classes:] + ignorance / n_classes
            return ratio(betp, betp.sum(axis=1, keepdims=True))
        return self.mass


@dataclass(frozen=True)
class CompositionBelief(ExclusiveBelief):
    """The masses of M1 and M2, where each mixture of classes is one more exclusive atom."""

    mixtures: ClassSets  # (T, N), those that experts named; 0 in unused places
    mixture_mass: Floats  # (T, N)
    mixtures_in_ignorance: bool

    def hypotheses(self, criterion: Criterion) -> tuple[Floats, ClassSets]:
        # A mixture that nobody named can only win in a tie of all classes, so it is left out.
        scores, classes = super().hypotheses(criterion)
        ignorance = self.ignorance[:, None] * ((self.mixtures != 0) & self.mixtures_in_ignorance)
        return (
            np.hstack([scores, self._measure(criterion, self.mixture_mass, ignorance)]),
            np.hstack([np.broadcast_to(classes, scores.shape), self.mixtures]),
        )


@dataclass(frozen=True)
class FreeBelief(Belief):
    """The masses of M3, M4 and M5-DSmT, whose atoms are the regions of a Venn diagram."""

    bel: Floats  # (T, K), the mass of all intersections that name the class
    focal: tuple[Floats, ClassSets, Floats]  # the experts' own masses, as `unions` takes them
    most_steps: float

    def measure(self, criterion: Criterion) -> Floats:
        if criterion is Criterion.PL:
            return np.ones_like(self.mass)
        if criterion is Criterion.BETP:
            # A class holds half the regions of an intersection that does not name it.
            n_classes = self.mass.shape[1]
            of_ignorance = 2.0 ** (n_classes - 1) / (2.0**n_classes - 1)
            ignorance = self.ignorance[:, None]
            return np.asarray((self.bel + 1 - ignorance) / 2 + ignorance * of_ignorance)
        return self.bel if criterion is Criterion.BEL else self.mass

    def best(self, criterion: Criterion) -> tuple[ClassSets, Bools]:
        if criterion is not Criterion.MASS:
            return super().best(criterion)
        refusal = budget.too_many_intersections("The mass criterion", "the criterion betp")
        room, _ = budget.intersections(*self.focal[:2], self.most_steps, refusal)
        winners, tied, sufficed = unions.heaviest(*self.focal, room, TIE)
        if not sufficed:
            raise refusal
        return winners, tied
