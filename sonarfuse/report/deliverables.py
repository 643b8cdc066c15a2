"""The files that `fuse` writes for one image."""

from functools import partial
from pathlib import Path

import h5py

from sonarfuse import __version__
from sonarfuse._base.box import Box
from sonarfuse._base.files import replacing
from sonarfuse._base.names import file_stem
from sonarfuse._base.progress import Progress, part, tracked
from sonarfuse.belief.fusion import RESULT_NAMES
from sonarfuse.formats.geotiff import write_geotiff
from sonarfuse.formats.sonar_image import SonarImage
from sonarfuse.report.maps import MapKind, decision_categories, make_map
from sonarfuse.report.pictures import Backdrop, write_picture
from sonarfuse.report.summary import method_in_brief, settings_record
from sonarfuse.study.pipeline import ImageFusion

_PICTURE_SIDE = 1200
_CHUNK = 128  # tiles


def deliverable_paths(out: Path, image_name: str) -> list[Path]:
    stem = file_stem(image_name)
    return [out / f"{stem}{ending}" for ending in (".h5", "_decision.tif", "_decision.png")]


def write_deliverables(
    fusion: ImageFusion, sonar: SonarImage, out: Path, progress: Progress
) -> list[Path]:
    arrays, decision, picture = deliverable_paths(out, fusion.image.name)
    _write_arrays(arrays, fusion, part(progress, 0, 0.7))
    write_geotiff(
        decision,
        partial(fusion.on_grid, fusion.fused.decision),
        fusion.image.ground,
        tile=fusion.settings.tile,
        no_data=0,
        categories=decision_categories(fusion.legend),
        description="decision",
    )
    tile_map = make_map(fusion, MapKind.DECISION)
    title = f"{fusion.image.name}: decision\n{method_in_brief(fusion.settings, fusion.experts)}"
    shown = Backdrop(sonar, fusion.labels, _PICTURE_SIDE).under(tile_map)
    write_picture(picture, shown, tile_map, title)
    return [arrays, decision, picture]


def _write_arrays(path: Path, fusion: ImageFusion, progress: Progress) -> None:
    grid = Box.of(fusion.counts.index.shape)
    chunk = (grid & Box.cell(0, 0, _CHUNK)).shape
    with replacing(path) as draft, h5py.File(draft, "w") as file:
        file.attrs.update(settings_record(fusion.settings, fusion.experts))
        file.attrs.update(classes=fusion.legend.class_names, version=__version__)
        for name in tracked(RESULT_NAMES, progress):
            values = getattr(fusion.fused, name)
            dataset = file.create_dataset(
                name,
                grid.shape + values.shape[1:],
                values.dtype,
                chunks=chunk + values.shape[1:],
                compression="gzip",
                compression_opts=1,
            )
            for strip in grid.blocks(_CHUNK, 8 * _CHUNK):
                dataset[strip.slices] = fusion.on_grid(values, strip)
