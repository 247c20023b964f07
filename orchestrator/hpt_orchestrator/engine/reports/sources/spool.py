"""A job's spool, where the orchestrator can see it."""

import contextlib
import os
from pathlib import Path

from hpt import _spool
from hpt._records import Record, parse
from hpt_orchestrator.engine.reports.sources.files import opened, piece, whole_lines
from hpt_orchestrator.model.records import Verdict


class SpoolSource:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offsets: dict[Path, int] = {}

    def read(self, ended: bool) -> list[Record] | None:
        batches = []
        for host in self._hosts():
            offset = self._offsets.setdefault(host, 0)
            if not piece(host / _spool.RECORDS, offset, 1):
                continue  # On a shared file system each look is a call to its server.
            # What the relay or we have acknowledged is stored, so it need not be read again.
            offset = max(
                offset,
                self._field(host, _spool.RELAY_ACKNOWLEDGED),
                self._field(host, _spool.ORCHESTRATOR_ACKNOWLEDGED),
            )
            batches.append(whole_lines(host / _spool.RECORDS, offset))
            self._offsets[host] = offset + len(batches[-1])
        return list(parse(b"".join(batches))) if any(batches) else None

    def answer(self, verdict: Verdict, max_step: int) -> None:
        code = {Verdict.PRUNE: _spool.PRUNE, Verdict.PAUSE: _spool.PAUSE}.get(verdict)
        fields = [(_spool.MAX_STEP, max_step), (_spool.VERDICT, code)] if code else []
        for host, offset in self._offsets.items():
            with contextlib.suppress(OSError), opened(host / _spool.CONTROL, os.O_RDWR) as control:
                for field, value in (*fields, (_spool.ORCHESTRATOR_ACKNOWLEDGED, offset)):
                    os.pwrite(control, _spool.FIELD.pack(value), field)

    def unwritten(self) -> int:
        return sum(max(self._field(host, _spool.UNWRITTEN), 0) for host in self._hosts())

    def _hosts(self) -> list[Path]:
        try:
            return list(self._folder.iterdir())
        except OSError:
            return []

    def _field(self, host: Path, field: int) -> int:
        with contextlib.suppress(OSError), opened(host / _spool.CONTROL) as control:
            return int.from_bytes(
                os.pread(control, _spool.FIELD.size, field), "little", signed=True
            )
        return 0
