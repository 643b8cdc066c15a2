"""An expert's ground layer as it shows on the images, where it covers their own layers."""

import threading
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import shapely
from cachetools import LRUCache

from sonarfuse._base.arrays import Floats
from sonarfuse._base.disk.cached_values import content_hash
from sonarfuse._base.errors import StorageError, listing
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.placement import GridPlacement, Placement
from sonarfuse.geo.resampling import resampled_chunks
from sonarfuse.labels.layer import CHUNK, Key, Layer, pack, unpack
from sonarfuse.labels.legend import Legend
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Expert, Extent, Image
from sonarfuse.store.tracks import placed

_Pair = tuple[bytes | None, bytes | None]  # a chunk of codes, and that of accepted suggestions

_lock = threading.Lock()
_loaded = LRUCache[object, tuple[object, "GroundPaint"]](64)
# By image and expert, the ground's chunks and what they gave. A stroke then redoes only its own.
_laid = LRUCache[object, tuple[dict[Key, _Pair], Layer]](1024)


class GroundPaint:
    """One expert's ground layer, which nobody may edit."""

    def __init__(self, folder: Folder, holder: Image, expert_id: str, layer: Layer) -> None:
        self._folder, self._expert_id = folder, expert_id
        self.layer, self.placement = layer, GridPlacement(holder.ground)

    @staticmethod
    def saved(folder: Folder, manifest: Manifest, expert_id: str) -> "GroundPaint | None":
        """Return the layer on disk, if there is one. A file is read only once."""
        holder, store, key = manifest.ground_holder, Layers(folder), (folder.path, expert_id)
        if holder is None or not (stamp := store.stamp(manifest, holder, expert_id)):
            return None
        with _lock:
            if (kept := _loaded.get(key)) is None or kept[0] != stamp:
                layer = store.load(manifest, holder, expert_id).layer
                kept = _loaded[key] = stamp, GroundPaint(folder, holder, expert_id, layer)
        return kept[1]

    def stamp_on(self, image: Image) -> int | None:
        """Return a value that changes with the paint on an image, or None if none is near."""
        near = self._chunks_under(image)
        return hash((self._inputs(image), *sorted(near.items()))) if near else None

    def hash_on(self, image: Image) -> str:
        """Return what identifies the paint on an image, from one run to the next."""
        layer, near = self.layer, sorted(self._chunks_under(image).items())
        place = repr((self.placement.ground, image.ground, image.track, image.shift))
        return content_hash((place, near, layer.done, layer.assisted, bool(layer.accepted)))

    def laid_on(self, image: Image) -> Layer:
        """Return the paint on an image's pixels. An image that is not in the survey has none."""
        if not (near := self._chunks_under(image)):
            return Layer(image.ground.shape)
        with _lock:
            before, laid = _laid.get(self._inputs(image)) or ({}, Layer(image.ground.shape))
        if changed := {key for key, _ in before.items() ^ near.items()}:
            laid = self._relaid(laid, changed, placed(self._folder, image).whole)
        laid = laid.snapshot()
        laid.done, laid.assisted = self.layer.done, self.layer.assisted
        with _lock:
            _laid[self._inputs(image)] = near, laid
        return laid

    def laid_on_grid(self, grid: Ground) -> Layer:
        """Return the layer on another grid."""
        blank = Layer(grid.shape, None, self.layer.done, self.layer.assisted)
        keys, target = self.layer.chunks.keys(), GridPlacement(grid)

        def to_pixels(pixels: Floats) -> Floats:
            x, y = self.placement.to_map(pixels[:, 1], pixels[:, 0], self.placement.crs)
            points = target.points_from(np.column_stack([x, y]), self.placement)
            return grid.place_points(points, None)

        blank.picks = self.layer.picks.moved(to_pixels)
        return self._relaid(blank, keys, target) if keys else blank

    def _relaid(self, laid: Layer, keys: Collection[Key], target: Placement) -> Layer:
        """Return a copy of a layer that has the paint of today beneath some chunks."""
        squares = target.squares_under(self._area(keys, target), CHUNK)
        codes, accepted = laid.snapshot(), laid.suggestions
        codes.apply(resampled_chunks(self.layer, self.placement, target, squares))
        if self.layer.accepted or accepted.chunks:
            suggested = self.layer.suggestions
            accepted.apply(resampled_chunks(suggested, self.placement, target, squares))
        codes.accepted = accepted.chunks
        return codes

    def _inputs(self, image: Image) -> object:
        place = image.id, image.ground, image.track, image.shift
        return self._folder.path, self._expert_id, self.placement.ground, place

    def _chunks_under(self, image: Image) -> dict[Key, _Pair]:
        if not (image.in_survey and self.layer.chunks):
            return {}
        keys, tree = self._tree
        cover = placed(self._folder, image).whole.cover_on(self.placement)
        near = (keys[at] for at in np.unique(tree.query(cover, "intersects")[1]))
        return {key: (self.layer.chunks[key], self.layer.accepted.get(key)) for key in near}

    @cached_property
    def _tree(self) -> tuple[list[Key], shapely.STRtree]:
        keys = list(self.layer.chunks)
        return keys, shapely.STRtree(self._squares(keys))

    def _squares(self, keys: Collection[Key]) -> Any:
        corners, to_map = CHUNK * np.array(list(keys), float).T[::-1], self.placement.ground.to_map
        return shapely.box(*to_map @ tuple(corners), *to_map @ tuple(corners + CHUNK))

    def _area(self, keys: Collection[Key], target: Placement) -> Any:
        """Return the ground of some chunks in another image's coordinates."""
        area = shapely.union_all(self._squares(keys))
        return shapely.transform(area, lambda points: target.points_from(points, self.placement))


