"""The fusion of one tile on explicit sets: slow, and short enough to check by eye."""

from collections import defaultdict
from itertools import combinations, product
from math import prod

EMPTY = frozenset()


def compositions(n_classes):
    sizes = range(1, n_classes + 1)
    return [frozenset(c) for size in sizes for c in combinations(range(n_classes), size)]


def belief_function(w, model):
    """Focal elements are sets of atoms, and every atom is a composition."""
    atoms = compositions(len(w))
    pure = frozenset(atom for atom in atoms if len(atom) == 1)
    named = frozenset(x for x in range(len(w)) if w[x] > 0)
    if model in ("M5", "M5-DSmT"):
        masses = {element({x}, atoms, model): w[x] for x in named}
    else:
        masses = {element(named, atoms, model): sum(w)}
    if 1 - sum(w) > 1e-15:
        masses[pure if model in ("M2", "M5") else frozenset(atoms)] = 1 - sum(w)
    return masses


def element(classes, atoms, model):
    if model in ("M1", "M2", "M5"):
        return frozenset([frozenset(classes)])
    return frozenset(atom for atom in atoms if atom >= classes)


def combine(sources, rule):
    fused = defaultdict(float)
    for choice in product(*(source.items() for source in sources)):
        meet = frozenset.intersection(*(focal for focal, _ in choice))
        mass = prod(m for _, m in choice)
        if meet or rule in ("consensus", "dempster"):
            fused[meet] += mass
            continue
        gather = prod if rule == "pcr5" else sum
        claims = {focal: gather(m for f, m in choice if f == focal) for focal, _ in choice}
        for focal, claim in claims.items():
            fused[focal] += mass * claim / sum(claims.values())
    kept = sum(m for focal, m in fused.items() if focal)
    if rule == "dempster" and kept > 0:
        return {focal: m / kept for focal, m in fused.items() if focal}
    return dict(fused)


def share_out(fused, weights):
    """M4 with a PCR rule, onto the frame of M5."""
    classes = range(len(weights[0]))
    atoms = compositions(len(classes))
    own = [fused.get(element({x}, atoms, "M4"), 0) for x in classes]
    shared = defaultdict(float)
    for focal, mass in fused.items():
        members = frozenset.intersection(*focal)
        if not members:
            shared[frozenset(frozenset([x]) for x in classes)] += mass
        claims = {x: own[x] for x in members}
        if not any(claims.values()):
            claims = {x: sum(w[x] for w in weights) for x in members}
        for x, claim in claims.items():
            shared[element({x}, atoms, "M5")] += mass * claim / sum(claims.values())
    return shared


def measure(fused, hypothesis, criterion):
    focals = [(focal, m) for focal, m in fused.items() if focal]
    if criterion == "mass":
        return fused.get(hypothesis, 0)
    if criterion == "bel":
        return sum(m for focal, m in focals if focal <= hypothesis)
    if criterion == "pl":
        return sum(m for focal, m in focals if focal & hypothesis)
    total = sum(m for _, m in focals)
    return total and sum(m * len(focal & hypothesis) / len(focal) for focal, m in focals) / total


def fuse(weights, model, rule, criterion):
    """At least one expert must have an opinion."""
    weights = [list(w) for w in weights if sum(w) > 0]
    classes, pcr = range(len(weights[0])), rule.startswith("pcr")
    atoms = compositions(len(classes))
    if pcr and model == "M5-DSmT":
        model = "M5"
    sources = [belief_function(w, model) for w in weights]
    fused = combine(sources, rule)
    if pcr and model == "M4":
        fused, model = share_out(fused, weights), "M5"

    free = model in ("M3", "M4", "M5-DSmT")
    with_mixtures = model in ("M1", "M2") or (free and criterion == "mass")
    scores = {
        atom: measure(fused, element(atom, atoms, model), criterion)
        for atom in atoms
        if with_mixtures or len(atom) == 1
    }
    best = max(scores.values())
    winners = [atom for atom, score in scores.items() if score >= best * (1 - 1e-9)]
    if best == 0:
        decision, candidates = 255, {x for x in classes if any(w[x] for w in weights)}
    else:
        candidates = frozenset.union(*winners)
        decision = 255 if len(winners) > 1 else 254 if len(candidates) > 1 else min(candidates) + 1
    mixtures = [] if model == "M5" else [element(a, atoms, model) for a in atoms if len(a) > 1]
    ignorance = frozenset(a for a in atoms if len(a) == 1 or model not in ("M2", "M5"))
    return {
        "decision": decision,
        "candidates": sum(1 << x for x in candidates),
        "n_experts": len(weights),
        "conflict": combine(sources, "consensus").get(EMPTY, 0),
        "mixture": sum(fused.get(mixture, 0) for mixture in mixtures),
        "ignorance": fused.get(ignorance, 0),
        **{
            name: [measure(fused, element({x}, atoms, model), name) for x in classes]
            for name in ("mass", "bel", "pl", "betp")
        },
    }
