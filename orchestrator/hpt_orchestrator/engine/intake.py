"""Stores reports once, in the order in which they come, and judges the objective's.

Reports from every road and trial are committed together, and answered only afterwards.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from hpt import _records
from hpt._records import NoteRecord, Record, ReportRecord
from hpt_orchestrator.engine import advice, explain, ownership
from hpt_orchestrator.engine.ledger import Ledger, Live
from hpt_orchestrator.engine.roads import notes
from hpt_orchestrator.engine.roads.interface import Road
from hpt_orchestrator.model.records import Attempt, Report, Stop, Trial, TrialState

MAX_METRIC_NAMES = 1000
_NOTE_KINDS = (_records.READS_PARAMS, _records.COOPERATES, _records.OTHER_RANK, *notes.KEPT)


@dataclass(frozen=True)
class Batch:
    trial: int
    attempt: int
    records: Sequence[Record]


@dataclass(frozen=True)
class Answer:
    prune: bool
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

    def poll(self) -> bool:
        """Read a piece from each second road, and renew the lease. Return whether any had one."""
        with self._ledger.transaction(renew_after=ownership.RENEW_SECONDS):
            read = [
                (live, self._answer(live))
                for live in self._ledger.live.values()
                if self._read(live)
            ]
            answers = [(self._roads[live.attempt.job], answer) for live, answer in read]
            for live in self._ledger.live.values():
                advice.warn_of_near_miss(self._ledger, live)
        for roads, answer in answers:
            for road in roads:
                road.answer(answer.prune, answer.max_step)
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
        return Answer(stop is not None and stop.step is not None, self._ledger.max_step or 0)

    def _add(self, live: Live, records: Iterable[Record]) -> None:
        added = False
        for record in records:
            if isinstance(record, NoteRecord):
                self._add_note(live, record)
            elif live.progress.has_elsewhere(record):
                live.progress.pass_over(record)
            elif not live.progress.has(record):
                added |= self._add_report(live, record)
        if added:
            live.heard_time = self._ledger.clock()
            self._ledger.update_trial(live.attempt.trial, summary=live.progress.summary())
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
        attempt, progress, objective = live.attempt, live.progress, self._ledger.study.objective
        is_objective = objective is not None and record.name == objective.metric
        is_new = record.name not in progress.counts
        if is_new and not is_objective and len(progress.counts) >= MAX_METRIC_NAMES:
            self._ledger.warn(
                "metric_names",
                f"Trial {attempt.trial} reports more than {MAX_METRIC_NAMES:,} different metrics; "
                f'further ones, such as "{record.name}", are not stored. '
                "If the name holds a counter, pass that as step= instead.",
            )
            progress.refuse(record)
            return False
        step = (progress.highest_step(record.name) or 0) + 1 if record.step is None else record.step
        judged_at = attempt.stop.step if attempt.stop else None
        hidden = judged_at is not None and (is_objective or step > judged_at)
        writer, sequence, stamp, name, _, value = record
        report = Report(
            attempt.trial, attempt.number, writer, sequence, name, step, value, stamp, hidden
        )
        progress.add(report)
        self._ledger.add_report(report)
        if is_objective and attempt.stop is None and self._ledger.study.pruner:
            self._judge(live, report)
        return True

    def _judge(self, live: Live, report: Report) -> None:
        ledger, step = self._ledger, report.step
        if ledger.min_step is None and step > 0:
            ledger.update_study(min_step=step)
        min_step, max_step = ledger.min_step, ledger.max_step
        if min_step is None or step < min_step or ledger.study.pruner is None:
            return
        if math.isfinite(report.value):
            point = ledger.points[ledger.trials[report.trial].point]
            prune = ledger.search.judge(point.number, step, report.value, min_step, max_step)
            if prune is not None:
                ledger.put_point(
                    replace(point, search_state=ledger.search.point_state(point.number))
                )
            if not prune:
                return
            outcome, reason = TrialState.PRUNED, explain.pruned(ledger.study.pruner, report)
        elif max_step is None or step < max_step:
            outcome, reason = TrialState.FAILED, explain.not_finite(report.name, report.value, step)
        else:
            return
        ledger.update_attempt(live, stop=Stop(outcome, reason, ledger.clock(), step))
        self._wake()
