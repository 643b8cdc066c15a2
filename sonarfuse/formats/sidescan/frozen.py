"""Redoes the slant correction that older projects froze into a line, to know such a line again."""

import math
from dataclasses import replace

import numpy as np
import scipy

from sonarfuse._base.arrays import Floats, Integers
from sonarfuse.formats.sidescan.columns import WaterfallColumns
from sonarfuse.formats.sidescan.echoes import EchoReader
from sonarfuse.formats.sidescan.navigation import with_altitudes
from sonarfuse.formats.sidescan.recording import Recording
from sonarfuse.formats.sidescan.water_column import bottom_indices, magnitude
from sonarfuse.formats.sidescan.waterfall import Waterfall

_TOLERATED_SHARE = 0.05
_TOLERATED_PIXELS = 3
_MEDIAN_PINGS = 9


@np.errstate(over="ignore", invalid="ignore")
def in_ground_range(recording: Recording, waterfall: Waterfall) -> Waterfall:
    """Return a waterfall with the correction, or as it is if it can have had none."""
    pair = recording.pair(waterfall.frequency)
    echoes = EchoReader(recording.path, pair, WaterfallColumns(recording.path, pair))
    if echoes.columns.ground_range or (heights := _frozen_altitudes(echoes)) is None:
        return waterfall
    if navigation := waterfall.navigation:
        navigation = replace(navigation, rows=with_altitudes(navigation.rows, heights), slant=False)
    read = echoes.reader(np.arange(len(heights)), heights)
    return replace(waterfall, read=read, navigation=navigation)


def _frozen_altitudes(echoes: EchoReader) -> Floats | None:
    """Return the altitudes that the correction took, or None if most pings have none."""
    heights, inspected = echoes.recorded_altitudes(), echoes.inspected_rows
    seen = _first_returns(inspected, echoes)
    tolerated = np.maximum(_TOLERATED_SHARE * seen, _TOLERATED_PIXELS * echoes.columns.pixel)
    errors = np.abs(seen - heights[inspected]) / tolerated
    if 2 * np.isfinite(errors).sum() > len(errors) and np.nanmedian(errors) > 1:
        heights[:] = math.nan
    missing = np.flatnonzero(np.isnan(heights))
    heights[missing] = _first_returns(missing, echoes)
    known = np.flatnonzero(np.isfinite(heights))
    if 2 * len(known) < len(heights):
        return None
    heights = np.interp(np.arange(len(heights)), known, heights[known])
    heights[missing] = scipy.ndimage.median_filter(heights, _MEDIAN_PINGS, mode="nearest")[missing]
    return heights


def _first_returns(rows: Integers, echoes: EchoReader) -> Floats:
    """Return the slant range of each ping's first bottom return, or NaN if none is clear."""
    found, sides = np.full(len(rows), math.nan), echoes.columns.side_columns
    for top in range(0, len(rows), echoes.rows_at_once):
        block = rows[top : top + echoes.rows_at_once]
        values, valid = echoes.read(block, np.zeros(len(block)))
        counts = np.add(*(valid[:, side] for side in sides), dtype=np.uint8)
        means = np.add(*(magnitude(values[:, side]) for side in sides)) / np.maximum(counts, 1)
        for at in np.flatnonzero(counts.any(axis=1)):
            first, last = np.flatnonzero(counts[at])[[0, -1]]
            if (index := bottom_indices(means[[at], first : last + 1])[0]) >= 0:
                found[top + at] = (first + index) * echoes.columns.pixel
    return found
