"""Giving an expert the labels that were read from files, in one step that can be undone."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from sonarfuse._base.errors import InputError, Remedy, listing
from sonarfuse._base.names import checked_name, folded
from sonarfuse.formats.labels.file_labels import Translation, propose, to_layer
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.legend import MAX_ENTRIES, Certainty
from sonarfuse.labels.legend_changes import with_classes
from sonarfuse.operations.labels.label_files import LabelsForImage
from sonarfuse.operations.outcome import Outcome, after_change
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.ground_paint import covered_note, overlaid
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Expert, Image, new_id


def level_or_mask(certainty: object) -> tuple[Certainty | None, Path | None]:
    """Read a certainty that is a level's name, or the path of a mask."""
    level = None if certainty is None else Certainty.named(str(certainty))
    mask = None if certainty is None or level else Path(str(certainty))
    if mask and not mask.is_file():
        raise InputError(f"The certainty '{mask}' is no file; use sure, moderate or unsure.")
    return level, mask


def warnings_of(readings: Sequence[LabelsForImage], chosen: Translation) -> list[str]:
    """Return what the files warn of, and whether the mapping seems to hold a slip."""
    values = [value for reading in readings for value in reading.labels.values]
    found = {way for value in values for way in value.spellings}
    unmapped = [v for v in values if not v.background and chosen.keys().isdisjoint(v.spellings)]
    messages = list(dict.fromkeys(message for r in readings for message in r.labels.warnings))
    # Such as a decision's "mixture".
    special = (v for v in values if v.background and v.name and (v.number or 0) > MAX_ENTRIES)
    messages += [
        f"The value {value} is no class, so it is unpainted unless it is mapped."
        for value in dict.fromkeys(special)
        if chosen.keys().isdisjoint(value.spellings)
    ]
    if unmapped and (unused := [value for value in chosen if value not in found]):
        files = listing(dict.fromkeys(reading.labels.source for reading in readings), 3)
        messages.append(
            f"The mapping names {listing(unused)}, not found in {files}, and leaves "
            f"{listing(dict.fromkeys(unmapped))} with the usual meaning."
        )
    return messages


def expert_in_other_case(manifest: Manifest, name: str) -> Expert | None:
    """Return an expert whose name differs from this new one by letter case alone."""
    alike = (expert for expert in manifest.experts if folded(expert.name) == folded(name))
    return None if manifest.find_expert(name) else next(alike, None)


def store_labels(
    folder: Folder,
    expert_name: str,
    readings: Sequence[LabelsForImage],
    chosen: Translation,
    level: Certainty | None,
    replace: bool,
    new_classes: Sequence[str] = (),
) -> Outcome[list[Image]]:
    """Give an expert, who may be new, the labels that were read: all or, on any error, none.

    Their picks stay. A ``level`` overrides the files' own certainty.
    ``chosen`` may name the ``new_classes``.
    """
    store, name, before = Layers(folder), checked_name("An expert", expert_name), folder.read()
    legend, warnings = with_classes(before.legend, new_classes), list[str]()
    meant = [propose(r.labels.values, legend, chosen, compounds=True) for r in readings]
    legend = legend.with_compounds(entry for one in meant for entry in one.values())
    by_holder: dict[Image, Layer] = {}
    for reading, translation in zip(readings, meant, strict=True):  # the ground may have several
        layer, earlier = (
            to_layer(reading.labels, translation, legend, level),
            by_holder.get(reading.image),
        )
        by_holder[reading.image] = overlaid(earlier, layer, legend) if earlier else layer
    layers = by_holder.items()
    if alike := expert_in_other_case(before, name):
        warnings.append(f"'{name}' is a new expert, and not the same one as '{alike.name}'.")
    if replace and (known := before.find_expert(name)):
        blank = [i.name for i, x in layers if not x.chunks and before.is_painted(i, known.id)]
        if blank:
            warnings.append(
                f"The labels for {listing(blank)} hold no class, so the layer of {name} is now "
                "empty there. The old one is kept, and can be brought back."
            )

    def change(manifest: Manifest) -> Manifest:
        if legend != before.legend:
            if manifest.legend != before.legend:
                raise InputError("Someone else changed the legend meanwhile; import again.")
            manifest = structs.replace(manifest, legend=legend)
        expert = manifest.find_expert(name) or Expert(new_id(), name)
        manifest = manifest.with_expert(expert)
        taken = [image.name for image, _ in layers if manifest.is_painted(image, expert.id)]
        if taken and not replace:
            raise InputError(
                f"{name} already has a layer on {listing(taken)}",
                Remedy("name another expert, or replace it", "replace"),
            )
        for image, _ in layers:
            store.check_unclaimed(manifest, image, expert.id)
        for image, layer in layers:
            if old := store.newest_sound(manifest, image, expert.id):
                layer.picks = old.layer.picks
            manifest = store.write_successor(manifest, image, expert.id, layer)
        return manifest

    after = folder.update(change)
    warnings += covered_note(folder, after, list(by_holder), after.expert(name))
    return after_change(folder, list(by_holder), warnings)
