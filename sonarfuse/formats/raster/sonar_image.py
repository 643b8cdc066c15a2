"""A sonar image: native values, no-data, and reduced views of any window."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Integers
from sonarfuse._base.box import Box
from sonarfuse._base.cores import parallel_map, parallel_stream
from sonarfuse._base.disk.cache import cached_arrays
from sonarfuse._base.errors import InputError
from sonarfuse._base.progress import Progress, part, silent
from sonarfuse.formats.raster.edge_region import mask_of_runs, runs_joined_to_edge
from sonarfuse.formats.raster.image_reading import ImageReading
from sonarfuse.formats.raster.means import block_means
from sonarfuse.formats.raster.raster_file import RasterFile
from sonarfuse.labels.layer import CHUNK, Layer

_STRETCH_PERCENTILES = (1, 99)
_PIXELS_IN_A_STRIP = 1 << 22
_PIXELS_FOR_STRETCH = 1 << 20
_REDUCED_PIXELS = 1 << 24
_SMALL_PIXELS = 1 << 18  # of a second copy, so that a survey of many images shows at once
_LARGEST_VALUE = 1e30  # past it lie only the marks of no-data, such as -3.4e38
_SIX_DIGITS = 5e-6  # programs often write the no-data tag with no more


@dataclass(frozen=True)
class ImagePart:
    """A window of an image, with one value for about every ``step`` pixels each way."""

    box: Box
    step: int
    values: Array  # (rows, cols, 1 or 3)
    valid: Bools


# From recorded values to calibrated ones, of the same shape.
Correction = Callable[[ImagePart], Array]


class SonarImage:
    """A sonar image on disk, read by windows.

    Without a ``reading``, its bands and no-data are exactly what the file states. Given its hash,
    far views of a large image come from reduced copies in the cache. Those hold recorded values,
    so they serve whatever the ``correction``.
    """

    def __init__(
        self,
        file: Path | RasterFile,
        sha256: str = "",
        reading: ImageReading | None = None,
        correction: Correction | None = None,
    ) -> None:
        if not isinstance(file, RasterFile):
            file = RasterFile(file, variable=reading.variable if reading else "")
        self.file, self.shape, self.box = file, file.shape, Box.of(file.shape)
        self.reading, self._exact = reading or _as_stated(file), reading is None
        used = [*self.reading.bands, *(band for marks in self.reading.no_data for band in marks)]
        self._bands = list(dict.fromkeys(filter(None, [*used, self.reading.mask_band])))
        if max(self._bands) > file.count:
            raise InputError(f"{file.path} has no band {max(self._bands)}; add it again.")
        self.sha256, self._correction = sha256, correction
        reductions = {step_for(self.box, most) for most in (_REDUCED_PIXELS, _SMALL_PIXELS)}
        self._reductions = sorted(by for by in reductions if sha256 and by > 2)
        self._copies: dict[int, list[Array]] = {}
        self._background: Integers | None = None
        self._finding_background = threading.Lock()

    def read(self, box: Box, step: int = 1) -> ImagePart:
        """Read every ``step``-th value of a window; a palette gives colours."""
        self._find_background()
        if step == 1:
            return self._corrected(self._read(box))

        def thin(strip: ImagePart) -> Sequence[Array]:
            strip = self._corrected(strip)
            return strip.values[::step, ::step].copy(), strip.valid[::step, ::step].copy()

        values, valid = self._by_strips(box, step, thin)
        return ImagePart(box, step, values, valid)

    def view(self, box: Box, step: int) -> ImagePart:
        """Read a window as the means of squares of valid pixels, which calms the speckle."""
        if step == 1:
            return self.read(box)
        if by := self._reduction_for(box, step):
            values, counts = (array[box.in_cells(by).slices] for array in self._copy(by))
            values = self._corrected(ImagePart(box, by, values, counts > 0)).values
            if step > by:
                values, counts = _means_by_strips(values, counts, step // by)
        else:
            values, counts = self._by_strips(box, step, lambda x: _means(self._corrected(x), step))
        return ImagePart(box, step, values, np.asarray(counts > 0))

    def overview(self, most_pixels: int, progress: Progress = silent) -> ImagePart:
        """Return the whole image as means of squares, in at most so many pixels.

        As with the reduced copies, it is the means that are corrected, and not each pixel.
        """
        if by := self._reduction_for(self.box, step := step_for(self.box, most_pixels)):
            self._copy(by, progress)
        if by or step == 1:
            return self.view(self.box, step)

        def shrink(strip: ImagePart) -> Sequence[Array]:
            means, counts = _means(strip, step)
            part = self._corrected(ImagePart(strip.box, step, means, counts > 0))
            return part.values, part.valid

        return ImagePart(self.box, step, *self._by_strips(self.box, step, shrink))

    def scan(
        self, progress: Progress = silent, watch: Callable[[ImagePart], None] | None = None
    ) -> tuple[tuple[float, float], Layer]:
        """Read every pixel, for the default stretch and the mask of no-data.

        The same pass makes the reduced copies, and shows ``watch`` each strip, on any thread.
        """
        step, picked, no_data = step_for(self.box, _PIXELS_FOR_STRETCH), [], Layer(self.shape)
        by, shrunk = min(self._reductions, default=0), []

        def look(strip: Box, _: Progress) -> tuple[Array, Layer, Sequence[Array]]:
            found = self._read(strip)
            if watch:
                watch(found)
            sparse = (slice(-strip.top % step, None, step), slice(None, None, step))
            hidden = [] if found.valid.all() else [(strip, (~found.valid).view(np.uint8))]
            values = found.values[sparse][found.valid[sparse]].ravel()
            means = self._shrunk(found, by) if by else ()
            return values, Layer.from_blocks(self.shape, hidden), means

        if self.reading.background:
            self._find_background(part(progress, 0, 0.5))
            progress = part(progress, 0.5, 1)
        for values, hidden, means in parallel_stream(look, _strips(self.box, CHUNK), progress):
            picked.append(values)
            shrunk.append(means)
            no_data.chunks.update(hidden.chunks)
        if by:
            self._copies[by] = self._kept(f"means of {by}", lambda: _stacked(shrunk))
            self._copy(self._reductions[-1])
        return default_stretch(np.concatenate(picked)), no_data

    def reduction_within(self, pixels: float) -> int:
        """Return the step of the coarsest reduced copy whose squares are no larger, or 1."""
        return max((by for by in self._reductions if by <= pixels), default=1)

    def _reduction_for(self, box: Box, step: int) -> int:
        """Return the step of the coarsest copy that serves a view, or 0."""
        fitting = (by for by in self._reductions if not math.gcd(step, box.top, box.left) % by)
        return max(fitting, default=0)

    def _copy(self, by: int, progress: Progress = silent) -> list[Array]:
        """Return the means and counts of squares. A second copy is made from the first."""

        def make() -> list[Array]:
            if by == (first := self._reductions[0]):
                return self._by_strips(self.box, by, lambda x: self._shrunk(x, by), progress)
            values, counts = self._copy(first, progress)
            return _means_by_strips(values, counts, by // first)

        if by not in self._copies:
            self._copies[by] = self._kept(f"means of {by}", make)
        return self._copies[by]

    def _shrunk(self, strip: ImagePart, by: int) -> Sequence[Array]:
        means, counts = _means(strip, by)
        if strip.values.dtype.itemsize <= 2 and by == step_for(self.box, _REDUCED_PIXELS):
            means = np.rint(means).astype(strip.values.dtype)  # whole numbers take less room
        return means, counts.astype(np.min_scalar_type(by**2))

    def _corrected(self, part: ImagePart) -> ImagePart:
        return replace(part, values=self._correction(part)) if self._correction else part

    def _by_strips(
        self,
        box: Box,
        step: int,
        shrink: Callable[[ImagePart], Sequence[Array]],
        progress: Progress = silent,
    ) -> list[Array]:
        """Shrink a window a strip at a time, so that it is never all in memory."""
        self._find_background()
        strips = _strips(box, step * max(CHUNK // step, 1))
        found = parallel_map(lambda strip, _: shrink(self._read(strip)), strips, progress)
        return _stacked(found)

    def _kept(self, what: str, make: Callable[[], list[Array]]) -> list[Array]:
        inputs = what, self.sha256, self.reading, self._exact, self.file.may_hide_pixels
        return cached_arrays(inputs, make) if self.sha256 else make()

    def _find_background(self, progress: Progress = silent) -> None:
        def matching(strip: Box, _: Progress) -> tuple[int, Bools]:
            bands = zip(self._read(strip).values.T, self.reading.background, strict=False)
            return strip.top, np.logical_and.reduce([value == band.T for band, value in bands])

        def find() -> list[Array]:
            strips = parallel_stream(matching, _strips(self.box, CHUNK), progress)
            return [runs_joined_to_edge(strips, self.shape)]

        with self._finding_background:
            if self.reading.background and self._background is None:
                (self._background,) = self._kept("background", find)

    def _read(self, box: Box) -> ImagePart:
        values, visible = self.file.read(box, self._bands)
        by_number, bands = dict(zip(self._bands, values, strict=True)), self.reading.bands
        values = values[: len(bands)]
        valid = np.ones(box.shape, bool) if visible is None else visible.copy()
        for marks in self.reading.no_data:
            valid &= ~np.all([self._holds(by_number[n], mark) for n, mark in marks.items()], axis=0)
        if self.reading.mask_band:
            valid &= by_number[self.reading.mask_band] > 0
        if values.dtype.kind == "f":
            valid &= (np.abs(values) < (np.inf if self._exact else _LARGEST_VALUE)).all(axis=0)
        if self._background is not None:
            valid &= ~mask_of_runs(self._background, self.shape, box)
        if self.file.packing:
            scale, offset = self.file.packing
            values = (np.where(valid, values, 0) * scale + offset).astype(np.float32)
        if self.file.palette is None or bands != (1,):
            return ImagePart(box, 1, np.moveaxis(values, 0, -1), valid)
        colours = self.file.palette.take(values[0], axis=0, mode="clip")
        grey = (self.file.palette[:, :3] == self.file.palette[:, :1]).all()
        return ImagePart(box, 1, colours[..., : 1 if grey else 3], valid & (colours[..., 3] > 0))

    def _holds(self, band: Array, mark: float) -> Bools:
        with np.errstate(over="ignore"):
            if self._exact or abs(mark) < 999 or band.dtype.itemsize <= 2:
                return np.asarray(band == (int(mark) if _fits(band, mark) else mark))
            margin = abs(mark) * _SIX_DIGITS
            return np.asarray((band >= mark - margin) & (band <= mark + margin))


def _fits(band: Array, mark: float) -> bool:
    """Say whether a mark can be compared as an integer, which is several times faster."""
    return band.dtype.kind != "f" and float(mark).is_integer()


def _as_stated(file: RasterFile) -> ImageReading:
    if len(file.bands) not in (1, 3):
        raise InputError(f"{file.path} has {len(file.bands)} bands besides alpha; add it again.")
    marks = {n: mark for n in file.bands if (mark := file.no_data_by_band[n - 1]) is not None}
    no_data = (marks,) if len(marks) == len(file.bands) else ()
    return ImageReading(tuple(file.bands), file.variable, no_data=no_data)


def _strips(box: Box, rows: int) -> list[Box]:
    """Cut a box across, into strips that are a multiple of so many rows high."""
    width = max(box.shape[1], 1)
    return box.blocks(max(_PIXELS_IN_A_STRIP // width // rows, 1) * rows, width)


def _means(strip: ImagePart, step: int) -> tuple[Array, Array]:
    return block_means(strip.values, strip.valid, (step, step))


def _means_by_strips(values: Array, counts: Array, step: int) -> list[Array]:
    block = step, step
    found = parallel_map(
        lambda strip, _: block_means(values[strip.slices], counts[strip.slices], block),
        _strips(Box.of(counts.shape), step),
    )
    return _stacked(found)


def _stacked(strips: Sequence[Sequence[Array]]) -> list[Array]:
    return [np.concatenate(arrays) for arrays in zip(*strips, strict=True)]


def step_for(box: Box, most_pixels: int) -> int:
    """Return the least power of two that, as a step, reduces the box to so many pixels."""
    step = 1
    while box.shape[0] * box.shape[1] > most_pixels * step**2:
        step *= 2
    return step


def default_stretch(valid_values: Array) -> tuple[float, float]:
    """Return the values to show as black and white: the 1st and 99th percentiles."""
    values = np.sort(valid_values, axis=None).astype(np.float64)  # which speeds up percentiles
    if not len(values):
        return 0.0, 1.0
    low, high = np.percentile(values, _STRETCH_PERCENTILES)
    if low == high:
        low, high = values.min(), values.max()
    margin = 0 if low < high else max(abs(low), 1.0)
    return float(low - margin), float(high + margin)
