"""All of one attempt's sources, and whether they are worth reading."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hpt import _spool
from hpt._records import Record
from hpt_orchestrator.engine.reports.sources.files import size
from hpt_orchestrator.engine.reports.sources.interface import ReportSource

_SOONEST_SECONDS = 0.1
_LATEST_SECONDS = 1.0


@dataclass
class Reader:
    sources: Sequence[ReportSource]
    log: Path
    spool: Path | None
    reads_users_files: bool
    """Such files may be many, or on a disk that hangs, so `has_news` does not check them."""
    look_time: float = 0.0
    _read_time: float = 0.0
    _found_time: float | None = None
    _sizes_read: list[int] | None = None
    """None unless the last read got to the end of every source."""

    def read(self, ended: bool, now: float) -> list[Record] | None:
        """Return the records in the next piece of each source, or None if none has a piece."""
        sizes = self._sizes()
        pieces = [piece for source in self.sources if (piece := source.read(ended)) is not None]
        records = [record for piece in pieces for record in piece]
        self._read_time, self._sizes_read = now, None if pieces else sizes
        if records or self._found_time is None:
            self._found_time = now
        return records if pieces else None

    @property
    def has_backlog(self) -> bool:
        return self._sizes_read is None

    def has_news(self, now: float) -> bool:
        self.look_time = now
        if self.reads_users_files:
            # Poll after a tenth of the time since the last value, a small delay relative to a step.
            quiet = self._read_time - (self._found_time or 0)
            if abs(now - self._read_time) >= min(
                max(quiet / 10, _SOONEST_SECONDS), _LATEST_SECONDS
            ):
                return True
        return self._sizes() != self._sizes_read

    def _sizes(self) -> list[int]:
        try:
            hosts = os.listdir(self.spool) if self.spool else []
        except OSError:
            hosts = []
        return [size(self.log), *(size(f"{self.spool}/{host}/{_spool.RECORDS}") for host in hosts)]
