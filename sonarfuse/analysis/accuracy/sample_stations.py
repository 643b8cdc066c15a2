"""Which samples lie so close together that one gives the other away."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from sonarfuse._base.arrays import Bools, Floats, Integers
from sonarfuse._base.errors import InputError
from sonarfuse._base.groups import connected_groups
from sonarfuse.formats.samples.grab_samples import Origin
from sonarfuse.geo.crs import crs_differ, metres_per_unit, transform_points
from sonarfuse.maps.survey_plan import SurveyPlan
from sonarfuse.store.folder import Folder
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.tracks import placed

SAME_PLACE = 1.0  # metres
_SAME_STATION = 500.0  # metres between namesakes in two files; further off, a number was reused
_CELL_WITHOUT_A_SURVEY = 5.0
_FAR = 1e12


@dataclass(frozen=True)
class MapSpace:
    """The survey's coordinates in metres or, if no image is placed, the images' own units."""

    crs: str | None
    cell: float

    @staticmethod
    def of(folder: Folder, manifest: Manifest) -> "MapSpace":
        if not manifest.placed_images:
            return MapSpace(None, SAME_PLACE)
        try:
            plan = SurveyPlan.of(folder, manifest.images, manifest.settings)
        except InputError:  # images that make no one map may still have samples
            cell = manifest.settings.cell or _CELL_WITHOUT_A_SURVEY
            return MapSpace(placed(folder, manifest.placed_images[0]).crs, cell)
        return MapSpace(plan.crs, plan.cell)

    @property
    def unit(self) -> float:
        """The metres in one unit of the CRS."""
        return metres_per_unit(self.crs) if self.crs else 1.0

    def metres(self, points: Floats, crs: str | None) -> Floats:
        """Return (n, 2) points in this space. Those that have no place in it lie far away."""
        if crs and self.crs and len(points) and crs_differ(crs, self.crs):
            points = transform_points(points, crs, self.crs)
        return np.asarray(np.nan_to_num(points, nan=_FAR).clip(-_FAR, _FAR) * self.unit)


def near(points: Floats, others: Floats, metres: float) -> Bools:
    """Say which points lie within some distance of any of the others."""
    return np.asarray(scipy.spatial.KDTree(others).query(points)[0] <= metres)


def station_numbers(points: Floats, origins: Sequence[Origin], side: float) -> Integers:
    """Number the points' stations from 0.

    Two points belong to one if a square of this ``side`` could hold both, or if their files say so.
    """
    # One point stands for each small square, or a heap of replicates would make millions of pairs.
    _, firsts, square = np.unique(points // (side / 8), True, True, axis=0)
    pairs = [
        np.column_stack([np.arange(len(points)), firsts[square.ravel()]]),
        firsts[_pairs(points[firsts], side * (1 - 1e-3))],
    ]
    first_named: dict[tuple[int, str], int] = {}
    for place, origin in enumerate(origins):
        if name := origin.station or (f"{origin.plan} {origin.number}" if origin.number else ""):
            pairs.append(np.array([(place, first_named.setdefault((origin.file, name), place))]))
    named = np.array(list(first_named.values()), int)
    names = np.unique([name for _, name in first_named], return_inverse=True)[1]
    apart_by_name = np.column_stack([points[named], 2 * _SAME_STATION * names])
    pairs.append(named[_pairs(apart_by_name, _SAME_STATION)])
    return connected_groups(len(points), np.vstack(pairs))


def _pairs(points: Floats, side: float) -> Integers:
    return np.asarray(scipy.spatial.KDTree(points).query_pairs(side, np.inf, output_type="ndarray"))
