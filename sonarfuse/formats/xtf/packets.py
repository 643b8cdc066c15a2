"""Walking the chain of packets, and finding it again after damage."""

import os
from pathlib import Path
from typing import BinaryIO

from pyxtf import XTFPacketStart

from sonarfuse._base.errors import counted
from sonarfuse._base.progress import Progress
from sonarfuse.formats.xtf.header import MAGIC, Header
from sonarfuse.formats.xtf.pings import Ping, read_ping, read_struct

_SONAR = 0
_SHORTEST_PACKET = 14
_SEARCH_BYTES = 1 << 13
_REPORT_BYTES = 1 << 20


class Scan:
    """The whole pings of a file, without their samples, and warnings about the rest."""

    def __init__(self, path: Path, file: BinaryIO, header: Header, progress: Progress) -> None:
        self._file, self._channels, self._progress = file, header.channels, progress
        self._size = file.seek(0, os.SEEK_END)
        self._next_report = 0
        self.pings: list[Ping] = []
        self.warnings: list[str] = []
        offset, gaps = header.size, []
        while offset < self._size:
            self._report(offset)
            end = self._take(offset)
            if end is None:
                end = self._search(offset + 1, self._size) or self._size
                if end == self._size and self._continues(offset) and self._end(offset) is None:
                    self.warnings.append(
                        f"{path} is cut off in the middle of a packet, so only its whole pings "
                        "are used; copy it again if the original is longer."
                    )
                else:
                    gaps.append(end - offset)
            offset = end
        if gaps:
            self.warnings.append(
                f"{path} has {counted(sum(gaps), 'unreadable byte')} in "
                f"{counted(len(gaps), 'place')}, so pings may be missing there; copy it again if "
                "the original is sound."
            )
        progress(1.0)

    def _take(self, offset: int) -> int | None:
        """Keep the packet if it is a ping, and say where it ends; None if it is damaged."""
        found = self._end(offset)
        if found is None:
            return None
        end, kind = found
        # A packet that lost its tail runs into the next one, whose bytes are not its samples.
        if not self._continues(end) and self._search(offset + 1, end):
            return None
        if kind == _SONAR:
            ping = read_ping(self._file, offset, end, self._channels)
            if ping is None:
                return None
            self.pings.append(ping)
        return end

    def _end(self, offset: int) -> tuple[int, int] | None:
        """The end and the type of the packet, if one starts here and fits in the file."""
        start = read_struct(self._file, XTFPacketStart, offset, self._size)
        if start is None or not bytes(start).startswith(MAGIC):
            return None
        if not _SHORTEST_PACKET <= start.NumBytesThisRecord <= self._size - offset:
            return None
        return offset + start.NumBytesThisRecord, start.HeaderType

    def _continues(self, offset: int) -> bool:
        """Whether a packet starts here or the file ends."""
        self._file.seek(offset)
        return MAGIC.startswith(self._file.read(len(MAGIC)))

    def _search(self, start: int, stop: int) -> int | None:
        for base in range(start, stop, _SEARCH_BYTES):
            self._report(base)
            self._file.seek(base)
            block = self._file.read(min(_SEARCH_BYTES, stop - base) + 1)
            at = -1
            while (at := block.find(MAGIC, at + 1)) >= 0:
                if self._convincing(base + at):
                    return base + at
        return None

    def _convincing(self, offset: int) -> bool:
        """The two magic bytes also occur among samples, so more evidence is needed."""
        found = self._end(offset)
        if found is None:
            return False
        end, kind = found
        if kind != _SONAR:
            return self._continues(end)
        ping = read_ping(self._file, offset, end, self._channels)
        return ping is not None and bool(ping.traces)

    def _report(self, offset: int) -> None:
        if offset >= self._next_report:
            self._progress(offset / self._size)
            self._next_report = offset + _REPORT_BYTES
