"""Fusion of plain arrays, with no project around them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sonarfuse._base import options
from sonarfuse._base.arrays import Array, Floats
from sonarfuse._base.distinct import distinct_rows
from sonarfuse._base.errors import InputError
from sonarfuse._base.options import Criterion, Model, Rule
from sonarfuse.belief.fusion import Fused, FusionResult
from sonarfuse.belief.opinions import by_tile
from sonarfuse.tiles.counting import count_tiles
from sonarfuse.tiles.encoding import pixels_of

_ROUNDING = 1e-6  # how far above 1 an opinion may add up, which allows for float32


def fuse_opinions(
    weights: ArrayLike,
    *,
    model: str = "M5",
    rule: str = "consensus",
    criterion: str = "betp",
    reliability: ArrayLike | None = None,
) -> FusionResult:
    """Fuse opinions that are already weights.

    ``weights`` is (experts, ..., classes): each class's share of a tile times the expert's
    certainty, at most 1 in all. ``reliability`` holds one factor from 0 to 1 for each expert.

    >>> result = fuse_opinions([[0.6, 0.0], [0.3, 0.2]], rule="pcr5")
    >>> result.betp.round(2).tolist(), int(result.decision)
    ([0.79, 0.21], 1)
    """
    method = Model.parse(model), Rule.parse(rule), Criterion.parse(criterion)
    given = _array("weights", weights, "buif", "numbers")
    if given.ndim < 2:
        raise InputError(f"weights must have the shape (experts, ..., classes), not {given.shape}.")
    n_experts, n_classes = _checked_sizes(given.shape[0], given.shape[-1])
    by_expert = np.ascontiguousarray(given, np.float64).reshape(n_experts, -1, n_classes)
    table, in_range, largest_sum = by_tile(by_expert)
    if not in_range:
        raise InputError("weights must not be negative or NaN.")
    if largest_sum > 1 + _ROUNDING:
        raise InputError(f"An expert's weights on a tile add up to {largest_sum:g}, more than 1.")
    if largest_sum > 1:
        table /= np.maximum(table.sum(axis=2, keepdims=True), 1)
    if reliability is not None:
        table *= _reliabilities(reliability, n_experts)
    index = None
    if method[1].redistributes or method[2] is Criterion.MASS:  # else fusing is the cheaper
        table, index = distinct_rows(table)
        index = None if len(table) == len(index) else index
    return FusionResult(Fused(table, *method), given.shape[1:-1], index)


def fuse_labels(
    labels: ArrayLike | Sequence[ArrayLike],
    certainty: ArrayLike | Sequence[ArrayLike] | None = None,
    *,
    n_classes: int = 7,
    tile: int = options.DEFAULT_TILE,
    valid: ArrayLike | None = None,
    certainty_weights: Sequence[float] = options.DEFAULT_CERTAINTY_WEIGHTS,
    min_share: float = 0.0,
    model: str = "M5",
    rule: str = "consensus",
    criterion: str = "betp",
    reliability: ArrayLike | None = None,
) -> FusionResult:
    """Cut the experts' label images into tiles, and fuse each tile.

    ``labels`` is (experts, rows, cols) or a sequence of 2-D arrays: 0 unpainted, 1..K a class.
    ``certainty`` has the same shape: 1 sure, 2 moderately sure, 3 not sure; None is all sure.
    ``valid`` (rows, cols) is False on no-data. A class on less than ``min_share`` of a tile's
    valid pixels counts as unpainted.

    >>> sand, silt = np.full((32, 64), 3), np.full((32, 64), 4)
    >>> fuse_labels([sand, sand, silt]).decision.tolist()
    [[3, 3]]
    """
    method = Model.parse(model), Rule.parse(rule), Criterion.parse(criterion)
    layers = _layers("labels", labels)
    n_experts, n_classes = _checked_sizes(len(layers), n_classes)
    shape = layers[0].shape
    levels = None if certainty is None else _layers("certainty", certainty)
    if levels is not None and (len(levels), levels[0].shape) != (n_experts, shape):
        raise InputError(f"certainty must have the shape of labels, {(n_experts, *shape)}.")
    mask = None if valid is None else _array("valid", valid, "b", "booleans")
    if mask is not None and mask.shape != shape:
        raise InputError(f"valid must have the shape of one layer, {shape}, not {mask.shape}.")
    tile = options.whole_number("tile", tile, 1, options.MAX_TILE)
    weighing = options.level_weights(certainty_weights), options.share("min_share", min_share)
    factors = 1.0 if reliability is None else _reliabilities(reliability, n_experts)
    counts = count_tiles(pixels_of(layers, levels, mask, n_classes), tile)
    weights = counts.weights(*weighing)
    weights *= factors
    fused = Fused(weights, *method)
    return FusionResult(fused, counts.index.shape, counts.index)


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
