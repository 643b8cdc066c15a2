"""Writing each image's fused maps, and leaving those that would not change."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sonarfuse._base.arrays import Floats
from sonarfuse._base.disk.cached_values import code_stamp
from sonarfuse._base.errors import Remedy, SonarFuseWarning, listing
from sonarfuse._base.names import file_stem
from sonarfuse._base.options import GisFormat
from sonarfuse._base.progress import Progress
from sonarfuse._base.version import __version__
from sonarfuse.export.gis.dense_layout import DenseLayout
from sonarfuse.export.gis.map_export import write_map
from sonarfuse.export.gis.outputs import OF_IMAGES, ExportOptions, Output, chosen_outputs
from sonarfuse.export.gis.soft_labels import table_bytes
from sonarfuse.export.pictures.lettering import lettering_warnings
from sonarfuse.export.records.fill import write_fill
from sonarfuse.export.records.settings_record import study_record
from sonarfuse.export.records.trust import method_warnings, write_trust
from sonarfuse.labels.layer import CHUNK, Key
from sonarfuse.maps.mappable_image import MappableImage, image_maps
from sonarfuse.maps.study import Study
from sonarfuse.maps.trust_learning import with_learned_trust
from sonarfuse.operations.options import Options, study_of
from sonarfuse.operations.outcome import Outcome
from sonarfuse.operations.results.cluster import for_each_image
from sonarfuse.operations.results.results_folder import results_folder
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import locate
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.records import Image

_LARGE_TABLE = 100e6  # bytes


def image_export(
    polygons: str, csv: bool | None, only: Sequence[str] | None = None
) -> ExportOptions:
    """Check the choices of `fuse` about its files. By default it writes the table."""
    form, csv = GisFormat.for_images(polygons), True if csv is None and only is None else csv
    return ExportOptions(chosen_outputs(OF_IMAGES, only, form, csv), form, named=only is not None)


def write_maps(
    folder: Folder,
    out: Path,
    options: Options,
    chosen: ExportOptions,
    scheduler: str | None,
    progress: Progress,
) -> Outcome[list[Path]]:
    """Write the fused result of each image, and return the files. Unchanged ones are left."""
    study, job = study_of(folder, options), partial(_write_image, options=chosen)
    with results_folder(folder, out, "fuse", study.images, not chosen.named) as results:
        if chosen.wants(Output.ARRAYS):
            results.refuse_early(file_stem(image.name) for image in study.images)
        maps, progress = with_learned_trust(image_maps(study), progress)
        study = maps[0].study
        made_from, fills = _input_hashes(study, chosen), dict[str, Sequence[float]]()
        for image in study.images:
            if (fill := results.keep_if_unchanged(image, made_from[image.id])) is not None:
                locate(folder, image)  # a lost image is refused, as it would be otherwise
                fills[image.id] = fill
        changed = replace(study, images=tuple(x for x in study.images if x.id not in fills))
        fresh = list(for_each_image(job, changed, results.stage, scheduler, progress))
        # A save meanwhile may have been read, and must count as a change even once it is undone.
        now = _input_hashes(study, chosen) if fresh else {}
        for image, pixels in zip(changed.images, fresh, strict=True):
            fills[image.id] = pixels.tolist()
            source = made_from[image.id] if made_from[image.id] == now[image.id] else ""
            results.note(image, source, fills[image.id])
        total = np.sum([fills[image.id] for image in study.images], axis=0)
        if chosen.wants(Output.FILL):
            write_fill(study.settings, total, results.stage / "fill.json")
        if chosen.wants(Output.TRUST):
            write_trust(study, results.stage)
        results.refuse_if_empty(chosen.outputs)
    warnings = [*method_warnings(study), *results.warnings]
    warnings += lettering_warnings(study) if chosen.wants(Output.PICTURE) else ()
    warnings += _in_pixels(study)
    return Outcome(results.written, warnings)


def _write_image(
    study: Study, image: Image, out: Path, progress: Progress, options: ExportOptions
) -> Floats:
    locate(study.folder, image)  # a lost image is refused, whichever outputs need its pixels
    return write_map(MappableImage(study, image), DenseLayout, out, progress, options).fill


def foresee_tables(folder: Folder, options: Options) -> Outcome[None]:
    """Warn, before `write_maps` starts, of a table of soft labels that will be very large."""
    study, sizes = study_of(folder, options), dict[str, float]()
    tile, legend = study.settings.tile, study.manifest.legend
    for image in study.images:
        pixels = math.prod(image.ground.shape)
        if table_bytes(pixels / tile**2, legend) > _LARGE_TABLE:
            if not study.settings.uses_assistant:
                painted = set[Key]().union(*(x.chunks for x in study.labels(image).layers))
                pixels = min(pixels, len(painted) * CHUNK**2)
            sizes[image.name] = table_bytes(pixels / tile**2, legend)
    if not (large := [name for name, size in sizes.items() if size > _LARGE_TABLE]):
        return Outcome(None)
    total = sum(sizes[name] for name in large) / 1e6
    cause = f"The table of soft labels for {listing(large)} will take about {total:,.0f} MB"
    return Outcome(None, [SonarFuseWarning(cause, Remedy("leave it out to save time", "no-csv"))])


def _input_hashes(study: Study, choices: object) -> dict[str, str]:
    """Return by id a hash of all that shapes each image's maps, which picks do not."""
    manifest, store = study.manifest, Layers(study.folder)

    def paint(holder: Image) -> list[tuple[str, str]]:
        owners = sorted(manifest.layers.get(holder.id, ()))
        return [(x, found) for x in owners if (found := store.paint_hash(manifest, holder, x))]

    rulings = manifest.rulings, [(x, own) for x in manifest.extents if (own := paint(x))]
    shared = study_record(study), study.experts, manifest.legend, manifest.grab_samples, rulings
    common = _hash_of(__version__, code_stamp(), choices, manifest.assistant, shared)
    return {x.id: _hash_of(common, x, paint(x)) for x in study.images}


def _hash_of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _in_pixels(study: Study) -> Iterator[str]:
    """Yield a warning if maps that could lie on the ground were written in a waterfall's pixels."""
    if waterfalls := [image.name for image in study.images if image.track]:
        yield (
            f"The maps of {listing(waterfalls)} are in the waterfall's pixels, with no CRS; export "
            "the survey for a map of the ground."
        )
