"""Counting ground paint once in figures that are pooled over images, which may overlap."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import shapely

from sonarfuse._base.box import Box
from sonarfuse.geo.resampling import centres
from sonarfuse.labels.layer import CHUNK, Layer, pack, unpack
from sonarfuse.labels.scattered import ScatteredPixels
from sonarfuse.labels.validity import Validity
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.study import Study
from sonarfuse.store.layers.ground_paint import GroundPaint
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.records import Image
from sonarfuse.store.tracks import placed


def earlier_looks(study: Study, image: Image) -> list[Image]:
    """Return the study's images before this one that may show the same ground paint."""
    if not (study.manifest.painters_on(study.manifest.ground_holder) and image.in_survey):
        return []
    own = placed(study.folder, image).whole
    tree = shapely.STRtree(own.cover(own.crs))
    return [
        other
        for other in takewhile(lambda x: x.id != image.id, study.images)
        if other.in_survey and tree.query(placed(study.folder, other).whole.cover_on(own)).size
    ]


def without_repeats(study: Study, labels: ImageLabels) -> ImageLabels:
    """Exclude the pixels that hold only ground paint, where an earlier image shows it too."""
    earlier = earlier_looks(study, labels.image)
    if not (earlier and (only := _only_ground_paint(study, labels)).chunks):
        return labels
    own, exclusion = placed(study.folder, labels.image).whole, labels.validity.exclusion.snapshot()
    for other in earlier:
        source = placed(study.folder, other).whole
        masks = Layers(study.folder).validity(study.manifest, other)
        near = own.squares_under(shapely.union_all(source.cover_on(own)), CHUNK)
        for key in only.chunks.keys() & near:
            inside = Box.cell(*key, CHUNK) & Box.of(own.shape)
            found, seen = source.pixels_of(own, *centres(inside)), np.zeros((CHUNK, CHUNK), bool)
            pixels = ScatteredPixels(found.rows, found.cols)
            valid = (pixels.read(masks.no_data) | pixels.read(masks.exclusion)) == 0
            seen[np.divmod(found.points[pixels.order], inside.shape[1])] = valid
            repeated = unpack(only.chunks[key]) & seen
            exclusion.apply({key: pack(unpack(exclusion.chunks.get(key)) | repeated)})
    return replace(labels, validity=Validity(labels.validity.no_data, exclusion))


def _only_ground_paint(study: Study, labels: ImageLabels) -> Layer:
    """Return 1 where some expert's ground paint shows, and nobody's painting of the image."""
    paints = (GroundPaint.saved(study.folder, study.manifest, x.id) for x in labels.experts)
    only, readings = Layer(labels.image.ground.shape), labels.by_hand().layers
    over = [x.laid_on(labels.image).by_hand() if x else Layer(only.shape) for x in paints]
    for key in {key for layer in over for key in layer.chunks}:
        ground, whole = (
            np.array([unpack(x.chunks.get(key)) > 0 for x in layers]) for layers in (over, readings)
        )
        alone = ground.any(axis=0) & ~(whole & ~ground).any(axis=0)
        only.apply({key: pack(np.asarray(alone, np.uint8))})
    return only
