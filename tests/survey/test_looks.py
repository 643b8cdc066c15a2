"""The kernel that averages looks, against the definition."""

import numpy as np
import pytest

from sonarfuse.engine.tiles.looks import Look, count_looks
from sonarfuse.labels.legend import Legend

LEGEND = Legend.of(["rock", "shadow", "sand"])
HIDES = np.array([False, True, False])


def counted_at(here, origin):
    """Return by expert the (code, quality) of each look that counts at a point."""
    said = [
        (e, i, int(look.codes[origin, e, at][0]), look.quality[at][0])
        for i, look, at in here
        for e in range(2)
        if look.codes[origin, e, at][0]
    ]
    clear = {i for _, i, code, _ in said if not HIDES[(code - 1) // 3]}
    said = [x for x in said if not (HIDES[(x[2] - 1) // 3] and clear - {x[1]})]
    return [[(code, q) for who, _, code, q in said if who == e] for e in range(2)]


@pytest.mark.parametrize("seed", range(48))
def test_the_counts_are_those_of_the_definition(seed):
    rng, n, cells, origins = np.random.default_rng(seed), 1 + seed % 3, (3, 4), 1 + seed // 12 % 2
    looks = []
    for _ in range(1 + seed % 4):
        points = np.flatnonzero(rng.random(12 * n * n) < 0.7).astype(np.int32)
        quality = rng.uniform(0.1, 1, len(points)).astype(np.float32)
        codes = rng.integers(0, 10, (origins, 2, len(points)), np.uint8)
        codes *= rng.random(codes.shape) < rng.random()
        if seed >= 24:  # as in real paint, most looks and most neighbours say the same
            usual = np.random.default_rng(seed).integers(0, 10, (origins, 2, 12 * n * n), np.uint8)
            codes = np.where(rng.random(len(points)) < 0.9, usual[..., points // 9], codes)
        looks.append(Look(points, quality, codes))
    found = count_looks(
        looks, cells, n, (origins, 2), LEGEND.slot_of_code, LEGEND.label_sets, LEGEND.hiding
    )

    shares, repeats = np.zeros((*cells, origins, 2, 9)), np.zeros((2, 2))
    seen, painted, best = np.zeros(cells), np.zeros(cells), np.zeros_like(found.best)
    differing, images = np.zeros((*cells, 2)), np.zeros((*cells, len(looks)), bool)
    for point in range(12 * n * n):
        row, col = divmod(point, 4 * n)
        cell = row // n, col // n
        here = [
            (i, look, look.points == point) for i, look in enumerate(looks) if point in look.points
        ]
        seen[cell] += bool(here)
        images[cell][[i for i, *_ in here]] = True
        origin = 0 if any(counted_at(here, 0)) else origins - 1
        painted[cell] += any(counted_at(here, origin))
        for e, said in enumerate(counted_at(here, origin)):
            for code, q in said:
                shares[cell][origin, e, code - 1] += q / sum(q for _, q in said)
            best[origin, e, row, col] = max(said, key=lambda x: x[1], default=[0])[0]
            if origin == 0:
                n_classes = len({(code - 1) // 3 for code, _ in said})
                repeats[e] += (len(said) > 1) * np.array([1, n_classes == 1])
                differing[cell][e] += n_classes > 1
    shares[2 * painted < seen] = 0
    assert np.array_equal(found.best, best)
    assert np.allclose(found.rows, np.c_[shares.reshape(12, -1), seen.ravel()], atol=1e-5)
    assert np.array_equal(found.n_looks, images.sum(axis=2))
    assert np.array_equal(found.repeats[:, :2], repeats)
    assert np.array_equal(found.split > 0, 2 * differing.max(axis=2) > seen)
