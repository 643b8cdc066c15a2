"""Keeping maps fused as a project changes, by redoing only what a change reached."""

import dataclasses
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce

from cachetools import RRCache
from msgspec.structs import replace

from sonarfuse._base.arrays import Integers
from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_stream
from sonarfuse._base.options import Trust
from sonarfuse._base.progress import Progress, part, silent, tracked
from sonarfuse.analysis.conflict import Conflicts, added, pair_conflicts, without
from sonarfuse.analysis.disputes import BlockDisputes, MapDisputes
from sonarfuse.analysis.survey_map import BlockMap, SurveyMap
from sonarfuse.engine.tiles.counting import TileCounts
from sonarfuse.engine.trust.answers import Answers
from sonarfuse.engine.trust.learning import LearnedTrust
from sonarfuse.labels.layer import CHUNK, Key
from sonarfuse.maps.block_fusion import BlockCounts, BlockFusion, whole_labels
from sonarfuse.maps.first_picture import cached_plan
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.mappable import Mappable
from sonarfuse.maps.mappable_image import MappableImage
from sonarfuse.maps.study import Study, fusing_share
from sonarfuse.maps.survey import Survey
from sonarfuse.maps.survey_plan import SurveyPlan
from sonarfuse.maps.trust import check_model
from sonarfuse.maps.trust_learning import answers_from, learn, learning_inputs
from sonarfuse.store.folder import Folder
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import SURVEY, Image

_Chunks = Mapping[Key, object]

_BYTES_KEPT = 1 << 27  # of what blocks teach


class FusedBlock:
    """A block's fusion, with what is derived from it on first use."""

    def __init__(self, fusion: BlockFusion, method: object, inputs: object) -> None:
        self.fusion = fusion
        self.method, self.inputs = method, inputs  # what shaped its fused rows, and all the rest
        self._compact: BlockMap | None = None

    @cached_property
    def conflicts(self) -> Conflicts:
        return pair_conflicts(self.fusion)

    @cached_property
    def disputes(self) -> BlockDisputes:
        return BlockDisputes.of(self.fusion)

    def compact(self, mappable: Mappable) -> BlockMap:
        """Return its part of the whole final map."""
        self._compact = self._compact or BlockMap.of(self.fusion, mappable.sample_tiles)
        return self._compact


class MapResult:
    """A whole map's fusion. Its properties are worked out on first use, so ask on a worker."""

    def __init__(self, mappable: Mappable, blocks: Sequence[FusedBlock]) -> None:
        self.mappable, self.blocks = mappable, blocks
        self.fusions = [block.fusion for block in blocks]

    @cached_property
    def labels(self) -> ImageLabels:
        """The experts' layers and the masks on the whole map, ready to draw."""
        labels = whole_labels(self.fusions)
        if labels is not self.fusions[0].labels:
            labels.validity.no_data.prepare_for(math.inf)
        return labels

    @cached_property
    def conflicts(self) -> Conflicts:
        return reduce(added, (block.conflicts for block in self.blocks))

    @cached_property
    def disputes(self) -> MapDisputes:
        return MapDisputes(self.fusions[0].whole, [block.disputes for block in self.blocks])

    @cached_property
    def cleaned(self) -> SurveyMap | None:
        """The final map with small patches merged or outlines smoothed, if the settings do that."""
        mappable, settings = self.mappable, self.mappable.study.settings
        if isinstance(mappable, Survey) and (settings.min_area or settings.smooth):
            return SurveyMap(mappable, [block.compact(mappable) for block in self.blocks])
        return None


class IncrementalMaps:
    """Keeps the survey and the latest image fused. Any thread may call, and be cancelled."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._plan: tuple[object, SurveyPlan] | None = None
        self._kept = {kind: _KeptMap() for kind in Mappable.__subclasses__()}

    def plan_of(self, folder: Folder, manifest: Manifest) -> SurveyPlan:
        """Return the survey's plan: the same object, for as long as nothing affects it."""
        settings = manifest.settings
        inputs = manifest.placed_images, settings.cell or -settings.tile, settings.crs
        with self._lock:
            if self._plan is None or inputs != self._plan[0]:
                self._plan = inputs, cached_plan(folder, manifest)
            return self._plan[1]

    def mappable(self, study: Study, map_id: str, unsaved: ImageLabels | None = None) -> Mappable:
        """Return the survey or the image with an id, perhaps with labels that are not on disk."""
        if map_id == SURVEY:
            return Survey(study, self.plan_of(study.folder, study.manifest))
        if unsaved:
            return MappableImage(study, unsaved.image, unsaved)
        return MappableImage(study, next(x for x in study.manifest.all_images if x.id == map_id))

    def update(self, mappable: Mappable, progress: Progress) -> MapResult:
        """Return a map's fusion as it is now: the same object, if nothing has affected it."""
        check_model(mappable.study.settings)
        kept = self._kept[type(mappable)]
        if mappable.study.needs_learning:
            learned = self.learned(mappable, part(progress, 0, 0.6))
            mappable = mappable.with_study(dataclasses.replace(mappable.study, learned=learned))
            progress = part(progress, 0.6, 1)
        return kept.update(mappable, progress)

    def is_fused(self, mappable: Mappable) -> bool:
        """Say whether a map has been fused as a whole, so that an `update` has little to count."""
        return self._kept[type(mappable)].is_fused(mappable)

    def draft(self, mappable: Mappable, blocks: list[Box], progress: Progress) -> list[BlockFusion]:
        """Fuse some blocks at once, with stated trust. `update` keeps what it can use of that."""
        check_model((study := mappable.study).settings)
        if study.needs_learning:
            manifest = study.manifest.with_settings(trust=Trust.STATED)
            mappable = mappable.with_study(dataclasses.replace(study, manifest=manifest))
        kept = self._kept[type(mappable)]
        return [block.fusion for block in kept.fused_blocks(mappable, blocks, progress)]

    def learned(self, mappable: Mappable, progress: Progress) -> LearnedTrust:
        """Return the trust that saved work teaches a map, even if the settings say stated.

        It is the same object for as long as nothing affects it.
        """
        return self._kept[type(mappable)].learned(mappable, progress)


