"""The conflict report: one HTML page, with its figures beside it as JSON and CSV."""

import base64
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from sonarfuse._base.cores import parallel_map
from sonarfuse._base.disk.cached_values import cached_value, content_hash
from sonarfuse._base.disk.files import write_whole
from sonarfuse._base.errors import Caution, InputError, StorageError, without_flag
from sonarfuse._base.names import file_stem
from sonarfuse._base.progress import Progress, part
from sonarfuse.analysis.findings import Findings
from sonarfuse.analysis.image_figures import ImageFigures, image_figures
from sonarfuse.analysis.stability import Stability, simulate
from sonarfuse.analysis.survey_map import BlockMap, SurveyMap
from sonarfuse.export.contacts.contact_list import ContactList
from sonarfuse.export.contacts.contact_record import contact_record
from sonarfuse.export.pictures.maps import ColourBar, MapKind, TileMap, count_map, make_map
from sonarfuse.export.pictures.overlay import MapBackground, as_data_address
from sonarfuse.export.records.settings_record import Record
from sonarfuse.export.records.survey_record import findings_record
from sonarfuse.export.records.survey_words import SurveyWords
from sonarfuse.export.records.trust import method_warnings
from sonarfuse.export.report.contact_pages import contact_pages
from sonarfuse.export.report.page_values import page_values
from sonarfuse.export.report.stability_plot import stability_plot
from sonarfuse.export.report.summary import summarise
from sonarfuse.export.report.templates import render
from sonarfuse.formats.write.geotiff import Category
from sonarfuse.formats.write.spreadsheet import write_csv
from sonarfuse.geo.ground import size_text
from sonarfuse.maps.block_fusion import BlockFusion
from sonarfuse.maps.contacts.fusion import picks_left_out
from sonarfuse.maps.mappable_image import image_maps
from sonarfuse.maps.study import Study
from sonarfuse.maps.survey import Survey
from sonarfuse.maps.survey_plan import left_out
from sonarfuse.maps.trust_learning import is_worth_comparing, with_learned_trust
from sonarfuse.store.images import locate, open_image
from sonarfuse.store.layers.layer_file import digest
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.records import Image

MOST_MAPS = 20  # so that the page stays one that can be read, whatever the project's size
_PICTURE_SIDE, _OPENING_SIDE = 700, 1000
_STABILITY_SAMPLES = 100_000
_MATRICES = ("conflict", "confusion")


@dataclass(frozen=True)
class ImageMaps:
    image: Image
    maps: list[TileMap]


@dataclass(frozen=True)
class _DrawnMap:
    title: str
    key: tuple[Category, ...] | ColourBar
    picture: str  # a data address


@dataclass(frozen=True)
class _DrawnMaps:
    wide: bool
    maps: list[_DrawnMap]


@dataclass(frozen=True)
class ReportFindings:
    summary: Record
    shown: list[ImageMaps]  # of the images with the most conflict
    opening: ImageMaps  # of the first image that has a map
    survey: SurveyMap | None
    contacts: ContactList | None
    warnings: list[Caution]


def gather_findings(study: Study, progress: Progress, stratified: bool = False) -> ReportFindings:
    """Return the figures of the images and, if they make one, of the survey."""
    unfused, compare = study, is_worth_comparing(study)
    images, progress = with_learned_trust(image_maps(study), progress, compare)
    study, of_survey, contacts = images[0].study, None, None
    warnings, split = list(method_warnings(study)), 0.4 * any(x.is_placed for x in study.images)
    if split:  # first, since learning takes the most memory, and little else is held yet
        try:
            contacts = ContactList.of(unfused, part(progress, 0, 0.02))
            of_survey = _survey_findings(unfused, compare, part(progress, 0.02, split))
        except (InputError, StorageError) as error:
            warnings.append(f"The report has no survey. {error.without_flag}")
    findings, figures = Findings(images, study.n_shared_images), list[ImageFigures]()
    kept, first = list[tuple[float, ImageMaps]](), dict[bool, ImageMaps]()  # by having any opinion
    gathering = part(progress, split, 0.95)
    for found, tile_maps in findings.gather(
        tuple[ImageFigures, list[TileMap]], _look_at, gathering
    ):
        figures.append(found)
        first.setdefault(found.tiles_with_opinion > 0, maps := ImageMaps(found.image, tile_maps))
        kept.append((found.mean_conflict, maps))
        kept = sorted(kept, key=lambda ranked: -ranked[0])[:MOST_MAPS]
    summary, whole = summarise(study, findings, figures) | {"survey": None}, None
    if of_survey:
        whole, outdated = of_survey[0], {r for x in figures for r in x.outdated_rulings}
        summary["survey"] = findings_record(
            *of_survey, outdated, stratified, part(progress, 0.95, 1)
        )
        warnings = [*left_out(study.images), *method_warnings(whole.study)]
    warnings += picks_left_out(unfused)
    summary["contacts"] = contacts and contact_record(contacts)
    shown = [maps for _, maps in kept]
    return ReportFindings(summary, shown, first[max(first)], whole, contacts, warnings)


def _look_at(fusion: BlockFusion, progress: Progress) -> tuple[ImageFigures, list[TileMap]]:
    kinds, labels = [MapKind.DECISION, MapKind.CONFLICT], fusion.labels
    by_model = fusion.sources.prediction or labels.has_suggestions
    kinds += [MapKind.FINAL] if labels.rulings or by_model else []
    return image_figures(fusion, progress), [make_map([fusion], kind) for kind in kinds]


