"""Marked lines in a job's log: the SDK's records, and the reports that any program may print."""

from pathlib import Path

from hpt._records import NoteRecord, Record, parse
from hpt_orchestrator.collectors.printed import parse_printed, printed_in
from hpt_orchestrator.engine.reports.sources import files, notes
from hpt_orchestrator.engine.reports.sources.interface import OneWay
from hpt_orchestrator.engine.reports.sources.writers import Writer


class LogSource(OneWay):
    def __init__(self, log: Path) -> None:
        self._log = log
        self._offset = 0
        self._writer = Writer("printed")

    def read(self, ended: bool) -> list[Record] | None:
        lines = files.whole_lines(self._log, self._offset)
        if not lines and ended:  # No newline will follow now.
            lines = files.piece(self._log, self._offset)
        if not lines:
            return None
        self._offset += len(lines)
        records = list(parse(lines))
        for body in printed_in(lines):
            reports = parse_printed(body)
            records += [record for found in reports for record in self._writer.records(found)]
            if not reports:
                records.append(NoteRecord(notes.MISPRINTED, (body[:200].decode(errors="replace"),)))
        return records
