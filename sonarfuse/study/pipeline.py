"""The one road from layers to a fused result, shared by the window, the commands and scripts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from sonarfuse._base.arrays import Array, Bools, Floats, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.errors import InputError
from sonarfuse._base.options import Criterion, Model, Rule
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.annotation.layer import Layer
from sonarfuse.annotation.legend import Legend
from sonarfuse.annotation.validity import Validity
from sonarfuse.belief.decisions import NO_OPINION
from sonarfuse.belief.fusion import Fused
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers import Layers
from sonarfuse.store.manifest import Expert, Image, Manifest
from sonarfuse.store.settings import Settings
from sonarfuse.study.assistant_file import kept_assistant
from sonarfuse.study.patches import Patches
from sonarfuse.study.prediction import Prediction, Predictor
from sonarfuse.study.rulings import Final, Ruled, apply_rulings, fingerprint
from sonarfuse.tiles.counting import TileCounts, count_tiles
from sonarfuse.tiles.pixels import Pixels


@dataclass(frozen=True)
class ImageLabels:
    """The layers that count on one image. Nothing edits them, so any thread may read them."""

    image: Image
    legend: Legend
    experts: tuple[Expert, ...]
    layers: tuple[Layer, ...]
    validity: Validity
    rulings: tuple[Ruled, ...] = ()

    @property
    def rulings_in_force(self) -> list[Ruled]:
        """Without those that later ones cover entirely."""
        return [r for n, r in enumerate(self.rulings, 1) if r.shows_through(self.rulings[n:])]

    def beneath(self, area: Layer) -> dict[str, str]:
        """By expert, a hash of their labels in an area, if they have any there."""
        hashes = zip(self.experts, (fingerprint(layer, area) for layer in self.layers), strict=True)
        return {expert.id: text for expert, text in hashes if text}

    def outdated_rulings(self) -> set[str]:
        """The ids of the rulings whose class has gone, or beneath which the labels have changed."""
        return {
            ruled.ruling.id
            for ruled in self.rulings_in_force
            if self.beneath(ruled.layer) != ruled.ruling.beneath or ruled.lost_a_class(self.legend)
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
        prediction: Prediction | None = None,
    ) -> None:
        self.labels, self.settings, self.prediction = labels, settings, prediction
        self.label_counts = counts
        if prediction is not None and settings.assistant_votes:
            counts = counts.one_row_a_tile()
        self.counts = counts
        self.image, self.legend, self.experts = labels.image, labels.legend, labels.experts
        # The experts' alone: the assistant is in no figure of agreement, conflict or dispute.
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
        weights = self.weights * reliability[:, None]
        if self.prediction is not None and settings.assistant_votes:
            votes = self.prediction.as_opinions(method[0], settings.certainty_weights[-1])
            weights = np.concatenate([weights, votes[:, None]], axis=1)
        fused = Fused(weights, *method, settings.criterion, progress)
        if without is None and model is None:  # maps and reports ask for each rule more than once
            self._variants[method] = fused
        return fused

    @cached_property
    def final(self) -> Final:
        decision, labels = self.fused.decision[self.counts.index], self.labels
        final = apply_rulings(
            decision, labels.rulings, self.legend, labels.validity, self.counts.tile
        )
        if self.prediction is not None:
            unpainted = ~self.painted & ~final.ruled
            if self.settings.assistant_fills:
                fill = unpainted & self.prediction.single
                np.copyto(final.decision, self.prediction.codes, where=fill)
            np.copyto(final.model_labelled, unpainted & (final.decision != NO_OPINION))
        return final

    @cached_property
    def painted(self) -> Bools:
        """On the tile grid: where any expert has an opinion, whatever their reliability."""
        return np.asarray(self.weights.any(axis=(1, 2)))[self.counts.index]

    def patches(self, kinds: Integers) -> Patches:
        valid = self.counts.valid[self.counts.index]
        return Patches.of(kinds, self.image.ground, self.counts.tile, valid)

    def on_grid(self, values: Array, tiles: Box) -> Array:
        """Lay ``values``, one for each distinct tile, over a box of the tile grid."""
        return values[self.counts.index[tiles.slices]]

    @cached_property
    def painted_share(self) -> Floats:
        """The share of a tile's valid pixels that is painted, averaged over those who speak."""
        speaking = self.fused.opinions.support[:, : len(self.experts)] > 0
        painted = (self.counts.painted.sum(axis=(2, 3)) * speaking).sum(axis=1)
        possible = self.counts.valid.astype(float) * speaking.sum(axis=1)
        return np.asarray(painted / np.maximum(possible, 1))

    @cached_property
    def pixel_area(self) -> Floats | None:
        """Square metres: one number, or one for each tile of the grid. None if unknown."""
        return self.image.ground.pixel_area_by_tile(self.counts.tile)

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
    predictor: Predictor | None = None  # by default, the one that the project keeps

    @property
    def experts(self) -> tuple[Expert, ...]:
        return counted_experts(self.manifest, self.settings)

    @property
    def n_shared_images(self) -> int:
        """Those on which two experts or more have a layer."""
        files, experts = self.manifest.layer_files, self.experts
        return sum(sum(bool(files(image, e.id)) for e in experts) > 1 for image in self.images)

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
        return Study(self.folder, self.manifest, settings, self.images).without_assistant()

    def without_assistant(self) -> "Study":
        settings = replace(self.settings, assistant_fills=False, assistant_votes=False)
        return Study(self.folder, self.manifest, settings, self.images)

    def assistant(self) -> Predictor:
        if (predictor := self.predictor or kept_assistant(self.folder, self.manifest)) is None:
            raise InputError("The project has no assistant; train one, or name one (--assistant).")
        return predictor

    def prediction(self, labels: ImageLabels, progress: Progress) -> Prediction | None:
        """If the settings give the assistant a part."""
        settings = self.settings
        if not (settings.assistant_fills or settings.assistant_votes):
            return None
        predictor = self.assistant()
        if (tile := predictor.assistant.tile) != settings.tile:
            raise InputError(
                f"The assistant reads tiles of {tile} pixels, not {settings.tile}; go back to "
                "that size, train it again, or give it no part in the map."
            )
        return predictor.predict(
            self.folder, labels.image, labels.legend, labels.validity, settings.threshold, progress
        )

    def fuse(self, image: Image, progress: Progress = silent) -> ImageFusion:
        labels = self.labels(image)
        counts = count_tiles(labels.pixels, self.settings.tile, part(progress, 0, 0.4))
        prediction = self.prediction(labels, part(progress, 0.4, 0.7))
        return ImageFusion(labels, counts, self.settings, part(progress, 0.7, 1), prediction)
