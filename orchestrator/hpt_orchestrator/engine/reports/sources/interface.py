"""What the intake asks of a source of reports."""

from typing import Protocol

from hpt._records import Record
from hpt_orchestrator.model.records import Verdict


class ReportSource(Protocol):
    def read(self, ended: bool) -> list[Record] | None:
        """Return the records in the next piece, or None if there is no further piece."""

    def answer(self, verdict: Verdict, max_step: int) -> None:
        """Tell the script that what was read is stored, if there is a way to."""

    def unwritten(self) -> int:
        """Return how many reports the script says that it could not write."""


class OneWay:
    def answer(self, verdict: Verdict, max_step: int) -> None:
        """The script learns of its verdict when its job is ended."""

    def unwritten(self) -> int:
        return 0