@dataclasses.dataclass
class _KeptBlock:
    counted: BlockCounts | None
    changed: set[Box] = dataclasses.field(default_factory=set)  # pixels, since it was counted
    fused: FusedBlock | None = None
    rows_kept: Integers | None = None  # those of `fused` with which `counted` begins


class _KeptMap:
    """What is kept of one map. A cancelled call leaves it consistent."""

    def __init__(self) -> None:
        self._fusing, self._learning = threading.RLock(), threading.Lock()
        self._counted_for: object = None
        self._chunks: dict[str, tuple[object, list[_Chunks]]] = {}  # by image, with its stamp
        self._blocks: dict[Box, _KeptBlock] = {}
        self._result: MapResult | None = None
        self._learned: tuple[object, LearnedTrust] | None = None
        # Blocks are read in a cycle, in which dropping the oldest would drop the next one needed.
        self._answers = RRCache[tuple[str, Box], tuple[object, Answers | None]](
            _BYTES_KEPT, getsizeof=lambda kept: kept[1].n_bytes + 1 if kept[1] else 1
        )

    @cached_property
    def _as_saved(self) -> "_KeptMap":
        """The counts of the open image's saved work, which teach trust anew at every save."""
        return _KeptMap()

    def is_fused(self, mappable: Mappable) -> bool:
        return self._result is not None and self._counted_for == _counting_inputs(mappable)

    def fused_blocks(
        self, mappable: Mappable, blocks: list[Box], progress: Progress
    ) -> list[FusedBlock]:
        study, legend = mappable.study, mappable.study.manifest.legend
        settings = replace(study.settings, min_area=0.0, smooth=False)  # those act afterwards
        assistant = settings.uses_assistant and (study.manifest.assistant, study.predictor)
        method, inputs = (settings, study.experts, study.learned), mappable.block_inputs()
        split = 1 - fusing_share(settings, 0.3)

        def fuse(tiles: Box, step: Progress) -> FusedBlock | None:
            self._count(mappable, tiles, part(step, 0, split))
            rest = legend, assistant, inputs[tiles]
            return _fused(mappable, self._blocks[tiles], method, rest, part(step, split, 1))

        with self._fusing:
            self._note_changes(mappable, blocks, part(progress, 0, 0.1))
            return list(filter(None, parallel_stream(fuse, blocks, part(progress, 0.1, 1))))

    def update(self, mappable: Mappable, progress: Progress) -> MapResult:
        with self._fusing:
            if not (blocks := self.fused_blocks(mappable, list(mappable.blocks), progress)):
                raise mappable.nothing_seen()
            result, before = MapResult(mappable, blocks), self._result
            if before and before.blocks == blocks:
                if before.mappable.study.settings == mappable.study.settings:
                    before.mappable = mappable  # a ruling must find today's layer files
                    return before
                result.labels = before.labels
            self._result = result
            return result

    def learned(self, mappable: Mappable, progress: Progress) -> LearnedTrust:
        study, trust_maps, lock = mappable.study, mappable.trust_maps(), threading.Lock()
        common = learning_inputs(study)
        stamps = {x.id: (x, study.stamps(x)) for one in trust_maps for x in one.images}
        inputs = {
            (one.extent.id, tiles): (common, one.counting_inputs, [stamps[x.id] for x in images])
            for one in trust_maps
            for tiles, images in one.blocks.items()
        }
        learns_from_itself = mappable in trust_maps  # then fusing needs the very same counts

        def count(trust_map: Mappable, tiles: Box, step: Progress) -> TileCounts | None:
            if learns_from_itself:
                counted = self._count(trust_map, tiles, step)
            elif trust_map.extent.id == mappable.extent.id:
                self._as_saved._note_changes(trust_map, [tiles], silent)
                counted = self._as_saved._count(trust_map, tiles, step)
            else:
                counted = trust_map.count(tiles, step)
            return counted.counts if counted else None

        afresh = answers_from(count)

        def answer(trust_map: Mappable, tiles: Box, step: Progress) -> Answers | None:
            key = trust_map.extent.id, tiles
            with lock:
                kept = self._answers.get(key)
            if kept is None or kept[0] != inputs[key]:
                kept = inputs[key], afresh(trust_map, tiles, step)
                with lock, suppress(ValueError):  # too large to keep
                    self._answers[key] = kept
            return kept[1]

        with self._fusing if learns_from_itself else self._learning:
            if self._learned is None or self._learned[0] != inputs:
                if learns_from_itself:
                    self._note_changes(mappable, mappable.blocks, part(progress, 0, 0.1))
                self._learned = inputs, learn(trust_maps, answer, part(progress, 0.1, 1))
            return self._learned[1]

    def _count(self, mappable: Mappable, tiles: Box, progress: Progress) -> BlockCounts | None:
        """Bring a block's counts up to date."""
        block = self._blocks.get(tiles)
        if block is None or (block.changed and block.counted is None):
            block = self._blocks[tiles] = _KeptBlock(mappable.count(tiles, progress))
        elif block.changed and block.counted:
            counted, rows = mappable.recount(block.counted, list(block.changed), progress)
            fused = None if rows is None else block.fused
            unfused = fused and fused.fusion.counted is not block.counted  # it was cancelled
            if unfused and rows is not None and block.rows_kept is not None:
                rows = block.rows_kept[rows[rows < len(block.rows_kept)]]
            block = self._blocks[tiles] = _KeptBlock(counted, set(), fused, rows)
        return block.counted

    def _note_changes(self, mappable: Mappable, wanted: Iterable[Box], progress: Progress) -> None:
        """Mark the blocks beneath every changed chunk of the layers that some blocks count."""
        if (inputs := _counting_inputs(mappable)) != self._counted_for:
            self._counted_for, self._chunks, self._blocks, self._result = inputs, {}, {}, None
        near = {image.id for tiles in wanted for image in mappable.blocks[tiles]}
        far = {image.id for image in mappable.images} - near
        for image in tracked([x for x in mappable.holders if x.id not in far], progress):
            stamp, (known, before) = mappable.stamp(image), self._chunks.get(image.id, (None, []))
            if stamp is None or stamp != known:
                layers = mappable.labels_on(image).counted_layers
                now = [x.chunks if stamp is None else _hashes(x.chunks) for x in layers]
                if self._blocks and (boxes := _changed_boxes(image, before, now)):
                    for tiles in self._blocks.keys() & mappable.blocks_under(image, boxes):
                        self._blocks[tiles].changed.update(boxes)
                self._chunks[image.id] = stamp, now


