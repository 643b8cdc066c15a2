"""The survey's figures as plain data: survey.json, and the key ``survey`` of report.json."""

from collections.abc import Collection, Sequence

from sonarfuse._base.progress import Progress
from sonarfuse._base.version import __version__
from sonarfuse.analysis.accuracy.assessment import Assessment
from sonarfuse.analysis.findings import Findings
from sonarfuse.analysis.survey_map import SurveyMap
from sonarfuse.engine.belief.decisions import NO_OPINION
from sonarfuse.export.pictures.maps import decision_categories
from sonarfuse.export.records.accuracy import accuracy_record, assessments_of
from sonarfuse.export.records.disputes import dispute_record, ruling_record
from sonarfuse.export.records.fill import fill_record
from sonarfuse.export.records.settings_record import Record, survey_record
from sonarfuse.export.records.trust import change_record, trust_record
from sonarfuse.export.report.agreement import overall_record, pair_records
from sonarfuse.geo.crs import crs_code, crs_name
from sonarfuse.store.details import TEXTS


def map_record(whole: SurveyMap, assessments: Sequence[Assessment], progress: Progress) -> Record:
    """Return the settings, the grid, the areas and the accuracy of the survey's map."""
    legend, areas = whole.study.manifest.legend, whole.patches.areas
    categories, smooth = decision_categories(legend), whole.study.settings.smooth
    least = whole.study.settings.min_area * (1 - 1e-9)  # however a patch's cells add up
    small = (whole.patches.totals["area"] < least) & (whole.patches.codes != NO_OPINION)
    return {
        "version": __version__,
        "settings": survey_record(whole.study, whole.plan),
        "details": {name: getattr(whole.study.manifest.details, name) for name in TEXTS},
        "classes": legend.class_names,
        "crs": crs_code(whole.plan.crs),
        "crs_name": crs_name(whole.plan.crs),
        "cell": whole.plan.cell,
        "areas_m2": {category.name: float(areas[code]) for code, category in categories.items()},
        "seen_m2": float(areas.sum()),
        "unmapped_m2": float(areas[NO_OPINION]),
        "ruled_m2": float(whole.patches.totals["ruled"].sum()),
        "model_labelled_m2": float(whole.patches.totals["by_model"].sum()),
        "fill": fill_record(whole.study.settings, whole.fill),
        "merged_m2": whole.patches.merged_area,
        "small_patches": int(small.sum()),
        "smoothed_m2": whole.polygons(progress).smoothed_area if smooth else 0.0,
        "accuracy": accuracy_record(assessments),
        "trust": trust_record(whole.study),
    }


def findings_record(
    whole: SurveyMap,
    findings: Findings,
    outdated_rulings: Collection[str],
    stratified: bool,
    progress: Progress,
) -> Record:
    """Return what the report says of the survey."""
    totals = findings.dispute_totals
    study, (width, height) = whole.study, whole.plan.lattice.metres
    return {
        **map_record(whole, assessments_of(whole, stratified), progress),
        "overlap_m2": findings.overlap,
        "changed_by_trust": change_record(findings.changed_by_trust),
        "agreement": overall_record(findings.agreement, study.experts),
        "pairs": pair_records(study, findings.conflicts, findings.agreement),
        "repeatability": {
            expert.name: {
                "share": same / twice if twice else None,
                "painted_twice_m2": twice * width * height,
                "compound_m2": left_out * width * height,
            }
            for expert, (twice, same, left_out) in zip(
                study.experts, findings.repeats.tolist(), strict=True
            )
        },
        "disputes": {
            **{name: totals[name] for name in ("interiors", "slivers", "settled")},
            "square_metres": totals["pixels"] * width * height,
            "open": [dispute_record(study.folder, d) for d in findings.open_disputes],
        },
        "rulings": [
            ruling_record(
                study.folder, study.manifest, ruling, ruling.id in outdated_rulings, whole.plan.crs
            )
            for ruling in study.manifest.rulings
            if ruling.ground
        ],
    }
