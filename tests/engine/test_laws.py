from itertools import product

import numpy as np
import pytest

from sonarfuse import SonarFuseError, fuse_opinions
from tests.engine.support import CRITERIA, MODELS, RULES, assert_same, random_weights

METHODS = [{"model": model, "rule": rule} for model, rule in product(MODELS, RULES)]
every_method = pytest.mark.parametrize("method", METHODS, ids=lambda m: "-".join(m.values()))


def total_mass(result, rule):
    on_empty_set = result.conflict if rule == "consensus" else 0
    return result.mass.sum(axis=-1) + result.mixture + result.ignorance + on_empty_set


@every_method
def test_masses_sum_to_one(method):
    result = fuse_opinions(random_weights(1, 5, 200, 6) * 0.99, **method)
    np.testing.assert_allclose(total_mass(result, method["rule"]), 1, atol=1e-12)


@every_method
def test_order_of_experts_and_an_abstainer_change_nothing(method):
    weights = random_weights(2, 4, 100, 5)
    expected = fuse_opinions(weights, **method)
    assert_same(fuse_opinions(weights[[2, 0, 3, 1]], **method), expected)
    assert_same(fuse_opinions(np.insert(weights, [0, 2], 0, axis=0), **method), expected)


@every_method
def test_a_tile_without_opinions_is_all_ignorance(method):
    result = fuse_opinions(np.zeros((3, 4)), **method)
    assert result.ignorance == 1
    for name in ("decision", "candidates", "n_experts", "conflict", "mixture", "pl", "betp"):
        assert not getattr(result, name).any()


@every_method
@pytest.mark.parametrize("criterion", CRITERIA)
def test_32_experts_and_32_classes(method, criterion):
    weights = np.zeros((32, 2, 32))
    weights[:, 0, 31] = 2 / 3
    weights[:12, 1, 31], weights[12:16, 1, 0] = 2 / 3, 1 / 3
    result = fuse_opinions(weights, criterion=criterion, **method)
    np.testing.assert_allclose(total_mass(result, method["rule"]), 1, atol=1e-12)
    assert result.n_experts.tolist() == [32, 16]
    assert result.candidates[0] >> 31


@pytest.mark.parametrize("model", MODELS)
def test_pcr5_equals_pcr6_for_two_experts(model):
    weights = random_weights(3, 2, 300, 7)
    assert_same(*(fuse_opinions(weights, model=model, rule=rule) for rule in ("pcr5", "pcr6")))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_m3_equals_m4_under_consensus(criterion):
    weights = random_weights(4, 4, 300, 5)
    assert_same(*(fuse_opinions(weights, model=m, criterion=criterion) for m in ("M3", "M4")))


def test_reliability_scales_the_weights_and_zero_abstains():
    weights = random_weights(5, 3, 50, 4)
    result = fuse_opinions(weights, rule="pcr6", reliability=[0.5, 0, 1])
    assert_same(result, fuse_opinions([weights[0] / 2, weights[2]], rule="pcr6"))


@pytest.mark.parametrize("rule", ["dempster", "pcr6"])
def test_many_sure_experts_in_conflict_keep_their_digits(rule):
    weights = np.zeros((32, 3))
    weights[:17, 0] = weights[17:, 1] = 0.99
    result = fuse_opinions(weights, rule=rule)
    assert result.decision == 1
    assert result.betp.sum() == pytest.approx(1, abs=1e-12)
    assert total_mass(result, rule) == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize(
    ("method", "remedy"),
    [({"rule": "pcr5"}, "pcr6"), ({"model": "M5-DSmT", "criterion": "mass"}, "betp")],
)
def test_endless_enumeration_is_refused_with_a_remedy(method, remedy):
    with pytest.raises(SonarFuseError, match=remedy):
        fuse_opinions(random_weights(6, 32, 50, 32, density=1), **method)


@pytest.mark.parametrize("shape", [(2, 3), (2, 0, 3), (2, 4, 5, 3)])
@pytest.mark.parametrize("method", [{}, {"rule": "pcr5"}, {"model": "M4", "criterion": "mass"}])
def test_results_have_the_shape_of_the_tiles(shape, method):
    result = fuse_opinions(np.full(shape, 0.1), **method)
    assert (result.decision.shape, result.decision.dtype) == (shape[1:-1], np.uint8)
    assert (result.candidates.shape, result.candidates.dtype) == (shape[1:-1], np.uint32)
    assert (result.betp.shape, result.betp.dtype) == (shape[1:], np.float64)
