"""Fusing the survey, a block of ground at a time."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy
from cachetools import LRUCache

from sonarfuse._base.arrays import Array, Bytes, Floats
from sonarfuse._base.box import Box
from sonarfuse._base.disk.cached_values import content_hash
from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.errors import InputError, Remedy
from sonarfuse._base.options import N_LEVELS
from sonarfuse._base.progress import Progress, silent, tracked
from sonarfuse.engine.tiles.counting import TileCounts
from sonarfuse.engine.tiles.looks import CellCounts, Look, count_looks
from sonarfuse.geo.ground import length_text
from sonarfuse.geo.placement import Placement
from sonarfuse.geo.resampling import centres
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.scattered import ScatteredPixels
from sonarfuse.labels.validity import Validity
from sonarfuse.learn.assistant.evidence import Evidence
from sonarfuse.learn.assistant.prediction import Prediction
from sonarfuse.maps.block_fusion import BlockCounts
from sonarfuse.maps.image import ImageLabels, by_origin
from sonarfuse.maps.mappable import Mappable
from sonarfuse.maps.mappable_image import image_maps
from sonarfuse.maps.rulings.ground_rulings import kept_area
from sonarfuse.maps.rulings.new_rulings import with_own_ground
from sonarfuse.maps.rulings.pixels import RulingPixels
from sonarfuse.maps.stored_counts import StoredCounts
from sonarfuse.maps.study import Study
from sonarfuse.maps.survey_plan import SurveyPlan
from sonarfuse.store.copies import one_look_a_recording, original_of
from sonarfuse.store.layers.ground_paint import GroundPaint
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.mosaic import Mosaic, survey_picture
from sonarfuse.store.records import SURVEY, Extent, Image
from sonarfuse.store.tracks import placed

_IMAGES_KEPT = 24
_LOOKS_AT_ONCE = 1 << 22  # points times images
_COUNTS_AT_ONCE = 1 << 22
_MOST_BOXES = 64  # if more of an image has changed, the blocks round it all are counted again


@dataclass(frozen=True)
class _Read:
    labels: ImageLabels
    placement: Placement
    prediction: Prediction | None


class Survey(Mappable):
    """A study's placed images as one map, whose tiles are cells of ground."""

    learning_share = 0.4  # since the counts that teach are kept for the fusion

    def __init__(self, study: Study, plan: SurveyPlan | None = None) -> None:
        self.study = study
        self.plan = plan = plan or SurveyPlan.of(study.folder, study.images, study.settings)
        self.extent, self.grid = plan.extent, plan.grid
        self.images, self.blocks = plan.images, plan.blocks
        self._read = LRUCache[object, _Read](_IMAGES_KEPT)
        self._reading = threading.Lock()

    def __reduce__(self) -> tuple[type["Survey"], tuple[Study, SurveyPlan]]:
        return Survey, (self.study, self.plan)

    def with_study(self, study: Study) -> Self:
        other = type(self)(study, self.plan)
        vars(other).update(vars(self), study=study)  # with what has been read
        return other

    def only(self, tiles: Box) -> Self:
        images = self.blocks[tiles]
        plan = replace(self.plan, blocks={tiles: images}, images=images)
        return type(self)(self.study.only(*images), plan)

    def picture(self) -> Mosaic:
        folder, manifest = self.study.folder, self.study.manifest
        return survey_picture(folder, manifest, self.images, self.grid.ground, background=True)

    def trust_maps(self) -> Sequence[Mappable]:
        return [self]

    def saved_inputs(self, tiles: Box) -> object:
        study, images = self.study, self.blocks[tiles]
        paint = [*map(study.paint_hashes, images), study.ground_hashes(self._extent_of(tiles))]
        return self.grid, tiles, images, study.manifest.legend, paint

    def cached_count(self, tiles: Box, progress: Progress) -> BlockCounts | None:
        study = self.study
        predictor = study.assistant() if study.settings.uses_assistant else None
        assistant = predictor and content_hash((predictor.assistant, predictor.entries))

        def count() -> list[StoredCounts]:
            return [StoredCounts.of(counted)] if (counted := self.count(tiles, progress)) else []

        for stored in self.cached(tiles, list[StoredCounts], count, assistant):
            return stored.restored(study, tiles, self._extent_of(tiles))
        return None

    def _extent_of(self, tiles: Box) -> Extent:
        return Extent.of(self.grid.ground.part(tiles.scaled(self.grid.tile)))

    def labels_in(self, counted: BlockCounts) -> ImageLabels:
        legend, rulings = self.study.manifest.legend, self.rulings_in(counted.tiles)
        return replace(counted.labels, legend=legend, experts=self.study.experts, rulings=rulings)

    def prediction_in(
        self, counted: BlockCounts, labels: ImageLabels, progress: Progress
    ) -> Prediction | None:
        if counted.logits is None:
            return None
        threshold = self.study.assistant().threshold(self.study.settings.threshold)
        evidence, valid = Evidence(counted.logits), counted.counts.valid[counted.counts.index]
        return Prediction(labels.image, labels.legend, self.grid.tile, evidence, threshold, valid)

    def nothing_seen(self) -> InputError:
        return InputError(
            f"No cell of {length_text(self.plan.cell)} has a valid pixel at any of its points",
            Remedy("check the images' masks, or choose smaller cells", "cell"),
        )

    @property
    def counting_inputs(self) -> object:
        manifest = self.study.manifest
        assistant = manifest.settings.uses_assistant and (manifest.assistant, manifest.legend)
        return self.grid, self.images, assistant

    @property
    def holders(self) -> Sequence[Image]:
        return (*self.images, *filter(None, [self.study.manifest.ground_holder]))

    def stamp(self, image: Image) -> object:
        return Layers(self.study.folder).stamps(self.study.manifest, image)

    def blocks_under(self, image: Image, boxes: Sequence[Box]) -> list[Box]:
        placement, crs = placed(self.study.folder, image), self.plan.crs
        if len(boxes) > _MOST_BOXES:
            edges = np.array([(x.top, x.left, x.bottom, x.right) for x in boxes])
            boxes = [Box(*edges.min(axis=0)[:2].tolist(), *edges.max(axis=0)[2:].tolist())]
        return self.plan.blocks_under(np.concatenate([placement.cover(crs, x) for x in boxes]))

    def block_inputs(self) -> Mapping[Box, object]:
        manifest = self.study.manifest
        ruled = {
            tiles: [ruling.id for image in images for ruling in manifest.rulings_on(image)]
            for tiles, images in self.blocks.items()
        }
        for ruling in manifest.ground_rulings:
            for tiles in self.blocks_under(ruling.extent, [Box.of(ruling.extent.ground.shape)]):
                ruled.get(tiles, []).append(ruling.id)
        return ruled

    def ruling_to_store(self, drawn: RulingPixels, progress: Progress) -> RulingPixels:
        return with_own_ground(self.study, drawn, self.grid.ground, progress)

    def count(self, tiles: Box, progress: Progress) -> BlockCounts | None:
        """Count the looks at a block, in strips so that many images or classes fit in memory."""
        study, n, images = self.study, self.plan.grid.tile, self.plan.blocks[tiles]
        legend, reads = study.manifest.legend, [self._image(image) for image in images]
        ground = [GroundPaint.saved(study.folder, study.manifest, e.id) for e in study.experts]
        suggested = any(read.labels.has_suggestions for read in reads)
        suggested |= any(paint and paint.layer.accepted for paint in ground)
        width = (1 + suggested) * len(study.experts) * len(legend.label_sets) * N_LEVELS
        at_once = min(_LOOKS_AT_ONCE // (n * n * len(images)), _COUNTS_AT_ONCE // width)
        strips = tiles.blocks(max(at_once // tiles.shape[1], 1), tiles.shape[1])
        parts, tables, indexes, logits = list[CellCounts](), list[Array](), [], []
        for strip in tracked(strips, progress):
            counted, assistants = self._count_strip(strip, reads, ground, suggested)
            table, index = distinct_rows(counted.rows)
            indexes.append(index + sum(map(len, tables)))
            tables.append(table)
            parts.append(replace(counted, rows=table[:0]))
            logits.append(assistants)
        if not (seen := np.vstack([one.seen for one in parts])).any():
            return None
        table, merged = distinct_rows(np.vstack(tables))
        index = merged[np.concatenate(indexes)].reshape(tiles.shape)
        best = np.concatenate([one.best for one in parts], axis=2)
        layers = tuple(map(Layer.from_array, best.max(axis=0)))
        for place, layer in enumerate(layers):
            layer.accepted = Layer.from_array(best[1, place]).chunks if suggested else {}
            layer.assisted = any(read.labels.layers[place].assisted for read in reads)
            layer.assisted |= bool((paint := ground[place]) and paint.layer.assisted)
        validity = Validity(Layer.from_array((~seen).view(np.uint8)), Layer(seen.shape))
        return BlockCounts(
            tiles,
            ImageLabels(self._extent_of(tiles), legend, study.experts, layers, validity),
            TileCounts(table, index, n, legend.label_sets, suggested),
            np.vstack([one.n_looks for one in parts]),
            np.vstack([one.split for one in parts]),
            np.sum([one.repeats for one in parts], axis=0),
            np.vstack(logits) if study.settings.uses_assistant else None,
        )

    def rulings_in(self, tiles: Box) -> tuple[RulingPixels, ...]:
        folder, manifest = self.study.folder, self.study.manifest
        holders = {SURVEY, *(image.id for image in self.plan.blocks[tiles])}
        block = self._extent_of(tiles)
        standing = (r for r in manifest.rulings if r.image in holders and not r.withdrawn)
        laid = (RulingPixels(r, kept_area(folder, manifest, r, block)) for r in standing)
        return tuple(ruled for ruled in laid if ruled.layer.chunks)

    def _count_strip(
        self,
        strip: Box,
        reads: Sequence[_Read],
        ground: Sequence[GroundPaint | None],
        suggested: bool,
    ) -> tuple[CellCounts, Floats]:
        """Return the counts of some cells, and the mean of the assistant's logits on each."""
        n, legend = self.plan.grid.tile, self.study.manifest.legend
        rows, cols = centres(strip.scaled(n))
        x, y = self.plan.lattice.to_map(rows[:, None], cols, self.plan.crs)
        n_cells, looks = strip.shape[0] * strip.shape[1], list[tuple[Image, Look]]()
        logits, weights = np.zeros((n_cells, len(legend.classes))), np.zeros(n_cells)
        numbers = np.arange(x.size, dtype=np.int32).reshape(x.shape)
        for read in reads:
            near = self.plan.lattice.part_near(read.placement, strip.scaled(n))
            if near.empty:
                continue
            found = read.placement.locate(x[near.slices], y[near.slices], self.plan.crs)
            pixels, validity = ScatteredPixels(found.rows, found.cols), read.labels.validity
            taken, codes = pixels.order, _codes_at(pixels, read.labels.layers, suggested)
            if (masked := pixels.read(validity.no_data) | pixels.read(validity.exclusion)).any():
                taken, codes = taken[masked == 0], codes.compress(masked == 0, axis=2)
            points = numbers[near.slices].take(found.points.take(taken))
            image, look = read.labels.image, Look(points, found.quality.take(taken), codes)
            looks.append((image, look))
            if (prediction := read.prediction) and original_of(
                image, (x for x, _ in looks)
            ) is image:
                tile_rows, tile_cols = (
                    at[taken].astype(int) // prediction.tile for at in (found.rows, found.cols)
                )
                down, across = np.divmod(points, len(cols))
                cell, tile = (
                    down // n * strip.shape[1] + across // n,
                    tile_rows * prediction.valid.shape[1] + tile_cols,
                )
                shares = scipy.sparse.csr_array(
                    (look.quality, (cell, tile)), (n_cells, prediction.valid.size)
                )
                logits += shares @ prediction.evidence.logits
                weights += shares.sum(axis=1)
        counted = count_looks(
            one_look_a_recording(looks),
            strip.shape,
            n,
            (1 + suggested, len(self.study.experts)),
            legend.slot_of_code,
            legend.label_sets,
            legend.hiding,
            _ground_codes(ground, x, y, self.plan.crs, suggested),
        )
        return counted, np.where(
            weights[:, None] > 0, logits / np.maximum(weights, 1e-9)[:, None], -np.inf
        )

    def _image(self, image: Image) -> _Read:
        """Read an image's layers, or reuse them. Neighbouring blocks share most images."""
        key = image.id, *Layers(self.study.folder).stamps(self.study.manifest, image)
        with self._reading:
            if (read := self._read.get(key)) is None:
                labels, placement = self.study.own_labels(image), placed(self.study.folder, image)
                read = _Read(labels, placement, self.study.prediction(labels, silent))
                self._read[key] = read
        return read


def _codes_at(pixels: ScatteredPixels, layers: Sequence[Layer], suggested: bool) -> Bytes:
    """Read some pixels, by origin and expert."""
    read = pixels.read
    return np.array(by_origin(layers, read) if suggested else [[read(x) for x in layers]])


def _ground_codes(
    ground: Sequence[GroundPaint | None], x: Floats, y: Floats, crs: str, suggested: bool
) -> Bytes | None:
    """Read the ground layers at some points, by origin and expert, if anyone has one."""
    if (first := next(filter(None, ground), None)) is None:
        return None
    found = first.placement.locate(x, y, crs)
    pixels = ScatteredPixels(found.rows, found.cols)
    layers = [paint.layer if paint else Layer(first.layer.shape) for paint in ground]
    codes = np.zeros((1 + suggested, len(ground), x.size), np.uint8)
    codes[..., found.points[pixels.order]] = _codes_at(pixels, layers, suggested)
    return codes


def maps_of(study: Study, survey: bool) -> Sequence[Mappable]:
    """Return a study's survey, or else each of its images."""
    return [Survey(study)] if survey else image_maps(study)
