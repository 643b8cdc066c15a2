"""Reading files of labels, and finding the images that they are for. Changes nothing."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from sonarfuse._base.errors import InputError, counted, listing
from sonarfuse._base.progress import Progress, part, steps
from sonarfuse.formats.json_file import read_json
from sonarfuse.formats.labels import masks
from sonarfuse.formats.labels.class_numbers import with_mask_numbers
from sonarfuse.formats.labels.coco import CocoFile
from sonarfuse.formats.labels.combining import combined, told_apart
from sonarfuse.formats.labels.file_labels import (
    propose,
)
from sonarfuse.formats.labels.labelme import LabelmeFile
from sonarfuse.formats.labels.raster_tables import with_class_of_table, with_table_names
from sonarfuse.formats.raster.raster_file import RasterFile
from sonarfuse.formats.vector import features
from sonarfuse.operations.images.image_files import files_in
from sonarfuse.operations.labels.ground_windows import GroundTarget
from sonarfuse.operations.labels.label_names import (
    certainty_beside,
    image_in_name,
    image_named_by,
    name_parts,
    unmatched,
)
from sonarfuse.operations.labels.label_reading import LabelsForImage, ReadOptions
from sonarfuse.operations.labels.polygon_reading import polygon_file, read_polygons
from sonarfuse.operations.results.results_record import is_record
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import has_content_of
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Image

__all__ = ["SUFFIXES", "LabelsForImage", "ReadOptions", "read_labels"]

SUFFIXES = (*masks.SUFFIXES, *features.SUFFIXES)


def read_labels(
    folder: Folder,
    manifest: Manifest,
    paths: Sequence[Path],
    options: ReadOptions,
    progress: Progress,
) -> list[LabelsForImage]:
    files = list(dict.fromkeys(f for path in paths for f in files_in(path, SUFFIXES, "labels")))
    files = [file for file in files if not is_record(file.name)]  # as after glob("*") on an export
    # labelme keeps its JSON beside the picture, which is then no mask.
    described = {file.with_suffix("") for file in files if file.suffix.lower() == ".json"}
    pictures = [
        f for f in files if f.suffix.lower() in masks.SUFFIXES and f.with_suffix("") in described
    ]
    pictures += [f for f in files if f not in paths and _is_the_image_itself(manifest, f)]
    files = [file for file in files if file not in pictures]
    companions = [certainty_beside(file) for file in files]
    files = [file for file in files if file not in companions and not masks.is_side_file(file)]
    if not files:
        raise InputError("No file of labels was named; name at least one.")
    if options.certainty_mask and len(files) > 1:
        raise InputError(
            f"{options.certainty_mask} cannot serve {len(files)} files; import them singly."
        )
    if options.survey and options.image:
        raise InputError("Labels go onto the survey or onto an image; name only one of the two.")
    found, on_ground = defaultdict[str, list[LabelsForImage]](list), list[LabelsForImage]()
    target = cache(lambda: GroundTarget(folder, manifest))
    for file, step in steps(files, progress):
        if not file.is_file():
            raise InputError(f"There is no file {file}; check its name and folder.")
        if options.survey or (options.image is None and masks.is_of_the_ground(file)):
            on_ground.append(
                _read_on_ground(manifest, file, options, target(), len(files) > 1, step)
            )
            continue
        for reading in _read_file(
            folder, manifest, file, options, len(files) > 1, part(step, 0, 0.7)
        ):
            image = reading.image
            if (others := found[image.id]) and not (reading.one_class and others[0].one_class):
                raise InputError(
                    f"{others[0].labels.source} and {file} are both for the image "
                    f"'{image.name}', and an expert has one layer an image; import one of them."
                )
            others.append(_with_certainty(reading, file, options, part(step, 0.7, 1)))
    if len(on_ground) > 1 and all(reading.one_class for reading in on_ground):
        on_ground = [_joined(on_ground)]
    readings = [*(x[0] if len(x) == 1 else _joined(x) for x in found.values()), *on_ground]
    apart = told_apart([reading.labels for reading in readings])
    return [replace(x, labels=labels) for x, labels in zip(readings, apart, strict=True)]


def _with_certainty(
    reading: LabelsForImage, file: Path, options: ReadOptions, progress: Progress
) -> LabelsForImage:
    if options.level or not (mask := options.certainty_mask or certainty_beside(file)):
        return reading
    labels = masks.with_certainty_mask(reading.labels, mask, reading.image.ground, progress)
    return replace(reading, labels=labels)


def _read_on_ground(
    manifest: Manifest,
    file: Path,
    options: ReadOptions,
    target: GroundTarget,
    among_others: bool,
    progress: Progress,
) -> LabelsForImage:
    """Read polygons or a georeferenced mask onto the ground layers' grid."""
    if file.suffix.lower() not in features.SUFFIXES:
        window = target.window(box := target.box_of_mask(file))
        reading = _read_mask(
            manifest, file, replace(options, image=window), among_others, part(progress, 0, 0.6)
        )
        reading = _with_certainty(reading, file, options, part(progress, 0.6, 1))
        return replace(reading, image=target.holder, labels=target.from_window(reading.labels, box))
    if file.suffix.lower() == ".json" and "type" not in read_json(file):
        raise InputError(
            f"{file} is not GeoJSON, so it has no place on the survey; import it onto its image."
        )
    if options.certainty_mask:
        raise InputError("Polygons on the survey take their certainty from a column, or one level.")
    found = features.read_features(file, options.layer, "Polygon")
    polygons, one_class = polygon_file(manifest, found, options)
    labels = target.labels_of(polygons, progress)
    return LabelsForImage(
        target.holder, labels, tuple(found.columns), polygons.class_column, one_class
    )


