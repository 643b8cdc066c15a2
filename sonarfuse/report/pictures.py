"""A map laid over its sonar image, as a picture."""

import base64
import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image as Picture

from sonarfuse._base.files import replacing
from sonarfuse.formats.sonar_image import SonarImage
from sonarfuse.report.maps import ColourBar, TileMap
from sonarfuse.report.sonar_look import SonarLook
from sonarfuse.study.pipeline import ImageLabels

_OPACITY = 0.55
_LONGEST_STRIP = 4  # a thin image may be this many times longer than a square one


class Backdrop:
    """An image, reduced once to about ``side`` × ``side`` pixels in its true proportions."""

    def __init__(self, sonar: SonarImage, labels: ImageLabels, side: int) -> None:
        rows, cols = sonar.shape
        pixel_width, pixel_height = labels.image.ground.metres or (1, 1)
        extent = np.array([cols * pixel_width, rows * pixel_height])
        scale = min(side / np.sqrt(extent.prod()), _LONGEST_STRIP * side / extent.max())
        width, height = np.maximum(np.rint(extent * scale), 1).astype(int).tolist()
        self._rows = ((np.arange(height) + 0.5) * rows / height).astype(int)
        self._cols = ((np.arange(width) + 0.5) * cols / width).astype(int)
        shown = SonarLook(*labels.image.stretch).rgba(sonar.overview(4 * width * height))
        reduced = Picture.fromarray(shown).resize((width, height), Picture.Resampling.BILINEAR)
        white = Picture.new("RGBA", reduced.size, "white")
        self.sonar = Picture.alpha_composite(white, reduced)
        masks = (labels.validity.no_data, labels.validity.exclusion)
        self._masked = np.any([mask.sample(self._rows, self._cols) for mask in masks], axis=0)

    def under(self, tile_map: TileMap) -> Picture.Image:
        colours = tile_map.sample(self._rows, self._cols)
        colours[..., 3] = colours[..., 3] * _OPACITY * ~self._masked
        return Picture.alpha_composite(self.sonar, Picture.fromarray(colours)).convert("RGB")


def as_data_address(picture: Picture.Image) -> str:
    content = io.BytesIO()
    picture.convert("RGB").save(content, "JPEG", quality=80, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def write_picture(path: Path, picture: Picture.Image, tile_map: TileMap, title: str) -> None:
    """A PNG of a map of categories, with a title and a legend."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    assert not isinstance(tile_map.key, ColourBar)
    figure = Figure(figsize=(picture.width / 150, picture.height / 150), dpi=150)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(np.asarray(picture))
    axes.set_axis_off()
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    swatches = [
        Patch(facecolor=c.colour, edgecolor="#333333", hatch="////" * c.striped)
        for c in tile_map.key
    ]
    legend = axes.legend(
        swatches, ["."] * len(swatches), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    # Set afterwards, since matplotlib reads meaning into "$" and a leading "_".
    for text, category in zip(legend.get_texts(), tile_map.key, strict=True):
        text.set(text=category.name, parse_math=False)
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph|Matplotlib currently does not support")
        figure.savefig(draft, bbox_inches="tight", pad_inches=0.15)
