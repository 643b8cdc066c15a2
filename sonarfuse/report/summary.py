"""A study's findings as plain data: report.json, which the page and the CSV files repeat."""

from collections.abc import Sequence
from typing import Any

from sonarfuse._base.errors import counted
from sonarfuse._base.version import __version__
from sonarfuse.annotation.legend import Legend
from sonarfuse.belief.decisions import NO_OPINION
from sonarfuse.report.maps import decision_categories
from sonarfuse.store.manifest import Expert
from sonarfuse.store.settings import Settings
from sonarfuse.study.agreement import cohen_kappa, share_agreed
from sonarfuse.study.findings import Areas, Findings, ImageFindings
from sonarfuse.study.pipeline import Study
from sonarfuse.tiles.joint import pooled

Record = dict[str, Any]

_WORST_CELLS = 3


def method_in_brief(settings: Settings, experts: Sequence[Expert]) -> str:
    who = counted(len(experts), "expert")
    if simulated := sum(expert.simulated for expert in experts):
        who += " (simulated)" if simulated == len(experts) else f" ({simulated} simulated)"
    return (
        f"{who}, {settings.model}, {settings.rule.label}, {settings.criterion}, "
        f"tiles of {settings.tile} px"
    )


def settings_record(settings: Settings, experts: Sequence[Expert]) -> Record:
    return {
        "model": settings.model.value,
        "rule": settings.rule.value,
        "criterion": settings.criterion.value,
        "tile": settings.tile,
        "certainty_weights": list(settings.certainty_weights),
        "min_share": settings.min_share,
        "experts": [expert.name for expert in experts],
        "reliability": [settings.reliability.get(expert.id, 1.0) for expert in experts],
        "simulated": [expert.simulated for expert in experts],
    }


def summarise(study: Study, findings: Findings) -> Record:
    legend = study.manifest.legend
    with_opinion = sum(image.tiles_with_opinion for image in findings.images)
    differing = findings.rules_differ
    return {
        "version": __version__,
        "project": study.folder.path.name,
        "classes": legend.class_names,
        "settings": settings_record(study.settings, study.experts),
        "tiles_with_opinion": with_opinion,
        "consensus_against_pcr5": {
            "tiles": differing,
            "share": None if differing is None else differing / max(with_opinion, 1),
        },
        "areas": _areas(findings.areas, legend),
        "pairs": _pairs(study, findings),
        "images": [_image(image, study.experts, legend) for image in findings.images],
    }


def _pairs(study: Study, findings: Findings) -> list[Record]:
    names, joint = study.manifest.legend.class_names, pooled(findings.joints)
    pairs = []
    for pair, conflict in sorted(findings.conflicts.items()):
        confusion = joint.confusion(*pair)
        pairs.append(
            {
                "experts": [study.experts[place].name for place in pair],
                "tiles": conflict.tiles,
                "total_conflict": conflict.total,
                "floor": conflict.floor,
                "ceiling": conflict.ceiling,
                "conflict_matrix": conflict.matrix.tolist(),
                "worst": [
                    {"classes": [names[x], names[y]], "conflict": float(conflict.matrix[x, y])}
                    for x, y in conflict.worst(_WORST_CELLS)
                ],
                "pixels": int(confusion.sum()),
                "agreement": share_agreed(confusion),
                "cohen_kappa": cohen_kappa(confusion),
            }
        )
    return pairs


def _image(found: ImageFindings, experts: Sequence[Expert], legend: Legend) -> Record:
    layers = zip(experts, found.coverage, found.layer_hashes, strict=True)
    return {
        "name": found.image.name,
        "rows": found.image.ground.shape[0],
        "cols": found.image.ground.shape[1],
        "sha256": found.image.sha256,
        "credit": found.image.credit,
        "tiles_with_opinion": found.tiles_with_opinion,
        "mean_conflict": found.mean_conflict,
        "areas": _areas(found.areas, legend),
        "layers": [
            {"expert": e.name, "coverage": coverage.share, "done": coverage.done, "sha256": sha}
            for e, coverage, sha in layers
        ],
    }


def _areas(areas: Areas, legend: Legend) -> list[Record]:
    names = {code: category.name for code, category in decision_categories(legend).items()}
    metres = areas.square_metres
    return [
        {
            "decision": code,
            "name": name,
            "tiles": int(areas.tiles[code]),
            "pixels": int(areas.pixels[code]),
            "share": float(areas.pixels[code] / max(areas.pixels.sum(), 1)),
            "square_metres": None if metres is None else float(metres[code]),
        }
        for code, name in {**names, NO_OPINION: "no opinion"}.items()
    ]
