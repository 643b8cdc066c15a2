"""Laying a ruling that was given on one map on another."""

import threading

import numpy as np
import shapely
from cachetools import LRUCache, cached

from sonarfuse._base.box import Box
from sonarfuse._base.progress import Progress, silent, tracked
from sonarfuse.geo.grid_link import GridLink
from sonarfuse.geo.placement import Placement
from sonarfuse.geo.resampling import centres, resampled
from sonarfuse.labels.layer import CHUNK, Layer, pack
from sonarfuse.maps.rulings.pixels import RulingPixels
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Image, Ruling
from sonarfuse.store.tracks import placed

_MOST_KEPT = 1 << 16


def ruling_area(
    folder: Folder, manifest: Manifest, ruling: Ruling, on: Image, progress: Progress = silent
) -> Layer:
    """Return a ruling's layer on the pixels of an image or the survey. Nobody may edit it."""
    holder, store = manifest.holder_of(ruling), Layers(folder)
    if holder.id == on.id:
        return store.ruling_layer(manifest, holder, ruling.id)
    if holder.is_placed and on.is_placed:
        source, target = placed(folder, holder), placed(folder, on).whole
        near = shapely.STRtree(target.cover(target.crs)).query(
            source.cover_on(target), "intersects"
        )
        if near.size:
            layer = store.ruling_layer(manifest, holder, ruling.id)
            return laid_on(layer, source, target, progress)
    return Layer(on.ground.shape)


def laid_on(layer: Layer, source: Placement, target: Placement, progress: Progress) -> Layer:
    """Return what `resampled` does. Between aligned grids it places one row and one column."""
    link, laid = GridLink(source, target), Layer(target.shape)
    if not (link.aligned and layer.chunks):
        return resampled(layer, source, target, progress)
    if (box := link.box(layer.painted_box)).empty:
        return laid
    rows, cols = centres(box)
    down = source.pixels_of(target, rows, cols[[len(cols) // 2]])
    across = source.pixels_of(target, rows[[len(rows) // 2]], cols)
    if not (len(down.points) and len(across.points)):
        return resampled(layer, source, target, progress)
    top, left = box.top + int(down.points[0]), box.left + int(across.points[0])
    inside = Box(top, left, top + len(down.points), left + len(across.points))
    for key in tracked(list(inside.cells(CHUNK)), progress):
        cell, codes = Box.cell(*key, CHUNK), np.zeros((CHUNK, CHUNK), np.uint8)
        y, x = (cell & inside).within(inside)
        codes[(cell & inside).within(cell)] = layer.sample(
            down.rows[y].astype(np.intp), across.cols[x].astype(np.intp)
        )
        laid.apply({key: pack(codes)})
    return laid


def with_ground_rulings(
    folder: Folder, manifest: Manifest, image: Image, own: tuple[RulingPixels, ...]
) -> tuple[RulingPixels, ...]:
    """Return an image's own rulings with the survey's among them, oldest first."""
    if not (image.is_placed and manifest.ground_rulings):
        return own
    found = list(own)
    for ruling in manifest.ground_rulings:
        layer = kept_area(folder, manifest, ruling, image)
        found += [RulingPixels(ruling, layer)] if layer.chunks else []
    age = {ruling.id: place for place, ruling in enumerate(manifest.rulings)}
    return tuple(sorted(found, key=lambda ruled: age[ruled.ruling.id]))


def _area_inputs(folder: Folder, manifest: Manifest, ruling: Ruling, on: Image) -> object:
    holder = manifest.holder_of(ruling)
    stamp = Layers(folder).stamp(manifest, holder, ruling.id)
    return folder.path, stamp, *((x.ground, x.track, x.shift) for x in (holder, on))


# Resampling is slow, and the window asks after every stroke.
kept_area = cached(LRUCache(_MOST_KEPT), _area_inputs, threading.Lock())(ruling_area)
