"""All experts' picks, on the map."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
import shapely

from sonarfuse._base.arrays import Array, Bools, Floats
from sonarfuse._base.errors import InputError, listing
from sonarfuse._base.names import folded
from sonarfuse.geo.crs import nearest_turn
from sonarfuse.geo.placement import Placement
from sonarfuse.labels.picks import Picks
from sonarfuse.labels.scattered import codes_at
from sonarfuse.labels.validity import Validity
from sonarfuse.store.contact_records import NOTHING
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import GROUND, Expert, Image
from sonarfuse.store.tracks import placed

PLACED_PICK = np.dtype(
    [
        ("id", "i8"),
        ("expert", "i4"),  # these three are places in the lists of `PlacedPicks`
        ("image", "i4"),
        ("kind", "i4"),
        ("level", "u1"),
        ("by_position", "?"),
        ("row", "f8"),
        ("col", "f8"),
        ("x", "f8"),
        ("y", "f8"),
        ("length", "f4"),  # metres, or NaN
        ("width", "f4"),
        ("height", "f4"),
        ("stamp", "i8"),  # of 32 bits, which change with the pick's pixel, kind or certainty
    ]
)

PicksOf = Callable[[Image, Expert], Picks]


@dataclass(frozen=True)
class PlacedPicks:
    crs: str
    experts: tuple[Expert, ...]
    images: tuple[Image, ...]  # the last may be the holder of the ground layers
    placements: tuple[Placement, ...]
    kinds: tuple[str, ...]  # the project's, and then any other that a pick or ruling names
    table: Array  # of `PLACED_PICK`
    sources: dict[tuple[int, int], Picks]  # by expert and image, where there is anything
    masks: tuple[Validity, ...] = ()  # of each image; none if all their pixels are valid

    def searched(self, x: Floats, y: Floats) -> Bools:
        """Return (points, experts): whether each expert has searched each point, on any look.

        Nobody has searched ground that no image shows, or that is excluded wherever it shows.
        """
        found, seen = np.zeros((len(x), len(self.experts)), bool), np.zeros(len(x), bool)
        if not len(x) or not self.sources:
            return found
        # A track is searched for points in batches, which is quick if each lies close together.
        order = scipy.spatial.KDTree(np.column_stack([x, y]), balanced_tree=False).indices
        x, y = x[order], y[order]
        for number, (image, placement) in enumerate(zip(self.images, self.placements, strict=True)):
            near = np.flatnonzero(seen[order] if image.id == GROUND else self._near(number, x, y))
            at = placement.locate(x[near], y[near], self.crs)
            valid = self._is_valid(number, at.rows, at.cols)
            points, rows, cols = order[near[at.points[valid]]], at.rows[valid], at.cols[valid]
            seen[points] = True
            for expert, picks in self._sources_on(number):
                found[points, expert] |= picks.has_searched(rows, cols)
        return found

    def searched_at_picks(self) -> Bools:
        """Return (picks, experts): whether each expert has searched each pick's own pixel."""
        found = np.zeros((len(self.table), len(self.experts)), bool)
        for number in (n for n, image in enumerate(self.images) if image.id != GROUND):
            own = np.flatnonzero(self.table["image"] == number)
            rows, cols = self.table["row"][own], self.table["col"][own]
            for expert, picks in self._sources_on(number):
                found[own, expert] = picks.has_searched(rows, cols)
        return found

    def ids_of(self, names: Sequence[str]) -> list[int]:
        """Return the ids of the picks by the experts, or on the images, with these names."""
        experts, images = [x.name for x in self.experts], [x.name for x in self.images]
        if unknown := set(names) - {*experts, *images}:
            raise InputError(f"No expert or image of the survey is named {listing(unknown)}.")
        table = self.table
        chosen = np.isin(experts, names)[table["expert"]] | np.isin(images, names)[table["image"]]
        return list(table["id"][chosen].tolist())

    def _sources_on(self, image: int) -> list[tuple[int, Picks]]:
        own = ((expert, self.sources.get((expert, image))) for expert in range(len(self.experts)))
        return [(expert, picks) for expert, picks in own if picks]

    def _near(self, image: int, x: Floats, y: Floats) -> Bools:
        west, south, east, north = shapely.total_bounds(self.placements[image].cover(self.crs))
        x = nearest_turn(x, (west + east) / 2, self.crs)
        return np.asarray((x >= west) & (x <= east) & (y >= south) & (y <= north))

    def _is_valid(self, image: int, rows: Floats, cols: Floats) -> Bools:
        valid = np.ones(len(rows), bool)
        for mask in (self.masks[image].no_data, self.masks[image].exclusion) if self.masks else ():
            if mask.chunks:
                valid &= codes_at(mask, rows, cols) == 0
        return valid


def saved_picks(folder: Folder, manifest: Manifest) -> PicksOf:
    """Return what reads an expert's picks from disk. The window gives those that it holds."""
    layers = Layers(folder)
    return lambda image, expert: layers.picks(manifest, image, expert.id)


def place_picks(
    folder: Folder,
    manifest: Manifest,
    images: Sequence[Image],
    experts: Sequence[Expert],
    crs: str,
    picks_of: PicksOf | None = None,
) -> PlacedPicks:
    """Put on the map the experts' picks on those images that are placed, and on the ground."""
    picks_of = picks_of or saved_picks(folder, manifest)
    holders = tuple(x for x in (*images, manifest.ground_holder) if x and x.is_placed)
    placements = tuple(placed(folder, image) for image in holders)
    sources = {
        (e, i): picks
        for i, image in enumerate(holders)
        for e, expert in enumerate(experts)
        if (picks := picks_of(image, expert))
    }
    kinds = [kind.name for kind in manifest.kinds]
    number = {
        folded(x): n for n, kind in enumerate(manifest.kinds) for x in (kind.name, *kind.former)
    }

    def place_of(name: str) -> int:
        if number.setdefault(folded(name), len(kinds)) == len(kinds):
            kinds.append(name)
        return number[folded(name)]

    parts = [np.zeros(0, PLACED_PICK)]
    for (expert, image), picks in sources.items():
        own, part = picks.table, np.zeros(len(picks.table), PLACED_PICK)
        for name in ("id", "level", "by_position", "row", "col", "length", "width"):
            part[name] = own[name]
        names, which = np.unique(own["kind"], return_inverse=True)
        part["kind"] = np.array([place_of(name) for name in names.tolist()], int)[which]
        part["expert"], part["image"] = expert, image
        part["x"], part["y"] = placements[image].nearest_ground(own["row"], own["col"], crs)
        by_shadow = placements[image].heights(*(own[f"shadow_{x}"] for x in ("row", "near", "far")))
        part["height"] = np.where(np.isnan(by_shadow), own["height"], by_shadow)
        words = np.array([zlib.crc32(name.encode()) for name in names.tolist()], float)[which]
        said = np.column_stack([own["row"], own["col"], own["level"], words])
        part["stamp"] = [zlib.crc32(row) for row in said]
        parts.append(part)
    for ruling in manifest.contact_rulings:  # the pick that brought its kind may have gone
        if ruling.kind not in (None, NOTHING) and not ruling.withdrawn:
            place_of(str(ruling.kind))
    table = np.concatenate(parts)
    if len(table):  # in a CRS such as Mercator, the date line must not part neighbours
        table["x"] = nearest_turn(table["x"], table["x"][table["id"].argmin()], crs)
    masks = tuple(Layers(folder).validity(manifest, image) for image in holders)
    return PlacedPicks(
        crs, tuple(experts), holders, placements, tuple(kinds), table, sources, masks
    )
