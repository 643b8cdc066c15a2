"""The files of the survey, written a block at a time so that unseen ground costs nothing."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np

from sonarfuse._base.arrays import Floats, Integers
from sonarfuse._base.disk.files import write_whole
from sonarfuse._base.errors import Caution
from sonarfuse._base.options import GisFormat
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.analysis.survey_map import BlockMap, SurveyMap
from sonarfuse.export.contacts.contact_files import (
    contact_layers,
    write_boulder_counts,
    write_contacts,
)
from sonarfuse.export.contacts.contact_list import ContactList
from sonarfuse.export.gis.emodnet import write_emodnet
from sonarfuse.export.gis.features import PolygonTable, patch_polygons, wanted_samples
from sonarfuse.export.gis.job_file import SEDIMENTS, write_job
from sonarfuse.export.gis.job_layers import image_layers, ruling_layer, sample_layer
from sonarfuse.export.gis.layout import EachBlock, Layout, MapClasses
from sonarfuse.export.gis.map_files import Categories, MapFiles
from sonarfuse.export.gis.outputs import OF_CONTACTS, ExportOptions, Output
from sonarfuse.export.gis.soft_labels import soft_label_lines
from sonarfuse.export.gis.sparse_grids import BlockGrids, writing_grids
from sonarfuse.export.pictures.maps import decision_categories
from sonarfuse.export.records.accuracy import assessments_of
from sonarfuse.export.records.fill import write_fill
from sonarfuse.export.records.settings_record import method_in_brief, survey_record
from sonarfuse.export.records.survey_record import map_record
from sonarfuse.export.records.survey_words import SurveyWords
from sonarfuse.formats.write.qgis_style import polygon_style
from sonarfuse.formats.write.vector import FeatureLayer, on_map
from sonarfuse.maps.block_fusion import BlockFusion
from sonarfuse.maps.survey import Survey
from sonarfuse.store.records import SURVEY, Verdict

_SUMMARIES = (Output.SUMMARY, Output.JOB, Output.SHEET)
# These need the blocks joined into a `SurveyMap`. The other rasters are done block by block.
_OF_THE_WHOLE = (
    *(Output.FINAL, Output.POLYGONS, Output.NEEDS_SAMPLE, Output.SOFT_LABELS, Output.ARRAYS),
    *(Output.PICTURE, Output.FILL, *_SUMMARIES),
)


class SparseLayout(Layout):
    """Only seen blocks are written, polygons are the merged patches, and there is a sheet."""

    def __init__(self, survey: Survey, out: Path, options: ExportOptions) -> None:
        self._survey, self._manifest, self.options = survey, survey.study.manifest, options
        self.method = method_in_brief(survey.study, survey.plan.cell)
        record = survey_record(survey.study, survey.plan)
        self.files = MapFiles(out, SURVEY, survey.grid, record, options.polygons, multipart=True)
        self._sediments: FeatureLayer | None = None
        self._contacts: ContactList | None = None
        self._day = date.today()  # one for all the files, even if writing them passes midnight

    def write_grids(self, each_block: EachBlock, progress: Progress) -> Floats:
        survey, legend, options = self._survey, self._manifest.legend, self.options
        side, maps, fill = survey.plan.side, [], np.zeros(3)
        self._list_contacts(part(progress, 0, 0.05))  # now, since it may refuse
        pack = partial(_packed, side, survey.sample_tiles, options)
        with (
            closing(each_block(survey, pack, part(progress, 0.05, 1))) as blocks,
            writing_grids(self.files, legend.class_names, side, options) as writer,
        ):
            for grids, block_map in blocks:
                writer.add(grids)
                maps.append(block_map)
            if not maps:
                raise survey.nothing_seen()
            if options.wants(*_OF_THE_WHOLE):
                whole = self._whole = SurveyMap(survey, [x for x in maps if x])
                key, fill = decision_categories(legend), whole.fill
                for tiles, final in whole.final.items():
                    writer.add(BlockGrids.of_final(tiles, final, side, key, options))
                self.only_contacts = self._contacts is not None and not whole.is_mapped
            if self.only_contacts:
                writer.rasters = {x: y for x, y in writer.rasters.items() if x == Output.N_LOOKS}
        if self.only_contacts:
            self.files.arrays_path.unlink(missing_ok=True)
        return fill

    def _list_contacts(self, progress: Progress) -> None:
        if self.options.wants(*OF_CONTACTS, Output.JOB, Output.SHEET):
            self._contacts = ContactList.of(self._survey.study, progress)

    def classes(self) -> MapClasses:
        whole, settings = self._whole, self._manifest.settings
        has_model = settings.uses_assistant or whole.patches.totals["by_model"].any()
        return MapClasses(
            whole.validity,
            whole.on_cells("decision"),
            whole.final if self._manifest.rulings or has_model or settings.min_area else None,
            whole.on_cells("by_model"),
        )

    def polygons(self, progress: Progress) -> PolygonTable:
        return patch_polygons(self._whole, self._whole.polygons(progress).outlines)

    def write_polygons(self, table: PolygonTable, key: Categories) -> list[Caution]:
        (outlines, columns), ground, options = table, self._survey.grid.ground, self.options
        warnings = list[Caution]()
        if options.wants(Output.POLYGONS) and options.polygons is GisFormat.EMODNET:
            study = self._survey.study
            warnings = write_emodnet(table, study, options.map_id, self._day, self.files)
        elif options.wants(Output.POLYGONS):
            warnings = super().write_polygons(table, key)
        # Only now, or this copy of the outlines would be held beside the writer's.
        placed, style = on_map(outlines, ground), polygon_style("final", key)
        self._sediments = FeatureLayer("MultiPolygon", ground.crs, placed, columns, style)
        return warnings

    def soft_label_lines(self, progress: Progress) -> Iterator[str]:
        """Fuse the blocks again, now that their final classes are known."""
        for block in self._survey.each_block(lambda block, _: block, progress):
            np.copyto(block.final.decision, self._whole.final[block.tiles])
            yield from soft_label_lines(block, silent)

    def wanted_samples(self) -> Mapping[str, tuple[float, float]] | None:
        if not any(ruling.verdict is Verdict.SAMPLE for ruling in self._manifest.rulings):
            return None
        to_lattice = ~self._survey.grid.ground.to_map
        return {ruling: to_lattice @ at for ruling, at in wanted_samples(self._whole).items()}

    def write_summary(self, progress: Progress) -> list[str]:
        files, wants = self.files, self.options.wants
        if not self.options.needs_fusion:
            self._list_contacts(progress)
        contacts = self._contacts
        if contacts and wants(Output.CONTACTS):
            write_contacts(contacts, files)
        if contacts and contacts.density and wants(Output.BOULDER_COUNTS):
            write_boulder_counts(contacts.density, files)
        if wants(Output.FILL):
            write_fill(self._manifest.settings, self._whole.fill, files.path("fill", "json"))
        if not wants(*_SUMMARIES):
            return []
        whole, assessments = self._whole, assessments_of(self._whole, self.options.stratified)
        summary = map_record(whole, assessments, part(progress, 0, 0.2))
        if wants(Output.SUMMARY):
            text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)
            write_whole(files.folder / f"{files.stem}.json", text.encode())
        words = SurveyWords.of(whole, summary, contacts)
        if wants(Output.JOB):
            layers = {
                SEDIMENTS: self._sediments,
                **(contact_layers(contacts) if contacts else {}),
                "samples": sample_layer(whole, assessments),
                **image_layers(self._survey, contacts),
                "rulings": ruling_layer(self._survey, whole, part(progress, 0.2, 0.4)),
            }
            write_job(layers, whole.study, words, self._day, files)
            self._sediments = layers[SEDIMENTS] = None  # their memory serves the sheet
        if not wants(Output.SHEET):
            return []
        from sonarfuse.export.sheet.page import write_sheet  # it loads matplotlib

        return write_sheet(
            files.path("sheet", "pdf"), whole, words, self._day, contacts, part(progress, 0.4, 1)
        )


def _packed(
    side: int, sample_tiles: Integers, options: ExportOptions, block: BlockFusion, _: Progress
) -> tuple[BlockGrids, BlockMap | None]:
    """Return all that the files need of one block, in little memory."""
    block_map = BlockMap.of(block, sample_tiles) if options.wants(*_OF_THE_WHOLE) else None
    return BlockGrids.of(block, side, options), block_map
