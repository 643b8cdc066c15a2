"""Bringing labels in from files: read them all, then change the project in one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sonarfuse._base.errors import InputError, listing
from sonarfuse._base.names import checked_name, folded
from sonarfuse._base.progress import Progress, part, steps
from sonarfuse.annotation.layer import Layer
from sonarfuse.annotation.legend import Certainty, Legend
from sonarfuse.api.adding import files_in
from sonarfuse.formats import masks
from sonarfuse.formats.foreign import ForeignLabels, Translation, propose, translate
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers import Layers
from sonarfuse.store.manifest import Expert, Image, Manifest, new_id

SUFFIXES = masks.SUFFIXES


@dataclass(frozen=True)
class Reading:
    """What one file says about one image."""

    image: Image
    labels: ForeignLabels


def read_labels(
    manifest: Manifest,
    paths: Sequence[Path],
    image: Image | None,
    certainty_mask: Path | None,
    progress: Progress,
) -> list[Reading]:
    """Read the files, for ``image`` or for the images that their names point to."""
    files = list(dict.fromkeys(f for path in paths for f in files_in(path, SUFFIXES, "labels")))
    companions = [_certainty_beside(file) for file in files]
    files = [file for file in files if file not in companions and not masks.is_side_file(file)]
    if not files:
        raise InputError("No file of labels was named; name at least one.")
    if certainty_mask and len(files) > 1:
        raise InputError(f"{certainty_mask} cannot serve {len(files)} files; import them singly.")
    readings: dict[str, Reading] = {}
    for file, step in steps(files, progress):
        if not file.is_file():
            raise InputError(f"There is no file {file}; check its name and folder.")
        reading = _read_mask(manifest, file, image, certainty_mask, step)
        if (first := readings.setdefault(reading.image.id, reading)) is not reading:
            raise InputError(
                f"{first.labels.source} and {file} are both for the image '{first.image.name}', "
                "and an expert has one layer an image; import one of them."
            )
    return list(readings.values())


def translated(
    readings: Sequence[Reading], chosen: Translation, legend: Legend, level: Certainty | None
) -> list[tuple[Image, Layer]]:
    """The layers that the readings stand for. A ``level`` overrides the files' own certainty."""
    return [
        (r.image, translate(r.labels, propose(r.labels.values, legend, chosen), legend, level))
        for r in readings
    ]


def warnings_of(readings: Sequence[Reading], chosen: Translation) -> list[str]:
    values = [value for reading in readings for value in reading.labels.values]
    found = {way for value in values for way in value.spellings}
    unmapped = [v for v in values if not v.background and chosen.keys().isdisjoint(v.spellings)]
    messages = list(dict.fromkeys(message for r in readings for message in r.labels.warnings))
    # Both together suggest a slip of the finger.
    if unmapped and (unused := [value for value in chosen if value not in found]):
        files = listing(dict.fromkeys(reading.labels.source for reading in readings), 3)
        messages.append(
            f"The mapping names {listing(unused)}, not found in {files}, and leaves "
            f"{listing(dict.fromkeys(unmapped))} with the usual meaning."
        )
    return messages


def store_layers(
    folder: Folder, expert_name: str, layers: Sequence[tuple[Image, Layer]], replace: bool
) -> Manifest:
    """Give an expert, who may be new, these layers: all of them or, on any error, none."""
    store, name = Layers(folder), checked_name("An expert", expert_name)

    def change(manifest: Manifest) -> Manifest:
        expert = manifest.find_expert(name) or Expert(new_id(), name)
        manifest = manifest.with_expert(expert)
        taken = [image.name for image, _ in layers if manifest.layer_files(image, expert.id)]
        if taken and not replace:
            raise InputError(
                f"{name} already has a layer on {listing(taken)}; add --replace to replace it, "
                "or name another expert."
            )
        for image, _ in layers:
            store.check_unclaimed(manifest, image, expert.id)
        for image, layer in layers:
            revision = store.last_revision(manifest, image, expert.id) + 1
            manifest = store.added(manifest, image, expert.id, layer, revision)
        return manifest

    return folder.update(change)


def revert_layers(folder: Folder, expert: Expert, images: Sequence[Image]) -> Manifest:
    """Swap each layer with the one that its import replaced, so a second call redoes it."""

    def change(manifest: Manifest) -> Manifest:
        for image in images:
            if len(files := manifest.layer_files(image, expert.id)) < 2:
                raise InputError(
                    f"No import has replaced the layer of {expert.name} on {image.name}, "
                    "so there is nothing to go back to."
                )
            Layers(folder).check_unclaimed(manifest, image, expert.id)
            swapped = (*files[:-2], files[-1], files[-2])
            manifest = manifest.with_layer_files(image, expert.id, swapped)
        return manifest

    return folder.update(change)


def image_named_by(manifest: Manifest, file: Path) -> Image | None:
    stem = folded(file.stem)
    whole, cut = map(manifest.find_image, (stem, stem.removesuffix(masks.LABELS_ENDING)))
    # Half of an exported pair is for "a", even if another image is called "a_labels".
    return cut if cut and (whole is None or _certainty_beside(file)) else whole


def _read_mask(
    manifest: Manifest, file: Path, image: Image | None, certainty: Path | None, progress: Progress
) -> Reading:
    if (image := image or image_named_by(manifest, file)) is None:
        raise InputError(
            f"{file} is not named after any image of the project "
            f"({listing(known.name for known in manifest.images)}); say which with --image."
        )
    labels = masks.read_mask(file, image.ground, part(progress, 0, 0.5))
    if certainty := certainty or _certainty_beside(file):
        labels = masks.with_certainty_mask(labels, certainty, image.ground, part(progress, 0.5, 1))
    return Reading(image, labels)


def _certainty_beside(file: Path) -> Path | None:
    """The other half of a pair such as `export` writes."""
    if not folded(file.stem).endswith(masks.LABELS_ENDING) or not file.is_file():
        return None
    stem = folded(file.stem).removesuffix(masks.LABELS_ENDING) + masks.CERTAINTY_ENDING
    beside = sorted(file.parent.iterdir())
    return next(
        (f for f in beside if folded(f.stem) == stem and f.suffix.lower() in SUFFIXES), None
    )
