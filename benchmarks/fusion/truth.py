"""Error against a known truth, with simulated experts"""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import SimpleITK

from benchmarks.fusion.labels import staple
from benchmarks.inputs.panels import CLASSES, SIDE, Panel
from benchmarks.inputs.scenes import FRAGMENTED, SMOOTH, readings
from benchmarks.measuring import head, ms, row, seconds
from sonarfuse import fuse_labels
from sonarfuse._base.arrays import Array, Bools, Bytes
from sonarfuse._base.box import Box
from sonarfuse.analysis.agreement import Agreement, AgreementSums
from sonarfuse.engine.tiles.encoding import pixels_of
from sonarfuse.engine.tiles.joint import count_jointly

SEEDS = range(7000, 7010)  # the method's constants were chosen on others
VOTE, STAPLE, STATED, LEARNED = "Majority vote", "MultiLabelSTAPLE", "Stated trust", "Learned trust"
TRUSTS = {STATED: {}, LEARNED: {"trust": "learned"}}
METHODS = {
    **TRUSTS,
    "Equal certainty weights": {"certainty_weights": (0.5,) * 3},
    **{f"M5, {rule}": {"rule": rule} for rule in ("dempster", "pcr5", "pcr6")},
    **{f"{model}, consensus": {"model": model} for model in ("M1", "M2", "M3", "M4", "M5-DSmT")},
    "M4, pcr5": {"model": "M4", "rule": "pcr5"},
}
PANELS = {
    "Informative certainty": Panel(),
    "Random certainty": Panel(informative=False),
    "200 tiles only": Panel(shape=(320, 640)),
    "200 tiles, random certainty": Panel(shape=(320, 640), informative=False),
    "The careless one is always sure": Panel(always_sure=True),
    "Each is weak in two classes": Panel(weak=True),
    "Three classes are rare": Panel(rare=True),
    "The careless one is copied": Panel(copied=True),
}
Errors = dict[str, float]


def _pooled(by_pixel: Bools, tile: int) -> Bools:
    """Return each tile's commonest classes."""
    n, rows, _ = by_pixel.shape
    return _commonest(by_pixel.reshape(n, rows // tile, tile, -1, tile).sum(axis=(2, 4)))


def _commonest(scores: Array) -> Bools:
    return scores == scores.max(axis=0)


def _one_hot(labels: Bytes) -> Bools:
    return labels == CLASSES[:, None, None]


def _error(chosen: Bools, true: Bools) -> float:
    """Per cent. A tie or a mixture scores as a draw by lot among its classes."""
    return 100 * (1 - np.mean((chosen & true).any(axis=0) / chosen.sum(axis=0)))


def _suggested_reliability(labels: Bytes) -> list[float | None]:
    agreement = Agreement(len(labels), len(CLASSES), 1)
    joint = count_jointly(pixels_of([*labels], None, None, 7), Box(0, 0, SIDE, SIDE))
    agreement.add(AgreementSums.of([joint]))
    return agreement.suggested_reliability()


def _trial(truth: Bytes, labels: Bytes, certainty: Bytes, tile: int, methods: dict) -> Errors:
    true = _pooled(_one_hot(truth), tile)
    stapled = SimpleITK.GetArrayFromImage(staple([*map(SimpleITK.GetImageFromArray, labels)]))
    undecided = ~np.isin(stapled, CLASSES)
    votes = _commonest(sum(_one_hot(layer).astype(np.uint8) for layer in labels))
    errors = {
        "Best single expert": min(_error(_pooled(_one_hot(x), tile), true) for x in labels),
        VOTE: _error(_pooled(votes, tile), true),
        STAPLE: _error(_pooled(_one_hot(stapled) | undecided, tile), true),
    }
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        for name, options in methods.items():
            sets = fuse_labels(labels, certainty, n_classes=7, tile=tile, **options).candidates
            errors[name] = _error(sets >> (CLASSES[:, None, None] - 1) & 1 > 0, true)
    return errors | {"warned": float(bool(said))}


def _mean(trials: Iterable[Errors]) -> Errors:
    trials = list(trials)
    return {name: float(np.mean([trial[name] for trial in trials])) for name in trials[0]}


def _by_method() -> None:
    columns = {}
    for panel in (Panel(), Panel(informative=False)):
        read = [panel.read(seed) for seed in SEEDS]
        suggested = [
            {"Suggested reliability": {"reliability": _suggested_reliability(x[1])}} for x in read
        ]
        for tile in (1, 32):
            title = f"Tile {tile}, certainty {'informative' if panel.informative else 'noise'}"
            trials = zip(read, suggested, strict=True)
            columns[title] = _mean(_trial(*one, tile, METHODS | more) for one, more in trials)
    head("Error, %", *columns)
    for name in (name for name in columns[title] if name != "warned"):
        row(name, *(f"{errors[name]:.1f}" for errors in columns.values()))


def _by_panel() -> None:
    names = VOTE, STAPLE, STATED, LEARNED
    head("Error at tile 32, %, with 3 / 5 experts", *names, "Warned of copying")
    for title, panel in PANELS.items():
        sizes = [replace(panel, n_experts=n) for n in (3, 5)]
        means = [_mean(_trial(*one.read(seed), 32, TRUSTS) for seed in SEEDS) for one in sizes]
        errors = (" / ".join(f"{mean[name]:.1f}" for mean in means) for name in names)
        row(title, *errors, " / ".join(f"{mean['warned']:.0%}" for mean in means))


def _cost() -> None:
    head("Five layers of 4096²", STATED, LEARNED, "Ratio")
    for title, patch in (("Smooth", SMOOTH), ("Fragmented", FRAGMENTED)):
        labels, certainty = readings(5, patch)
        for tile, repeats in ((32, 7), (1, 2)):
            fuse = partial(fuse_labels, labels, certainty, tile=tile)
            times = [seconds(lambda f=fuse, o=o: f(**o).decision, repeats) for o in TRUSTS.values()]
            row(f"{title}, tile {tile}", *map(ms, times), f"{times[1] / times[0]:.2f}")


def run() -> None:
    _cost()
    _by_panel()
    _by_method()
