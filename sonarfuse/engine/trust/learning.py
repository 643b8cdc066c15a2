"""Dawid and Skene's method, conditioned on certainty and shrunk towards the panel.

docs/method.md defines each step. Axes are source, painted class, level and true class.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sonarfuse._base.arrays import Array, Floats, Integers
from sonarfuse._base.cores import parallel_map
from sonarfuse._base.jit import kernel, summing_kernel
from sonarfuse._base.options import N_LEVELS
from sonarfuse._base.progress import Progress, silent
from sonarfuse.engine.trust.answers import NO_SAMPLE, WIDTH, Answers

_ROUNDS = 10
_FULL_SAMPLES = 50  # from this many on, the samples together weigh as much as all the tiles
_OWN_PRIOR, _PANEL_PRIOR = 30, 100  # in tiles
_LEAST_PLAUSIBLE = 1e-15  # rounding could otherwise take a plausibility to 0, or below
_LEAST_TO_SPLIT = 2000  # strips

_Part = tuple[tuple[Floats, Integers, Integers], Floats, Integers]  # strips, weights and samples


@dataclass(frozen=True, eq=False)
class LearnedTrust:
    masses: Floats  # (sources, classes, levels, classes): what each answer gives each class
    tally: Floats  # the same shape: the tiles so answered, by the class that they are taken to be
    shared: Floats  # (sources, sources): the tiles that both painted
    differing: Floats  # and how much of those they gave different classes
    n_tiles: int
    n_sampled: int  # of those tiles, the ones that hold a sample

    @cached_property
    def sha256(self) -> str:
        """Identifies the masses, whatever the last digits of the arithmetic."""
        return hashlib.sha256(np.rint(self.masses * 1e6).astype("<i4").tobytes()).hexdigest()


def learn(
    answers: Answers,
    n_classes: int,
    level_weights: Floats,
    reliability: Floats,
    progress: Progress = silent,
) -> LearnedTrust:
    """Learn each answer's masses. ``reliability`` has a factor for each source."""
    shape = (len(reliability), n_classes, N_LEVELS, n_classes)
    n_tiles, n_sampled = answers.tiles.sum(), answers.tiles[answers.sampled != NO_SAMPLE].sum()
    strips = answers.shares, answers.slots, answers.sizes.reshape(-1, len(reliability))
    weights = answers.tiles.copy()
    weights[answers.sampled != NO_SAMPLE] *= max(1, n_tiles / max(_FULL_SAMPLES, n_sampled))
    tally, frequencies = np.zeros(shape).reshape(-1, n_classes), np.zeros(n_classes)
    shared, differing = np.zeros((2, len(reliability), len(reliability)))
    out = tally, frequencies, shared, differing
    _first_tally(strips, answers.tiles, weights, answers.sampled, out)
    prior = np.sqrt(1 + frequencies)  # fixed: with weak experts, an updated one runs away
    masses = _masses(tally.reshape(shape), level_weights)
    halves = _halves(*strips, weights, answers.sampled)
    for done in range(1, _ROUNDS):
        progress(done / _ROUNDS)
        against = (masses.sum(axis=3, keepdims=True) - masses) * reliability[:, None, None, None]
        count = partial(_tally_of, against.reshape(-1, n_classes), prior)
        tally = np.sum(parallel_map(count, halves, silent), axis=0)
        masses = _masses(tally.reshape(shape), level_weights)
    return LearnedTrust(
        masses, tally.reshape(shape), shared, differing, round(n_tiles), round(n_sampled)
    )


def _halves(
    shares: Floats, slots: Integers, sizes: Integers, weights: Floats, sampled: Integers
) -> list[_Part]:
    """Split the groups for two threads, however many cores there are, so that sums are the same."""
    if len(slots) < _LEAST_TO_SPLIT:
        return [((shares, slots, sizes), weights, sampled)]
    group = int(np.searchsorted(sizes.sum(axis=1).cumsum(), len(slots) / 2))
    strip = sizes[:group].sum()
    return [
        ((shares[strips], slots[strips], sizes[groups]), weights[groups], sampled[groups])
        for strips, groups in (np.s_[:strip, :group], np.s_[strip:, group:])
    ]


def _tally_of(against: Floats, prior: Floats, part: _Part, _: Progress) -> Floats:
    tally = np.zeros(against.shape)
    _next_tally(*part, against, prior, tally)
    return tally


def _masses(tally: Floats, level_weights: Floats) -> Floats:
    """Return masses whose plausibilities are in proportion to each answer's likelihood."""
    n_classes = tally.shape[1]
    same = np.eye(n_classes, dtype=bool)
    confusion = tally.sum(axis=2)
    right = np.einsum("sxlx->sl", tally)
    wrong = np.einsum("sxlt,xt->sl", tally, 1.0 - same)
    total = confusion.sum(axis=(1, 2))

    panel_accuracy = (right.sum() + 1) / (total.sum() + 2)
    accuracy = (right.sum(axis=1) + _OWN_PRIOR * panel_accuracy) / (total + _OWN_PRIOR)
    panel_mistakes = _unit(~same * (confusion.sum(axis=0) + _PANEL_PRIOR / (n_classes - 1)), 0)
    expected = np.where(
        same, accuracy[:, None, None], (1 - accuracy[:, None, None]) * panel_mistakes
    )
    strength = 10 + total / (2 * n_classes)  # it grows with the tiles, and so never fades
    of_class = _unit(confusion + strength[:, None, None] * expected, 1)

    usage = right + wrong + 1
    doubted = usage * np.maximum(1 - level_weights, 0.01)
    level_if_right = _unit(right + _OWN_PRIOR * _unit(usage, 1), 1)
    level_if_wrong = _unit(wrong + _OWN_PRIOR * _unit(doubted, 1), 1)
    of_level = np.where(
        same[:, None], level_if_right[:, None, :, None], level_if_wrong[:, None, :, None]
    )

    likelihood = of_class[:, :, None] * of_level
    least = likelihood.min(axis=3, keepdims=True)
    above = likelihood - least
    return np.asarray(above / (least + above.sum(axis=3, keepdims=True)))


