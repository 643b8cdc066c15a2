"""One byte for each pixel of an image, held as compressed chunks.

A chunk is immutable zlib data, exactly as HDF5 stores it, and is absent where all is 0. So a
snapshot for a worker is a copy of a small dict, an undo step is the few chunks that were
replaced, and a save compresses nothing.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

import numpy as np
from zlib_ng import zlib_ng

from sonarfuse._base.arrays import Array, Bools, Bytes, Integers
from sonarfuse._base.box import Box, Shape
from sonarfuse._base.errors import StorageError
from sonarfuse.labels.picks import NO_PICKS, Picks

CHUNK = 256
_OVERVIEW_STEP = 8
_LARGEST_IMAGE = 1 << 32  # pixels. A survey may be far larger, and nearly empty
_MOST_QUICK_CHUNKS = 1024  # the overview of so many is made without a noticeable wait

Key = tuple[int, int]  # a chunk's row and column
Edit = dict[Key, bytes | None]  # chunks to put in place; None for one that is all 0
Region = Iterable[tuple[Box, Bools | None]]  # boxes, each with a mask or None for all of it

_BLANK_BYTES = bytes(CHUNK * CHUNK)
_BLANK = np.frombuffer(_BLANK_BYTES, np.uint8).reshape(CHUNK, CHUNK)


def pack(pixels: Bytes) -> bytes | None:
    """Compress a chunk's pixels, or return None if all are 0."""
    if (raw := pixels.tobytes()) == _BLANK_BYTES:
        return None
    # Labels are long runs, and looking for nothing else is both quicker and smaller.
    compressor = zlib_ng.compressobj(2, strategy=zlib_ng.Z_RLE)
    return compressor.compress(raw) + compressor.flush()


def packed_chunks(box: Box, codes: Bytes) -> Edit:
    """Compress the codes of a box whose corner is a chunk's."""
    whole = box.in_cells(CHUNK).scaled(CHUNK)
    if whole != box:
        codes = np.pad(codes, ((0, whole.bottom - box.bottom), (0, whole.right - box.right)))
    return {key: pack(codes[Box.cell(*key, CHUNK).within(whole)]) for key in box.cells(CHUNK)}


def runs_of(pixels: Array) -> tuple[Array, Integers]:
    """Return the value and the length of each run, so that only its start needs looking up."""
    flat = pixels.ravel()
    bounds = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    return flat[bounds[:-1]], bounds[1:] - bounds[:-1]


@lru_cache(maxsize=128)
def unpack(chunk: bytes | None) -> Bytes:
    """Return a chunk's pixels, read-only.

    Equal chunks, as inside any large region, are unpacked once.
    """
    if chunk is None:
        return _BLANK
    try:
        # Three times as fast as zlib on labels, and most of the time that counting takes.
        raw = zlib_ng.decompressobj().decompress(chunk, _BLANK.size + 1)
        return np.frombuffer(raw, np.uint8).reshape(_BLANK.shape)
    except (zlib_ng.error, ValueError) as error:  # type: ignore[misc]
        raise StorageError("A layer holds damaged pixels; restore it from a copy.") from error


# Panning asks for the same chunks again and again, and counting must not push them out.
_unpack_on_screen = lru_cache(maxsize=2048)(unpack)


