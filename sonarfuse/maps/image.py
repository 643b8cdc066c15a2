"""The layers that count on one image, and their counts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sonarfuse._base.arrays import Bytes
from sonarfuse._base.box import Box
from sonarfuse._base.disk.cached_values import content_hash
from sonarfuse.engine.tiles.pixels import Pixels
from sonarfuse.geo.swath import Swath
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.legend import Legend
from sonarfuse.labels.validity import Validity
from sonarfuse.maps.rulings.pixels import RulingPixels, Rulings, fingerprint
from sonarfuse.store.layers.layer_file import digest
from sonarfuse.store.records import Expert, Image


@dataclass(frozen=True)
class ImageLabels:
    """The layers that count on one image. Nothing edits them, so any thread may read them."""

    image: Image
    legend: Legend
    experts: tuple[Expert, ...]
    layers: tuple[Layer, ...]
    validity: Validity
    rulings: tuple[RulingPixels, ...] = ()
    swath: Swath | None = None  # of a line
    # By expert, once ground paint has been laid over them to make the layers.
    own_layers: dict[str, Layer] = field(default_factory=dict, compare=False)

    def beneath(self, area: Layer) -> dict[str, str]:
        """Return by expert a hash of their labels in an area, if they have any there."""
        hashes = zip(self.experts, (fingerprint(layer, area) for layer in self.layers), strict=True)
        return {expert.id: text for expert, text in hashes if text}

    def outdated_rulings(self) -> set[str]:
        """Return the ids of rulings whose class has gone, or whose labels have changed since."""
        return {
            ruled.ruling.id
            for ruled in Rulings(self.rulings, self.validity).in_force
            if self._has_changed_under(ruled) or ruled.lost_a_class(self.legend)
        }

    def _has_changed_under(self, ruled: RulingPixels) -> bool:
        now, before = self.beneath(ruled.layer), ruled.ruling.beneath_on(self.image)
        if before or ruled.ruling.ground is None:
            return now != before
        # An image that came later shows ground paint which the earlier images answer for.
        known = {key.rpartition("-")[2] for key in ruled.ruling.beneath} & self.own_layers.keys()
        return any(x not in known or fingerprint(self.own_layers[x], ruled.layer) for x in now)

    @property
    def has_suggestions(self) -> bool:
        return any(layer.accepted for layer in self.layers)

    def by_hand(self) -> "ImageLabels":
        """Return the labels without the suggestions that the experts accepted."""
        if not self.has_suggestions:
            return self
        return replace(self, layers=tuple(layer.by_hand() for layer in self.layers))

    @property
    def pixels(self) -> Pixels:
        return Pixels(
            self.image.ground.shape,
            len(self.layers),
            self.legend.label_sets,
            self.legend.slot_of_code,
            self._codes,
            self.validity.read,
            self.has_suggestions,
        )

    def _codes(self, box: Box) -> Iterable[Bytes]:
        """Read a box for counting. A suggestion counts only on a pixel that nobody painted."""
        if not self.has_suggestions:
            return (layer.read(box) for layer in self.layers)
        own, suggested = by_origin(self.layers, lambda layer: layer.read(box))
        unpainted = ~(self.legend.slot_of_code >= 0)[own].any(axis=0)
        return [*own, *(suggested * unpainted)]

    @property
    def counted_layers(self) -> tuple[Layer, ...]:
        """All the pixels that counting reads."""
        suggestions = (layer.suggestions for layer in self.layers)
        return (*self.layers, *suggestions, self.validity.no_data, self.validity.exclusion)

    @cached_property
    def identity(self) -> str:
        """A hash of all that any count of these pixels depends on."""
        classes = len(self.legend.classes), self.legend.slot_of_code
        return content_hash((classes, [*map(digest, self.counted_layers)]))


def by_origin(layers: Sequence[Layer], read: Callable[[Layer], Bytes]) -> tuple[Bytes, Bytes]:
    """Read the same pixels of each layer: what was painted, and what was accepted as suggested."""
    codes = np.array([read(layer) for layer in layers])
    is_suggested = codes == np.array([read(layer.suggestions) for layer in layers])
    return codes * ~is_suggested, codes * is_suggested
