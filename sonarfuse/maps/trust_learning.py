"""Learning whom to trust from the blocks of some maps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np

from sonarfuse._base.arrays import Integers
from sonarfuse._base.box import Box
from sonarfuse._base.disk.cached_values import cached_value
from sonarfuse._base.options import Trust
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.engine.tiles.counting import TileCounts
from sonarfuse.engine.trust.answers import Answers
from sonarfuse.engine.trust.learning import LearnedTrust
from sonarfuse.maps.mappable import Mappable, each_box
from sonarfuse.maps.study import Study
from sonarfuse.maps.trust import answers_of, learn_from
from sonarfuse.store.tracks import samples_on

Map = TypeVar("Map", bound=Mappable)
Count = Callable[[Mappable, Box, Progress], TileCounts | None]
Answer = Callable[[Mappable, Box, Progress], Answers | None]

_GATHERING = 0.9  # of learning's progress
_LEAST_TO_COMPARE = 3  # experts


def is_worth_comparing(study: Study) -> bool:
    """Say whether to tell the user how much of the map the other kind of trust would change."""
    return study.settings.trust is Trust.LEARNED or len(study.experts) >= _LEAST_TO_COMPARE


def with_learned_trust(
    maps: Sequence[Map], progress: Progress, even_if_stated: bool = False
) -> tuple[list[Map], Progress]:
    """Return a study's images or its survey ready to fuse, and the rest of the progress."""
    if not maps or not (maps[0].study.needs_learning or even_if_stated):
        return list(maps), progress
    first, share = maps[0], maps[0].learning_share
    learned = _cached_trust(first.trust_maps(), part(progress, 0, share))
    study = replace(first.study, learned=learned)
    return [one.with_study(study) for one in maps], part(progress, share, 1)


def _cached_trust(trust_maps: Sequence[Mappable], progress: Progress) -> LearnedTrust:
    """Learn from some maps, unless an earlier run has learned from the very same paint."""
    study = trust_maps[0].study

    def paint() -> list[object]:
        return list(each_box(trust_maps, lambda one, tiles, _: one.saved_inputs(tiles), silent))

    answer, before = answers_from(lambda one, *at: one.tile_counts(*at)), paint()
    return cached_value(
        (learning_inputs(study), before),
        LearnedTrust,
        lambda: learn(trust_maps, answer, progress),
        lambda: paint() == before,
    )


def learning_inputs(study: Study) -> object:
    """Return all that learning depends on, but for the layers and the grid."""
    settings, manifest = study.settings, study.manifest
    weighing = settings.certainty_weights, settings.min_share, settings.reliability
    return study.experts, manifest.legend, manifest.grab_samples, weighing, settings.one_source


def learn(trust_maps: Sequence[Mappable], answer: Answer, progress: Progress) -> LearnedTrust:
    """Learn from the answers in every block of some maps."""
    study, parts = trust_maps[0].study, each_box(trust_maps, answer, part(progress, 0, _GATHERING))
    ids, n_classes = [e.id for e in study.experts], len(study.manifest.legend.classes)
    answers = Answers.pooled(filter(None, parts))
    return learn_from(answers, n_classes, ids, study.settings, part(progress, _GATHERING, 1))


def answers_from(count: Count) -> Answer:
    """Return a function that gives what a block teaches, and counts only one that can teach."""
    samples_of = cache(_trust_samples)

    def answer(mappable: Mappable, tiles: Box, progress: Progress) -> Answers | None:
        study, images = mappable.study, mappable.blocks[tiles]
        samples = samples_of(mappable) - np.array([tiles.top, tiles.left, 0])
        samples = samples[((samples[:, :2] >= 0) & (samples[:, :2] < tiles.shape)).all(axis=1)]
        ids, painted = [expert.id for expert in study.experts], study.manifest.is_painted
        holders = [*images, *filter(None, [study.manifest.ground_holder])]
        n_sources = sum(any(painted(x, e) for x in holders) for e in ids) + bool(len(samples))
        if n_sources < 2 or (counts := count(mappable, tiles, progress)) is None:
            return None
        return Answers.pooled(answers_of(counts, ids, study.settings, samples))

    return answer


def _trust_samples(mappable: Mappable) -> Integers:
    """Return the tile's row and column, and the class from 0, of each sample that may teach.

    This is the only way by which samples reach a fusion, and it drops those held back.
    """
    study, extent, tile = mappable.study, mappable.extent, mappable.grid.tile
    if study.manifest.grab_samples is None:
        return np.empty((0, 3), np.int64)
    samples = study.manifest.grab_samples.seen_by_painters()
    classes, last = samples.classes(study.manifest.legend), np.array(extent.ground.shape) - 1
    found = [
        # Rounded, so that a sample on an edge always takes the tile to its east or south.
        [*np.minimum(np.round(np.divide(point, tile), 6) // 1, last // tile), classes[place] - 1]
        for place, (*point, _) in samples_on(study.folder, samples, extent).items()
        if classes[place]
    ]
    return np.array(found, np.int64).reshape(-1, 3)
