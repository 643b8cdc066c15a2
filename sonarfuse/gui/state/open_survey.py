"""The survey as the window's surface."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from cachetools import LRUCache, cached

from sonarfuse._base.arrays import Bools, Floats
from sonarfuse._base.box import Box
from sonarfuse._base.errors import SonarFuseError
from sonarfuse._base.progress import Progress
from sonarfuse.analysis.incremental_maps import IncrementalMaps
from sonarfuse.analysis.other_looks import SurveyLooks, best_look
from sonarfuse.export.pictures.looks import CellLook, looks_at
from sonarfuse.geo.crs import crs_name
from sonarfuse.geo.grid_link import GridLink
from sonarfuse.geo.ground import length_text
from sonarfuse.geo.placement import Placement
from sonarfuse.geo.resampling import centres
from sonarfuse.gui.state.layer_editor import LayerEditor
from sonarfuse.gui.state.open_layers import OpenLayer, OpenLayers
from sonarfuse.gui.state.reading import Reading
from sonarfuse.gui.state.surface import SONAR, PictureSource, Surface, SurfaceWords
from sonarfuse.gui.state.target import SurveyTarget, Target
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.regions import Point
from sonarfuse.labels.validity import Validity
from sonarfuse.maps.first_picture import cached_holder, picture_fineness
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.mappable import Mappable
from sonarfuse.maps.study import Study
from sonarfuse.store.backdrop_pictures import backdrop_stretch, survey_backdrop
from sonarfuse.store.folder import Folder
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.mosaic import survey_picture
from sonarfuse.store.records import GROUND, SURVEY, Image
from sonarfuse.store.settings import Settings
from sonarfuse.store.tracks import placed


@cached(LRUCache(1), lambda _, x: (x.id, tuple(x.survey_images), x.settings.crs), threading.Lock())
def _proposed_holder(folder: Folder, manifest: Manifest) -> Image:
    """Kept, since the window looks at the project every few seconds."""
    return cached_holder(folder, manifest)


class OpenSurvey(Surface):
    id = SURVEY
    words = SurfaceWords("cell", "the survey", "not seen")
    export_command = "export_survey"
    has_looks = can_be_cleaned = is_fused_from_disk = True

    def __init__(self, folder: Folder, manifest: Manifest, maps: IncrementalMaps) -> None:
        """Plan the survey, or note why it has no plan. Runs on a worker."""
        super().__init__()
        self._folder, self._maps, self._parts = folder, maps, tuple(manifest.survey_images)
        self._holder: Image | None = None
        try:
            plan = maps.plan_of(folder, manifest)
            self._holder = manifest.ground_holder or _proposed_holder(folder, manifest)
        except SonarFuseError as error:
            self.problem = error.without_flag
        else:
            self.plan = plan
            self.link = self.to_ground = GridLink(plan.lattice, placed(folder, self._holder))

    @property
    def layers(self) -> OpenLayers | None:
        return self.held.get(GROUND)

    def layers_to_read(self, manifest: Manifest, painter_id: str) -> list[tuple[Image, str]]:
        own = [(x, painter_id) for x in self._parts if painter_id]
        return [(self._holder, ""), *own] if self._holder else []

    def reading(self, expert_id: str) -> Reading | None:
        if self.layers is None or self.plan is None:
            return None
        under = self.from_images.get(expert_id) or Layer(self.plan.lattice.shape)
        return Reading(under, self.layers[expert_id].layer, self.link)

    def target(self, editor: LayerEditor, own: OpenLayer, manifest: Manifest) -> Target:
        plan, link, reading = self.plan, self.link, self.reading(own.owner)
        assert plan and link and reading
        looks = SurveyLooks(self._folder, manifest, plan)

        def valid(box: Box) -> Bools:
            return link.back.read(looks.seen(link.back.box(box)), *centres(box)) > 0

        def images(box: Box) -> Iterator[tuple[OpenLayer, Placement]]:
            for row, col in box.cells(plan.side * plan.grid.tile):
                for image in plan.images_near(row * plan.side, col * plan.side):
                    if (held := self.held.get(image.id)) and held[own.owner].layer.chunks:
                        yield held[own.owner], placed(self._folder, image)

        return SurveyTarget(editor, own, valid, reading.under, link, images)

    def shown_box(self, grid_id: str, box: Box) -> Box:
        assert self.plan
        if (held := self.held.get(grid_id)) is None:
            return Box(0, 0, 0, 0)
        return GridLink(placed(self._folder, held.record), self.plan.lattice).box(box)

    def shown_points(self, record: Image, rows: Floats, cols: Floats) -> Floats:
        assert self.plan
        x, y = placed(self._folder, record).nearest_ground(rows, cols, self.plan.crs)
        return self.plan.lattice.pixels_at(np.column_stack([x, y]), self.plan.crs)

    def points_on(self, image: Image, points: Sequence[Point]) -> Floats:
        assert self.plan
        rows, cols = np.transpose(points)
        on_map = np.column_stack(self.plan.lattice.to_map(rows, cols, self.plan.crs))
        return placed(self._folder, image).pixels_at(on_map, self.plan.crs)

    def pixel_shown(
        self, folder: Folder, manifest: Manifest, point: Point
    ) -> tuple[Image, Point] | None:
        inside = self.plan and Box.of(self.plan.lattice.shape).holds(*point)
        if not (inside and (look := self.best_look(folder, manifest, point))):
            return None
        row, col = self.points_on(look[0], [point])[0]
        return (look[0], (row, col)) if Box.of(look[0].ground.shape).holds(row, col) else None

    @property
    def record(self) -> Image | None:
        return self.plan.extent if self.plan else None

    @property
    def parts(self) -> tuple[Image, ...]:
        return self._parts

    @property
    def grid(self) -> object:
        return self.plan and self.plan.grid

    @property
    def grid_text(self) -> str:
        plan = self.plan
        return f"Cells of {length_text(plan.cell)}, in {crs_name(plan.crs)}." if plan else ""

    def tile(self, settings: Settings) -> int:
        return self.plan.grid.tile if self.plan else settings.tile

    def has_grid_of(self, record: Image) -> bool:
        return record == self.record

    def covers(self, record: Image) -> bool:
        return record.in_survey

    def pictures(self, folder: Folder, manifest: Manifest) -> dict[str, PictureSource]:
        if (plan := self.plan) is None:
            return {}
        finer = picture_fineness(plan)
        ground, planned = plan.grid.ground.divided(finer), {image.id for image in plan.images}
        images = tuple(image for image in manifest.survey_images if image.id in planned)
        mosaic = partial(survey_picture, folder, manifest, images, ground)
        return {SONAR: PictureSource((ground, images), mosaic, (0.0, 1.0), finer)} | {
            backdrop.name: PictureSource(
                (ground, images),
                partial(survey_backdrop, folder, images, backdrop.name, ground),
                backdrop_stretch(backdrop),
                finer,
            )
            for image in images
            for backdrop in image.backdrops
        }

    @property
    def validity(self) -> Validity:
        return self.fused.validity if self.fused else super().validity

    def labels_of(self, expert_id: str) -> Reading | None:
        """Return an expert's best look at each point, if they count."""
        pairs = zip(self.fused.experts, self.fused.layers, strict=True) if self.fused else ()
        return next((Reading(layer) for expert, layer in pairs if expert.id == expert_id), None)

    def mapping(self, study: Study) -> Callable[[], Mappable] | None:
        return partial(self._maps.mappable, study, SURVEY) if self.plan else None

    def take_fused(self, labels: ImageLabels) -> None:
        self.fused = labels

    def best_look(
        self, folder: Folder, manifest: Manifest, point: Point
    ) -> tuple[Image, Box] | None:
        return best_look(folder, manifest, self.plan, *point) if self.plan else None

    def looks_at(self, study: Study, point: Point, progress: Progress) -> list[CellLook]:
        if (plan := self.plan) is None:
            return []
        cell = int(point[0]) // plan.grid.tile, int(point[1]) // plan.grid.tile
        return looks_at(study, plan, cell, progress)
