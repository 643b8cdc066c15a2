"""Tells a crab from a compass error, by how well overlapping lines agree under each heading."""

import numpy as np
import scipy
from msgspec.structs import replace

from sonarfuse._base.arrays import Array, Bools, Floats
from sonarfuse._base.errors import InputError
from sonarfuse._base.options import Heading
from sonarfuse.geo.placement import Placement
from sonarfuse.geo.track import SonarPath, Track, recorded_directions, sonar_path

_FEATURES = (0.7, 5.0)  # metres, of the blurs whose difference shows what a crab would move
_INDEPENDENT_AREA = 15.0  # m² of such a picture that count as one observation
_MOST_POINTS = 1 << 17
_FEWEST_POINTS = 100


def with_crab(track: Track, navigation: Array, path: SonarPath | None = None) -> Track:
    """Return a track that notes the usual angle from its course to its recorded heading.

    Give its ``path`` along the course, if that is at hand.
    """
    if track.crs is None:
        return track
    try:
        path = path or sonar_path(navigation, replace(track, heading=Heading.COURSE))
        recorded = recorded_directions(navigation["heading"], path.positions, path.crs)
    except InputError:  # it records no heading, or has no path
        return replace(track, crab=None)
    turns = (recorded @ (1j, 1)) / (path.directions @ (1j, 1))
    usual = np.angle(turns.sum())  # so that the median is not taken across ±180°
    degrees = np.degrees(usual + np.median(np.angle(turns * np.exp(-1j * usual))))
    return replace(track, crab=round(float(degrees), 1))


class BedFeatures:
    """The features of a line that are a few metres wide, without the stripes of its sonar.

    ``values`` has one for each square of ``step`` pixels.
    """

    def __init__(self, values: Array, valid: Bools, step: int, placement: Placement) -> None:
        self._step, self._metres = step, np.multiply(placement.metres[::-1], step)
        rows, cols = (self._middles(np.arange(n)) for n in valid.shape)
        valid = valid & np.isfinite(placement.to_map(rows[:, None], cols, placement.crs)[0])
        levels = np.log(values, where=values > 0, out=values.astype(np.float32)) * valid
        for axis in (0, 1):
            counts = np.maximum(valid.sum(axis, keepdims=True), 1)
            levels = (levels - levels.sum(axis, keepdims=True) / counts) * valid
        fine, broad = (scipy.ndimage.gaussian_filter(levels, x / self._metres) for x in _FEATURES)
        self._features = np.where(valid, fine - broad, np.nan)

    def _middles(self, squares: Array) -> Floats:
        return np.asarray((squares + 0.5) * self._step)

    def agreement(
        self, own: Placement, other: "BedFeatures", its: Placement
    ) -> tuple[float, float]:
        """Return the correlation with another line, and the number of observations behind it."""
        stride = int(np.sqrt(self._features.size / _MOST_POINTS)) + 1
        rows, cols = (np.arange(0, n, stride) for n in self._features.shape)
        found = its.pixels_of(own, self._middles(rows), self._middles(cols))
        at = np.array([found.rows, found.cols]) / other._step - 0.5
        theirs = scipy.ndimage.map_coordinates(other._features, at, order=1, cval=np.nan)
        pairs = np.array([self._features[::stride, ::stride].ravel()[found.points], theirs])
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        if pairs.shape[1] < _FEWEST_POINTS or not pairs.std(axis=1).all():
            return 0.0, 0.0
        share = min(self._metres.prod() * stride**2 / _INDEPENDENT_AREA, 1)
        return float(np.corrcoef(pairs)[0, 1]), float(pairs.shape[1] * share)
