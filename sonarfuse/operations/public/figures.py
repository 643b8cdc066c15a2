"""Operations that measure how the experts agree and differ."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from sonarfuse._base.errors import InputError, counted
from sonarfuse._base.progress import Progress, part, silent, steps
from sonarfuse.operations.declaration import AsCommand, Flag
from sonarfuse.operations.outcome import Outcome, Printed, after_change
from sonarfuse.operations.parameters import (
    ImageNames,
    OutFolder,
    PathLike,
    SurveyOptions,
    indented,
)

if TYPE_CHECKING:
    from sonarfuse.store.folder import Folder


@AsCommand("Reporting")
def report(
    folder: "Folder",
    out: OutFolder,
    *,
    stratified: bool = False,
    progress: Progress = silent,
    **options: Unpack[SurveyOptions],
) -> Outcome[dict[str, Any]]:
    """Write the conflict report. Its files are report.html, report.json and the matrices.

    An option that is omitted takes the project's setting.

    Parameters
    ----------
    out : path
        The folder to write to. Earlier results of `report` there are replaced, but no file that you
        made or changed is lost.
    stratified : bool
        For samples that were drawn by class, but not by `plan`: weigh them by today's map.

    Returns
    -------
    dict
        What report.json holds.

    Examples
    --------
    >>> len(Project.demo("demo").report("report", images=["simulated-scene"])["pairs"])
    3
    """
    from sonarfuse.export.report.page import write_report
    from sonarfuse.operations.options import SURVEY_KEYWORDS, study_of
    from sonarfuse.operations.results.results_folder import results_folder

    study, out = study_of(folder, options, (*SURVEY_KEYWORDS, "stratified")), Path(out)
    with results_folder(folder, out, "report") as results:
        found = write_report(study, results.stage, bool(stratified), progress)
    warnings = [*found.warnings, *results.warnings]
    return Outcome(found.summary, warnings, report_lines(found.summary, out))


def report_lines(summary: dict[str, Any], out: Path) -> Iterator[Printed]:
    """Yield the gist of a report, and where it is."""
    tiles, contacts = counted(summary["tiles_with_opinion"], "tile"), summary["contacts"]
    if summary["tiles_with_opinion"] or not contacts:
        yield f"Fused {tiles} of {counted(len(summary['images']), 'image')}."
    if contacts:
        kinds = ", ".join(f"{kind} {n:,}" for kind, n in contacts["counts"].items() if n)
        yield f"Fused {counted(contacts['picks'], 'pick')} into contacts: {kinds}."
    pickers = contacts["experts"] if contacts else []
    if any(summary["settings"]["simulated"]) or any(own["simulated"] for own in pickers):
        yield "The project has simulated layers, which no person painted."
    if summary["pairs"] and (summary["tiles_with_opinion"] or not contacts):
        figures = ("floor", "total_conflict", "ceiling")
        rows = [
            [" and ".join(pair["experts"]), *(f"{pair[figure]:.4f}" for figure in figures)]
            for pair in summary["pairs"]
        ]
        yield [["Pair", "Floor", "Conflict", "Ceiling"], *rows]
    rules = [x["share"] for x in summary["sensitivity"] if x["change"] == "rule" and x["share"]]
    if rules:
        yield f"Another rule would change up to {100 * max(rules):.2f} % of the map."
    yield f"Report: {out / 'report.html'}"


@AsCommand("Finding disputes", as_json=indented)
def disputes(
    folder: "Folder",
    *,
    images: ImageNames = None,
    survey: bool = False,
    progress: Progress = silent,
) -> Outcome[list[dict[str, Any]]]:
    """List the areas on which experts favour different classes.

    Parameters
    ----------
    images : list of str, optional
        Only these images.
    survey : bool
        List those of the survey, which cross images, instead of each image's.

    Returns
    -------
    list of dict
        Each dispute's place, classes, area and strength, the most important first.

    Examples
    --------
    >>> Project.demo("demo").disputes(images=["simulated-scene"])[0]["kind"]
    'interior'
    """
    from sonarfuse.analysis.disputes import ranked_disputes
    from sonarfuse.export.records.disputes import dispute_record
    from sonarfuse.maps.survey import maps_of
    from sonarfuse.maps.survey_plan import left_out
    from sonarfuse.operations.options import study_of

    study = study_of(folder, {"images": images}).with_default_method()
    found = [dispute_record(folder, x) for x in ranked_disputes(maps_of(study, survey), progress)]
    return Outcome(found, left_out(study.images) if survey else [], _dispute_table(found, survey))


def _dispute_table(found: list[dict[str, Any]], survey: bool) -> Iterator[Printed]:
    from sonarfuse.analysis.coverage import percent
    from sonarfuse.export.records.disputes import area_text

    rows = [
        [
            f"{d['image']}: {' / '.join(d['classes'])}",
            d["kind"],
            *(f"{d['on_map'][axis]:.1f}" for axis in "xy" if survey),
            *("{}-{}".format(*d[axis]) for axis in ("rows", "cols") if not survey),
            area_text(d["pixels"], d["square_metres"]),
            f"{d['strength']:.2f}",
            percent(d["ruled_share"]),
        ]
        for d in found
    ]
    where = ("East", "North") if survey else ("Rows", "Columns")
    yield [["Dispute", "Kind", *where, "Area", "Strength", "Ruled"], *rows]


@AsCommand("Comparing")
def reliability(
    folder: "Folder", *, accept: bool = False, progress: Progress = silent
) -> Outcome[dict[str, float]]:
    """Suggest each expert's reliability. It comes from their agreement with the others.

    Parameters
    ----------
    accept : bool
        Make them the project's settings.

    Returns
    -------
    dict
        From 0 to 1, by name.

    Examples
    --------
    >>> max(Project.demo("demo").reliability().values())
    1.0
    """
    from sonarfuse.analysis.agreement import Agreement
    from sonarfuse.maps.repeated_ground import without_repeats
    from sonarfuse.operations.options import study_of, with_reliability

    study = study_of(folder, {})
    agreement = Agreement(
        len(study.experts), len(study.manifest.legend.classes), study.n_shared_images
    )
    for sums in study.each_image(
        lambda image, step: agreement.sums_of(without_repeats(study, study.labels(image)), step),
        progress,
    ):
        agreement.add(sums)
    named = zip(study.experts, agreement.suggested_reliability(), strict=True)
    if not (suggested := {expert.name: value for expert, value in named if value is not None}):
        raise InputError(
            "A reliability can be suggested only where three or more experts overlap and agree "
            "better than chance; have more of them paint the same images."
        )
    if accept:
        folder.update(lambda manifest: with_reliability(manifest, suggested))
    table = [["Expert", "Reliability"], *([e, f"{x:.2f}"] for e, x in suggested.items())]
    line = "They now apply." if accept else "They apply only if you add --accept."
    return after_change(folder, suggested).printing([table, line])


def _class_counts(text: str) -> list[int]:
    if not all(re.fullmatch(r"\s*\d{1,9}\s*", word) for word in text.split(",")):
        raise InputError(f"Cannot read the classes '{text}'; write numbers, as 2,3,7.")
    return [int(word) for word in text.split(",")]


@AsCommand("Simulating", as_json=json.dumps)
def simulate(
    classes: Annotated[Sequence[int], Flag("2,3,...", parse=_class_counts)] = (2, 3, 4, 5, 6, 7),
    *,
    samples: int = 200_000,
    seed: int = 0,
    plot: Annotated[PathLike | None, Flag("FILE.png")] = None,
    progress: Progress = silent,
) -> Outcome[list[dict[str, Any]]]:
    """Run the paper's stability study. It counts how often consensus and PCR5 differ.

    Parameters
    ----------
    classes : list of int
        The numbers of classes to try. By default 2 to 7.
    samples : int
        How many random pairs of opinions to draw.
    seed : int
        The same seed gives the same figures.
    plot : path, optional
        A PNG file for the density of conflict.

    Returns
    -------
    list of dict
        The figures for each number of classes.

    Examples
    --------
    >>> round(Project.simulate([2], samples=50_000)[0]["decision_change"], 2)
    0.01
    """
    from sonarfuse._base.disk.files import make_folder, write_whole
    from sonarfuse.analysis import stability
    from sonarfuse.export.report.stability_plot import stability_plot, stability_table

    plot = None if plot is None else Path(plot)
    if plot is not None and plot.suffix.lower() != ".png":
        raise InputError(f"The plot is a PNG picture; end {plot} in .png.")
    if not isinstance(classes, Iterable):
        raise InputError(f"The numbers of classes are a list, such as [2, 3], not {classes!r}.")
    studies = [
        stability.simulate(n_classes, samples, seed, step)
        for n_classes, step in steps(classes, part(progress, 0, 0.95))
    ]
    if plot is not None:
        make_folder(plot.parent)
        write_whole(plot, stability_plot(studies))
    records = [asdict(study) for study in studies]
    line = f"Decisions that differ, of {samples:,} random pairs of opinions:"
    return Outcome(records, printed=[line, stability_table(records)])