def _unit(values: Floats, axis: int) -> Floats:
    return np.asarray(values / values.sum(axis=axis, keepdims=True))


@kernel
def _first_tally(
    strips: tuple[Floats, Integers, Integers],
    tiles: Floats,
    weights: Floats,
    sampled: Integers,
    out: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """Take each tile to be what all painted on it together.

    Add to ``out``: the tally, the tiles of each class, and the pairs' shared and differing tiles.
    """
    shares, slots, sizes = strips
    tally, frequencies, shared, differing = out
    n_sources, n_classes, width, first = len(shared), len(frequencies), tiles.shape[1], 0
    painted, truth = np.empty((n_sources, n_classes, width)), np.empty((n_classes, width))
    for group in range(len(tiles)):
        last = first
        for source in range(n_sources):
            last += sizes[group, source]
        painted[:], truth[:] = 0.0, 0.0
        for strip in range(first, last):
            source, x = divmod(slots[strip] // N_LEVELS, n_classes)
            for at in range(width):
                painted[source, x, at] += shares[strip, at]
                truth[x, at] += shares[strip, at]
        _rescale(truth)
        for x in range(n_classes):
            for at in range(width):
                frequencies[x] += truth[x, at] * tiles[group, at]
        _add_to_tally(
            shares[first:last], slots[first:last], truth, weights[group], sampled[group], tally
        )
        _compare_pairs(painted, tiles[group], shared, differing)
        first = last


@kernel
def _next_tally(
    strips: tuple[Floats, Integers, Integers],
    weights: Floats,
    sampled: Integers,
    against: Floats,
    prior: Floats,
    tally: Floats,
) -> None:
    """Take each tile to be each class in proportion to the product of its plausibilities.

    ``against`` (slots, classes) is the mass that an answer gives to all the other classes.
    """
    shares, slots, sizes = strips
    n_classes, width, first = len(prior), weights.shape[1], 0
    truth, plausible = np.empty((n_classes, width)), np.empty(width)
    for group in range(len(weights)):
        for t in range(n_classes):
            truth[t] = prior[t]
        last = first
        for source in range(sizes.shape[1]):
            start, last = last, last + sizes[group, source]
            for t in range(n_classes if last > start else 0):
                plausible[:] = 1.0
                for strip in range(start, last):
                    own, mass = shares[strip], against[slots[strip], t]
                    for at in range(width):
                        plausible[at] -= mass * own[at]
                for at in range(width):
                    truth[t, at] *= max(plausible[at], _LEAST_PLAUSIBLE)
            if source % 16 == 15 or source == sizes.shape[1] - 1:  # before it can underflow
                _rescale(truth)
        _add_to_tally(
            shares[first:last], slots[first:last], truth, weights[group], sampled[group], tally
        )
        first = last


@kernel
def _add_to_tally(
    shares: Floats, slots: Integers, truth: Floats, weights: Floats, sampled: Array, tally: Floats
) -> None:
    for at in range(len(weights)):
        if sampled[at] != NO_SAMPLE:
            truth[:, at] = 0.0
            truth[sampled[at], at] = 1.0
    for t in range(len(truth)):
        for at in range(len(weights)):
            truth[t, at] *= weights[at]
    _add_products(shares, slots, truth, tally)


@summing_kernel
def _add_products(shares: Floats, slots: Integers, truth: Floats, tally: Floats) -> None:
    for strip in range(len(slots)):
        for t in range(len(truth)):
            total = 0.0
            for at in range(WIDTH):
                total += shares[strip, at] * truth[t, at]
            tally[slots[strip], t] += total


@kernel
def _compare_pairs(painted: Floats, tiles: Floats, shared: Floats, differing: Floats) -> None:
    """Add the tiles that each two sources painted, and the share that they class differently."""
    n_sources, n_classes, width = painted.shape
    speaks, both, apart = np.empty((n_sources, width)), np.empty(width), np.empty(width)
    for one in range(n_sources):
        factors = _rescale(painted[one])
        for at in range(width):
            speaks[one, at] = factors[at] > 0
        for other in range(one + 1):
            for at in range(width):
                both[at], apart[at] = tiles[at] * speaks[one, at] * speaks[other, at], 0.0
            for x in range(n_classes if other < one else 0):
                for at in range(width):
                    apart[at] += abs(painted[one, x, at] - painted[other, x, at]) / 2
            for at in range(width):
                shared[one, other] += both[at]
                differing[one, other] += both[at] * apart[at]
            shared[other, one], differing[other, one] = shared[one, other], differing[one, other]


@kernel
def _rescale(columns: Floats) -> Floats:
    """Make each column add up to 1, and return the factors. One of zeros has the factor 0."""
    factors = np.empty(columns.shape[1])
    factors[:] = 0.0
    for row in range(len(columns)):
        for at in range(len(factors)):
            factors[at] += columns[row, at]
    for at in range(len(factors)):
        factors[at] = 1 / factors[at] if factors[at] > 0 else 0.0
    for row in range(len(columns)):
        for at in range(len(factors)):
            columns[row, at] *= factors[at]
    return factors
