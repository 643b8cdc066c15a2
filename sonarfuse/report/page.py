"""The conflict report: one HTML page, with its figures beside it as JSON and CSV."""

import json
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sonarfuse._base.bundled import RESOURCES
from sonarfuse._base.errors import counted
from sonarfuse._base.files import make_folder, write_whole
from sonarfuse._base.names import file_stem
from sonarfuse._base.progress import Progress, part, steps
from sonarfuse.formats.ground import size_text
from sonarfuse.formats.sonar_image import SonarImage
from sonarfuse.formats.spreadsheet import write_csv
from sonarfuse.report.maps import MapKind, decision_categories, heat_bar, is_dark, make_map
from sonarfuse.report.pictures import Backdrop, as_data_address
from sonarfuse.report.summary import Record, method_in_brief, summarise
from sonarfuse.store.images import locate
from sonarfuse.study.coverage import percent
from sonarfuse.study.findings import Findings
from sonarfuse.study.pipeline import ImageFusion, Study

PAGE = "report.html"


def write_report(study: Study, out: Path, progress: Progress) -> Record:
    # Pictures shrink as images multiply, so that the page stays one that a browser can open.
    side = int(np.clip(3000 / np.sqrt(len(study.images)), 260, 800))
    findings, figures = Findings(), []
    for image, step in steps(study.images, progress):
        sonar = SonarImage(locate(study.folder, image))
        fusion = study.fuse(image, part(step, 0, 0.4))
        findings.add(fusion, part(step, 0.4, 0.8))
        figures.append(_figure(fusion, Backdrop(sonar, fusion.labels, side)))
    summary = summarise(study, findings)
    make_folder(out)
    _remove_old_tables(out)
    _write_tables(summary, out)
    text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)
    write_whole(out / "report.json", text.encode())
    write_whole(out / PAGE, _render(study, summary, figures).encode())
    return summary


def _figure(fusion: ImageFusion, backdrop: Backdrop) -> Record:
    decision, conflict = (make_map(fusion, kind) for kind in (MapKind.DECISION, MapKind.CONFLICT))
    metres = fusion.image.ground.metres
    return {
        "wide": backdrop.sonar.width > 2 * backdrop.sonar.height,
        "decision": as_data_address(backdrop.under(decision)),
        "conflict": as_data_address(backdrop.under(conflict)),
        "key": decision.key,
        "bar": conflict.key,
        "tile_size": metres and size_text(metres, fusion.settings.tile),
    }


def _table_name(number: int, first: str, second: str) -> str:
    # Numbered, since two names can differ in ways that file names cannot.
    return f"conflict_{number}_{file_stem(first[:24])}_{file_stem(second[:24])}.csv"


def _remove_old_tables(out: Path) -> None:
    """Those of the report that this one replaces, which would pass for its own."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # no report, or not one of ours
        for number, pair in enumerate(json.loads((out / "report.json").read_bytes())["pairs"], 1):
            (out / _table_name(number, *pair["experts"])).unlink(missing_ok=True)


def _write_tables(summary: Record, out: Path) -> None:
    classes = summary["classes"]
    for number, pair in enumerate(summary["pairs"], 1):
        first, second = pair["experts"]
        name = _table_name(number, first, second)
        rows = ([x, *row] for x, row in zip(classes, pair["conflict_matrix"], strict=True))
        write_csv(out / name, [[f"{first} (rows) / {second} (columns)", *classes], *rows])


def _render(study: Study, summary: Record, figures: list[Record]) -> str:
    # One scale for every matrix, so that their colours can be compared.
    heat = heat_bar(max((np.max(pair["conflict_matrix"]) for pair in summary["pairs"]), default=0))

    def heat_style(value: float) -> str:
        colour = heat.of(np.array(value))
        return f"background:#{colour.tobytes().hex()};color:{'#fff' if is_dark(colour) else '#111'}"

    environment = Environment(
        loader=FileSystemLoader(RESOURCES / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, counted=counted, heat_style=heat_style)
    return environment.get_template("report.html").render(
        **summary,
        figures=figures,
        heat=heat,
        categories=decision_categories(study.manifest.legend),
        method=method_in_brief(study.settings, study.experts),
        rule_label=study.settings.rule.label,
        today=date.today().isoformat(),
    )
