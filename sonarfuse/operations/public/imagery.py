"""Operations on images: adding them, and saying where they lie."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sonarfuse._base.errors import counted, listing
from sonarfuse._base.progress import Progress, silent
from sonarfuse._base.setting_kinds import number, numbers
from sonarfuse.operations.declaration import AsCommand, Flag
from sonarfuse.operations.outcome import Outcome, after_change
from sonarfuse.operations.parameters import (
    Crs,
    FileOrNone,
    Kilohertz,
    PathLike,
    Paths,
    or_none,
    paths,
)

if TYPE_CHECKING:
    from sonarfuse.store.folder import Folder


@AsCommand("Reading images")
def add(
    folder: "Folder",
    images: Annotated[Paths, Flag("IMAGE...", argument=True)],
    *,
    name: str | None = None,
    pixel_size: Annotated[Sequence[float] | None, Flag("ACROSS,ALONG", parse=numbers)] = None,
    band: int | None = None,
    nodata: Annotated[float | str | None, Flag("VALUE")] = None,
    crs: Crs = None,
    frequency: Kilohertz = None,
    slant_correction: bool = False,
    normalise_gain: bool = True,
    progress: Progress = silent,
) -> Outcome[list[str]]:
    """Add images and side-scan recordings.

    Recordings may be XTF, Humminbird (.DAT), EdgeTech JSF, or Lowrance SL2 and SL3.
    An image added again with `band`, `nodata` or `crs` is read anew, and keeps its labels.

    Parameters
    ----------
    images : path or list of paths
        Files, or folders of them.
    name : str, optional
        For one image, a name other than its file's stem.
    pixel_size : two floats, optional
        Metres across and along track, for an image that is not georeferenced.
    band : int, optional
        The one band to show, from 1. By default the colours, or the likeliest band.
    nodata : float or "none", optional
        A value that is no-data wherever it is, or "none" for no such value. By default the
        file's own, or else a background that is recognised.
    crs : str or int, optional
        Such as "EPSG:32630", for a file that has map coordinates but states no CRS.
    frequency : float, optional
        Which of a recording's frequencies to show, in kHz. By default the highest.
    slant_correction : bool
        Show a recording in ground range, without its water column.
    normalise_gain : bool
        Calibrate the images, so that brightness shows the seabed and not the sonar.

    Returns
    -------
    list of str
        The names of the images that were added.

    Examples
    --------
    >>> from PIL import Image
    >>> Image.effect_noise((64, 64), 40).save("line.png")
    >>> Project.new("survey").add("line.png")
    ['line']
    """
    from sonarfuse.formats.raster.image_reading import ImageChoices, parse_no_data
    from sonarfuse.formats.sidescan.waterfall import WaterfallOptions
    from sonarfuse.operations.images.adding import add_images
    from sonarfuse.operations.images.additions import AddOptions

    waterfall = WaterfallOptions(frequency, slant_correction, normalise_gain)
    choices = ImageChoices(band, parse_no_data(nodata), None if crs is None else str(crs))
    options = AddOptions(name, pixel_size, waterfall, choices)
    added = add_images(folder, paths(images), options, progress)
    names = [image.name for image in added.value]
    line = f"Added {counted(len(names), 'image')}: {listing(names)}."
    return Outcome(names, added.warnings, [line])


@AsCommand()
def scale(
    folder: "Folder",
    pixel_size: Annotated[Sequence[float] | None, Flag("ACROSS,ALONG", parse=or_none(numbers))],
    *,
    image: str,
) -> Outcome[None]:
    """Give a plain image a pixel size, or take it away.

    Parameters
    ----------
    pixel_size : two floats, or None
        Metres across and along track, for an image that is not georeferenced. None takes the
        size away.
    image : str
        The image's name.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> project.scale((0.1, 0.25), image="simulated-scene")
    >>> project.info()["images"][1]["pixel_size"]
    [0.1, 0.25]
    """
    from sonarfuse.operations.images.additions import with_pixel_size

    folder.update(lambda now: now.with_image(with_pixel_size(now.image(image), pixel_size)))
    line = f"Areas of {image} are now in {'pixels' if pixel_size is None else 'm²'}."
    return after_change(folder, None).printing([line])


def _switch(word: str) -> Flag:
    return Flag(name=f"--{word}/--no-{word}")


def _word_or(parse: Callable[[str], object]) -> Callable[[str], object]:
    """Return a parser that leaves a word, such as "none", for the operation to judge."""
    return lambda text: text.lower() if text.isalpha() else parse(text)


@AsCommand("Placing")
def place(
    folder: "Folder",
    *,
    image: Annotated[str | Sequence[str], Flag("NAME...", repeated=True)],
    from_: Annotated[PathLike | None, Flag("FILE")] = None,
    crs: Annotated[str | None, Flag("CODE")] = None,
    layback: Annotated[float | str | None, Flag("M", parse=_word_or(number))] = None,
    heading: Annotated[str | None, Flag("course|sensor")] = None,
    shift: Annotated[Sequence[float] | None, Flag("EAST,NORTH", parse=numbers)] = None,
    trim: Annotated[Sequence[int] | str | None, Flag("FIRST,LAST", parse=_word_or(numbers))] = None,
    max_range: Annotated[float | str | None, Flag("M", parse=_word_or(number))] = None,
    leave_out: Annotated[bool | None, _switch("leave-out")] = None,
    on_top: Annotated[bool | None, _switch("on-top")] = None,
    normalise_gain: Annotated[bool | None, _switch("normalise-gain")] = None,
    slant_correction: Annotated[bool | None, _switch("slant-correction")] = None,
    progress: Progress = silent,
) -> Outcome[None]:
    """Change where images lie, and how much of each the survey takes.

    Labels stay on their pixels, and what is omitted stays too.

    Parameters
    ----------
    image : str or list of str
        An image's name, or "all" for every image that the change applies to.
    from_ : path, optional
        The recording that a waterfall was added from, to give it its track.
    crs : str, optional
        The CRS of its coordinates, such as "EPSG:32630".
    layback : float or "recorded", optional
        Metres back along the track, in the place of the recorded layback. "recorded" undoes that.
    heading : str, optional
        "course" for the smoothed course over ground, or "sensor" for the recorded heading.
    shift : two floats, optional
        Metres east and north of where its file puts it. 0,0 puts it back.
    trim : two ints, "turns" or "none", optional
        The first and the last ping to keep on the survey, counted from 0. A negative last ping
        counts from the end, so 50,-50 drops 50 at each end. "turns" drops the turns at a line's
        ends, and "none" keeps every ping.
    max_range : float or "none", optional
        Metres over the ground to keep on each side of the track, or "none" for all.
    leave_out : bool, optional
        Leave it out of the survey. Its labels are kept.
    on_top : bool, optional
        Draw it over the other images in the mosaic.
    normalise_gain : bool, optional
        Calibrate it, or show its recorded values.
    slant_correction : bool, optional
        Show a line in ground range, or in slant range.

    Examples
    --------
    >>> project = Project.demo("demo", survey=True)
    >>> project.place(image="line-2", shift=(1.5, -2))
    >>> project.info()["images"][1]["shift"]
    [1.5, -2.0]
    >>> project.place(image="all", trim=(10, 99), max_range=20)
    >>> project.info()["images"][0]["line"]["trim"]
    [10, 99]
    """
    from sonarfuse.operations.images.placing import Placing, place_images

    where = None if from_ is None else Path(from_), crs, layback, heading, shift
    placing = Placing(*where, trim, max_range, leave_out, on_top, normalise_gain, slant_correction)
    done = place_images(folder, [image] if isinstance(image, str) else image, placing, progress)
    lines = [f"Placed {listing(x.name for x in done.value)}."]
    for x in (x for x in done.value if x.track and x.is_placed and trim is not None):
        n_pings = x.ground.shape[0]
        first, last = (x.track and x.track.trim) or (0, n_pings - 1)
        lines.append(f"{x.name} keeps pings {first} to {last} of its {n_pings}.")
    return Outcome(None, done.warnings, lines)


@AsCommand("Reading")
def backdrop(
    folder: "Folder",
    file: FileOrNone,
    *,
    image: str,
    name: str | None = None,
    band: int | None = None,
    frequency: Kilohertz = None,
    relief: bool = False,
    progress: Progress = silent,
) -> Outcome[str | None]:
    """Put another picture of an image's ground under its labels.

    Parameters
    ----------
    file : path, or None
        A raster on any grid, or the image's own recording. None removes the backdrop of that
        name, or all of them.
    image : str
        The image's name.
    name : str, optional
        By default the file's stem, or the frequency. A backdrop of that name is replaced.
    band : int, optional
        The one band to show, from 1.
    frequency : float, optional
        In kHz, if the recording holds more than one other frequency.
    relief : bool
        Show a grid of depths as shaded relief.

    Returns
    -------
    str or None
        The new backdrop's name.

    Examples
    --------
    >>> project = Project.demo("demo", survey=True)
    >>> project.backdrop(project.mosaic("mosaic.tif", pixel=1), image="line-1")
    'mosaic'
    """
    from sonarfuse.operations.images import backdrops

    if file is None:
        removed = backdrops.remove_backdrops(folder, [image], name)
        return removed.printing([f"Removed {name or 'them'} from {image}."])
    options = backdrops.BackdropOptions(name, band, frequency, relief)
    added = backdrops.add_backdrop(folder, Path(file), image, options, progress)
    return added.printing([f"{image} now has the backdrop {added.value}."])
