"""Fusion of plain arrays, with no project around them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from sonarfuse._base import options
from sonarfuse._base.arrays import Array, Floats
from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.errors import InputError, listing
from sonarfuse._base.options import Criterion, Model, Rule
from sonarfuse.engine.belief.fusion import Fused, FusionResult
from sonarfuse.engine.belief.opinions import Opinions
from sonarfuse.engine.tiles.counting import count_tiles
from sonarfuse.engine.tiles.encoding import pixels_of
from sonarfuse.engine.trust.answers import Answers
from sonarfuse.engine.trust.copying import lookalikes
from sonarfuse.maps.sources import expert_sources
from sonarfuse.maps.trust import answers_of, check_model, fuse_rows, learn_from, needs_learning
from sonarfuse.operations.outcome import Outcome
from sonarfuse.store.settings import Settings

_ROUNDING = 1e-6  # how far above 1 an opinion may add up, which allows for float32


def fuse_weights(
    weights: ArrayLike, reliability: ArrayLike | None, settings: Settings
) -> FusionResult:
    """Check and fuse opinions that are already weights."""
    method = _method(settings)
    given = _array("weights", weights, "buif", "numbers")
    if given.ndim < 2:
        raise InputError(f"weights must have the shape (experts, ..., classes), not {given.shape}.")
    n_experts, n_classes = _checked_sizes(given.shape[0], given.shape[-1])
    by_expert = np.ascontiguousarray(given, np.float64).reshape(n_experts, -1, n_classes)
    table = np.moveaxis(by_expert, 0, 1)  # a view of the caller's array, so never written to
    opinions, index = Opinions(table), None
    if not opinions.is_sound:
        raise InputError("weights must not be negative or NaN.")
    if (largest_sum := opinions.support.max(initial=0)) > 1 + _ROUNDING:
        raise InputError(f"An expert's weights on a tile add up to {largest_sum:g}, more than 1.")
    if largest_sum > 1:
        table = table / np.maximum(table.sum(axis=2, keepdims=True), 1)
    if reliability is not None:
        table = table * _reliabilities(reliability, n_experts)
    if method[1].redistributes or method[2] is Criterion.MASS:  # else fusing is the cheaper
        table, index = distinct_rows(np.ascontiguousarray(table))
        index = None if len(table) == len(index) else index
    if table is not opinions.weights:
        opinions = Opinions(table)
    return FusionResult(Fused(opinions, *method), given.shape[1:-1], index)


def fuse_layers(
    labels: object,
    certainty: object,
    valid: ArrayLike | None,
    n_classes: int,
    reliability: ArrayLike | None,
    settings: Settings,
) -> Outcome[FusionResult]:
    """Check the experts' label images, cut them into tiles, and fuse each tile."""
    check_model(settings)
    layers = _layers("labels", labels)
    n_experts, n_classes = _checked_sizes(len(layers), n_classes)
    shape = layers[0].shape
    levels = None if certainty is None else _layers("certainty", certainty)
    if levels is not None and (len(levels), levels[0].shape) != (n_experts, shape):
        raise InputError(f"certainty must have the shape of labels, {(n_experts, *shape)}.")
    mask = None if valid is None else _array("valid", valid, "b", "booleans")
    if mask is not None and mask.shape != shape:
        raise InputError(f"valid must have the shape of one layer, {shape}, not {mask.shape}.")
    ids = [str(place) for place in range(n_experts)]
    if reliability is not None:
        factors = _reliabilities(reliability, n_experts).ravel().tolist()
        settings = replace(settings, reliability=dict(zip(ids, factors, strict=True)))
    counts = count_tiles(pixels_of(layers, levels, mask, n_classes), settings.tile)
    learned = None
    if needs_learning(settings, ids):
        answers = Answers.pooled(answers_of(counts, ids, settings))
        learned = learn_from(answers, n_classes, ids, settings)
    fused = fuse_rows(expert_sources(ids, counts), counts, settings, learned)
    warnings = [
        f"The layers {listing(found.sources)}, counted from 0, may be copies, which learned trust "
        "takes for excellent experts; if they are, give all but one a reliability of 0."
        for found in (lookalikes(learned) if learned else ())
    ]
    return Outcome(FusionResult(fused, counts.index.shape, counts.index), warnings)


def _method(settings: Settings) -> tuple[Model, Rule, Criterion]:
    return settings.model, settings.rule, settings.criterion


def _array(name: str, values: object, kinds: str, what: str) -> Array:
    if np.ma.is_masked(values):
        raise InputError(f"{name} is a masked array; fill it first, or its mask would be lost.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be a rectangular array of {what}.") from error
    if array.dtype.kind not in kinds:
        raise InputError(f"{name} must hold {what}, not {array.dtype}.")
    return array


def _layers(name: str, stack: object) -> list[Array]:
    given = stack if isinstance(stack, Sequence) else np.atleast_1d(np.asanyarray(stack))
    layers = [_array(name, layer, "ui", "integers") for layer in given]
    shapes = {layer.shape for layer in layers}
    if len(shapes) != 1 or layers[0].ndim != 2 or layers[0].size == 0:
        raise InputError(
            f"{name} must hold one 2-D array for each expert, all of one shape and not empty; "
            f"it holds the shapes {sorted(shapes)}."
        )
    return layers


def _checked_sizes(n_experts: int, n_classes: int) -> tuple[int, int]:
    return (
        options.whole_number("The number of experts", n_experts, 1, options.MAX_EXPERTS),
        options.whole_number(
            "The number of classes", n_classes, options.MIN_CLASSES, options.MAX_CLASSES
        ),
    )


def _reliabilities(values: ArrayLike, n_experts: int) -> Floats:
    factors = _array("reliability", values, "buif", "numbers").astype(np.float64)
    if factors.shape != (n_experts,) or not ((factors >= 0) & (factors <= 1)).all():
        raise InputError(f"reliability must be {n_experts} numbers from 0 to 1, one an expert.")
    return factors[:, None]
