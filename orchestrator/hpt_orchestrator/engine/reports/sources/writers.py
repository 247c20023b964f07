"""Numbers what collectors find, so that it is stored once however often it is read.

A writer's name comes from where its reports were found, and the same bytes always give the same
sequence numbers. So after a restart everything is read again, and only the rest is stored.
"""

import hashlib
import time

from hpt._records import NoteRecord, Record, ReportRecord
from hpt_orchestrator.collectors.found import Found
from hpt_orchestrator.engine.reports.sources import notes
from hpt_orchestrator.model.collector import DIGEST_DIGITS, WRITER_PREFIX

_MOST_NAMES = 100


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:DIGEST_DIGITS]


class Writer:
    def __init__(self, name: str) -> None:
        self._name = name
        self._sequence = 0

    @classmethod
    def collecting(cls, source: object, *part: object) -> "Writer":
        """An attempt takes each metric from one source, which may have several parts."""
        return cls(WRITER_PREFIX + digest(source) + digest(*part))

    def records(self, found: Found) -> list[Record]:
        self._sequence += 1
        report = ReportRecord(self._name, self._sequence, time.time(), *found[:3])
        records: list[Record] = [report]
        if found.cut_from:
            records.append(NoteRecord(notes.CUT_SHORT, (found.cut_from, str(found.value))))
        if found.rival is not None:
            twice = (found.name, str(found.rival), str(found.value))
            records.append(NoteRecord(notes.TWICE, twice))
        return records


class PassedOver:
    """Records the first few names that a collector's `metrics` leaves out."""

    def __init__(self) -> None:
        self._names: set[str] = set()

    def records(self, name: str) -> list[Record]:
        if name in self._names or len(self._names) >= _MOST_NAMES:
            return []
        self._names.add(name)
        return [NoteRecord(notes.PASSED_OVER, (name,))]
