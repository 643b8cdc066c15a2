import numpy as np
import pytest
from evidencelib import Frame

from sonarfuse import fuse_opinions
from tests.engine import twin
from tests.engine.support import CRITERIA, MODELS, RULES, random_weights


def assert_matches_twin(weights, model, rule, criterion):
    result = fuse_opinions(weights, model=model, rule=rule, criterion=criterion)
    for tile in range(weights.shape[1]):
        for name, expected in twin.fuse(weights[:, tile], model, rule, criterion).items():
            assert getattr(result, name)[tile] == pytest.approx(expected, abs=1e-11), (name, tile)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("model", MODELS)
def test_kernels_match_the_set_based_twin(model, rule):
    for seed, criterion in enumerate(CRITERIA):
        for n_experts, n_classes in [(1, 3), (2, 2), (3, 4), (4, 3)]:
            weights = random_weights(seed, n_experts, 12, n_classes)
            assert_matches_twin(weights, model, rule, criterion)


@pytest.mark.parametrize(("model", "n_experts"), [("M5", 6), ("M1", 12), ("M2", 12)])
@pytest.mark.parametrize("scale", [1, 1e-4])
def test_integrated_pcr6_matches_enumeration(model, n_experts, scale):
    weights = random_weights(5, n_experts, 2, 3, density=1 if model == "M5" else 0.75) * scale
    assert_matches_twin(weights, model, "pcr6", "betp")


@pytest.mark.parametrize("rule", RULES)
def test_m5_matches_evidencelib(rule):
    frame = Frame.dst(list("ABCD"))
    a, b, c, d = classes = frame.symbols()
    weights = random_weights(7, 3, 20, 4, density=0.9) * 0.95
    result = fuse_opinions(weights, rule=rule)
    for tile in range(20):
        first, *others = [
            frame.mass({**dict(zip(classes, w, strict=True)), a | b | c | d: 1 - w.sum()})
            for w in weights[:, tile]
        ]
        fused = getattr(first, "smets" if rule == "consensus" else rule)(*others)
        assert result.mass[tile] == pytest.approx([fused.mass(x) for x in classes], abs=1e-12)
        assert result.pl[tile] == pytest.approx([fused.plausibility(x) for x in classes])


def test_m5_dsmt_matches_evidencelib():
    frame = Frame.dsmt(list("ABC"))
    a, b, c = classes = frame.symbols()
    weights = random_weights(8, 3, 10, 3, density=0.9) * 0.95
    result = fuse_opinions(weights, model="M5-DSmT")
    for tile in range(10):
        first, *others = [
            frame.mass({**dict(zip(classes, w, strict=True)), a | b | c: 1 - w.sum()})
            for w in weights[:, tile]
        ]
        fused = first.dsmc(*others)
        np.testing.assert_allclose(result.bel[tile], [fused.belief(x) for x in classes])
        np.testing.assert_allclose(result.betp[tile], [fused.pignistic_of(x) for x in classes])