def _is_the_image_itself(manifest: Manifest, file: Path) -> bool:
    image = manifest.find_image(file.stem)
    return image is not None and os.access(file, os.R_OK) and has_content_of(image, file)


def _joined(parts: Sequence[LabelsForImage]) -> LabelsForImage:
    """Make one reading of an image's files, each of one class."""
    (labels, n_disputed), image = combined([part.labels for part in parts]), parts[0].image
    if n_disputed:
        labels = labels.with_warning(
            f"The files for {image.name} overlap on {counted(n_disputed, 'pixel')}, which went to "
            "the class that covers less."
        )
    return LabelsForImage(image, labels)


def _read_file(
    folder: Folder,
    manifest: Manifest,
    file: Path,
    options: ReadOptions,
    among_others: bool,
    progress: Progress,
) -> Iterator[LabelsForImage]:
    suffix, image = file.suffix.lower(), options.image or image_named_by(manifest, file)
    if suffix in (".shp", ".gpkg"):
        found = features.read_features(file, options.layer, "Polygon")
        yield from read_polygons(folder, manifest, found, image, options, progress)
    elif suffix not in features.SUFFIXES:
        yield _read_mask(manifest, file, options, among_others, progress)
    elif "shapes" in (content := read_json(file)):
        drawn = LabelmeFile(file, content)
        image = image or manifest.find_image(drawn.image_stem)
        image = image or image_in_name(manifest, file)
        yield _not_blank(LabelsForImage(image, drawn.labels(image.ground.shape, progress)))
    elif "annotations" in content:
        yield from _read_coco(manifest, file, CocoFile(file, content), options.image, progress)
    elif content.get("type") in ("FeatureCollection", "Feature"):
        found = features.geojson_features(file, content)
        yield from read_polygons(folder, manifest, found, image, options, progress)
    else:
        raise InputError(f"{file} is not labelme, COCO or GeoJSON; export it as one of those.")


def _read_mask(
    manifest: Manifest, file: Path, options: ReadOptions, among_others: bool, progress: Progress
) -> LabelsForImage:
    """Read a mask. A black-and-white one is of the class in its name."""
    image, legend = options.image, manifest.legend
    named = name_parts(manifest, file, image) or unmatched(manifest, file)
    ground, entry = named.image.ground, legend.meant_by(named.rest)
    # A lone mask whose image is given may be called anything.
    may_be_class = entry or (named.rest and (among_others or image is None))
    labels = masks.read_class_mask(file, named.rest, ground, progress) if may_be_class else None
    if labels:
        labels = with_class_of_table(labels, legend, options.field)
        return LabelsForImage(named.image, labels, one_class=not certainty_beside(file))
    if named.rest and not (entry or image):
        unmatched(manifest, file)
    labels = masks.read_mask(file, ground, progress)
    labels, columns = with_table_names(labels, legend, options.field)
    labels = with_mask_numbers(labels, legend, from_gis=RasterFile(file).transform is not None)
    meanings = set(propose(labels.painted, legend, {}, compounds=True).values())
    if entry and meanings - {entry}:
        labels = labels.with_warning(
            f"{file} is named after {entry.name} but is not black and white, so its values decide."
        )
    one_class = entry is not None and len(labels.painted) == 1 and not certainty_beside(file)
    return LabelsForImage(named.image, labels, columns, one_class=one_class)


def _read_coco(
    manifest: Manifest, file: Path, coco: CocoFile, image: Image | None, progress: Progress
) -> list[LabelsForImage]:
    pairs = [(entry, manifest.find_image(entry.stem)) for entry in coco.images]
    if image is not None and len(pairs) == 1:
        pairs = [(coco.images[0], image)]
    matched = [(entry, known) for entry, known in pairs if known and image in (None, known)]
    if not matched:
        wanted = listing(known.name for known in ([image] if image else manifest.images))
        raise InputError(
            f"{file} has labels for {listing(entry.file_name for entry in coco.images)}, and none "
            f"for {wanted}; add those images, or rename yours to match."
        )
    readings = [
        LabelsForImage(known, coco.labels(entry, known.ground.shape, step))
        for (entry, known), step in steps(matched, progress)
    ]
    readings = [r for r in readings if r.labels.layer.chunks] or [_not_blank(readings[0])]
    if image is None and (skipped := len(pairs) - len(readings)):
        note = f"{file}: skipped {counted(skipped, 'image')} not in the project, or without areas."
        readings[0] = replace(readings[0], labels=readings[0].labels.with_warning(note))
    return readings


def _not_blank(reading: LabelsForImage) -> LabelsForImage:
    """Refuse a drawing whose every shape was left out. An empty one is allowed."""
    labels = reading.labels
    if labels.warnings and not labels.layer.chunks:
        raise InputError(
            f"{labels.warnings[0].rstrip('.')}, and nothing is left for {reading.image.name}; "
            "draw areas on that image."
        )
    return reading
