"""The one road from layers to a fused result, shared by the window, the commands and scripts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from sonarfuse._base.arrays import Array, Floats
from sonarfuse._base.box import Box
from sonarfuse._base.errors import InputError
from sonarfuse._base.options import Criterion, Model, Rule
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.annotation.layer import Layer
from sonarfuse.annotation.legend import Legend
from sonarfuse.annotation.validity import Validity
from sonarfuse.belief.fusion import Fused
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers import Layers
from sonarfuse.store.manifest import Expert, Image, Manifest
from sonarfuse.store.settings import Settings
from sonarfuse.study.rulings import Final, Ruled, apply_rulings, fingerprint
from sonarfuse.tiles.counting import Pixels, TileCounts, count_tiles


@dataclass(frozen=True)
class ImageLabels:
    """The layers that count on one image. Nothing edits them, so any thread may read them."""

    image: Image
    legend: Legend
    experts: tuple[Expert, ...]
    layers: tuple[Layer, ...]
    validity: Validity
    rulings: tuple[Ruled, ...] = ()

    def outdated_rulings(self) -> set[str]:
        """The ids of the rulings beneath which an expert's labels have changed since.

        One that later rulings cover entirely has been looked at again, and is left out.
        """
        return {
            ruled.ruling.id
            for place, ruled in enumerate(self.rulings)
            for expert, layer in zip(self.experts, self.layers, strict=True)
            if fingerprint(layer, ruled.layer) != ruled.ruling.beneath.get(expert.id, "")
            and ruled.shows_through(self.rulings[place + 1 :])
        }

    @property
    def pixels(self) -> Pixels:
        return Pixels(
            self.image.ground.shape,
            len(self.layers),
            len(self.legend.classes),
            self.legend.slot_of_code,
            codes=lambda box: (layer.read(box) for layer in self.layers),
            valid=self.validity.read,
        )


class ImageFusion:
    """One image, fused. Its arrays have a row for each distinct tile; see `TileCounts`."""

    def __init__(
        self,
        labels: ImageLabels,
        counts: TileCounts,
        settings: Settings,
        progress: Progress = silent,
    ) -> None:
        self.labels, self.counts, self.settings = labels, counts, settings
        self.image, self.legend, self.experts = labels.image, labels.legend, labels.experts
        self.weights = counts.weights(settings.certainty_weights, settings.min_share)
        self._variants: dict[tuple[Model, Rule], Fused] = {}
        self.fused = self.under(progress=progress)

    def under(
        self,
        rule: Rule | None = None,
        model: Model | None = None,
        without: int | None = None,
        progress: Progress = silent,
    ) -> Fused:
        """The same opinions under another rule or model, or without the expert in one place."""
        settings = self.settings
        method = model or settings.model, rule or settings.rule
        if without is None and method in self._variants:
            return self._variants[method]
        reliability = np.array([settings.reliability.get(e.id, 1.0) for e in self.experts])
        if without is not None:
            reliability[without] = 0
        fused = Fused(self.weights * reliability[:, None], *method, settings.criterion, progress)
        if without is None and model is None:  # maps and reports ask for each rule more than once
            self._variants[method] = fused
        return fused

    @cached_property
    def final(self) -> Final:
        decision, labels = self.fused.decision[self.counts.index], self.labels
        return apply_rulings(
            decision, labels.rulings, self.legend, labels.validity, self.counts.tile
        )

    def on_grid(self, values: Array, tiles: Box) -> Array:
        """Lay ``values``, one for each distinct tile, over a box of the tile grid."""
        return values[self.counts.index[tiles.slices]]

    @cached_property
    def painted_share(self) -> Floats:
        """The share of a tile's valid pixels that is painted, averaged over those who speak."""
        speaking = self.fused.opinions.support > 0
        painted = (self.counts.painted.sum(axis=(2, 3)) * speaking).sum(axis=1)
        possible = self.counts.valid.astype(float) * self.fused.n_experts
        return np.asarray(painted / np.maximum(possible, 1))

    @cached_property
    def pixel_area(self) -> Floats | None:
        """Square metres: one number, or one for each tile of the grid. None if unknown."""
        rows, cols = (
            (np.arange(side) + 0.5) * self.counts.tile for side in self.counts.index.shape
        )
        return self.image.ground.pixel_area(rows[:, None], cols)

    @cached_property
    def square_metres(self) -> Floats | None:
        """The valid area of all the tiles of each row together, if the pixel size is known."""
        index, area = self.counts.index, self.pixel_area
        if area is None:
            return None
        if area.ndim == 0:
            return np.asarray(self.counts.occurrences * area * self.counts.valid)
        summed = np.bincount(index.ravel(), area.ravel(), minlength=len(self.counts.rows))
        return np.asarray(summed * self.counts.valid)


def counted_experts(manifest: Manifest, settings: Settings) -> tuple[Expert, ...]:
    experts = tuple(expert for expert in manifest.experts if expert.id not in settings.left_out)
    if not experts:
        raise InputError(
            "No expert counts in the fusion; paint or import a layer, or let an expert count."
        )
    return experts


@dataclass(frozen=True)
class Study:
    """Some of a project's images, and the settings to fuse them with."""

    folder: Folder
    manifest: Manifest
    settings: Settings
    images: tuple[Image, ...]

    @property
    def experts(self) -> tuple[Expert, ...]:
        return counted_experts(self.manifest, self.settings)

    def labels(self, image: Image) -> ImageLabels:
        store, manifest = Layers(self.folder), self.manifest
        layers = tuple(store.load(manifest, image, expert.id).layer for expert in self.experts)
        validity = store.validity(manifest, image)
        rulings = (
            Ruled(r, store.load(manifest, image, r.id).layer) for r in manifest.rulings_on(image)
        )
        return ImageLabels(image, manifest.legend, self.experts, layers, validity, tuple(rulings))

    def in_plainest_terms(self) -> "Study":
        """For figures that no model or rule affects, so that none can refuse them."""
        settings = replace(
            self.settings, model=Model.M5, rule=Rule.CONSENSUS, criterion=Criterion.BETP
        )
        return Study(self.folder, self.manifest, settings, self.images)

    def fuse(self, image: Image, progress: Progress = silent) -> ImageFusion:
        labels = self.labels(image)
        counts = count_tiles(labels.pixels, self.settings.tile, part(progress, 0, 0.7))
        return ImageFusion(labels, counts, self.settings, part(progress, 0.7, 1))
