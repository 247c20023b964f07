"""Cuts a stream into the lines that parsers see. They do not depend on how it arrives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST_LINE = 1 << 16
_LONGEST_PREFIX = 100
_END = re.compile(rb"([\r\n])")
# Narrower than model/terminal.py's: there, a stray ESC ] in noise would take the rest of the line.
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z])|\xef\xbb\xbf")


class Line(NamedTuple):
    replica: bytes
    """Empty for the first replica."""
    text: bytes


def plain(text: bytes) -> bytes:
    """Return the text without colour codes, cursor movements or a byte order mark."""
    return _ESCAPE.sub(b"", text)


class Lines:
    """A carriage return ends a line too, so each version of a progress bar is read by itself."""

    def __init__(self, replica_prefix: str) -> None:
        self._prefix = re.compile(replica_prefix.encode())
        self._pending = b""
        self._replica: bytes | None = None

    def feed(self, data: bytes) -> Iterator[Line]:
        *pieces, rest = _END.split(self._pending + data)
        for text, end in zip(pieces[::2], pieces[1::2], strict=True):
            if text := self._trimmed(text):
                yield Line(self._replica or b"", plain(text))
            if end == b"\n":
                self._replica = None
        self._pending = self._trimmed(rest) if len(rest) > LONGEST_LINE else rest

    def _trimmed(self, text: bytes) -> bytes:
        if self._replica is None:
            prefix = self._prefix.match(text[:_LONGEST_PREFIX])
            self._replica = prefix[0] if prefix else b""
            text = text[len(self._replica) :]
        # The end is kept: noise with no newline is followed by the script's next real line.
        return text[-LONGEST_LINE:]
