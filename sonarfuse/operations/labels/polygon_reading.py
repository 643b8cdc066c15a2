"""Reading a GIS file's polygons onto the images that they cover."""

from sonarfuse._base.errors import InputError, listing
from sonarfuse._base.names import folded
from sonarfuse._base.progress import Progress, part, steps
from sonarfuse.formats.labels.file_labels import (
    MAX_VALUES,
    Value,
    mapping_remedy,
)
from sonarfuse.formats.labels.polygons import CLASS_COLUMN, PolygonFile, has_class_column
from sonarfuse.formats.vector import features, placing
from sonarfuse.geo.track_placement import TrackPlacement
from sonarfuse.labels.standard_legends import entry_meant
from sonarfuse.operations.labels.label_names import (
    class_named_by,
    image_in_name,
    image_plainly_named_by,
)
from sonarfuse.operations.labels.label_reading import LabelsForImage, ReadOptions
from sonarfuse.store.folder import Folder
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Image
from sonarfuse.store.tracks import placement_of


def read_polygons(
    folder: Folder,
    manifest: Manifest,
    found: features.Features,
    image: Image | None,
    options: ReadOptions,
    progress: Progress,
) -> list[LabelsForImage]:
    """Read polygons onto the image or, if none is named, every one on the map that they touch."""
    polygons, one_class = polygon_file(manifest, found, options)
    if one_class:
        image = image or image_plainly_named_by(manifest, found.path)
    images = [image] if image else list(manifest.images)
    placements = {i.id: placement_of(folder, i) for i in images if i.track}
    tracks = {key: x.whole for key, x in placements.items() if isinstance(x, TrackPlacement)}
    share = len(tracks) / max(len(images), 1)
    by_track = polygons.labels_by_track(tracks, part(progress, 0, share))
    if image is None:
        on_map = [i for i in images if i.ground.georeferenced or i.id in by_track]
        images = [] if polygons.in_pixels else on_map
    images = images or [image_in_name(manifest, found.path)]
    readings = [
        LabelsForImage(
            image,
            by_track.get(image.id) or polygons.labels(image.ground, step),
            tuple(found.columns),
            polygons.class_column,
            one_class,
        )
        for image, step in steps(images, part(progress, share, 1))
    ]
    if hits := [reading for reading in readings if reading.labels.layer.chunks]:
        return hits
    kinds = {geometry.geom_type for geometry in found.geometries if geometry is not None}
    theirs = placing.extent(found.geometries, placing.crs_of(found))
    ours = placing.image_extent(images[0].ground)
    if images[0].track and (track := placement_of(folder, images[0])):
        ours = placing.extent(track.cover(track.crs), track.crs)
    raise InputError(
        f"No polygon of {found.path} covers a pixel of {listing((i.name for i in images), 3)}: it "
        f"holds {listing(sorted(kinds))} at {theirs}, and {images[0].name} has "
        f"{ours}; check the CRS of both."
    )


def polygon_file(
    manifest: Manifest, found: features.Features, options: ReadOptions
) -> tuple[PolygonFile, bool]:
    """Return a file's polygons, and whether they are all of one class for want of a column."""
    with_levels, whole = not (options.level or options.certainty_mask), None
    if options.field is None and not has_class_column(found) and any(found.geometries):
        whole = _value_of_all(manifest, found, options)
    polygons = PolygonFile(
        found, manifest.legend, whole or options.field, options.certainty_field, with_levels
    )
    return polygons, whole is not None


def _value_of_all(manifest: Manifest, found: features.Features, options: ReadOptions) -> Value:
    """Return the one value of a file with no column of classes: its name, which may be a class."""
    legend, key = manifest.legend, folded(found.path.stem)
    entry = class_named_by(manifest, found.path, options.image)
    whole = Value(key, entry.name) if entry else Value(key, doubt="all its shapes")
    if key in (options.mapped or ()):
        return whole
    texts = {x for cells in found.columns.values() for x in cells if isinstance(x, str)}
    # A number or a lone letter may be anything, and so may A4.
    telling = [x for x in sorted(texts, key=len) if len(x) > 2 and not x.isdecimal()]
    names = set(map(folded, texts))
    meant = {entry_meant(legend, text) for text in telling[:MAX_VALUES]}
    if (meant | {other for other in legend.values if folded(other.name) in names}) - {entry, None}:
        raise found.lacking(CLASS_COLUMN, "the class", "field")
    if entry or options.mapped is None:
        return whole
    raise InputError(
        f"{found.path} has no column '{CLASS_COLUMN}', only: {listing(found.columns, 30)}",
        mapping_remedy(
            whole,
            "name the one that holds the class with --field or, if all its shapes are of one "
            "class, say which",
        ),
    )
