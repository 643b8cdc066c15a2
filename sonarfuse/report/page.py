"""The conflict report: one HTML page, with its figures beside it as JSON and CSV."""

import base64
import json
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from sonarfuse._base.files import delivering, write_whole
from sonarfuse._base.names import file_stem
from sonarfuse._base.progress import Progress, part, steps, tracked
from sonarfuse.formats.ground import size_text
from sonarfuse.formats.sonar_image import SonarImage
from sonarfuse.formats.spreadsheet import write_csv
from sonarfuse.report.agreement import Record
from sonarfuse.report.maps import MapKind, make_map
from sonarfuse.report.page_values import page_values
from sonarfuse.report.pictures import Backdrop, as_data_address
from sonarfuse.report.stability_plot import stability_plot
from sonarfuse.report.summary import summarise
from sonarfuse.report.templates import render
from sonarfuse.store.images import check_spared, locate
from sonarfuse.study.findings import Findings
from sonarfuse.study.pipeline import ImageFusion, Study
from sonarfuse.study.simulation import simulate

MOST_MAPS = 20  # so that the page stays one that can be read, whatever the project's size
_PICTURE_SIDE = 700
_STABILITY_SAMPLES = 100_000
_MATRICES = ("conflict", "confusion")


def examine(study: Study, progress: Progress) -> tuple[Record, list[ImageFusion]]:
    """The figures, and the fusions of the images with the most conflict."""
    findings, kept = Findings(study), list[tuple[float, ImageFusion]]()
    for image, step in steps(study.images, progress):
        fusion = study.fuse(image, part(step, 0, 0.4))
        findings.add(fusion, part(step, 0.4, 1))
        kept.append((findings.images[-1].mean_conflict, fusion))
        kept = sorted(kept, key=lambda ranked: -ranked[0])[:MOST_MAPS]
    return summarise(study, findings), [fusion for _, fusion in kept]


def write_report(study: Study, out: Path, progress: Progress) -> Record:
    files = {image.id: locate(study.folder, image) for image in study.images}
    summary, fusions = examine(study, part(progress, 0, 0.75))
    figures = {
        fusion.image.name: _figure(fusion, SonarImage(files[fusion.image.id]))
        for fusion in tracked(fusions, part(progress, 0.75, 0.95))
    }
    stability = simulate(len(summary["classes"]), _STABILITY_SAMPLES, seed=0)
    summary["stability"] = asdict(stability)
    plot = stability_plot([stability], [pair["total_conflict"] for pair in summary["pairs"]])
    page = render(
        "report.html",
        **summary,
        **page_values(study, summary),
        figures=figures,
        stability_plot="data:image/png;base64," + base64.b64encode(plot).decode(),
    )
    spare = partial(check_spared, study.folder, study.manifest.all_images)
    with delivering(out, spare) as (stage, _):
        _write_tables(summary, stage)
        text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)
        write_whole(stage / "report.json", text.encode())
        write_whole(stage / "report.html", page.encode())
        _remove_old_tables(out)
    return summary


def _figure(fusion: ImageFusion, sonar: SonarImage) -> Record:
    backdrop, metres = (
        Backdrop(sonar, fusion.image, fusion.labels.validity, _PICTURE_SIDE),
        fusion.image.ground.metres,
    )
    kinds = [
        MapKind.DECISION,
        MapKind.CONFLICT,
        *([MapKind.FINAL] if fusion.labels.rulings or fusion.prediction else []),
    ]
    maps = (make_map(fusion, kind) for kind in kinds)
    return {
        "id": fusion.image.id,
        "wide": backdrop.sonar.width > 2 * backdrop.sonar.height,
        "tile_size": metres and size_text(metres, fusion.settings.tile),
        "maps": [
            {"title": m.title, "key": m.key, "picture": as_data_address(backdrop.under(m))}
            for m in maps
        ],
    }


def _table_name(kind: str, number: int, first: str, second: str) -> str:
    # Numbered, since two names can differ in ways that file names cannot.
    return f"{kind}_{number}_{file_stem(first[:24])}_{file_stem(second[:24])}.csv"


def _remove_old_tables(out: Path) -> None:
    """Those of the report that this one replaces, which would pass for its own."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # no report, or not one of ours
        for number, pair in enumerate(json.loads((out / "report.json").read_bytes())["pairs"], 1):
            for kind in _MATRICES:
                (out / _table_name(kind, number, *pair["experts"])).unlink(missing_ok=True)


def _write_tables(summary: Record, out: Path) -> None:
    classes = summary["classes"]
    for number, pair in enumerate(summary["pairs"], 1):
        first, second = pair["experts"]
        header = [f"{first} (rows) / {second} (columns)", *classes]
        for kind in _MATRICES:
            rows = ([x, *row] for x, row in zip(classes, pair[f"{kind}_matrix"], strict=True))
            write_csv(out / _table_name(kind, number, first, second), [header, *rows])
