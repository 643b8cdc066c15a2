"""The file header: which channels there are, and how their samples are stored."""

import ctypes
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from pyxtf import XTFChanInfo, XTFFileHeader

from sonarfuse._base.errors import InputError

PORT, STARBOARD = 0, 1
MAGIC = b"\xce\xfa"  # the start of every packet
MAX_CHANNELS = 60

_XTF = 123
_BLOCK = 1024
_DEGREES = 3
_GROUND_RANGE = 2
_IBM_FLOAT = 1
_SIDES = {1: PORT, 2: STARBOARD}
# By SampleFormat and BytesPerSample. Format 0 is from before that field existed.
_DTYPES = {
    (0, 1): "<u1",
    (0, 2): "<u2",
    (0, 4): "<u4",
    (2, 4): "<u4",
    (3, 2): "<u2",
    (5, 4): "<f4",
    (8, 1): "<u1",
}


@dataclass(frozen=True)
class Channel:
    number: int
    side: int | None  # None for sub-bottom and bathymetry
    frequency: float
    sample_format: int
    sample_bytes: int
    usual_samples: int  # old files give the count here and not in each ping
    bipolar: bool
    ground_range: bool

    def dtype(self, path: Path) -> str:
        if dtype := _DTYPES.get((self.sample_format, self.sample_bytes)):
            return dtype
        kind = f"format {self.sample_format} with {self.sample_bytes} bytes a sample"
        if self.sample_format == _IBM_FLOAT:
            kind = "IBM floating point"
        raise InputError(
            f"{path} has an unsupported sample format ({kind}); export it again with 8-, 16- or "
            "32-bit integers or IEEE floats."
        )


@dataclass(frozen=True)
class Header:
    size: int
    channels: tuple[Channel, ...]
    in_degrees: bool


def read_header(path: Path, file: BinaryIO) -> Header:
    content = file.read(_BLOCK)
    if len(content) < _BLOCK or content[0] != _XTF:
        raise _not_xtf(path)
    header = XTFFileHeader.from_buffer_copy(content)
    count = header.channel_count()
    if count > MAX_CHANNELS:
        raise InputError(
            f"{path} claims {count:,} channels, over the limit of {MAX_CHANNELS}; export only its "
            "side-scan channels."
        )
    first, each = XTFFileHeader.ChanInfo.offset, ctypes.sizeof(XTFChanInfo)
    while len(content) < first + count * each:
        block = file.read(_BLOCK)
        if block.startswith(MAGIC):  # more channels were counted than described
            break
        if len(block) < _BLOCK:
            raise _not_xtf(path)
        content += block
    starts = range(first, len(content), each)[:count]
    channels = tuple(
        _channel(number, XTFChanInfo.from_buffer_copy(content, start))
        for number, start in enumerate(starts)
    )
    if all(channel.side is None for channel in channels):
        held = "only multibeam or other bathymetry and " * bool(header.NumberOfBathymetryChannels)
        raise InputError(
            f"{path} has {held}no side-scan channel; choose a side-scan recording, or export its "
            "backscatter as a GeoTIFF."
        )
    return Header(len(content), channels, header.NavUnits == _DEGREES)


def _channel(number: int, info: Any) -> Channel:
    return Channel(
        number=number,
        side=_SIDES.get(info.TypeOfChannel),
        frequency=info.Frequency,
        sample_format=info.SampleFormat,
        sample_bytes=info.BytesPerSample,
        usual_samples=info.Reserved,
        bipolar=not info.UniPolar,
        ground_range=info.CorrectionFlags == _GROUND_RANGE,
    )


def _not_xtf(path: Path) -> InputError:
    return InputError(
        f"{path} is not an XTF file, or is cut off within its header; copy it again or export it "
        "as XTF from the sonar's software."
    )
