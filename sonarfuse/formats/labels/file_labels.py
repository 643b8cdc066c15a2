"""Labels read from another tool's file, and how they are translated into a legend."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from sonarfuse._base.errors import InputError, Remedy, listing
from sonarfuse._base.names import folded
from sonarfuse.labels.layer import CHUNK, Layer, pack, runs_of, unpack
from sonarfuse.labels.legend import UNPAINTED_WORD, Certainty, Entry, Legend
from sonarfuse.labels.standard_legends import entry_meant, label_key

MAX_VALUES = 255

# From a value's key to its legend entry, or to None to leave it unpainted.
Translation = dict[str, Entry | None]


@dataclass(frozen=True)
class Value:
    """One of the things that a file labels pixels with."""

    key: str  # as a user writes it in a mapping: 3, #fa3253 or sand
    name: str | None = None  # the class name that the file, or one beside it, gives it
    number: int | None = None  # its place in the legend, if it has no name
    background: bool = False  # unpainted, unless something says otherwise
    doubt: str = ""  # why it has no meaning until the user maps it

    def __str__(self) -> str:
        if self.doubt:
            return f"{self.key} ({self.doubt})"
        if self.name is None or self.key.endswith(f" ({self.name})"):
            return self.key
        if folded(self.name) == folded(self.key):
            return self.name
        return f"{self.key} ({self.name})"

    @property
    def spellings(self) -> list[str]:
        """The ways in which a user's mapping may name this value."""
        ways = (self.key, self.key.removeprefix("#"), self.name, self.number)
        texts = [str(way) for way in ways if way is not None]
        capitals = [self.key.upper()] * self.key.islower()  # but MS is never for mS
        return [self.key, *map(label_key, texts), *map(folded, texts), *capitals]


def label_value(text: str, legend: Legend) -> Value:
    """Return the value of a table's cell. A number is a place only in a legend with no codes."""
    key = label_key(text)
    if entry := legend.meant_by(text) or entry_meant(legend, text):
        return Value(key, text if entry.joint or legend.former(text) else entry.name)
    if key.isdecimal() and len(key) < 10 and not has_codes(legend):
        return Value(key, number=int(key))
    return Value(key, text)


def has_codes(legend: Legend) -> bool:
    return any(entry.symbol for entry in legend.values)


def legend_in_words(legend: Legend) -> str:
    """List the classes for a message, with their codes if they have any."""
    names = listing((f"{entry.symbol} {entry.name}".strip() for entry in legend.values), 40)
    return f"whose codes and classes are {names}" if has_codes(legend) else names


def mapping_remedy(
    value: Value, text: str = f"map each to a class, or to {UNPAINTED_WORD}"
) -> Remedy:
    """Return the advice to map a value. Its class is left blank, since only the user knows it."""
    return Remedy(text, "map", example=f'"{value.key}=CLASS"')


@dataclass(frozen=True)
class FileLabels:
    """One image's labels in the file's own values, before they are matched to a legend."""

    source: Path
    values: tuple[Value, ...]
    layer: Layer  # 0 where the file says nothing, else the place in ``values``, from 1
    levels: Layer | None = None  # certainty 1 to 3, if the file has it
    warnings: tuple[str, ...] = ()
    suggested: Layer | None = None  # not 0 where the labels are a model's suggestions

    def with_warning(self, message: str) -> "FileLabels":
        return replace(self, warnings=(*self.warnings, message))

    @property
    def painted(self) -> list[Value]:
        """The values that are not background."""
        return [value for value in self.values if not value.background]

    def as_one_value(self, value: Value) -> "FileLabels":
        """Return these labels with all that is not background standing for ``value``."""
        return replace(self, values=tuple(x if x.background else value for x in self.values))

    def count_pixels(self, no_data: Layer | None = None) -> Counter[str]:
        """Count, by its key, the pixels that have each value and are not no-data."""
        counts, hidden = np.zeros(MAX_VALUES + 1, np.int64), no_data.chunks if no_data else {}
        pairs = Counter((chunk, hidden.get(key)) for key, chunk in self.layer.chunks.items())
        for (chunk, mask), times in pairs.items():
            counts += times * np.bincount(unpack(chunk)[unpack(mask) == 0], minlength=len(counts))
        return Counter({v.key: int(counts[place]) for place, v in enumerate(self.values, 1)})


def parse_mapping(texts: Iterable[str]) -> dict[str, str]:
    """Parse texts of the form ``VALUE=CLASS,...`` into one dict from value to class."""
    mapping: dict[str, str] = {}
    for text in texts:
        if not re.fullmatch(r"([^=]+=[^=,]+(,\s*+|$))+", text):
            raise InputError(
                f"Cannot read the mapping {text!r}; write it as VALUE=CLASS,VALUE=CLASS."
            )
        for value, name in re.findall(r"([^=]+)=([^=,]+),?", text):
            if folded(mapping.setdefault(label_key(value), name)) != folded(name):
                raise InputError(f"The mapping gives {value.strip()} two classes; keep one.")
    return mapping