def _survey_findings(study: Study, compare: bool, progress: Progress) -> tuple[SurveyMap, Findings]:
    (survey,), progress = with_learned_trust([Survey(study)], progress, compare)
    findings, samples = Findings([survey], len(survey.blocks)), survey.sample_tiles
    blocks = findings.gather(
        BlockMap, lambda block, _: BlockMap.of(block, samples), progress, content_hash(samples)
    )
    return SurveyMap(survey, list(blocks)), findings


def write_report(study: Study, out: Path, stratified: bool, progress: Progress) -> ReportFindings:
    for image in study.images:  # better to learn of a lost one now than at the end
        locate(study.folder, image)
    gathered = gather_findings(study, part(progress, 0, 0.75), stratified)
    summary, contacts = gathered.summary, gathered.contacts
    has_classes = not contacts or summary["tiles_with_opinion"] > 0
    shown = gathered.shown if has_classes else []
    drawn = parallel_map(lambda maps, _: _figure(study, maps), shown, part(progress, 0.75, 0.9), 2)
    figures = {maps.image.name: figure for maps, figure in zip(shown, drawn, strict=True)}
    n_classes = len(summary["classes"])
    stability = cached_value(
        [n_classes], Stability, lambda: simulate(n_classes, _STABILITY_SAMPLES, seed=0)
    )
    summary["stability"] = asdict(stability)
    plot = stability_plot([stability], [pair["total_conflict"] for pair in summary["pairs"]])
    page = render(
        "report.html",
        **summary,
        **page_values(gathered.survey.study if gathered.survey else study, summary, stratified),
        figures=figures,
        has_classes=has_classes,
        contact_pages=contacts and contact_pages(contacts, part(progress, 0.9, 0.95)),
        opening=_survey_opening(gathered.survey, summary["survey"], contacts)
        if gathered.survey
        else _image_opening(study, gathered.opening),
        warnings=list(map(without_flag, gathered.warnings)),
        stability_plot="data:image/png;base64," + base64.b64encode(plot).decode(),
    )
    _write_tables(summary, out)
    text = json.dumps(summary, ensure_ascii=False, allow_nan=False)
    write_whole(out / "report.json", msgspec.json.format(text.encode(), indent=1))
    write_whole(out / "report.html", page.encode())
    return gathered


def _figure(study: Study, shown: ImageMaps) -> Record:
    metres, drawn = shown.image.ground.metres, _drawn(study, shown, shown.maps, _PICTURE_SIDE)
    return {
        "id": shown.image.id,
        "wide": drawn.wide,
        "tile_size": metres and size_text(metres, study.settings.tile),
        "maps": drawn.maps,
    }


def _image_opening(study: Study, shown: ImageMaps) -> Record:
    """Return an image's final map, which is its decision if nothing changed that."""
    final = [x for x in shown.maps if x.title != MapKind.CONFLICT][-1]
    return {"image": shown.image, "map": _drawn(study, shown, [final], _OPENING_SIDE).maps[0]}


def _survey_opening(whole: SurveyMap, record: Record, contacts: ContactList | None) -> Record:
    from sonarfuse.export.sheet import (
        figure,  # they load matplotlib
        map_face,  # they load matplotlib
    )

    looks = count_map(MapKind.N_LOOKS, whole.plan.grid.tile, whole.on_cells("n_looks"))
    return {
        "words": SurveyWords.of(whole, record, contacts),
        "picture": figure.map_picture(whole, contacts),
        "over_mosaic": map_face.over_mosaic,
        "bare": map_face.BARE,
        "samples": map_face.Samples.of(whole),
        "density": contacts
        and contacts.density
        and figure.map_picture(whole, instead=contacts.density),
        "looks": record["overlap_m2"]
        and {
            "title": looks.title,
            "key": looks.key,
            "picture": figure.map_picture(whole, instead=looks),
        },
    }


def _drawn(study: Study, shown: ImageMaps, maps: list[TileMap], side: int) -> _DrawnMaps:
    """Draw some of an image's maps over its sonar, unless an earlier report has."""
    image, validity = shown.image, Layers(study.folder).validity(study.manifest, shown.image)

    def draw() -> _DrawnMaps:
        ground = MapBackground(open_image(study.folder, image), image, validity, side)
        drawn = [
            _DrawnMap(x.title, ground.key_of(x), as_data_address(ground.under(x))) for x in maps
        ]
        return _DrawnMaps(ground.sonar.width > 2 * ground.sonar.height, drawn)

    masks = digest(validity.no_data), digest(validity.exclusion)
    return cached_value([image, masks, content_hash(maps), side], _DrawnMaps, draw)


def _table_name(kind: str, number: int, first: str, second: str) -> str:
    # Numbered, since two names can differ in ways that file names cannot.
    return f"{kind}_{number}_{file_stem(first[:24])}_{file_stem(second[:24])}.csv"


def _write_tables(summary: Record, out: Path) -> None:
    classes = summary["classes"]
    for number, pair in enumerate(summary["pairs"], 1):
        first, second = pair["experts"]
        header = [f"{first} (rows) / {second} (columns)", *classes]
        for kind in _MATRICES:
            rows = ([x, *row] for x, row in zip(classes, pair[f"{kind}_matrix"], strict=True))
            write_csv(out / _table_name(kind, number, first, second), [header, *rows])
