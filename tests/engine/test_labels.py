import numpy as np
import pytest

from sonarfuse import SonarFuseError, fuse_labels, fuse_opinions
from tests.engine.support import assert_same


def slow_weights(labels, certainty, valid, tile, n_classes, min_share):
    level_weights = np.array([0, 2 / 3, 1 / 2, 1 / 3])
    n_experts, n_rows, n_cols = labels.shape
    weights = np.zeros((n_experts, -(-n_rows // tile), -(-n_cols // tile), n_classes))
    for expert, row, col, x in np.ndindex(weights.shape):
        at = np.s_[row * tile : (row + 1) * tile, col * tile : (col + 1) * tile]
        painted, n = (labels[expert][at] == x + 1) & valid[at], valid[at].sum()
        if n and painted.sum() / n >= min_share:
            weights[expert, row, col, x] = level_weights[certainty[expert][at][painted]].sum() / n
    return weights


@pytest.mark.parametrize(("tile", "min_share"), [(1, 0), (5, 0.2), (8, 0), (32, 0.1), (256, 0)])
@pytest.mark.parametrize("with_no_data", [False, True])
def test_counting_matches_a_slow_twin(tile, min_share, with_no_data, monkeypatch):
    monkeypatch.setattr("sonarfuse.engine.tiles.counting._PIXELS_IN_A_BLOCK", 300)
    rng = np.random.default_rng(tile)
    labels = rng.integers(0, 5, (3, 4, 5)).repeat(11, axis=1).repeat(9, axis=2)
    labels[rng.random(labels.shape) < 0.005] = 2
    certainty = rng.integers(1, 4, (3, 2, 3)).repeat(22, axis=1).repeat(15, axis=2)
    valid = np.ones(labels.shape[1:], bool)
    if with_no_data:
        valid[:9, :17] = valid[20:23] = False
    result = fuse_labels(
        labels,
        certainty,
        n_classes=4,
        tile=tile,
        min_share=min_share,
        valid=valid if with_no_data else None,
    )
    assert_same(result, fuse_opinions(slow_weights(labels, certainty, valid, tile, 4, min_share)))


def test_a_full_tile_of_256_does_not_overflow():
    assert fuse_labels([np.ones((256, 256), np.uint8)], tile=256).mass[0, 0, 0] == 2 / 3
    all_but_one = np.ones((256, 256), np.uint8)
    all_but_one[9, 9] = 2
    mass = fuse_labels([all_but_one], tile=256, certainty_weights=(1, 1, 1)).mass
    assert (mass[0, 0, :2] * 65536).tolist() == [65535, 1]


@pytest.mark.parametrize("junk", [0, -7, 300])
def test_certainty_is_ignored_where_unpainted(junk):
    result = fuse_labels([[[0, 2]]], [[[junk, 3]]], tile=2)
    assert result.mass[0, 0].tolist() == pytest.approx([0, 1 / 6, 0, 0, 0, 0, 0])


def test_inputs_are_not_changed():
    labels, weights = np.ones((2, 4, 4), np.uint8), np.full((1, 1, 2), 0.25)
    fuse_labels(labels, labels)
    fuse_opinions(weights, reliability=[0.5])
    assert (labels == 1).all()
    assert (weights == 0.25).all()


ONES = np.ones((2, 4, 4), int)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fuse_labels(ONES * 8), "holds 8"),
        (lambda: fuse_labels(ONES * 257), "holds 257"),
        (lambda: fuse_labels(-ONES), "holds -1"),
        (lambda: fuse_labels(ONES * 1.5), "integers"),
        (lambda: fuse_labels(ONES[0]), "2-D"),
        (lambda: fuse_labels([]), "2-D"),
        (lambda: fuse_labels(None), "integers"),
        (lambda: fuse_labels([ONES[0], ONES[0, :2]]), "one shape"),
        (lambda: fuse_labels(np.ma.masked_equal(ONES, 1)), "masked"),
        (lambda: fuse_labels(ONES, ONES * 0), "certainty holds 0"),
        (lambda: fuse_labels(ONES, ONES[:1]), "shape of labels"),
        (lambda: fuse_labels(ONES, valid=np.ones((2, 2), bool)), "valid"),
        (lambda: fuse_labels(ONES, tile=0), "tile"),
        (lambda: fuse_labels(ONES, tile=2.5), "tile"),
        (lambda: fuse_labels(ONES, n_classes=33), "classes"),
        (lambda: fuse_labels(ONES, min_share=float("nan")), "min_share"),
        (lambda: fuse_labels(ONES, certainty_weights=(1, 0.5, 0)), "certainty weights"),
        (lambda: fuse_labels(ONES, reliability=[1]), "reliability"),
        (lambda: fuse_labels(ONES, model="M6"), "M5-DSmT"),
        (lambda: fuse_opinions([[0.7, 0.7]]), "more than 1"),
        (lambda: fuse_opinions([[np.nan, 0]]), "NaN"),
        (lambda: fuse_opinions([[np.inf, 0]]), "more than 1"),
        (lambda: fuse_opinions([[0.1], [0.1, 0.2]]), "rectangular"),
        (lambda: fuse_opinions([0.1, 0.2]), "shape"),
        (lambda: fuse_opinions(np.zeros((33, 2))), "experts"),
        (lambda: fuse_opinions([[0.1, 0.2]], rule=None), "rule"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        call()
    assert isinstance(caught.value, SonarFuseError)


@pytest.mark.parametrize(
    "stored",
    [np.asfortranarray, lambda a: a.astype(">i2"), lambda a: a.astype(np.uint64)[:, ::-1][:, ::-1]],
)
@pytest.mark.parametrize("tile", [1, 16])
def test_any_layout_of_integers_with_every_class_on_a_tile(stored, tile):
    rng = np.random.default_rng(0)
    labels, certainty = rng.integers(0, 33, (2, 9, 20), np.uint8), rng.integers(1, 4, (2, 9, 20))
    weights = slow_weights(labels, certainty, np.ones((9, 20), bool), tile, 32, 0)
    for given in (labels, stored(labels)):
        result = fuse_labels(given, stored(certainty), n_classes=32, tile=tile)
        assert_same(result, fuse_opinions(weights))


@pytest.mark.parametrize("wrong", [257, -255, 86])
def test_a_value_that_would_wrap_round_in_a_byte_is_refused(wrong):
    with pytest.raises(SonarFuseError, match=f"labels holds {wrong}"):
        fuse_labels([[[1, wrong]]])
    with pytest.raises(SonarFuseError, match=f"certainty holds {wrong}"):
        fuse_labels([[[1, 1]]], [[[1, wrong]]])
