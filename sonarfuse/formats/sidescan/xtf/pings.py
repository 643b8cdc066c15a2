"""Reads the headers inside a sonar packet: where the ping was, and where its samples lie."""

import ctypes
import math
from collections.abc import Sequence
from datetime import date
from typing import Any, BinaryIO

import numpy as np
from pyxtf import XTFPacketStart, XTFPingChanHeader, XTFPingHeader

from sonarfuse._base.arrays import Array, Floats
from sonarfuse.formats.sidescan.recording import PING, TRACE
from sonarfuse.formats.sidescan.xtf.header import MAX_CHANNELS, Channel, assumed_channel

_PING_BYTES = ctypes.sizeof(XTFPingHeader)
_TRACE_BYTES = ctypes.sizeof(XTFPingChanHeader)
_OPENING_BYTES = ctypes.sizeof(XTFPacketStart)  # a packet's type, number of traces and size
_COUNT_AT = XTFPingChanHeader.NumSamples.offset
_LAYOUT = np.r_[:2, _COUNT_AT : _COUNT_AT + 4]  # a trace's channel and its number of samples
_KNOT = 1852 / 3600
_SOUND_SPEED = 1500.0
_SOUND_SPEEDS = (1300, 1700)
_PING_FIELDS = {
    "number": "PingNumber",
    "heading": "SensorHeading",
    "pitch": "SensorPitch",
    "roll": "SensorRoll",
    "altitude": "SensorPrimaryAltitude",
    "depth": "SensorDepth",
    "layback": "Layback",
}
_HIGHEST_KHZ = 10_000  # a larger figure is in Hz

# A trace's channel, the offset and number of its samples, and its header.
FoundTrace = tuple[Channel, int, int, Any]


class PingHeaders:
    """The headers of a file's sonar packets, kept as bytes and decoded all together."""

    def __init__(self) -> None:
        self.offsets: list[int] = []  # of the packets in the file
        self.channels: dict[int, Channel] = {}  # those with side-scan samples, by number
        self._pings, self._traces = bytearray(), bytearray()
        self._last_run = 0  # of packets that were alike
        self._places: list[int] = []  # the ping, channel, offset and samples of each trace in turn

    def add(self, offset: int, ping: Any, traces: list[FoundTrace]) -> None:
        """Keep what `read_ping` found at an offset."""
        for channel, first, samples, header in traces:
            self.channels[channel.number] = channel
            self._places += len(self.offsets), channel.number, first, samples
            self._traces += header
        self._pings += ping
        self.offsets.append(offset)

    def add_repeats(
        self, file: BinaryIO, ping: Any, traces: list[FoundTrace], start: int, stop: int
    ) -> int:
        """Keep the packets from ``start`` that are laid out as the last, and return where they end.

        Most packets are, and need no decoding. The last of a run is left, as it may be cut short.
        """
        file.seek(start)
        opening = bytes(ping)[:_OPENING_BYTES]
        if len(traces) != ping.NumChansToFollow or file.read(_OPENING_BYTES) != opening:
            return start
        size, last = ping.NumBytesThisRecord, self.offsets[-1]
        places = np.array([first - last for _, first, _, _ in traces], np.intp)
        headers = places[:, None] - _TRACE_BYTES + np.arange(_TRACE_BYTES)
        layout = np.r_[:_OPENING_BYTES, headers[:, _LAYOUT].ravel()]
        # Twice as many as in the last run, since in some files all runs are short.
        file.seek(last)
        content = file.read(min(stop - last, (2 * self._last_run + 2) * size))
        packets = np.frombuffer(content, np.uint8, len(content) // size * size).reshape(-1, size)
        alike = (packets[:, layout] == packets[0, layout]).all(axis=1)
        packets = packets[1 : np.argmin(np.r_[alike, False]) - 1]
        self._last_run = len(packets) + 1
        offsets = start + size * np.arange(len(packets))
        found = np.empty((len(packets), len(traces), 4), np.int64)
        found[..., 0] = len(self.offsets) + np.arange(len(packets))[:, None]
        found[..., 1] = [channel.number for channel, *_ in traces]
        found[..., 2] = offsets[:, None] + places
        found[..., 3] = [samples for _, _, samples, _ in traces]
        self._places += found.ravel().tolist()
        self._traces += packets[:, headers].tobytes()
        self._pings += packets[:, :_PING_BYTES].tobytes()
        self.offsets += offsets.tolist()
        return start + int(size) * len(packets)

    def pings(self) -> Array:
        """Return a row of `PING` for each packet."""
        stored, pings = self._stored_pings(), np.zeros(len(self.offsets), PING)
        for name, field in _PING_FIELDS.items():
            pings[name] = stored[field]
        for name in ("Sensor", "Ship"):
            pings[name.lower()] = np.column_stack([stored[f"{name}{x}coordinate"] for x in "XY"])
        pings["seconds"] = _whole_seconds(stored) + stored["HSeconds"] / 100
        pings["speed"] = np.where(stored["SensorSpeed"], stored["SensorSpeed"], stored["ShipSpeed"])
        pings["speed"] *= _KNOT
        pings["cable"] = stored["CableOut"] + stored["CableOutHundredths"] / 100
        return pings

    def traces(self) -> Array:
        """Return a row of `TRACE` for each side-scan trace."""
        stored = _as_records(self._traces, XTFPingChanHeader)
        traces, places = np.zeros(len(stored), TRACE), np.reshape(self._places, (-1, 4))
        traces["ping"], traces["channel"], traces["offset"], traces["samples"] = places.T
        sound_speeds = self._stored_pings()["SoundVelocity"][traces["ping"]].astype(float)
        traces["start"], traces["length"] = _slant_spans(stored, sound_speeds)
        traces["ground_reach"], traces["weight"] = stored["GroundRange"], stored["Weight"]
        traces["along_track"] = stored["FixedVSOP"].astype(float) / 100
        for number, channel in self.channels.items():
            own = traces["channel"] == number
            traces["side"][own], traces["in_ground_range"][own] = channel.side, channel.ground_range
            traces["khz"][own] = _khz(channel, float(stored["Frequency"][own][0]))
        return traces

    def fish_deltas(self) -> Floats:
        """Return each packet's FishPositionDelta in metres; the specification names no axes."""
        stored = self._stored_pings()
        return np.column_stack([stored[f"FishPositionDelta{x}"] / 3 for x in "XY"])

    def _stored_pings(self) -> Array:
        return _as_records(self._pings, XTFPingHeader)


def read_ping(
    file: BinaryIO, start: int, end: int, channels: Sequence[Channel]
) -> tuple[Any, list[FoundTrace]] | None:
    """Return a packet's header and side-scan traces, or None if they do not fit it or the file."""
    header = read_struct(file, XTFPingHeader, start, end)
    if header is None or header.NumChansToFollow > MAX_CHANNELS:
        return None
    # Some writers leave the channel numbers unset, and a count of 0 means either the file
    # header's count or a silent channel. The first reading that fits the packet is taken.
    for by_number, usual_count in ((True, True), (True, False), (False, True)):
        traces = _traces(file, header, start + _PING_BYTES, end, channels, by_number, usual_count)
        if traces is not None:
            return header, traces
    return None


def read_struct(file: BinaryIO, kind: Any, start: int, end: int) -> Any:
    """Return one of pyxtf's structures, or None if it does not lie before ``end``."""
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
    usual_count: bool,
) -> list[FoundTrace] | None:
    """Return the side-scan traces under one reading of the packet, or None if it does not fit."""
    traces: list[FoundTrace] = []
    numbers: list[int] = []
    for place in range(ping.NumChansToFollow):
        header = read_struct(file, XTFPingChanHeader, offset, end)
        if header is None:
            return None
        number = header.ChannelNumber if by_number else place
        channel = _numbered_channel(number, numbers, ping.NumChansToFollow, channels)
        if channel is None:
            return None
        samples = header.NumSamples or (channel.usual_samples if usual_count else 0)
        numbers.append(number)
        if samples and channel.side is not None:
            traces.append((channel, offset + _TRACE_BYTES, samples, header))
        offset += _TRACE_BYTES + samples * channel.sample_bytes
    return traces if offset <= end else None


