"""The engine beside a reference on the same inputs, as ratios within one run."""

import time
from collections.abc import Callable

import numpy as np
from evidencelib import Frame

from sonarfuse import fuse_labels, fuse_opinions
from sonarfuse._base.arrays import Array

RNG = np.random.default_rng(0)


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The best of a few runs, so that compiling and other programs do not count."""
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def opinions(n_experts: int, n_tiles: int, most_classes: int) -> Array:
    weights = RNG.dirichlet(np.ones(8), (n_experts, n_tiles))[..., :7]
    ranks = RNG.random(weights.shape).argsort(axis=2)
    kept = 7 if most_classes == 7 else RNG.integers(1, most_classes + 1, (n_experts, n_tiles, 1))
    return weights * (ranks < kept)


def with_evidencelib(weights: Array, rule: str) -> Array:
    frame = Frame.dst(list("ABCDEFG"))
    classes = frame.symbols()
    masses = []
    for tile in np.moveaxis(weights, 1, 0):
        first, *others = [
            frame.mass({**dict(zip(classes, w, strict=True)), frame.total: 1 - w.sum()})
            for w in tile
        ]
        fused = getattr(first, "smets" if rule == "consensus" else rule)(*others)
        masses.append([fused.mass(x) for x in classes])
    return np.array(masses)


def against_evidencelib(rule: str, most_classes: int) -> float:
    many, few = 50_000, 200
    weights = opinions(3, many, most_classes)
    theirs = with_evidencelib(weights[:, :few], rule)
    np.testing.assert_allclose(fuse_opinions(weights, rule=rule).mass[:few], theirs, atol=1e-10)
    slow = seconds(lambda: with_evidencelib(weights[:, :few], rule), 2) / few
    return slow / (seconds(lambda: fuse_opinions(weights, rule=rule).betp) / many)


def growth_of_pcr6() -> float:
    few, many = opinions(8, 500, 7), opinions(32, 500, 7)
    return seconds(lambda: fuse_opinions(many, rule="pcr6")) / seconds(
        lambda: fuse_opinions(few, rule="pcr6")
    )


def against_reading() -> float:
    def patches(n_values: int) -> Array:
        coarse = RNG.integers(1, n_values + 1, (3, 14, 14), dtype=np.uint8)
        return coarse.repeat(300, axis=1).repeat(300, axis=2)[:, :4096, :4096].copy()

    labels, certainty = patches(7), patches(3)

    def fuse() -> object:
        result = fuse_labels(labels, certainty)
        return result.decision, result.conflict

    return seconds(fuse) / seconds(lambda: (labels.max(), certainty.max()))


if __name__ == "__main__":
    for rule, most in (("consensus", 7), ("pcr5", 2), ("pcr6", 2)):
        print(f"{rule}: {against_evidencelib(rule, most):,.0f} times as fast as evidencelib")
    print(f"pcr6: 32 experts take {growth_of_pcr6():.1f} times as long as 8")
    print(f"fuse_labels: {against_reading():.1f} times as long as reading its arrays once")
