"""Reasons to move no image by some ties, or to look twice at its shift."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from sonarfuse._base.arrays import Array, Bools
from sonarfuse._base.groups import connected_groups
from sonarfuse.labels.legend import Certainty
from sonarfuse.maps.alignment.shift_fit import ShiftFit, fit_shifts, tie_scales
from sonarfuse.maps.alignment.ties import pair_keys
from sonarfuse.maps.contacts.fusion import Contacts

_ONE_WAY = 0.1  # the least that is known in any direction, over the most


class ShiftDoubt(StrEnum):
    DISAGREE = "its ties disagree"
    BY_CHANCE = "picks may pair by chance"
    UNSURE = "one unsure contact"
    ONE_TIE = "rests on one tie"
    ONE_WAY = "tied one way only"


def pairing_doubts(ties: Array, contacts: Contacts, common: Array) -> Array:
    """Return for each tie the `ShiftDoubt` that bars it, or an empty text.

    ``common`` has a tie for each two images whose picks share an offset beyond chance.
    """
    keys, is_contact = pair_keys(ties), ties["source"] >= 0
    is_sure = contacts.is_object & ~contacts.is_disputed
    is_sure[contacts.contact_of[contacts.picks.table["level"] != Certainty.SURE]] = False
    is_sure |= np.array([bool(x and x.kind) for x in contacts.rulings])
    _, pair, count = np.unique(keys, return_inverse=True, return_counts=True)
    is_lone = is_contact & (count[pair] == 1) & ~is_sure[ties["source"].clip(0)]
    by_chance = is_contact & ~np.isin(keys, pair_keys(common))
    return np.select([by_chance, is_lone], [ShiftDoubt.BY_CHANCE, ShiftDoubt.UNSURE], "")


def fit_with_doubts(
    ties: Array, barred: Array, is_mosaic: Bools, tolerance: float, most_spread: float
) -> tuple[ShiftFit, list[ShiftDoubt | None]]:
    """Fit without the ``barred`` ties, and without those of an image on which they disagree."""
    barred = barred.astype(object)
    while True:
        fit = fit_shifts(ties, is_mosaic, tolerance, usable := barred == "")
        own = replace(fit, after=fit.after[usable], used=fit.used[usable])
        doubts = doubts_of(ties[usable], own, most_spread)
        if not (torn := [n for n, x in enumerate(doubts) if x is ShiftDoubt.DISAGREE]):
            break
        barred[usable & np.isin(ties["images"], torn).any(axis=1)] = ShiftDoubt.DISAGREE
    # A barred tie matters only between images that nothing else brings together.
    groups = connected_groups(len(is_mosaic), ties["images"][usable])[ties["images"]]
    for doubt in ShiftDoubt.UNSURE, ShiftDoubt.BY_CHANCE, ShiftDoubt.DISAGREE:
        for image in np.unique(ties["images"][(barred == doubt) & (groups[:, 0] != groups[:, 1])]):
            doubts[image] = doubt
    return fit, doubts


def doubts_of(ties: Array, fit: ShiftFit, most_spread: float) -> list[ShiftDoubt | None]:
    """Return the gravest doubt of each image. Ties agree within ``most_spread`` metres."""
    on_one, scales = _rest_on_one(ties[fit.used], fit.held), tie_scales(ties)

    def doubt(image: int) -> ShiftDoubt | None:
        own = (ties["images"] == image).any(axis=1)
        if fit.held[image] or not own.any():
            return None
        n_used = int((used := own & fit.used).sum())
        if 2 * n_used <= own.sum() or (fit.after[used] ** 2).sum() > most_spread**2 * max(
            n_used - 1, 1
        ):
            return ShiftDoubt.DISAGREE
        if on_one[image]:
            return ShiftDoubt.ONE_TIE
        least, most = np.linalg.eigvalsh((scales[used] @ scales[used]).sum(axis=0))
        return ShiftDoubt.ONE_WAY if least < min(_ONE_WAY * most, 1) else None

    return [doubt(image) for image in range(len(fit.held))]


def _rest_on_one(ties: Array, held: Bools) -> Bools:
    """Say which images the loss of one contact or drawn tie would cut off from their group."""
    pairs, first, count = np.unique(
        np.sort(ties["images"]), axis=0, return_index=True, return_counts=True
    )
    sources, whole = ties["source"][first], connected_groups(len(held), pairs)
    found = np.zeros(len(held), bool)
    for source in np.unique(sources[count == 1]):
        lost = (sources == source) & (count == 1)
        parts = connected_groups(len(held), pairs[~lost])
        within = whole == whole[pairs[lost][0, 0]]
        if held[within].any():
            found |= within & ~np.isin(parts, parts[held])
        else:  # the part that holds most of the group is taken to stay
            found |= within & (2 * np.bincount(parts)[parts] <= within.sum())
    return found
