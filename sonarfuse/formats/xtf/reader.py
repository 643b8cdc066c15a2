"""An XTF file: its frequencies, and the waterfall of each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sonarfuse._base.arrays import Array, Bools, Floats
from sonarfuse._base.errors import InputError, listing
from sonarfuse._base.progress import Progress, part, silent, tracked
from sonarfuse.formats.raster_file import MAX_SIDE
from sonarfuse.formats.xtf.bottom import altitudes
from sonarfuse.formats.xtf.echoes import Echoes
from sonarfuse.formats.xtf.gain import normalise_side
from sonarfuse.formats.xtf.header import read_header
from sonarfuse.formats.xtf.packets import Scan
from sonarfuse.formats.xtf.pairs import Pair, Row, find_pairs
from sonarfuse.formats.xtf.swath import Swath
from sonarfuse.formats.xtf.track import ping_spacing
from sonarfuse.formats.xtf.waterfall import Waterfall, XtfOptions

MAX_PIXELS = 1 << 28


class XtfFile:
    """Holds the packets' headers only, and no open file. Safe to share between threads."""

    def __init__(self, path: Path, progress: Progress = silent) -> None:
        if not path.is_file():
            raise InputError(f"There is no file {path}; check its name and folder.")
        self.path = path.absolute()
        with self._opened() as file:
            self._header = read_header(self.path, file)
            scan = Scan(self.path, file, self._header, progress)
        self._warnings = tuple(scan.warnings)
        self._pairs = find_pairs(scan.pings)
        self.frequencies: tuple[float, ...] = tuple(self._pairs)
        if not self._pairs:
            for channel in self._header.channels:
                if channel.side is not None:
                    channel.dtype(self.path)  # a strange format is the likelier cause
            cause = "is damaged or cut off and " if scan.warnings else ""
            raise InputError(
                f"{self.path} {cause}holds no whole side-scan ping; copy it again or choose "
                "another recording."
            )

    def describe(self, frequency: float) -> str:
        return self._pair(frequency).describe()

    def waterfall(
        self, options: XtfOptions, progress: Progress = silent, most_rows: int | None = None
    ) -> Waterfall:
        """With ``most_rows``, a preview from every n-th ping, with the same columns."""
        pair = self._pair(options.frequency)
        step = 1 if most_rows is None else -(-len(pair.rows) // max(most_rows, 1))
        rows = pair.rows[::step]
        swath = Swath(self.path, pair)
        self._check_size(len(rows), 2 * swath.half)
        # Float samples may be anything; what is not finite ends up not valid.
        with self._opened() as file, np.errstate(over="ignore", invalid="ignore"):
            echoes = Echoes(self.path, file, pair)
            heights, notes = self._heights(
                rows, step, swath, echoes, options, part(progress, 0, 0.4)
            )
            values, valid = _draw(rows, swath, echoes, heights, options, part(progress, 0.4, 1))
        along = ping_spacing([row.ping for row in pair.rows], self._header.in_degrees)
        if not (along and swath.measured):
            lacking = "navigation or speed" if swath.measured else "range"
            notes.append(
                f"{self.path} records no usable {lacking}, so its pixel size is unknown; give one "
                "if you need lengths and areas."
            )
        if options.frequency is None and len(self._pairs) > 1:
            others = listing(other.label for other in self._pairs.values() if other is not pair)
            notes.append(
                f"{self.path} was read at {pair.label} and also holds {others}; choose a "
                "frequency to read another."
            )
        size = (swath.pixel, along * step) if along and swath.measured else None
        warnings = (*self._warnings, *swath.warnings, *echoes.warnings, *notes)
        return Waterfall(values, valid, size, pair.frequency, warnings)

    def _pair(self, frequency: float | None) -> Pair:
        key = self.frequencies[-1] if frequency is None else round(frequency, 1)
        if key not in self._pairs:
            held = listing((pair.label for pair in self._pairs.values()), len(self._pairs))
            raise InputError(f"{self.path} has no {key:g} kHz channel; choose from {held}.")
        return self._pairs[key]

    def _heights(
        self,
        rows: Sequence[Row],
        step: int,
        swath: Swath,
        echoes: Echoes,
        options: XtfOptions,
        progress: Progress,
    ) -> tuple[Floats, list[str]]:
        """The depth of the water column in each row, or zeros if it is not needed."""
        heights, notes = None, []
        if swath.ground_range:
            notes = [f"{self.path} is already in ground range, so it was not corrected again."]
        elif options.slant_correction or options.normalise_gain:
            heights, notes = altitudes(self.path, rows, step, swath, echoes, progress)
            if heights is None and options.slant_correction:
                raise InputError(
                    f"{self.path} has neither a usable altitude nor a clear first bottom return "
                    "in most pings; turn slant-range correction off, or track the bottom in the "
                    "sonar's software and export it again."
                )
        return (
            np.zeros(len(rows)) if heights is None else heights,
            notes if options.slant_correction else [],
        )

    def _check_size(self, rows: int, cols: int) -> None:
        if max(rows, cols) > MAX_SIDE or rows * cols > MAX_PIXELS:
            raise InputError(
                f"{self.path} would give {cols:,} × {rows:,} pixels, over the limit of "
                f"{MAX_PIXELS:,} in all and {MAX_SIDE:,} a side; export it in shorter parts or "
                "with fewer samples."
            )

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path} ({error.strerror or error}); check that its drive is "
                "connected and that you may read it."
            ) from error


def _draw(
    rows: Sequence[Row],
    swath: Swath,
    echoes: Echoes,
    heights: Floats,
    options: XtfOptions,
    progress: Progress,
) -> tuple[Array, Bools]:
    shape = (len(rows), 2 * swath.half)
    values = np.zeros(shape, np.float32 if options.normalise_gain else echoes.dtype)
    valid = np.zeros(shape, bool)
    outwards = (slice(swath.half - 1, None, -1), slice(swath.half, None))
    removed = heights * options.slant_correction
    for number, row in enumerate(tracked(rows, progress)):
        for trace, side in zip(row.sides, outwards, strict=True):
            if trace:
                pixels = swath.resample(trace, echoes.read(trace), removed[number])
                values[number, side], valid[number, side] = pixels
    if options.normalise_gain:
        for side in outwards:
            normalise_side(values[:, side], valid[:, side], (heights - removed) / swath.pixel)
        valid &= np.isfinite(values)
        values[~valid] = 0
    return values, valid
