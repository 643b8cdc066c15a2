"""Disputes and rulings as plain data and plain words."""

from collections.abc import Mapping
from typing import Any

from sonarfuse.analysis.disputes import Dispute
from sonarfuse.geo.crs import crs_code
from sonarfuse.store.folder import Folder
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import Image, Ruling, Verdict
from sonarfuse.store.tracks import placement_of


def area_text(pixels: int, square_metres: float | None) -> str:
    if square_metres is None:
        return f"{pixels:,} px"
    return f"{square_metres:,.{0 if square_metres >= 100 else 1}f} m²"


def dispute_record(folder: Folder, dispute: Dispute) -> dict[str, Any]:
    box = dispute.box
    return {
        "image": dispute.image.name,
        "rows": [box.top, box.bottom],
        "cols": [box.left, box.right],
        "kind": "sliver" if dispute.sliver else "interior",
        "classes": list(dispute.classes),
        "tiles": sum(int(mask.sum()) for mask in dispute.masks.values()),
        "pixels": dispute.pixels,
        "square_metres": dispute.square_metres,
        "strength": dispute.strength,
        "ruled_share": dispute.ruled_share,
        "on_map": _on_map(folder, dispute.image, dispute.place),
    }


def verdict_text(manifest: Manifest, ruling: Ruling, names: Mapping[str, str] | None = None) -> str:
    """Put a ruling's verdict in words. ``names`` stands in for the experts' own, by id."""
    if ruling.verdict is Verdict.EXPERT:
        if names is None:
            names = {expert.id: expert.name for expert in manifest.all_experts}
        return f"took the reading of {names.get(ruling.expert or '', 'an expert')}"
    if ruling.verdict is Verdict.CLASS and ruling.entry is None:
        return "moved a boundary"
    if ruling.verdict is Verdict.CLASS:
        entry = next((e for e in manifest.legend.entries if e.id == ruling.entry), None)
        return f"painted {entry.name if entry else 'a class'}"
    return "accepted the fusion" if ruling.verdict is Verdict.FUSION else "needs a sample"


def ruling_record(
    folder: Folder, manifest: Manifest, ruling: Ruling, outdated: bool, crs: str | None = None
) -> dict[str, Any]:
    image, (row, col) = manifest.holder_of(ruling), ruling.place
    x, y = image.ground.to_map @ (col + 0.5, row + 0.5)
    return {
        "number": manifest.rulings.index(ruling) + 1,
        "time": ruling.time,
        "image": image.name,
        "row": row,
        "col": col,
        "x": x,
        "y": y,
        "pixels": ruling.pixels,
        "verdict": ruling.verdict.value,
        "ruling": verdict_text(manifest, ruling),
        "reason": ruling.reason,
        "withdrawn": ruling.withdrawn,
        "labels_changed": outdated,
        "on_map": _on_map(folder, image, ruling.place, crs),
    }


def _on_map(
    folder: Folder, image: Image, pixel: tuple[int, int], crs: str | None = None
) -> dict[str, Any] | None:
    """Return the x, y and CRS of an image's pixel, if it is placed."""
    if (placement := placement_of(folder, image)) is None:
        return None
    point = placement.point(*pixel, crs := crs or placement.crs)
    return point and {"x": point[0], "y": point[1], "crs": crs_code(crs)}
