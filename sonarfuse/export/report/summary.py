"""A study's findings as plain data: report.json, which the page and the CSV files repeat."""

from collections.abc import Sequence

import numpy as np

from sonarfuse._base.version import __version__
from sonarfuse.analysis.findings import Findings
from sonarfuse.analysis.image_figures import Areas, ImageFigures
from sonarfuse.engine.belief.decisions import NO_OPINION
from sonarfuse.export.pictures.maps import decision_categories
from sonarfuse.export.records.disputes import dispute_record, ruling_record
from sonarfuse.export.records.fill import fill_record
from sonarfuse.export.records.settings_record import Record, study_record
from sonarfuse.export.records.trust import trust_record
from sonarfuse.export.report.agreement import overall_record, pair_records, sensitivity_records
from sonarfuse.labels.legend import Certainty, Legend
from sonarfuse.maps.study import Study
from sonarfuse.store.records import Expert


def summarise(study: Study, findings: Findings, images: Sequence[ImageFigures]) -> Record:
    """Return what report.json holds."""
    legend, levels_used = study.manifest.legend, np.any([x.levels_used for x in images], axis=0)
    outdated = {ruling for image in images for ruling in image.outdated_rulings}
    hashes = {ruling: sha for image in images for ruling, sha in image.ruling_hashes.items()}
    n_tiles = sum(image.tiles_with_opinion for image in images)
    n_pixels, by_id = sum(x.mapped_pixels for x in images), {x.id: x for x in study.images}
    return {
        "version": __version__,
        "project": study.folder.path.name,
        "classes": legend.class_names,
        "settings": study_record(study),
        "certainties": [level.label for level in Certainty if levels_used[level - 1]],
        "tiles_with_opinion": n_tiles,
        "mapped_pixels": n_pixels,
        "compared_pixels": sum(image.compared_pixels for image in images),
        "ruled_pixels": sum(image.ruled_pixels for image in images),
        "model_labelled_pixels": sum(image.model_labelled_pixels for image in images),
        "fill": fill_record(study.settings, np.sum([image.fill for image in images], axis=0)),
        "agreement": overall_record(findings.agreement, study.experts),
        "sensitivity": sensitivity_records(images, findings.by_trust, n_pixels),
        "trust": trust_record(study),
        "pairs": pair_records(study, findings.conflicts, findings.agreement),
        "disputes": {
            **findings.dispute_totals,
            "open": [dispute_record(study.folder, dispute) for dispute in findings.open_disputes],
        },
        "rulings": [
            ruling_record(study.folder, study.manifest, r, r.id in outdated)
            | {"sha256": hashes.get(r.id)}
            for r in study.manifest.rulings
            if r.image in by_id
        ],
        "images": [_image(image, study.experts, legend) for image in images],
    }


def _image(found: ImageFigures, experts: Sequence[Expert], legend: Legend) -> Record:
    layers = zip(experts, found.coverage, found.layer_hashes, strict=True)
    return {
        "name": found.image.name,
        "rows": found.image.ground.shape[0],
        "cols": found.image.ground.shape[1],
        "sha256": found.image.sha256,
        "exclusion_sha256": found.exclusion_hash,
        "credit": found.image.credit,
        "tiles_with_opinion": found.tiles_with_opinion,
        "mean_conflict": found.mean_conflict,
        "areas": _areas(found.areas, legend),
        "final_areas": _areas(found.final_areas, legend),
        "layers": [
            {
                "expert": e.name,
                "coverage": coverage.share,
                "done": coverage.done,
                "assisted": coverage.assisted,
                "sha256": sha,
            }
            for e, coverage, sha in layers
        ],
    }


def _areas(areas: Areas, legend: Legend) -> list[Record]:
    names = {code: category.name for code, category in decision_categories(legend).items()}
    metres = areas.square_metres
    amounts = areas.pixels if metres is None else metres  # a line's pixels differ in ground area
    return [
        {
            "decision": code,
            "name": name,
            "tiles": int(areas.tiles[code]),
            "pixels": int(areas.pixels[code]),
            "share": float(amounts[code] / (amounts.sum() or 1)),
            "square_metres": None if metres is None else float(metres[code]),
        }
        for code, name in {**names, NO_OPINION: legend.apart("no opinion")}.items()
    ]