def _fused(
    mappable: Mappable, block: _KeptBlock, method: object, inputs: object, progress: Progress
) -> FusedBlock | None:
    """Bring a counted block's fusion up to date, reusing the rows that are still good."""
    if (counted := block.counted) is None:
        return None
    old, rows = block.fused, block.rows_kept
    same_counts = old is not None and old.fusion.counted is counted
    if old and same_counts and (old.method, old.inputs) == (method, inputs):
        return old
    if old is None or old.method != method or mappable.study.settings.uses_assistant:
        new = FusedBlock(mappable.fuse_counts(counted, progress), method, inputs)
    elif same_counts or rows is None:
        new = FusedBlock(mappable.fuse_counts(counted, progress, old.fusion.fused), method, inputs)
        new.conflicts = old.conflicts
    else:
        fusion = mappable.fuse_counts(counted, progress, old.fusion.fused.only(rows))
        lost = old.fusion.counts.occurrences.copy()
        lost[rows] -= counted.counts.occurrences[: len(rows)]
        remaining, new = (
            without(old.conflicts, old.fusion, lost),
            FusedBlock(fusion, method, inputs),
        )
        new.conflicts = added(remaining, pair_conflicts(fusion, len(rows)))
    block.fused = new
    return new


def _hashes(chunks: Mapping[Key, bytes]) -> _Chunks:
    """Return what tells a saved layer's chunks apart, without keeping them in memory."""
    return {key: hash(chunk) for key, chunk in chunks.items()}


def _changed_boxes(image: Image, before: list[_Chunks], now: list[_Chunks]) -> list[Box]:
    keys = set[Key]()
    for old, new in zip(before or [{}] * len(now), now, strict=True):
        if old != new:
            keys.update(key for key, chunk in new.items() if old.get(key) != chunk)
            keys.update(old.keys() - new.keys())
    return [Box.cell(*key, CHUNK) & Box.of(image.ground.shape) for key in keys]


def _counting_inputs(mappable: Mappable) -> object:
    """Return all that any count depends on, but for the layers."""
    study, legend = mappable.study, mappable.study.manifest.legend
    classes = legend.slot_of_code.tolist(), legend.label_sets, legend.hiding.tolist()
    return mappable.counting_inputs, [expert.id for expert in study.experts], classes
