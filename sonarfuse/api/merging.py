"""Taking experts' submissions into a project: first a plan, then one change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from sonarfuse._base.arrays import Bytes
from sonarfuse._base.errors import InputError, StorageError, listing
from sonarfuse._base.names import folded
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.annotation.layer import CHUNK, Layer, unpack
from sonarfuse.annotation.legend import Legend
from sonarfuse.store.folder import Folder
from sonarfuse.store.layer_file import LayerVersion
from sonarfuse.store.layers import Layers
from sonarfuse.store.lineage import follows, joined, saved_in
from sonarfuse.store.manifest import Expert, Image, Manifest
from sonarfuse.store.submission import PaintedImage, Submission, read_submission


class Outcome(StrEnum):
    NEW = "new"
    REVISED = "revised"
    UNCHANGED = "unchanged"
    OLDER = "older"  # than the project's layer
    DIVERGED = "diverged"  # both have changed since they were the same


@dataclass(frozen=True)
class Item:
    file: Path
    expert: Expert
    image: Image
    version: LayerVersion
    outcome: Outcome
    changed_pixels: int
    taken: bool

    @property
    def changes(self) -> bool:
        return self.taken and self.outcome is not Outcome.UNCHANGED

    @property
    def held_back(self) -> bool:
        return not self.taken and self.outcome is not Outcome.UNCHANGED

    def record(self) -> dict[str, Any]:
        return {
            "expert": self.expert.name,
            "image": self.image.name,
            "outcome": self.outcome.value,
            "changes": self.changes,
            "changed_pixels": self.changed_pixels,
            "summary": str(self),
        }

    def __str__(self) -> str:
        what = {
            Outcome.NEW: "a new layer",
            Outcome.REVISED: f"a revision of {self.changed_pixels:,} pixels",
            Outcome.UNCHANGED: "already merged",
            Outcome.OLDER: "older than the project's layer",
            Outcome.DIVERGED: "changed both there and in this project",
        }[self.outcome]
        if self.outcome in (Outcome.OLDER, Outcome.DIVERGED):
            what += ", and taken all the same" if self.taken else ", so not taken"
        return (
            f"{self.expert.name} on {self.image.name}: {what}{' (done)' * self.version.layer.done}"
        )


@dataclass
class Plan:
    items: list[Item] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_merge(
    folder: Folder, manifest: Manifest, files: Sequence[Path], replace: bool, progress: Progress
) -> Plan:
    """``replace`` takes older and diverged layers too."""
    plan, latest = Plan(), dict[tuple[str, str], LayerVersion | None]()
    for file in tracked(files, progress):
        submission = read_submission(file)
        expert = _expert(manifest, submission.expert, file)
        manifest = manifest.with_expert(expert)
        codes = _code_table(manifest, submission, file)
        plan.warnings += _legend_notes(manifest, submission, file)
        for painted, theirs in submission.layers.items():
            image = _image(manifest, painted, file)
            if (key := (image.id, expert.id)) not in latest:
                held = manifest.layer_files(image, expert.id)
                latest[key] = Layers(folder).load(manifest, image, expert.id) if held else None
            _translate(theirs.layer, codes, file)
            item = _compare(file, expert, image, theirs, latest[key], replace, manifest.id)
            plan.items.append(item)
            latest[key] = item.version if item.taken else latest[key]
    return plan


def merge(folder: Folder, files: Sequence[Path], replace: bool, progress: Progress) -> Plan:
    """Each layer that is replaced is kept, and `revert` brings it back."""
    store, plans = Layers(folder), list[Plan]()

    def change(manifest: Manifest) -> Manifest:
        plans.append(plan := plan_merge(folder, manifest, files, replace, progress))
        if stuck := [i for i in plan.items if i.outcome is Outcome.DIVERGED and not i.taken]:
            raise InputError(
                f"The layer of {stuck[0].expert.name} on {listing(i.image.name for i in stuck)} "
                f"has changed both in {stuck[0].file} and in this project; replace the project's "
                "(--replace), which is then kept as its predecessor."
            )
        for item in (item for item in plan.items if item.taken):
            manifest = manifest.with_expert(item.expert)
            store.check_unclaimed(manifest, item.image, item.expert.id)
            manifest = store.added(manifest, item.image, item.expert.id, item.version)
        return manifest

    folder.update(change)
    return plans[0]


def _compare(
    file: Path,
    expert: Expert,
    image: Image,
    theirs: LayerVersion,
    ours: LayerVersion | None,
    replace: bool,
    project: str,
) -> Item:
    changed = _pixels_that_differ(theirs.layer, ours.layer if ours else Layer(theirs.layer.shape))
    if ours is None:
        return Item(file, expert, image, theirs, Outcome.NEW, changed, True)
    if not changed and ours.layer.done == theirs.layer.done:
        # Taken quietly if later, so that a submission from between the two is seen to be older.
        later = follows(theirs.lineage, ours.lineage)
        return Item(file, expert, image, theirs, Outcome.UNCHANGED, 0, later)
    if follows(theirs.lineage, ours.lineage):
        return Item(file, expert, image, theirs, Outcome.REVISED, changed, True)
    outcome = Outcome.OLDER if follows(ours.lineage, theirs.lineage) else Outcome.DIVERGED
    lineage = saved_in(joined(ours.lineage, theirs.lineage), project)
    return Item(file, expert, image, LayerVersion(theirs.layer, lineage), outcome, changed, replace)


def _pixels_that_differ(first: Layer, second: Layer) -> int:
    pairs = ((first.chunks.get(key), chunk) for key, chunk in first.becoming(second).items())
    return sum(int(np.count_nonzero(unpack(a) != unpack(b))) for a, b in pairs)


def _expert(manifest: Manifest, theirs: Expert, file: Path) -> Expert:
    known = next((expert for expert in manifest.all_experts if expert.id == theirs.id), None)
    if known and known.removed:
        raise InputError(f"{file} is from {known.name}, who was removed; restore them first.")
    return known or manifest.find_expert(theirs.name) or theirs


def _image(manifest: Manifest, painted: PaintedImage, file: Path) -> Image:
    """The image with the same content: by id or name, if several have it."""
    equal = [
        image
        for image in manifest.all_images
        if (image.sha256, image.ground.shape) == (painted.sha256, painted.shape)
        and (image.id == painted.id or not image.removed)
    ]
    if equal:
        return max(equal, key=lambda image: (image.id == painted.id, image.name == painted.name))
    whose = "differs from this project's" if manifest.find_image(painted.name) else "is not here"
    raise InputError(
        f"{file} was painted on an image '{painted.name}' that {whose} (the hashes do not match); "
        "merge it into the project that its pack came from."
    )


def _code_table(manifest: Manifest, submission: Submission, file: Path) -> Bytes:
    """From the submission's codes to the project's. A pack's ids hold even if names changed."""
    table, ours = np.zeros(256, np.uint8), manifest.legend
    by_id = (
        {entry.id: entry for entry in ours.entries} if submission.legend_of == manifest.id else {}
    )
    matches = {e: by_id.get(e.id) or ours.named(e.name) for e in submission.legend.values}
    if unknown := [entry.name for entry, match in matches.items() if match is None]:
        raise InputError(
            f"The legend of {file} has {listing(unknown)}, which this project's lacks "
            f"({listing(ours.class_names, 40)}); add them to it, or have the expert rename them."
        )
    for entry, match in matches.items():
        assert match is not None
        table[entry.codes] = np.arange(256)[match.codes]
    return table