def chosen_entries(
    mapping: Mapping[object, object], legend: Legend, compounds: bool = False
) -> Translation:
    """Look up each class of a user's mapping (a name, a code, a place, or none) in the legend.

    With ``compounds``, a name may list several classes; see `Legend.meant_by`.
    """
    if not isinstance(mapping, Mapping):
        raise InputError(f"A mapping is a dict from value to class, not {mapping!r}.")
    chosen: Translation = {}
    for value, target in mapping.items():
        name = str(target)
        entry = _meant(legend, name, compounds)
        placed = legend.numbered(int(name)) if name.strip().isdecimal() else None
        if entry and placed and entry != placed and not legend.named(name):
            raise InputError(
                f"In the mapping, {target} is the code of {entry.name} and the place of "
                f"{placed.name}; write the name of the class."
            )
        if (entry := entry or placed) is None and folded(name) != UNPAINTED_WORD:
            raise InputError(
                f"The mapping names the class '{target}', which the legend lacks; choose from "
                f"{listing((e.name for e in legend.values), 40)}, or {UNPAINTED_WORD}."
            )
        chosen[label_key(str(value))] = entry
    return chosen


def _meant(legend: Legend, name: str, compounds: bool) -> Entry | None:
    return (legend.meant_by(name) if compounds else None) or entry_meant(legend, name)


def propose(
    values: Sequence[Value], legend: Legend, chosen: Translation, compounds: bool = False
) -> Translation:
    """Return the translation of every value whose meaning is clear, leaving out the others."""
    by_colour = {entry.colour.lower(): entry for entry in legend.values}
    translation: Translation = {}
    keys = {value.key for value in values}
    for value in values:
        if value.name is not None:
            entry = _meant(legend, value.name, compounds)
        elif value.background or value.doubt:
            entry = None
        else:
            entry = by_colour.get(value.key) or legend.numbered(value.number or 0)
        # What is mapped for "ms" is not for "mS", if the file has both.
        others = keys & {folded(value.key), value.key.upper()} - {value.key}
        ways = (way for way in value.spellings if way not in others)
        if spelling := next((way for way in ways if way in chosen), None):
            translation[value.key] = chosen[spelling]
        elif entry is not None or value.background:
            translation[value.key] = entry
    return translation


def to_layer(
    labels: FileLabels, translation: Translation, legend: Legend, level: Certainty | None
) -> Layer:
    """Return the layer that ``labels`` stand for; ``level`` overrides their own certainty.

    The legend must have every compound that the translation names.
    """
    if unknown := [value for value in labels.values if value.key not in translation]:
        raise InputError(
            f"{labels.source} holds {listing(labels.values, 40)}, and the legend "
            f"({legend_in_words(legend)}) has no class for {listing(unknown)}",
            mapping_remedy(unknown[0]),
        )
    sure_code = np.zeros(MAX_VALUES + 1, np.uint8)
    for place, value in enumerate(labels.values, 1):
        entry = translation[value.key]
        sure_code[place] = 0 if entry is None else legend.own(entry).code(Certainty.SURE)
    stated = None if level else labels.levels
    level = level or (Certainty.SURE if stated or labels.suggested is None else Certainty.UNSURE)
    code_of = (sure_code + np.uint8(level - 1)) * (sure_code > 0)

    @cache  # inside a large area, chunks are alike
    def translated(chunk: bytes, levels: bytes | None) -> bytes | None:
        places, lengths = runs_of(unpack(chunk))
        codes = code_of[places].repeat(lengths).reshape(CHUNK, CHUNK)
        if stated is None:
            return pack(codes)
        if ((codes > 0) & (unpack(levels) == 0)).any():
            raise InputError(
                f"{labels.source} has painted pixels whose certainty is not 1 (sure), "
                "2 (moderately sure) or 3 (not sure); mend the certainty mask, or give one level."
            )
        return pack((codes + unpack(levels) - np.uint8(1)) * (codes > 0))

    layer, levels = Layer(labels.layer.shape), stated.chunks if stated else {}
    layer.apply({key: translated(x, levels.get(key)) for key, x in labels.layer.chunks.items()})
    for key, marked in labels.suggested.chunks.items() if labels.suggested else ():
        if accepted := pack(unpack(layer.chunks.get(key)) * (unpack(marked) > 0)):
            layer.accepted[key], layer.assisted = accepted, True
    return layer