def whole_reading(
    folder: Folder, manifest: Manifest, image: Image, expert_id: str, own: Layer | None = None
) -> Layer:
    """Return an expert's layer on an image, or their ``own``, under their saved ground paint."""
    own = own or Layers(folder).load(manifest, image, expert_id).layer
    paint = GroundPaint.saved(folder, manifest, expert_id) if image.in_survey else None
    return overlaid(own, paint.laid_on(image), manifest.legend) if paint else own


def reading_stamp(folder: Folder, manifest: Manifest, image: Image, expert_id: str) -> object:
    """Return a value that changes with a `whole_reading`, and is false if it has no paint."""
    is_painted = manifest.is_painted(image, expert_id)
    own = Layers(folder).paint_stamp(manifest, image, expert_id) if is_painted else ()
    paint = GroundPaint.saved(folder, manifest, expert_id) if image.in_survey else None
    near = paint and paint.stamp_on(image)
    return own if near is None else (own, near, paint and (paint.layer.done, paint.layer.assisted))


def with_survey_unfinished(folder: Folder, manifest: Manifest) -> Manifest:
    """Clear each expert's "finished" on the survey, which has gained images since."""
    store, holder = Layers(folder), manifest.ground_holder
    for expert in manifest.experts if holder else ():
        assert holder is not None
        with suppress(StorageError):  # a tick is no reason to refuse the images
            if (layer := store.load(manifest, holder, expert.id).layer).done:
                store.check_unclaimed(manifest, holder, expert.id)
                layer.done = False
                manifest = store.write_successor(manifest, holder, expert.id, layer)
    return manifest


def covered_note(
    folder: Folder, manifest: Manifest, images: Sequence[Image], expert: Expert
) -> list[str]:
    """Return a warning of how much of some images' layers lies under ground paint, if any does."""
    paint, n_painted, hidden = GroundPaint.saved(folder, manifest, expert.id), 0, Counter[str]()
    for image in (x for x in images if paint and not isinstance(x, Extent)):
        assert paint is not None
        own, over = Layers(folder).load(manifest, image, expert.id).layer, paint.laid_on(image)
        for key, chunk in own.chunks.items():
            painted = unpack(chunk) > 0
            n_painted += int(np.count_nonzero(painted))
            if above := over.chunks.get(key):
                under = (
                    painted
                    & (unpack(above) != unpack(over.accepted.get(key)))
                    & (unpack(above) > 0)
                )
                hidden[image.name] += int(np.count_nonzero(under))
    if not hidden.total():
        return []
    share = max(round(100 * hidden.total() / n_painted), 1)
    return [
        f"{share} % of these labels by {expert.name}, on {listing(+hidden, 3)}, lie under their "
        "ground paint, which counts there instead."
    ]


def overlaid(own: Layer, over: Layer, legend: Legend) -> Layer:
    """Lay ground paint over an image's layer. An accepted suggestion covers no painting."""
    if not over.chunks:
        return own
    counts = (legend.slot_of_code >= 0).tobytes()
    codes, accepted = own.snapshot(), own.suggestions
    for key, chunk in over.chunks.items():
        below = own.chunks.get(key), own.accepted.get(key)
        both = _overlaid(below, (chunk, over.accepted.get(key)), counts) if any(below) else None
        codes.apply({key: both[0] if both else chunk})
        accepted.apply({key: both[1] if both else over.accepted.get(key)})
    flags = own.done or over.done, own.assisted or over.assisted
    return Layer(own.shape, codes.chunks, *flags, accepted.chunks, own.picks)


@lru_cache(maxsize=1 << 14)  # the window asks after every stroke
def _overlaid(below: _Pair, above: _Pair, counts: bytes) -> _Pair:
    (own, own_accepted), (over, over_accepted) = map(unpack, below), map(unpack, above)
    is_counted = np.frombuffer(counts, bool)
    by_hand = is_counted[own] & (own != own_accepted)
    shows = is_counted[over] & ((over != over_accepted) | ~by_hand)
    return pack(np.where(shows, over, own)), pack(np.where(shows, over_accepted, own_accepted))
