"""How much of the map would change if one choice were made differently."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sonarfuse._base.arrays import Bytes, Floats, Integers
from sonarfuse._base.errors import TooCostlyError
from sonarfuse._base.options import Model, Rule, Trust
from sonarfuse._base.progress import Progress, steps
from sonarfuse.engine.belief.budget import UNASKED_STEPS
from sonarfuse.engine.belief.decisions import NO_OPINION, best_of, decide, is_class
from sonarfuse.engine.belief.opinions import class_bits
from sonarfuse.engine.trust.learning import LearnedTrust
from sonarfuse.maps.fused_map import FusedMap, Fuser
from sonarfuse.maps.trust import trust_used

Choice = tuple[str, str]  # what is changed ("rule", "model", "trust", "vote", "without"); to what
_Deciders = dict[Choice, Callable[[Progress], Bytes]]


@dataclass(frozen=True)
class Change:
    tiles: int
    pixels: int
    square_metres: float | None
    reclassed_pixels: int  # of those, the ones that go from one class to another
    lost_pixels: int  # and the ones on which nobody is left with an opinion

    def __add__(self, other: "Change") -> "Change":
        mine, theirs = self.square_metres, other.square_metres
        return Change(
            self.tiles + other.tiles,
            self.pixels + other.pixels,
            None if mine is None or theirs is None else mine + theirs,
            self.reclassed_pixels + other.reclassed_pixels,
            self.lost_pixels + other.lost_pixels,
        )


Changes = dict[Choice, Change | None]  # None if it would take too long to fuse


@dataclass(frozen=True)
class Decided:
    """A fusion's decision on each distinct tile, and how much of the map has that tile."""

    decision: Bytes
    tiles: Integers
    pixels: Integers
    square_metres: Floats | None

    @staticmethod
    def of(fusion: FusedMap) -> "Decided":
        tiles, valid = fusion.counts.occurrences, fusion.counts.valid
        return Decided(fusion.fused.decision, tiles, tiles * valid, fusion.square_metres)

    def change_by(self, decide: Callable[[Progress], Bytes], progress: Progress) -> Change | None:
        """Return what deciding in another way would change, or None if it would take too long."""
        try:
            other = decide(progress)
        except TooCostlyError:
            return None
        differs = other != self.decision
        pixels, metres = self.pixels * differs, self.square_metres
        return Change(
            int(self.tiles @ differs),
            int(pixels.sum()),
            None if metres is None else float(metres[differs & (self.tiles > 0)].sum()),
            int(pixels[is_class(other) & is_class(self.decision)].sum()),
            int(pixels[other == NO_OPINION].sum()),
        )

    def change_by_trust(
        self, fuser: Fuser, learned: LearnedTrust, progress: Progress
    ) -> Change | None:
        """Return what the kind of trust that did not decide would change."""
        trust = other_trust(trust_used(fuser.settings, fuser.sources.learned))
        decide = partial(fuser.decisions_with, model=Model.M5, most_steps=UNASKED_STEPS)
        return self.change_by(partial(decide, trust=trust, learned=learned), progress)

    def pixels_changed(self, change: Change | None) -> Floats:
        """Return the pixels of a change and all those with an opinion, or NaN if it is unknown."""
        with_opinion = self.pixels @ (self.decision != NO_OPINION)
        return np.array([change.pixels, with_opinion], float) if change else np.full(2, np.nan)


def changes(fusion: FusedMap, progress: Progress) -> Changes:
    """Return what each other choice would change, but for that of trust."""
    decided, choices = Decided.of(fusion), _own_choices(fusion)
    return {x: decided.change_by(choices[x], step) for x, step in steps(list(choices), progress)}


def total_changes(parts: Sequence[Changes]) -> Changes:
    """Add up what each other choice would change. It is None if it is so for any part."""
    totals = dict(parts[0])
    for part in parts[1:]:
        for choice, change in part.items():
            earlier = totals.get(choice)
            totals[choice] = earlier and change and earlier + change
    return totals


def _own_choices(fusion: FusedMap) -> _Deciders:
    settings, decided = fusion.settings, partial(fusion.decisions_with, most_steps=UNASKED_STEPS)
    by_rule = partial(fusion.decisions_under, most_steps=UNASKED_STEPS)
    choices: _Deciders = {
        **{("rule", r.value): partial(by_rule, r) for r in Rule if r is not settings.rule},
        **{
            ("model", model.value): partial(decided, model=model, trust=Trust.STATED)
            for model in Model
            if model is not settings.model
        },
        ("vote", "majority"): lambda _: majority_vote(fusion),
    }
    if len(fusion.experts) > 1:
        for expert in fusion.experts:
            silenced = settings.reliability | {expert.id: 0.0}
            choices["without", expert.name] = partial(decided, reliability=silenced)
    return choices


def other_trust(trust: Trust) -> Trust:
    """Return learned trust for stated, and stated for learned."""
    return Trust.LEARNED if trust is Trust.STATED else Trust.STATED


def changed_by_trust(fusion: FusedMap, learned: LearnedTrust, progress: Progress) -> Floats:
    """Return the `Decided.pixels_changed` by the other kind of trust."""
    decided = Decided.of(fusion)
    return decided.pixels_changed(decided.change_by_trust(fusion, learned, progress))


def majority_vote(fusion: FusedMap) -> Bytes:
    """Decide by votes, each for the class with most of an expert's pixels at any certainty."""
    pixels = fusion.counts.sets.by_focal_element(fusion.counts.by_label.sum(axis=3))
    pixels = fusion.focal.by_class(pixels * (fusion.weights_with_suggestions > 0))
    ballots = (pixels > 0) & (pixels == pixels.max(axis=2, keepdims=True))
    votes = (ballots / np.maximum(ballots.sum(axis=2, keepdims=True), 1)).sum(axis=1)
    winners, tied = best_of(votes, class_bits(votes.shape[1])[None])
    return decide(winners, tied, winners)[0]
