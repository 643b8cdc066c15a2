"""The headers inside one sonar packet: where the ping was, and where its samples are stored."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, BinaryIO

from pyxtf import XTFPingChanHeader, XTFPingHeader

from sonarfuse.formats.xtf.header import Channel

_PING_BYTES = ctypes.sizeof(XTFPingHeader)
_TRACE_BYTES = ctypes.sizeof(XTFPingChanHeader)
_KNOT = 1852 / 3600
_SOUND_SPEED = 1500.0


@dataclass(frozen=True, slots=True)
class Trace:
    """What one channel heard of one ping."""

    channel: Channel
    offset: int
    samples: int
    reach: float  # metres to the last sample, as recorded
    delayed: bool
    frequency: int
    weight: int


@dataclass(frozen=True, slots=True)
class Ping:
    number: int
    seconds: float  # NaN if the date is not one
    sensor: tuple[float, float]  # x, y
    ship: tuple[float, float]
    speed: float  # m/s
    altitude: float
    traces: tuple[Trace, ...]


def read_ping(file: BinaryIO, start: int, end: int, channels: Sequence[Channel]) -> Ping | None:
    """None if the packet's headers contradict its size or the file header."""
    header = read_struct(file, XTFPingHeader, start, end)
    if header is None or header.NumChansToFollow > len(channels):
        return None
    # Some writers leave the channel numbers unset, and a count of 0 means either the file
    # header's count or a silent channel. The first reading that fits the packet is taken.
    for by_number, usual in ((True, True), (True, False), (False, True)):
        traces = _traces(file, header, start + _PING_BYTES, end, channels, by_number, usual)
        if traces is not None:
            return Ping(
                number=header.PingNumber,
                seconds=_seconds(header),
                sensor=(header.SensorXcoordinate, header.SensorYcoordinate),
                ship=(header.ShipXcoordinate, header.ShipYcoordinate),
                speed=(header.SensorSpeed or header.ShipSpeed) * _KNOT,
                altitude=header.SensorPrimaryAltitude,
                traces=tuple(t for t in traces if t.samples and t.channel.side is not None),
            )
    return None


def read_struct(file: BinaryIO, kind: Any, start: int, end: int) -> Any:
    """One of pyxtf's structures, or None if it does not lie before ``end``."""
    size = ctypes.sizeof(kind)
    file.seek(start)
    content = file.read(size)
    return kind.from_buffer_copy(content) if len(content) == size <= end - start else None


def _traces(
    file: BinaryIO,
    ping: Any,
    offset: int,
    end: int,
    channels: Sequence[Channel],
    by_number: bool,
    usual: bool,
) -> list[Trace] | None:
    traces: dict[int, Trace] = {}
    for place in range(ping.NumChansToFollow):
        header = read_struct(file, XTFPingChanHeader, offset, end)
        if header is None:
            return None
        number = header.ChannelNumber if by_number else place
        if number >= len(channels) or number in traces:
            return None
        channel = channels[number]
        samples = header.NumSamples or (channel.usual_samples if usual else 0)
        traces[number] = Trace(
            channel=channel,
            offset=offset + _TRACE_BYTES,
            samples=samples,
            reach=_reach(header, channel),
            delayed=header.TimeDelay > 0,
            frequency=header.Frequency,
            weight=header.Weight,
        )
        offset += _TRACE_BYTES + samples * channel.sample_bytes
    return list(traces.values()) if offset <= end else None


def _reach(header: Any, channel: Channel) -> float:
    if channel.ground_range and header.GroundRange > 0:
        return float(header.GroundRange)
    return float(header.SlantRange or header.TimeDuration * _SOUND_SPEED / 2)


def _seconds(ping: Any) -> float:
    try:
        day = date(ping.Year, ping.Month, ping.Day).toordinal()
    except ValueError:
        return math.nan
    minutes = (day * 24 + ping.Hour) * 60 + ping.Minute
    return float(minutes * 60 + ping.Second + ping.HSeconds / 100)
