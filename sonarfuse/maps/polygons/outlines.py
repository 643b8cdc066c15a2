"""The survey's patches as polygons that share their edges exactly, in points of the lattice."""

from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from affine import Affine

from sonarfuse._base.arrays import Array
from sonarfuse._base.progress import Progress, part, tracked
from sonarfuse.engine.belief.decisions import NO_OPINION
from sonarfuse.geo.tracing import made_valid, traced
from sonarfuse.maps.polygons.patches import Patches


def patch_outlines(patches: Patches, n: int, progress: Progress) -> Array:
    """Return a multipolygon for each patch that has a class, cut to the ground that is seen."""
    inner, outer = (defaultdict[int, list[Any]](list) for _ in range(2))  # pieces, by patch
    mapped = np.r_[False, patches.codes != NO_OPINION]
    for tiles, block in tracked(list(patches.blocks.items()), part(progress, 0, 0.5)):
        numbers, step = patches.numbers(tiles), n
        inside = mapped[numbers]
        if block.unseen.chunks:
            numbers, inside = (x.repeat(n, axis=0).repeat(n, axis=1) for x in (numbers, inside))
            inside, step = inside & (block.unseen.read() == 0), 1
        corner = Affine.translation(tiles.left * n, tiles.top * n) @ Affine.scale(step)
        polygons, owners = traced(numbers, inside, corner)
        polygons, places = shapely.get_parts(made_valid(polygons), return_index=True)
        sides = np.array([tiles.left, tiles.top, tiles.right, tiles.bottom]) * n
        at_a_side = (shapely.bounds(polygons) == sides).any(axis=1)
        for polygon, owner, may_join in zip(polygons, owners[places], at_a_side, strict=True):
            (outer if may_join else inner)[owner].append(polygon)
    patch_numbers = tracked(np.flatnonzero(mapped).tolist(), part(progress, 0.5, 0.9))
    # Each step lets go of the one before, since a large survey's outlines take 50 MB a copy.
    whole = [
        shapely.multipolygons([*_united(outer.pop(x, [])), *inner.pop(x, [])])
        for x in patch_numbers
    ]
    if not whole:
        return np.empty(0, object)
    kind, points, (rings, *others) = shapely.to_ragged_array(whole)
    del whole
    points, rings = _with_shared_corners(points, rings)
    return np.asarray(shapely.from_ragged_array(kind, points, (rings, *others)))


def _united(pieces: list[Any]) -> list[Any]:
    """Join pieces along the sides of their blocks.

    Their holes are put back afterwards, since a union with many takes long and cannot be stopped.
    """
    if len(pieces) < 2:
        return pieces
    filled = shapely.polygons(shapely.get_exterior_ring(pieces))
    joined = shapely.simplify(shapely.union_all(filled), 0, preserve_topology=False)
    parts = shapely.get_parts(joined)
    rings = [list(shapely.get_rings(polygon)) for polygon in parts]
    inside = shapely.STRtree(shapely.point_on_surface(filled)).query(parts, "contains")
    for host, piece in inside.T:
        rings[host].extend(shapely.get_rings(pieces[piece])[1:])
    return [shapely.Polygon(shell, holes) for shell, *holes in rings]


def _with_shared_corners(points: Array, rings: Array) -> tuple[Array, Array]:
    """Give each straight edge a vertex wherever a neighbour has a corner on it."""
    whole, width = points.astype(np.int64), int(points.max()) + 1
    starts_an_edge = np.ones(len(points), bool)
    starts_an_edge[rings[1:] - 1] = False
    places, added = [], []
    for along in (0, 1):
        keys = whole[:, 1 - along] * width + whole[:, along]
        corners = np.unique(keys)
        rank = np.searchsorted(corners, keys)
        first = np.flatnonzero(starts_an_edge[:-1] & (np.diff(whole[:, 1 - along]) == 0))
        span = rank[first + 1] - rank[first]
        n_between = np.maximum(np.abs(span) - 1, 0)
        edge = np.repeat(np.arange(len(first)), n_between)
        nth = np.arange(len(edge)) - (n_between.cumsum() - n_between)[edge] + 1
        between = np.divmod(corners[rank[first][edge] + np.sign(span)[edge] * nth], width)
        places.append(first[edge] + 1)
        added.append(np.column_stack(between if along else between[::-1]))
    before = np.concatenate(places)
    points = np.insert(points, before, np.vstack(added), axis=0)
    return points, rings + np.searchsorted(np.sort(before), rings)