def _legend_notes(manifest: Manifest, submission: Submission, file: Path) -> Iterator[str]:
    def keys(legend: Legend) -> dict[object, str]:
        same_ids = submission.legend_of == manifest.id
        return {e.id if same_ids else folded(e.name): e.name for e in legend.values}

    ours, theirs = keys(manifest.legend), keys(submission.legend)
    if new := [name for key, name in ours.items() if key not in theirs]:
        yield f"{file} was painted without the classes {listing(new)}."
    if gone := [name for key, name in theirs.items() if key not in ours]:
        yield f"{file} may use {listing(gone)}, removed here; that counts as unpainted."
    changed = (key for key in theirs if folded(ours.get(key, theirs[key])) != folded(theirs[key]))
    if renamed := [f"{theirs[key]} is now {ours[key]}" for key in changed]:
        yield f"Since the pack for {file} was made, {listing(renamed)}."


def _translate(layer: Layer, codes: Bytes, file: Path) -> None:
    if any(not layer.box.holds(row * CHUNK, col * CHUNK) for row, col in layer.chunks):
        raise InputError(f"{file} has labels outside their image; ask for it to be sent again.")
    try:
        layer.apply(layer.recoded([(layer.box, None)], codes))
    except StorageError as error:
        raise InputError(f"{file} is damaged; ask for it to be sent again.") from error
