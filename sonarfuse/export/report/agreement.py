"""Agreement and sensitivity as plain data."""

from collections.abc import Sequence
from dataclasses import asdict

from sonarfuse.analysis import agreement as measures
from sonarfuse.analysis.agreement import Agreement, AgreementFigure
from sonarfuse.analysis.conflict import Conflicts, Pair
from sonarfuse.analysis.image_figures import ImageFigures
from sonarfuse.analysis.sensitivity import Changes, total_changes
from sonarfuse.export.records.settings_record import Record
from sonarfuse.labels.legend import Certainty
from sonarfuse.maps.study import Study
from sonarfuse.store.records import Expert

_WORST_CELLS = 3
_OF_A_PAIR = {
    "agreement": measures.share_agreed,
    "cohen_kappa": measures.cohen_kappa,
    "quantity_disagreement": measures.quantity_disagreement,
    "allocation_disagreement": measures.allocation_disagreement,
}


def pair_record(agreement: Agreement, pair: Pair) -> Record:
    confusion = agreement.confusion[pair]
    record: Record = {"pixels": int(confusion.sum()), "confusion_matrix": confusion.tolist()}
    record["compound_pixels"] = agreement.left_out_of[pair]
    estimates = agreement.of_pair(pair, *_OF_A_PAIR.values(), measures.dice)
    for name, estimate in zip(_OF_A_PAIR, estimates, strict=False):
        record |= _fields(name, estimate)
    dice = estimates[len(_OF_A_PAIR) :]
    return record | {
        "dice": [estimate.value for estimate in dice],
        "dice_interval": [estimate.interval and list(estimate.interval) for estimate in dice],
    }


def overall_record(agreement: Agreement, experts: Sequence[Expert]) -> Record:
    suggested = agreement.suggested_reliability()
    return {
        **_fields("krippendorff_alpha", agreement.alpha()),
        "compound_pixels": agreement.left_out,
        "resampled": "images" if agreement.by_images else "blocks",
        "units": agreement.n_units,
        "resamples": measures.RESAMPLES,
        "experts": [
            {
                "name": expert.name,
                "suggested_reliability": suggested[place],
                "by_certainty": [_level_record(agreement, place, level) for level in Certainty],
            }
            for place, expert in enumerate(experts)
        ],
    }


def sensitivity_records(
    images: Sequence[ImageFigures], by_trust: Changes, mapped_pixels: int
) -> list[Record]:
    changes = total_changes([image.changes for image in images]) | by_trust
    no_area = {"square_metres": None} if len(images) > 1 else {}  # they may share ground
    return [
        {
            "change": kind,
            "to": name,
            "share": change and change.pixels / max(mapped_pixels, 1),
            **(asdict(change) | no_area if change else {}),
        }
        for (kind, name), change in sorted(changes.items(), key=lambda x: x[0][0] == "without")
    ]


def _level_record(agreement: Agreement, expert: int, level: Certainty) -> Record:
    estimate, pixels = agreement.by_certainty(expert, level - 1)
    return {"certainty": level.label, "pixels": pixels, **_fields("agreement", estimate)}


def _fields(name: str, estimate: AgreementFigure) -> Record:
    return {name: estimate.value, f"{name}_interval": estimate.interval and list(estimate.interval)}


def pair_records(study: Study, conflicts: Conflicts, agreement: Agreement) -> list[Record]:
    """Return the conflict and agreement of each two experts who overlap."""
    names = study.manifest.legend.class_names
    return [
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
            **pair_record(agreement, pair),
        }
        for pair, conflict in sorted(conflicts.items())
    ]
