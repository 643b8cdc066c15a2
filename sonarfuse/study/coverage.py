"""How much of an image each expert has painted."""

from dataclasses import dataclass

from sonarfuse.annotation.layer import Layer
from sonarfuse.annotation.legend import Legend
from sonarfuse.annotation.validity import Validity
from sonarfuse.store.layers import Layers
from sonarfuse.store.manifest import Image, Manifest


@dataclass(frozen=True)
class Coverage:
    share: float  # of the image's valid pixels
    done: bool
    assisted: bool = False

    def __str__(self) -> str:
        return percent(self.share) + " assisted" * self.assisted + " ✓" * self.done


def percent(share: float, decimals: int = 0) -> str:
    """Never rounds a little to none, or nearly all to all."""
    least = 10.0**-decimals
    if 0 < 100 * share < least:
        return f"<{least:.{decimals}f} %"
    if 100 - least < 100 * share < 100:
        return f">{100 - least:.{decimals}f} %"
    return f"{100 * share:.{decimals}f} %"


def coverage_of(layer: Layer, validity: Validity, legend: Legend) -> Coverage:
    painted = validity.n_painted(layer, legend.class_of_code)
    return Coverage(painted / validity.n_valid() if painted else 0.0, layer.done, layer.assisted)


def stored_coverage(store: Layers, manifest: Manifest, image: Image) -> dict[str, Coverage]:
    """By expert id, for the experts who have a layer on the image."""
    validity = store.validity(manifest, image)
    return {
        e.id: coverage_of(store.load(manifest, image, e.id).layer, validity, manifest.legend)
        for e in manifest.experts
        if manifest.layer_files(image, e.id)
    }
