"""An image as the window's surface."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sonarfuse._base.box import Box
from sonarfuse._base.errors import StorageError
from sonarfuse.geo.grid_link import GridLink
from sonarfuse.gui.state.layer_editor import LayerEditor
from sonarfuse.gui.state.open_layers import OpenLayer, OpenLayers
from sonarfuse.gui.state.reading import Reading
from sonarfuse.gui.state.surface import SONAR, PictureSource, Surface
from sonarfuse.gui.state.target import ImageTarget, LayerTarget, Target
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.regions import Point
from sonarfuse.labels.validity import Validity
from sonarfuse.maps.image import ImageLabels
from sonarfuse.maps.mappable import Mappable
from sonarfuse.maps.mappable_image import MappableImage
from sonarfuse.maps.rulings.pixels import RulingPixels
from sonarfuse.maps.study import Study
from sonarfuse.store.backdrop_pictures import backdrop_picture, backdrop_stretch
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import open_image
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import EXCLUSION, GROUND, NO_DATA, Image
from sonarfuse.store.tracks import placed


class OpenImage(Surface):
    def __init__(self, folder: Folder, image: Image) -> None:
        super().__init__()
        self.id, self._folder, self._as_read = image.id, folder, image

    @property
    def layers(self) -> OpenLayers:
        return self.held[self.id]

    @property
    def record(self) -> Image:
        return self.layers.record

    @property
    def to_ground(self) -> GridLink | None:  # type: ignore[override]
        if (ground := self.held.get(GROUND)) and self.record.in_survey:
            with suppress(StorageError):  # a lost track is reported where it is drawn
                own = placed(self._folder, self.record).whole
                return GridLink(own, placed(self._folder, ground.record))
        return None

    def layers_to_read(self, manifest: Manifest, painter_id: str) -> list[tuple[Image, str]]:
        return [(x, "") for x in (self._as_read, manifest.ground_holder) if x]

    def reading(self, expert_id: str) -> Reading:
        link = self.to_ground
        ground = self.held[GROUND][expert_id].layer if link else None
        return Reading(self.layers[expert_id].layer, ground, link)

    def target(self, editor: LayerEditor, own: OpenLayer, manifest: Manifest) -> Target:
        validity = self.validity.snapshot()
        if own.owner == EXCLUSION:
            return LayerTarget(editor, own, Validity(validity.no_data, Layer(own.layer.shape)).read)
        if link := self.to_ground:
            return ImageTarget(editor, own, validity.read, self.held[GROUND][own.owner], link)
        return LayerTarget(editor, own, validity.read)

    def shown_box(self, grid_id: str, box: Box) -> Box:
        return link.back.box(box) if grid_id == GROUND and (link := self.to_ground) else box

    def pixel_shown(
        self, folder: Folder, manifest: Manifest, point: Point
    ) -> tuple[Image, Point] | None:
        no_data = self.layers[NO_DATA].layer
        seen = no_data.box.holds(*point) and not no_data.at(int(point[0]), int(point[1]))
        return (self.record, point) if seen else None

    @property
    def image(self) -> Image:
        return self.record

    def pictures(self, folder: Folder, manifest: Manifest) -> dict[str, PictureSource]:
        image = next((x for x in manifest.all_images if x.id == self.id), self.record)
        own = PictureSource(_file(image), partial(open_image, folder, image), image.shown_stretch)
        return {SONAR: own} | {
            backdrop.name: PictureSource(
                (_file(backdrop), _place(image)),
                partial(backdrop_picture, folder, image, backdrop),
                backdrop_stretch(backdrop),
            )
            for backdrop in image.backdrops
        }

    @property
    def validity(self) -> Validity:
        return self.layers.validity

    def mapping(self, study: Study) -> Callable[[], Mappable]:
        """Use the layers in memory, so that the map follows a stroke before it is saved."""
        held, experts, manifest = self.layers, study.experts, study.manifest
        rulings = manifest.rulings_on(self.record)
        for owner in (NO_DATA, EXCLUSION, *(e.id for e in experts), *(r.id for r in rulings)):
            if held[owner].fault:
                raise StorageError(held[owner].fault)
        layers = tuple(held[expert.id].layer.snapshot() for expert in experts)
        ruled = tuple(RulingPixels(r, held[r.id].layer) for r in rulings if held[r.id].layer.chunks)
        validity = held.validity.snapshot()
        labels = ImageLabels(self.record, manifest.legend, experts, layers, validity, ruled)
        return partial(MappableImage, study, self.record, labels)


def _file(image: Image) -> object:
    calibration = image.applied and (image.applied, image.track and image.track.file)
    return image.id, image.path, image.last_seen, image.reading, calibration


def _place(image: Image) -> object:
    return image.id, image.ground, image.track, image.shift
