"""Which pixels count: those that are neither no-data nor excluded."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sonarfuse._base.arrays import Bools, Bytes
from sonarfuse._base.box import Box
from sonarfuse.annotation.layer import CHUNK, Layer, unpack


@dataclass(frozen=True)
class Validity:
    no_data: Layer
    exclusion: Layer

    def snapshot(self) -> "Validity":
        return Validity(self.no_data, self.exclusion.snapshot())

    def read(self, box: Box) -> Bools | None:
        """True on the valid pixels, or None if all of them are."""
        masks = [
            mask.read(box)
            for mask in (self.no_data, self.exclusion)
            if any(key in mask.chunks for key in box.cells(CHUNK))
        ]
        return np.asarray((masks[0] | masks[-1]) == 0) if masks else None

    def n_valid(self) -> int:
        masked = Counter(
            (self.no_data.chunks.get(key), self.exclusion.chunks.get(key))
            for key in self.no_data.chunks.keys() | self.exclusion.chunks.keys()
        )
        rows, cols = self.no_data.shape
        return rows * cols - sum(
            times * int(np.count_nonzero(unpack(a) | unpack(b))) for (a, b), times in masked.items()
        )

    def n_painted(self, layer: Layer, class_of_code: Bytes) -> int:
        """The valid pixels that ``layer`` gives a class."""
        alike = Counter(
            (chunk, self.no_data.chunks.get(key), self.exclusion.chunks.get(key))
            for key, chunk in layer.chunks.items()
        )
        return sum(
            times
            * int(
                np.count_nonzero(class_of_code.take(unpack(codes) * ~(unpack(a) | unpack(b) > 0)))
            )
            for (codes, a, b), times in alike.items()
        )
