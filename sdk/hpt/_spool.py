"""The spool: a folder for each host of an attempt, shared by the script, relay and orchestrator.

Every process on a host appends to one file, where O_APPEND keeps writes whole and in order.
Answers come back through a small control file that the script maps. See docs/trial-protocol.md.
"""

from __future__ import annotations

import mmap
import os
import struct

RECORDS = "records"
CONTROL = "control"
WAKE = "wake"
RELAY_LOCK = "relay.lock"
RELAY_LOG = "relay.log"
WRITERS_LOCK = "writers.lock"

# The control file's fields, as offsets of little-endian 64-bit integers. The relay and the
# orchestrator each acknowledge in a field of their own, so neither can undo the other's answer.
VERDICT = 0
MAX_STEP = 8
RELAY_ACKNOWLEDGED = 16
ORCHESTRATOR_ACKNOWLEDGED = 24
RELAY_FAILING = 32
UNWRITTEN = 40
_CONTROL_SIZE = 128

CONTINUE = 0
PRUNE = 1
PAUSE = 2

FIELD = struct.Struct("<q")
_READ_SIZE = 1 << 17


def open_private(folder: str, name: str, flags: int) -> int:
    return os.open(os.path.join(folder, name), flags | os.O_CREAT, 0o600)


class Control:
    """The mapped control file."""

    def __init__(self, folder: str) -> None:
        descriptor = open_private(folder, CONTROL, os.O_RDWR | os.O_APPEND)
        try:
            # A real write, not a hole: storing into a hole on a full disk is a SIGBUS. Appending
            # cannot erase an answer if two processes get here at once.
            if os.fstat(descriptor).st_size < _CONTROL_SIZE:
                os.write(descriptor, bytes(_CONTROL_SIZE))
            self._map = mmap.mmap(descriptor, _CONTROL_SIZE)
        finally:
            os.close(descriptor)

    def __getitem__(self, field: int) -> int:
        return int(FIELD.unpack_from(self._map, field)[0])

    def __setitem__(self, field: int, value: int) -> None:
        self._map[field : field + FIELD.size] = FIELD.pack(value)

    def acknowledged(self) -> int:
        """Return how many bytes of the records are stored and judged."""
        return max(self[RELAY_ACKNOWLEDGED], self[ORCHESTRATOR_ACKNOWLEDGED])

    def answer(self, field: int, offset: int, verdict: int, max_step: int) -> None:
        # The verdict goes first: a script that sees the offset reads it at once.
        if verdict != CONTINUE:
            self[MAX_STEP] = max_step
            self[VERDICT] = verdict
        self[field] = offset

    def close(self) -> None:
        self._map.close()


def read_lines(descriptor: int, offset: int) -> bytes:
    """Return the next whole lines from offset, a bounded batch at a time."""
    data = os.pread(descriptor, _READ_SIZE, offset)
    end = data.rfind(b"\n") + 1
    # No record is as long as a batch, so a batch with no newline is passed over whole.
    return data if end == 0 and len(data) == _READ_SIZE else data[:end]
