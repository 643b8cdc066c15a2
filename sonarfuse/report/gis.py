"""One image's results as rasters and polygons that line up with it in a GIS."""

from functools import partial
from pathlib import Path

import numpy as np

from sonarfuse._base.arrays import Array, Bools
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.belief.decisions import MIXTURE, NO_OPINION
from sonarfuse.belief.opinions import classes_in
from sonarfuse.formats.geotiff import write_geotiff
from sonarfuse.formats.polygons_out import write_features
from sonarfuse.formats.qgis_style import write_polygon_style, write_raster_style
from sonarfuse.report.maps import decision_categories
from sonarfuse.study.patches import Patches
from sonarfuse.study.pipeline import ImageFusion

_NO_COUNT = 255


def write_rasters(fusion: ImageFusion, out: Path, stem: str, progress: Progress) -> None:
    fused, categories = fusion.fused, decision_categories(fusion.legend)
    valid, spoken = fusion.counts.valid > 0, fused.n_experts > 0
    second_places = {code: c for code, c in categories.items() if code != MIXTURE}

    def measure(values: Array, known: Bools) -> tuple[Array, float, None]:
        return np.where(known, values, np.nan).astype(np.float32), np.nan, None

    rasters = {
        "decision": (fused.decision, NO_OPINION, categories),
        "runner_up": (fused.runner_up, NO_OPINION, second_places),
        "confidence": measure(fused.confidence, spoken),
        "conflict": measure(fused.conflict, spoken),
        "ignorance": measure(fused.ignorance, valid),
        "painted_share": measure(fusion.painted_share, valid),
        "n_experts": (np.where(valid, fused.n_experts, np.uint8(_NO_COUNT)), _NO_COUNT, None),
    }
    for name, (values, no_data, names) in tracked(list(rasters.items()), progress):
        write_geotiff(
            out / f"{stem}_{name}.tif",
            partial(fusion.on_grid, values),
            fusion.image.ground,
            tile=fusion.settings.tile,
            no_data=no_data,
            categories=names,
            description=name,
        )
        if names:
            write_raster_style(out / f"{stem}_{name}.tif", names)


def write_polygons(fusion: ImageFusion, path: Path) -> None:
    fused, categories = fusion.fused, decision_categories(fusion.legend)
    # Ties between different classes are different polygons.
    outcomes = fused.candidates.astype(np.int64) << 8 | fused.decision
    patches = Patches.of(fusion, outcomes[fusion.counts.index])
    rows, names = patches.any_row(), fusion.legend.class_names
    whole, valid = patches.areas()
    unit = "px" if fusion.pixel_area is None else "m2"
    candidates = (
        "; ".join(names[x] for x in classes_in(b)) for b in fused.candidates[rows].tolist()
    )
    columns = {
        "class": np.array([categories[code].name for code in fused.decision[rows]], object),
        "candidates": np.array(list(candidates), object),
        "decision": fused.decision[rows].astype(np.int32),
        f"area_{unit}": whole,
        f"valid_{unit}": valid,
        "tiles": patches.total().astype(np.int32),
        "confidence": patches.mean(fused.confidence),
        "conflict": patches.mean(fused.conflict),
    }
    write_features(path, patches.outlines(), columns, fusion.image.ground)
    write_polygon_style(path, "decision", categories)
