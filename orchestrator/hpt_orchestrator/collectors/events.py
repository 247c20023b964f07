"""Reads scalars from TensorBoard's event files, without TensorFlow or TensorBoard."""

import struct
from collections.abc import Iterator

import google_crc32c
from google.protobuf.message import DecodeError

from hpt_orchestrator.collectors.event_pb2 import Event, Tensor
from hpt_orchestrator.collectors.found import Found, as_step, is_name

_HEADER = struct.Struct("<QI")
_CHECKSUM = struct.Struct("<I")
# A larger record is a graph or a video. Smaller images may share theirs with scalars.
LARGEST_RECORD = 1 << 25

_BFLOAT16, _HALF = 14, 19
_DTYPES = {
    1: ("<f", "float_val"),
    2: ("<d", "double_val"),
    3: ("<i", "int_val"),
    9: ("<q", "int64_val"),
    _BFLOAT16: ("<H", "half_val"),
    _HALF: ("<H", "half_val"),
}


def checksum(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _number_in(tensor: Tensor) -> float | None:
    if tensor.dtype not in _DTYPES:
        return None
    layout, field = _DTYPES[tensor.dtype]
    if len(tensor.content) == struct.calcsize(layout):
        number = struct.unpack(layout, tensor.content)[0]
    elif len(getattr(tensor, field)) == 1:
        number = getattr(tensor, field)[0]
    else:
        return None
    if tensor.dtype == _HALF:
        number = struct.unpack("<e", struct.pack("<H", number & 0xFFFF))[0]
    elif tensor.dtype == _BFLOAT16:
        number = struct.unpack("<f", struct.pack("<I", (number & 0xFFFF) << 16))[0]
    return float(number)


class EventFile:
    """Fed a file's bytes in pieces of any size."""

    def __init__(self) -> None:
        self.damaged = False
        """A record was skipped, or a bad length made the rest of the file unreadable."""
        self._lost = False
        self._pending = bytearray()
        self._skip = 0
        self._other_tags: set[bytes] = set()

    def feed(self, data: bytes) -> list[Found]:
        if self._lost:
            return []
        skipped = min(self._skip, len(data))
        self._skip -= skipped
        self._pending += data[skipped:]
        return [found for record in self._records() for found in self._scalars(record)]

    def _records(self) -> Iterator[bytes]:
        pending = self._pending
        while len(pending) >= _HEADER.size:
            length, expected = _HEADER.unpack_from(pending)
            end = _HEADER.size + length + _CHECKSUM.size
            if checksum(bytes(pending[:8])) != expected:
                self.damaged = self._lost = True
                return
            if length > LARGEST_RECORD:
                self._skip = max(end - len(pending), 0)
            elif len(pending) < end:
                return
            else:
                record = bytes(pending[_HEADER.size : end - _CHECKSUM.size])
                if (checksum(record),) == _CHECKSUM.unpack_from(pending, end - _CHECKSUM.size):
                    yield record
                else:
                    self.damaged = True
            del pending[:end]

    def _scalars(self, record: bytes) -> Iterator[Found]:
        try:
            event = Event.FromString(record)
        except DecodeError:
            self.damaged = True
            return
        for value in event.summary.value:
            # Only a tag's first value may name its plugin, so the tag is remembered.
            if value.metadata.plugin_data.plugin_name not in (b"", b"scalars"):
                self._other_tags.add(value.tag)
            simple = value.HasField("simple_value")
            number = value.simple_value if simple else _number_in(value.tensor)
            tag = value.tag.decode(errors="replace")
            if number is not None and value.tag not in self._other_tags and is_name(tag):
                yield Found(tag, as_step(event.step), number)
