"""The records that project.json lists: experts, images, rulings, a pack and an assistant."""

import math
import secrets
from enum import StrEnum
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from sonarfuse._base.errors import InputError
from sonarfuse._base.options import MAX_PIXELS, MAX_SIDE
from sonarfuse._base.stored import StoredRecord
from sonarfuse.formats.raster.image_reading import ImageReading
from sonarfuse.geo.ground import Ground
from sonarfuse.geo.track import Track
from sonarfuse.labels.legend import Legend

# Ids name files, so one that could be a path is refused when the manifest is read.
Id = Annotated[str, Meta(pattern=r"^[0-9a-z][0-9a-z-]{0,40}\Z")]

# The owners of the two layers that each image has apart from the experts'.
EXCLUSION, NO_DATA = "exclusion", "no-data"
SURVEY = "survey"  # in the place of an image's id
GROUND = "ground"  # the id under which the experts' ground layers are stored


def new_id() -> str:
    """Random, so that ids made on different computers never clash."""
    return secrets.token_hex(8)


class Expert(StoredRecord, frozen=True, omit_defaults=True):
    id: Id
    name: str
    simulated: bool = False  # not a person; reports say so
    removed: bool = False  # hidden, with their layers kept


class Calibration(StoredRecord, frozen=True, omit_defaults=True):
    """What was learnt for one image, together with those that it was fitted with."""

    inputs: str  # a hash of all that the fit depended on
    stretch: tuple[float, float] | None = None  # of calibrated values; None if it is left alone
    file: Id | None = None  # of a line's terms
    level: tuple[float, float] = (1.0, 0.0)  # a mosaic's or sonar's gain, and the offset after it


class Image(StoredRecord, frozen=True, omit_defaults=True):
    id: Id
    name: str
    path: str  # from the project's folder, with forward slashes
    sha256: str
    size: int  # of the file, in bytes
    ground: Ground
    stretch: tuple[float, float]  # the values shown as black and white by default
    last_seen: str | None = None  # the absolute path of an image outside the project
    modified: int = 0  # a stamp of the file's times and identity when it was hashed
    credit: str = ""
    removed: bool = False
    reading: ImageReading | None = None  # None reads the file exactly as it states
    track: Track | None = None  # of a waterfall
    shift: tuple[float, float] = (0.0, 0.0)  # metres east and north; a transform already holds it
    backdrops: tuple["Image", ...] = ()
    relief: bool = False  # a backdrop of depths, shown shaded
    calibrated: bool = False  # whether its gain is evened out on reading; `add` turns it on
    calibration: Calibration | None = None
    left_out: bool = False  # of the survey; it keeps its place and its labels
    on_top: int = 0  # where images overlap, the picture shows the one of the highest rank

    @property
    def is_placed(self) -> bool:
        """Whether it lies on the map, by a track or a transform in a known CRS."""
        by_transform = self.ground.crs if self.ground.georeferenced else None
        return (self.track.crs if self.track else by_transform) is not None

    @property
    def in_survey(self) -> bool:
        return self.is_placed and not self.left_out

    @property
    def applied(self) -> Calibration | None:
        """The calibration that its pixels are read through."""
        found = self.calibration
        return found if self.calibrated and found and found.stretch else None

    @property
    def shown_stretch(self) -> tuple[float, float]:
        """The black and white of the values that `open_image` gives."""
        return (self.applied and self.applied.stretch) or self.stretch

    @property
    def as_recorded(self) -> "Image":
        """The record by which the image is read without calibration."""
        return replace(self, calibrated=False)

    def __post_init__(self) -> None:
        if _is_too_large(self.ground):
            raise InputError(f"The image '{self.name}' is larger than any that can be added.")
        stretches = self.stretch, (self.calibration and self.calibration.stretch) or self.stretch
        if (
            not all(-math.inf < low < high < math.inf for low, high in stretches)
            or "\0" in self.path
        ):
            raise InputError(f"The image '{self.name}' has an impossible stretch or path.")


class Extent(Image, frozen=True):
    """Some of the survey's ground, standing where an image would. It has no file."""

    def __post_init__(self) -> None:
        """Allow any size, since most of it may be empty."""

    @staticmethod
    def of(ground: Ground, extent_id: str = SURVEY) -> "Extent":
        return Extent(extent_id, "Survey", "", "", 0, ground, (0.0, 1.0))

    @staticmethod
    def of_ground_layers(grid: Ground) -> "Extent":
        return Extent(GROUND, "the survey", "", "", 0, grid, (0.0, 1.0))


class Verdict(StrEnum):
    FUSION = "fusion"
    EXPERT = "expert"
    CLASS = "class"
    SAMPLE = "sample"


class Ruling(StoredRecord, frozen=True, omit_defaults=True):
    """The lead's word on an area. Its pixels are a layer, of which it is the owner."""

    id: Id
    image: Id
    verdict: Verdict
    reason: str
    time: str
    place: tuple[int, int]  # the row and column of a pixel deep inside
    pixels: int
    beneath: dict[Id, str]  # by expert, a hash of the labels that it was given on
    expert: Id | None = None
    entry: int | None = None
    withdrawn: bool = False
    ground: Ground | None = None  # of its layer, if it was given on the survey and not on an image

    def __post_init__(self) -> None:
        if (self.ground is None) == (self.image == SURVEY):
            raise InputError("A ruling lies on an image, or has a ground of its own.")
        if self.ground and (_is_too_large(self.ground) or not self.extent.is_placed):
            raise InputError("The area of the ruling is too large; rule on it in parts.")

    def beneath_on(self, image: Image) -> dict[str, str]:
        """Return the hashes of one image's labels. On the survey they go by image and expert."""
        if self.ground is None:
            return self.beneath
        keys = ((key.partition(f"{image.id}-"), text) for key, text in self.beneath.items())
        return {expert: text for (_, found, expert), text in keys if found}

    @property
    def extent(self) -> Extent:
        """What the layer of a ruling on the survey is stored under, in the place of an image."""
        assert self.ground is not None
        return Extent.of(self.ground, self.id)


class Pack(StoredRecord, frozen=True):
    """What a project that was made for one expert knows of where it came from."""

    project: Id
    expert: Id
    legend: Legend
    made: float = 0.0  # seconds since 1970 on the lead's computer, to tell the newer of two


class KeptAssistant(StoredRecord, frozen=True, omit_defaults=True):
    file: Id
    entries: tuple[int, ...]  # the legend id of each of its classes; 0 for none
    source: str = ""  # the name of the file that it was loaded from, unless trained here


def _is_too_large(ground: Ground) -> bool:
    return max(ground.shape) > MAX_SIDE or math.prod(ground.shape) > MAX_PIXELS
