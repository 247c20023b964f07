"""Stores reports once, in the order in which they come, and judges the objective's.

Reports from every road and trial are committed together, and answered only afterwards.
"""

import time
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass

from hpt import _records
from hpt._records import NoteRecord, Record, ReportRecord
from hpt_orchestrator.backends import registry
from hpt_orchestrator.engine import advice, judging, ownership, pausing
from hpt_orchestrator.engine.ledger import Ledger, Live
from hpt_orchestrator.engine.roads import notes
from hpt_orchestrator.engine.roads.interface import Road
from hpt_orchestrator.model.records import Attempt, Report, Trial, TrialState, Verdict

MAX_METRIC_NAMES = 1000
_RELAY_START_SECONDS = 1.0
_NOTE_KINDS = (_records.READS_PARAMS, _records.COOPERATES, _records.OTHER_RANK, *notes.KEPT)


@dataclass(frozen=True)
class Batch:
    trial: int
    attempt: int
    records: Sequence[Record]


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    max_step: int


class Intake:
    def __init__(
        self,
        ledger: Ledger,
        roads_of: Callable[[Trial, Attempt], Sequence[Road]],
        wake: Callable[[], None],
    ) -> None:
        self._ledger = ledger
        self._roads_of = roads_of
        self._roads: dict[str, Sequence[Road]] = {}
        self._wake = wake
        self.verdicts_by_spool = False
        """Whether a judged trial is so new that only the second road can answer it yet."""

    def take(self, batches: Sequence[Batch]) -> list[Answer | None]:
        """Store batches that came over gRPC. One from an attempt that has ended gets None."""
        answers: list[Answer | None] = []
        with self._ledger.transaction():
            for batch in batches:
                live = self._ledger.live.get(batch.trial)
                if live is None or live.attempt.number != batch.attempt:
                    answers.append(None)
                    continue
                live.reached_by_grpc = True
                self._add(live, batch.records)
                answers.append(self._answer(live))
        return answers

    def poll(self, skipped: Container[int] = ()) -> bool:
        """Read a piece from each second road, and renew the lease. Return whether any had one."""
        with self._ledger.transaction(renew_after=ownership.RENEW_SECONDS):
            lives = self._ledger.live
            read = [
                (live, self._answer(live))
                for number, live in lives.items()
                if number not in skipped and self._may_have_written(live) and self._read(live)
            ]
            self.verdicts_by_spool = self._ledger.study.pruner is not None and any(
                not live.reached_by_grpc
                and not registry.row(live.attempt.backend).queues_on_file_server
                and self._ledger.clock() - live.attempt.create_time < _RELAY_START_SECONDS
                for live in lives.values()
            )
            answers = [(self._roads[live.attempt.job], answer) for live, answer in read]
            for live in lives.values():
                advice.warn_of_near_miss(self._ledger, live)
        for roads, answer in answers:
            for road in roads:
                road.answer(answer.verdict, answer.max_step)
        return bool(answers)

    def drain(self, live: Live) -> int | None:
        """Store more of what an ended job wrote. Once that is all, return how many were lost.

        A long backlog is taken a little at a time, so that it holds up no other trial.
        """
        for _ in range(2):
            with self._ledger.transaction():
                if not self._read(live, ended=True):
                    unwritten = sum(road.unwritten() for road in self._roads[live.attempt.job])
                    return max(live.progress.gaps(), unwritten)
            time.sleep(0.001)  # Locks are not fair, and the other thread may be waiting.
        self._wake()
        return None

    def forget(self, attempt: Attempt) -> None:
        self._roads.pop(attempt.job, None)

    def _may_have_written(self, live: Live) -> bool:
        """Hundreds of jobs may wait in a queue, and each look is a call to a file server."""
        queues = registry.row(live.attempt.backend).queues_on_file_server
        return not queues or live.attempt.start_time is not None

    def _read(self, live: Live, ended: bool = False) -> bool:
        if live.attempt.job not in self._roads:
            trial = self._ledger.trials[live.attempt.trial]
            self._roads[live.attempt.job] = self._roads_of(trial, live.attempt)
        now, found = self._ledger.clock(), False
        for road in self._roads[live.attempt.job]:
            if (records := road.read(ended)) is not None:
                self._add(live, records)
                found = True
        live.listened_time = now
        return found

    def _answer(self, live: Live) -> Answer:
        stop = live.attempt.stop
        verdict = Verdict.CONTINUE
        if stop is not None and stop.step is not None:
            verdict = Verdict.PAUSE if stop.outcome is TrialState.PAUSED else Verdict.PRUNE
        return Answer(verdict, self._ledger.max_step or 0)

    def _add(self, live: Live, records: Iterable[Record]) -> None:
        added, progress = False, live.progress
        for record in records:
            if isinstance(record, NoteRecord):
                self._add_note(live, record)
            elif progress.has(record):
                continue
            elif progress.has_elsewhere(record):
                progress.pass_over(record)
            else:
                added |= self._add_report(live, record)
        if added:
            live.heard_time = self._ledger.clock()
            self._ledger.update_trial(live.attempt.trial, summary=progress.summary())
            advice.warn_of_unused_parameters(self._ledger, live.attempt)

    def _add_note(self, live: Live, note: NoteRecord) -> None:
        if note.kind in notes.WARNED_OF:
            advice.warn_of_collector(self._ledger, live.attempt, note)
        elif note.kind == _records.SPOOL_FULL:
            advice.warn_of_limit(self._ledger, live.attempt, "spool")
        elif note.kind in _NOTE_KINDS:
            kept = live.attempt.notes
            names = note.names or (
                [advice.ALL_PARAMS] if note.kind == _records.READS_PARAMS else []
            )
            merged = tuple(dict.fromkeys([*kept.get(note.kind, ()), *names]))[:MAX_METRIC_NAMES]
            self._ledger.update_attempt(live, notes={**kept, note.kind: merged})

    def _add_report(self, live: Live, record: ReportRecord) -> bool:
        attempt, progress = live.attempt, live.progress
        writer, sequence, stamp, name, step, value = record
        is_objective, is_new = name in progress.curves, name not in progress.counts
        if is_new and not is_objective and len(progress.counts) >= MAX_METRIC_NAMES:
            self._ledger.warn(
                "metric_names",
                f"Trial {attempt.trial} reports more than {MAX_METRIC_NAMES:,} different metrics; "
                f'further ones, such as "{name}", are not stored. '
                "If the name holds a counter, pass that as step= instead.",
            )
            progress.refuse(record)
            return False
        highest = progress.highest_step(name)
        if not highest and live.resumed_from is not None:
            pausing.check_resumption(self._ledger, live, record)
            highest = progress.latest_step(name)
        if step is None:
            step = (highest or 0) + 1
        # What a script trains while its pause is on the way is in its checkpoint, so it counts.
        judged_at = attempt.stop.step if attempt.stop and attempt.paused_at is None else None
        hidden = judged_at is not None and (is_objective or step > judged_at)
        report = Report(
            attempt.trial, attempt.number, writer, sequence, name, step, value, stamp, hidden
        )
        progress.add(report)
        self._ledger.add_report(report)
        if is_objective and (stop := judging.judge(self._ledger, live, report)):
            self._ledger.update_attempt(live, stop=stop)
            self._wake()
        return True