class Layer:
    """An expert's labels and picks on an image, or a mask over it."""

    def __init__(
        self,
        shape: Shape,
        chunks: Mapping[Key, bytes] | None = None,
        done: bool = False,
        assisted: bool = False,
        accepted: Mapping[Key, bytes] | None = None,
        picks: Picks = NO_PICKS,
    ) -> None:
        self.shape = shape
        self.box = Box.of(shape)
        self.chunks = dict(chunks or {})
        self.done = done
        self.assisted = assisted  # it has taken suggestions, so it is no longer independent
        # The codes of those suggestions. A pixel is assisted while it still has that code, so
        # painting over it makes it the expert's own, whichever tool does that.
        self.accepted = dict(accepted or {})
        self.picks = picks
        self.on_change: Callable[[Layer, Box], None] | None = None
        self._overview: Bytes | None = None

    @staticmethod
    def from_blocks(shape: Shape, blocks: Iterable[tuple[Box, Bytes]]) -> "Layer":
        """Build a layer from boxes, each with its codes. The rest is 0."""
        layer = Layer(shape)
        for box, codes in blocks:
            for key in box.cells(CHUNK):
                cell = Box.cell(*key, CHUNK)
                pixels = unpack(layer.chunks.get(key)).copy()
                pixels[(cell & box).within(cell)] = codes[(cell & box).within(box)]
                layer.apply({key: pack(pixels)})
        return layer

    @staticmethod
    def from_array(codes: Bytes) -> "Layer":
        box = Box.of(codes.shape)
        return Layer.from_blocks(box.shape, [(box, codes)])

    @property
    def painted_box(self) -> Box:
        """The box round the chunks that hold anything, of which there must be one."""
        rows, cols = zip(*self.chunks, strict=True)
        return Box(min(rows), min(cols), max(rows) + 1, max(cols) + 1).scaled(CHUNK) & self.box

    def codes_used(self) -> set[int]:
        """Return every code that a pixel or an accepted suggestion has, but for 0."""
        used = np.zeros(256, bool)
        for chunk in {*self.chunks.values(), *self.accepted.values()}:
            used[unpack(chunk)] = True
        return set(np.flatnonzero(used).tolist()) - {0}

    def snapshot(self) -> "Layer":
        """Return a copy that later edits do not reach."""
        return Layer(self.shape, self.chunks, self.done, self.assisted, self.accepted, self.picks)

    def holds_same(self, other: "Layer") -> bool:
        """Say whether two layers have the same pixels and picks."""
        return self.picks == other.picks and self.has_pixels_of(other)

    def has_pixels_of(self, other: "Layer") -> bool:
        """Say whether the pixels are the same. Another version may have compressed them."""
        pairs = ((self.chunks.get(key), chunk) for key, chunk in self.edit_to(other).items())
        return all(np.array_equal(unpack(ours), unpack(theirs)) for ours, theirs in pairs)

    def moved(self, down: int, right: int, shape: Shape) -> "Layer":
        """Return the paint alone on another shape, moved by whole chunks, less any outside."""
        cells = Box.of(shape).in_cells(CHUNK)
        chunks, accepted = (
            {
                (r + down, c + right): x
                for (r, c), x in own.items()
                if cells.holds(r + down, c + right)
            }
            for own in (self.chunks, self.accepted)
        )
        return Layer(shape, chunks, self.done, self.assisted, accepted)

    def by_hand(self) -> "Layer":
        """Return a copy without the assisted pixels."""
        own = self.snapshot()
        for key in self.accepted.keys() & self.chunks.keys():
            codes = unpack(self.chunks[key])
            own.apply({key: pack(codes * (codes != unpack(self.accepted[key])))})
        own.accepted = {}
        return own

    @property
    def suggestions(self) -> "Layer":
        """The codes that were accepted as suggestions, also where they were painted over since."""
        return Layer(self.shape, self.accepted)

    def read(self, box: Box | None = None) -> Bytes:
        """Return the codes in a box, or in the whole layer."""
        box = box or self.box
        codes = np.zeros(box.shape, np.uint8)
        for key in box.cells(CHUNK):
            if key in self.chunks:
                cell = Box.cell(*key, CHUNK)
                shared = cell & box
                codes[shared.within(box)] = unpack(self.chunks[key])[shared.within(cell)]
        return codes

    def at(self, row: int, col: int) -> int:
        """Return the code of one pixel."""
        chunk = self.chunks.get((row // CHUNK, col // CHUNK))
        return int(unpack(chunk)[row % CHUNK, col % CHUNK])

    def sample(self, rows: Integers, cols: Integers, spacing: float = 1.0) -> Bytes:
        """Return the codes at ascending ``rows`` × ``cols``, about ``spacing`` pixels apart.

        Codes are never averaged. Far out they come from an overview of every eighth pixel.
        """
        if self._uses_overview(spacing):
            coarse = self.overview().take(rows // _OVERVIEW_STEP, axis=0)
            return coarse.take(cols // _OVERVIEW_STEP, axis=1)
        codes = np.zeros((len(rows), len(cols)), np.uint8)
        if self.chunks:
            # On a survey, most of the chunks under a far view do not exist.
            sparse = spacing >= _OVERVIEW_STEP
            chunk_rows, chunk_cols = (
                {k[i] for k in self.chunks} if sparse else None for i in (0, 1)
            )
            across = _by_chunk(cols, chunk_cols)
            for chunk_row, down, local_rows in _by_chunk(rows, chunk_rows):
                for chunk_col, along, local_cols in across:
                    if chunk := self.chunks.get((chunk_row, chunk_col)):
                        pixels = _unpack_on_screen(chunk)
                        codes[down, along] = pixels[local_rows].take(local_cols, axis=1)
        return codes

    def is_slow_to_sample(self, spacing: float) -> bool:
        """Return whether `sample` would first have to make the overview of a large layer."""
        large = len(self.chunks) > _MOST_QUICK_CHUNKS
        return large and self._uses_overview(spacing) and self._overview is None

    def prepare_for(self, spacing: float) -> None:
        """Make the overview now, if `sample` would need it."""
        if self._uses_overview(spacing):
            self.overview()

    def _uses_overview(self, spacing: float) -> bool:
        return spacing >= _OVERVIEW_STEP and self.shape[0] * self.shape[1] <= _LARGEST_IMAGE

    def adopt_overview(self, snapshot: "Layer") -> None:
        """Adopt the overview that another thread made of a snapshot, and bring it up to date."""
        self._overview = snapshot.overview()
        self._refresh_overview(snapshot.edit_to(self))

    def overview(self) -> Bytes:
        """Return the code of every eighth pixel each way. It is made once, and follows edits."""
        if self._overview is None:
            side = CHUNK // _OVERVIEW_STEP
            self._overview = np.zeros(self.box.in_cells(CHUNK).scaled(side).shape, np.uint8)
            try:
                self._refresh_overview(self.chunks)
            except StorageError:
                self._overview = None  # or the next call would show the rest as unpainted
                raise
        return self._overview

    def recoded(self, region: Region, table: Bytes) -> Edit:
        """Return, without applying it, the edit that turns code c in ``region`` to ``table[c]``."""
        edit: Edit = {}
        whole: dict[bytes | None, bytes | None] = {}
        for box, mask in region:
            # A ground layer's box is far too large to walk.
            only_painted = box == self.box and not table[0]
            for key in self.chunks if only_painted else (box & self.box).cells(CHUNK):
                cell, before = Box.cell(*key, CHUNK), edit.get(key, self.chunks.get(key))
                shared = cell & box & self.box
                where = np.True_ if mask is None else mask[shared.within(box)]
                if shared == cell and where.all():
                    if before not in whole:
                        whole[before] = _recode(before, cell.within(cell), np.True_, table)
                    edit[key] = whole[before]
                elif where.any():
                    edit[key] = _recode(before, shared.within(cell), where, table)
        return {key: chunk for key, chunk in edit.items() if chunk != self.chunks.get(key)}

    def edit_to(self, other: "Layer") -> Edit:
        """Return the edit that gives this layer the pixels of ``other``."""
        return {key: other.chunks.get(key) for key, _ in self.chunks.items() ^ other.chunks.items()}

    def apply(self, edit: Edit) -> Edit:
        """Put an edit's chunks in place, tell `on_change` the box, and return the inverse edit.

        This is the only way that pixels change.
        """
        inverse = {key: self.chunks.pop(key, None) for key in edit}
        self.chunks.update({key: chunk for key, chunk in edit.items() if chunk is not None})
        self._refresh_overview(edit)
        if edit and self.on_change:
            rows, cols = zip(*edit, strict=True)
            touched = Box(min(rows), min(cols), max(rows) + 1, max(cols) + 1)
            self.on_change(self, touched.scaled(CHUNK) & self.box)
        return inverse

    def set_picks(self, picks: Picks) -> None:
        """Replace the picks, and tell `on_change` an empty box."""
        self.picks = picks
        if self.on_change:
            self.on_change(self, Box(0, 0, 0, 0))

    def _refresh_overview(self, keys: Iterable[Key]) -> None:
        if self._overview is not None:
            side = CHUNK // _OVERVIEW_STEP
            cells = self._overview.reshape(-1, side, self._overview.shape[1] // side, side)
            for row, col in keys:
                pixels = unpack(self.chunks.get((row, col)))
                cells[row, :, col] = pixels[::_OVERVIEW_STEP, ::_OVERVIEW_STEP]


def _recode(
    chunk: bytes | None, part: tuple[slice, slice], where: Bools | np.bool_, table: Bytes
) -> bytes | None:
    before = unpack(chunk)
    after = before.copy()
    np.copyto(after[part], table.take(before[part]), where=where)
    return chunk if np.array_equal(after[part], before[part]) else pack(after)


def _by_chunk(positions: Integers, wanted: set[int] | None) -> list[tuple[int, slice, Integers]]:
    """Split positions by chunk: its number, its slice of them, and those counted inside it."""
    chunks, starts = np.unique(positions // CHUNK, return_index=True)
    ends = [*starts[1:], len(positions)]
    return [
        (int(chunk), slice(start, end), positions[start:end] % CHUNK)
        for chunk, start, end in zip(chunks, starts, ends, strict=False)
        if wanted is None or chunk in wanted
    ]
