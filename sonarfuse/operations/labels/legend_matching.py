"""Which of a project's classes each class of a submission is."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sonarfuse._base.errors import InputError, StorageError, listing
from sonarfuse._base.names import folded
from sonarfuse.labels.layer import CHUNK, Layer
from sonarfuse.labels.legend import Entry, Legend
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.submission import Submission

Matches = dict[Entry, Entry]  # from the submission's entries to the project's


def match_legend(manifest: Manifest, submission: Submission, file: Path) -> tuple[Legend, Matches]:
    """Return the project's legend with the submission's compounds, and the matches.

    A compound goes by its members. One that the lead removed stays so, as a class does.
    """
    ours, theirs = manifest.legend, submission.legend
    matches = _match_classes(manifest, submission, file)
    by_id = {entry.id: match for entry, match in matches.items()}
    for entry in theirs.entries:
        if entry.joint and by_id.keys() >= set(entry.members):
            parts = [by_id[member] for member in entry.members]
            meaning = entry.joint, tuple(sorted(part.id for part in parts))
            if same := [own for own in ours.entries if own.meaning == meaning]:
                matches[entry] = min(same, key=lambda own: own.removed)
            elif theirs.counts(entry):
                ours = ours.with_compounds([joined := ours.joining(entry.joint, parts)])
                matches[entry] = ours.own(joined)
    for entry in theirs.entries:  # what only the expert's legend ever had
        if entry not in matches and (now := theirs.current(entry)) and now in matches:
            matches[entry] = matches[now]
    ours = ours.carrying(match for entry, match in matches.items() if theirs.counts(entry))
    # What the expert removed they see as unpainted, so it may only go where it does not count.
    return ours, {
        entry: match
        for entry, match in matches.items()
        if theirs.counts(entry)
        or not ours.counts(match)
        or entry.id in submission.removed_as_packed
    }


def _match_classes(manifest: Manifest, submission: Submission, file: Path) -> Matches:
    """Match classes by id where they are as packed, so the lead may rename them; else by name."""
    ours = manifest.legend
    related, names = submission.project == manifest.id, meanings(submission.legend)
    by_id = {
        # A project of an earlier release may hold a removed class beside its successor.
        entry.id: entry if ours.successor(entry) else ours.named(entry.name) or entry
        for entry in ours.entries
        if related
        and not entry.joint
        and (entry.id in submission.as_packed or (entry.id, folded(entry.name)) in names)
    }
    single = (entry for entry in submission.legend.entries if not entry.joint)
    found = {entry: by_id.get(entry.id) or _named(ours, entry.name) for entry in single}
    if unknown := [entry.name for entry in submission.legend.values if found[entry] is None]:
        raise InputError(
            f"The legend of {file} has {listing(unknown)}, which this project's lacks "
            f"({listing(ours.class_names, 40)}); add them to it, or have the expert rename them."
        )
    return {theirs: match for theirs, match in found.items() if match}


def _named(legend: Legend, name: str) -> Entry | None:
    return legend.named(name) or (legend.successor_named(name) and legend.former(name))


def meanings(legend: Legend) -> set[tuple[int, str]]:
    return {(entry.id, folded(entry.name)) for entry in legend.entries}


def legend_notes(
    ours: Legend, submission: Submission, matches: Matches, related: bool, file: Path
) -> Iterator[str]:
    """Yield how the legends differ. ``related``: it comes from a pack or copy of this project.

    The submission's layers must have the project's codes already.
    """
    codes = {code for version in submission.layers.values() for code in version.layer.codes_used()}
    in_use = {
        theirs: match for theirs, match in matches.items() if not (theirs.removed or theirs.joint)
    }
    now = {theirs: ours.current(match) or match for theirs, match in in_use.items()}
    had = {x for label in now.values() for x in (label.id, *label.members)}
    if new := [entry.name for entry in ours.values if entry.id not in had]:
        yield f"{file} was painted without the classes {listing(new)}."
    offered = {match for theirs, match in matches.items() if submission.legend.counts(theirs)}
    if gone := [e.name for e in ours.entries_of(codes) if e in offered and not ours.counts(e)]:
        yield (
            f"{file} has paint of {listing(gone)}, which you removed; it is kept "
            "out of sight, and comes back if you add that again."
        )
    if renamed := [
        f"{a.name} is now {b.name}" for a, b in now.items() if folded(a.name) != folded(b.name)
    ]:
        yield f"Since the pack for {file} was made, {listing(renamed)}."
    if related and (moved := [a.name for a, b in in_use.items() if a.id != b.id]):
        yield (
            f"{file} is matched by name for {listing(moved)}, which were added or renamed "
            "separately there and here; check that they mean the same."
        )


def recode_to_project(layer: Layer, matches: Matches, file: Path) -> None:
    """Give a submitted layer the project's codes."""
    codes = np.zeros(256, np.uint8)
    for theirs, match in matches.items():
        codes[theirs.codes] = np.arange(256)[match.codes]
    accepted = layer.suggestions
    if any(not layer.box.holds(r * CHUNK, c * CHUNK) for r, c in layer.chunks | accepted.chunks):
        raise InputError(f"{file} has labels outside their image; ask for it to be sent again.")
    try:
        for one in (layer, accepted):
            one.apply(one.recoded([(one.box, None)], codes))
        layer.accepted = accepted.chunks
    except StorageError as error:
        raise InputError(f"{file} is damaged; ask for it to be sent again.") from error
