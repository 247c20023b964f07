"""A position in a Pod's log, so that reading it again gives each line once.

The API's start time has a resolution of one second, and each line has a timestamp. Those are not
strictly ordered, since stdout and stderr are stamped separately, and some runtimes give many lines
the same one.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d) ")
_DISORDER = timedelta(seconds=2)


@dataclass
class LogCursor:
    last: bytes = b""
    """The stamp of the last line that was taken."""
    count: int = 0
    """How many lines in a row have had it."""
    newest: bytes = b""
    _to_pass: int = 0

    @classmethod
    def from_bytes(cls, data: bytes) -> "LogCursor":
        last, count, newest = data.split()
        return cls(last + b" ", int(count), newest + b" ")

    def to_bytes(self) -> bytes:
        return b"%-40s %10d %-40s" % (self.last, self.count, self.newest)

    def rewind(self) -> str | None:
        """Begin another reading, and return the time to ask for."""
        self._to_pass = self.count
        stamp = _STAMP.match(self.last)
        if stamp is None:
            return None
        since = datetime.fromisoformat(stamp[1].decode()) - _DISORDER
        return since.isoformat() + stamp[2].decode()

    def take(self, line: bytes) -> bytes | None:
        """Return the line without its stamp, unless it was taken before."""
        found = _STAMP.match(line)
        if found is None:
            return None  # A message from the kubelet, such as that the log is gone.
        stamp = found[0]
        if self._to_pass and stamp <= self.newest:
            self._to_pass -= stamp == self.last
            return None
        self._to_pass = 0  # If the last line has been rotated away, newer ones still count.
        self.count = self.count + 1 if stamp == self.last else 1
        self.last, self.newest = stamp, max(stamp, self.newest)
        return line[found.end() :]