def _numbered_channel(
    number: int, earlier: list[int], count: int, channels: Sequence[Channel]
) -> Channel | None:
    """Return the channel of a trace that follows ``earlier`` in a packet of ``count`` traces."""
    if number in earlier:
        return None
    if number < len(channels):
        return channels[number]
    counts_from_one = number == count == len(channels) == len(earlier) + 1
    if counts_from_one or (earlier and number != earlier[-1] + 1):
        return None
    return assumed_channel(number, channels)


def _as_records(content: bytearray, kind: Any) -> Array:
    """View copies of one of pyxtf's structures as records of its own, not inherited, fields."""
    names, formats = zip(*kind._fields_, strict=True)
    offsets = [getattr(kind, name).offset for name in names]  # NumPy would ignore the base class
    layout: Any = {"names": names, "formats": formats, "offsets": offsets}
    return np.frombuffer(content, np.dtype(layout | {"itemsize": ctypes.sizeof(kind)}))


def _khz(channel: Channel, of_ping: float) -> float:
    """Return the frequency that the file header states, or else the ping."""
    stated = channel.frequency
    if not 0 < stated < _HIGHEST_KHZ * 1000 or (channel.assumed and of_ping):
        stated = of_ping
    return stated / 1000 if stated >= _HIGHEST_KHZ else stated


def _slant_spans(headers: Array, sound_speeds: Floats) -> tuple[Floats, Floats]:
    """Return the slant range at which recording began, and the length recorded.

    After a delay, SlantRange is the length recorded, unless TimeDuration shows that the writer
    measured it from the sonar.
    """
    low, high = _SOUND_SPEEDS
    # Writers store either the speed of sound or half of it.
    stated = [sound_speeds, 2 * sound_speeds]
    speed = np.select([(low < s) & (s < high) for s in stated], stated, _SOUND_SPEED)
    start = np.where(headers["TimeDelay"] > 0, headers["TimeDelay"] * speed / 2, 0)
    timed = headers["TimeDuration"] * speed / 2
    length = np.where(headers["SlantRange"], headers["SlantRange"], timed)
    with_delay = (
        (timed > 0) & (length > start) & (abs(length - start - timed) < abs(length - timed))
    )
    return start, np.where(with_delay, length - start, length)


def _whole_seconds(pings: Array) -> Floats:
    fields = (pings[x].astype(int) for x in ("Year", "Month", "Day", "Hour", "Minute", "Second"))
    year, month, day, hour, minute, second = fields
    _, firsts, of_ping = np.unique(
        (year * 256 + month) * 256 + day, return_index=True, return_inverse=True
    )
    midnights = np.array([midnight(year[at], month[at], day[at]) for at in firsts])
    return np.asarray(midnights[of_ping] + (hour * 60 + minute) * 60 + second)


def midnight(year: int, month: int, day: int) -> float:
    """Return the seconds at which a day begins, or NaN if the date is not one."""
    try:
        return date(year, month, day).toordinal() * 86_400.0
    except ValueError:
        return math.nan
