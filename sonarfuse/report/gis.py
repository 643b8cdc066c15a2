"""One image's results as rasters and polygons that line up with it in a GIS."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from sonarfuse._base.arrays import Array, Bools
from sonarfuse._base.box import Box
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.belief.decisions import MIXTURE, NO_OPINION
from sonarfuse.belief.opinions import classes_in
from sonarfuse.formats.geotiff import write_geotiff
from sonarfuse.formats.polygons_out import write_features
from sonarfuse.formats.qgis_style import write_polygon_style, write_raster_style
from sonarfuse.report.maps import decision_categories
from sonarfuse.store.manifest import Image, Manifest, Verdict
from sonarfuse.study.patches import Patches
from sonarfuse.study.pipeline import ImageFusion

_NO_COUNT = 255


def write_rasters(fusion: ImageFusion, out: Path, stem: str, progress: Progress) -> None:
    fused, categories = fusion.fused, decision_categories(fusion.legend)
    final = fusion.final
    valid, spoken = fusion.counts.valid > 0, fused.n_experts > 0
    second_places = {code: c for code, c in categories.items() if code != MIXTURE}

    def spread(values: Array) -> Callable[[Box], Array]:
        return partial(fusion.on_grid, values)

    def measure(values: Array, known: Bools) -> tuple[Callable[[Box], Array], float, None]:
        return spread(np.where(known, values, np.nan).astype(np.float32)), np.nan, None

    def ruled(tiles: Box) -> Array:
        return np.where(
            fusion.on_grid(valid, tiles), final.ruled[tiles.slices], np.uint8(_NO_COUNT)
        )

    rasters = {
        "decision": (spread(fused.decision), NO_OPINION, categories),
        "final": (lambda tiles: final.decision[tiles.slices], NO_OPINION, categories),
        "ruled": (ruled, _NO_COUNT, None),
        "runner_up": (spread(fused.runner_up), NO_OPINION, second_places),
        "confidence": measure(fused.confidence, spoken),
        "conflict": measure(fused.conflict, spoken),
        "ignorance": measure(fused.ignorance, valid),
        "painted_share": measure(fusion.painted_share, valid),
        "n_experts": (
            spread(np.where(valid, fused.n_experts, np.uint8(_NO_COUNT))),
            _NO_COUNT,
            None,
        ),
    }
    for name, (read, no_data, names) in tracked(list(rasters.items()), progress):
        write_geotiff(
            out / f"{stem}_{name}.tif",
            read,
            fusion.image.ground,
            tile=fusion.settings.tile,
            no_data=no_data,
            categories=names,
            description=name,
        )
        if names:
            write_raster_style(out / f"{stem}_{name}.tif", names)


def write_polygons(fusion: ImageFusion, path: Path) -> None:
    fused, final, index = fusion.fused, fusion.final, fusion.counts.index
    categories, names = decision_categories(fusion.legend), fusion.legend.class_names
    # Ties between different classes are different polygons, and so are ruled parts.
    outcomes = (fused.candidates.astype(np.int64) << 8 | fused.decision)[index]
    kinds = (outcomes << 8 | final.decision) << 1 | final.ruled
    patches = Patches.of(fusion, np.where(final.decision == NO_OPINION, 0, kinds))
    rows, finals = patches.common(index), patches.common(final.decision)
    whole, valid = patches.areas()
    unit = "px" if fusion.pixel_area is None else "m2"
    sets = (classes_in(bits) for bits in fused.candidates[rows].tolist())
    columns = {
        "class": np.array([categories[code].name for code in finals], object),
        "final": finals.astype(np.int32),
        "ruled": patches.common(final.ruled).astype(np.int32),
        "decision": fused.decision[rows].astype(np.int32),
        "candidates": np.array(["; ".join(names[x] for x in xs) for xs in sets], object),
        f"area_{unit}": whole,
        f"valid_{unit}": valid,
        "tiles": patches.total().astype(np.int32),
        "confidence": patches.mean(fused.confidence),
        "conflict": patches.mean(fused.conflict),
    }
    write_features(path, patches.outlines(), columns, fusion.image.ground)
    write_polygon_style(path, "final", categories)


def write_wanted_samples(manifest: Manifest, image: Image, path: Path) -> None:
    """A point for each "needs a sample". Once all are undone, the file is there but empty."""
    asked = [r for r in manifest.rulings if (r.image, r.verdict) == (image.id, Verdict.SAMPLE)]
    if asked:
        standing = [ruling for ruling in asked if not ruling.withdrawn]
        points = [shapely.Point(r.place[1] + 0.5, r.place[0] + 0.5) for r in standing]
        columns = {
            "ruling": np.array([manifest.rulings.index(r) + 1 for r in standing], np.int32),
            "reason": np.array([ruling.reason for ruling in standing], object),
            "time": np.array([ruling.time for ruling in standing], object),
        }
        write_features(path, points, columns, image.ground, "Point")
