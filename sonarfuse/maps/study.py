"""A project's images, experts and settings, as one fusion takes them."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_stream
from sonarfuse._base.errors import InputError, Remedy
from sonarfuse._base.options import Criterion, Model, Rule, Trust
from sonarfuse._base.progress import Progress
from sonarfuse.engine.trust.learning import LearnedTrust
from sonarfuse.learn.assistant.in_project import kept_assistant
from sonarfuse.learn.assistant.prediction import Prediction, Predictor
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.rulings.ground_rulings import with_ground_rulings
from sonarfuse.maps.rulings.pixels import RulingPixels
from sonarfuse.maps.trust import needs_learning, trust_used
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.ground_paint import GroundPaint, reading_stamp, whole_reading
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import EXCLUSION, NO_DATA, Expert, Image
from sonarfuse.store.settings import Settings
from sonarfuse.store.swaths import swath_of

Result = TypeVar("Result")

_TILES_AT_ONCE = 1 << 20


def fusing_share(settings: Settings, usual: float) -> float:
    """Return how much of a progress bar to give the rule. One that lists cases can take it all."""
    lists_cases = settings.rule.redistributes or settings.criterion is Criterion.MASS
    return 0.95 if lists_cases else usual


@dataclass(frozen=True)
class Study:
    """Some of a project's images, to be fused with the settings that ``manifest`` holds."""

    folder: Folder
    manifest: Manifest
    images: tuple[Image, ...]
    predictor: Predictor | None = None  # by default, the one that the project keeps
    learned: LearnedTrust | None = None  # see `with_learned_trust`

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @property
    def experts(self) -> tuple[Expert, ...]:
        """Those who count in the map of sediment. A study with none cannot be fused."""
        if not (experts := self.manifest.sediment_experts):
            raise InputError(
                "No expert counts in the fusion; paint or import a layer, or let an expert count."
            )
        return experts

    @property
    def needs_learning(self) -> bool:
        """Whether trust has to be learned before the study is fused."""
        return needs_learning(self.settings, [e.id for e in self.manifest.sediment_experts])

    @property
    def trust(self) -> Trust:
        """The kind of trust that decides, once the study has learned what it needs to."""
        return trust_used(self.settings, self.learned)

    @property
    def n_shared_images(self) -> int:
        """The number of images on which two experts or more have painted."""
        return sum(sum(map(bool, self._reading_stamps(image))) > 1 for image in self.images)

    def each_image(
        self, work: Callable[[Image, Progress], Result], progress: Progress
    ) -> Iterator[Result]:
        """Yield the work's result for each image, working on as many at once as fit in memory."""
        grids = (Box.of(x.ground.shape).in_cells(self.settings.tile) for x in self.images)
        return parallel_stream(work, self.images, progress, self.blocks_at_once(grids))

    def blocks_at_once(self, blocks: Iterable[Box]) -> int:
        """Return how many of some boxes of tiles fit in memory together."""
        tile, most = self.settings.tile, max((math.prod(x.shape) for x in blocks), default=1)
        return _TILES_AT_ONCE * min(tile, 32) ** 2 // (most * tile**2)

    def stamps(self, image: Image) -> list[object]:
        """Return a value that changes whenever a layer that counts on an image is saved."""
        masks = (Layers(self.folder).stamp(self.manifest, image, x) for x in (NO_DATA, EXCLUSION))
        return [*masks, *self._reading_stamps(image)]

    def paint_hashes(self, image: Image) -> list[str]:
        """Return what identifies an image's own masks and experts' paint."""
        owners = NO_DATA, EXCLUSION, *(expert.id for expert in self.experts)
        return [Layers(self.folder).paint_hash(self.manifest, image, x) for x in owners]

    def ground_hashes(self, image: Image) -> list[str]:
        """Return what identifies the experts' ground paint on an image, or on some ground."""
        paints = (GroundPaint.saved(self.folder, self.manifest, x.id) for x in self.experts)
        return [x.hash_on(image) if x else "" for x in paints] if image.in_survey else []

    def _reading_stamps(self, image: Image) -> list[object]:
        return [reading_stamp(self.folder, self.manifest, image, e.id) for e in self.experts]

    def labels(self, image: Image) -> ImageLabels:
        """Load the layers that count on an image, and the rulings on its ground."""
        return self.on_the_ground(self.own_labels(image))

    def on_the_ground(self, labels: ImageLabels) -> ImageLabels:
        """Return an image's labels with the survey's paint and rulings, and any swath."""
        labels = self.under_ground_paint(labels)
        rulings = with_ground_rulings(self.folder, self.manifest, labels.image, labels.rulings)
        swath = swath_of(self.folder, labels.image)
        return dataclasses.replace(labels, rulings=rulings, swath=swath)

    def under_ground_paint(self, labels: ImageLabels) -> ImageLabels:
        """Return an image's labels with each expert's ground layer laid over their own."""
        if labels.own_layers or not self.manifest.ground_holder:
            return labels
        layers = tuple(
            whole_reading(self.folder, self.manifest, labels.image, expert.id, own)
            for expert, own in zip(labels.experts, labels.layers, strict=True)
        )
        own = {expert.id: x for expert, x in zip(labels.experts, labels.layers, strict=True)}
        return dataclasses.replace(labels, layers=layers, own_layers=own)

    def own_labels(self, image: Image) -> ImageLabels:
        """Load an image's own layers, without ground paint, and the rulings drawn on it."""
        store, manifest = Layers(self.folder), self.manifest
        layers = tuple(store.load(manifest, image, expert.id).layer for expert in self.experts)
        validity, rulings = store.validity(manifest, image), self.own_rulings(image)
        return ImageLabels(image, manifest.legend, self.experts, layers, validity, rulings)

    def own_rulings(self, image: Image) -> tuple[RulingPixels, ...]:
        """Load the rulings that were drawn on an image."""
        store, manifest = Layers(self.folder), self.manifest
        return tuple(
            RulingPixels(r, store.ruling_layer(manifest, image, r.id))
            for r in manifest.rulings_on(image)
        )

    def only(self, *images: Image) -> "Study":
        """Return the study of some images, with a manifest small enough to send to a worker."""
        manifest = self.manifest.cut_to(images)
        return Study(self.folder, manifest, images, self.predictor, self.learned)

    def with_default_method(self) -> "Study":
        """Return the study under M5 and consensus, for figures that no model or rule affects."""
        plain = self.manifest.with_settings(
            model=Model.M5, rule=Rule.CONSENSUS, criterion=Criterion.BETP, trust=Trust.STATED
        )
        return Study(self.folder, plain, self.images).without_assistant()

    def without_assistant(self) -> "Study":
        alone = self.manifest.with_settings(assistant_fills=False, assistant_votes=False)
        return Study(self.folder, alone, self.images, None, self.learned)

    def assistant(self) -> Predictor:
        """Return the assistant that was named, or else the one that the project keeps."""
        if (predictor := self.predictor or kept_assistant(self.folder, self.manifest)) is None:
            raise InputError(
                "The project has no assistant", Remedy("train one, or name one", "assistant")
            )
        return predictor

    def prediction(self, labels: ImageLabels, progress: Progress) -> Prediction | None:
        """Return what the assistant reads on an image, if the settings give it a part."""
        settings = self.settings
        if not settings.uses_assistant:
            return None
        return self.assistant().predict(
            self.folder, labels.image, labels.legend, labels.validity, settings.threshold, progress
        )
