"""What a process inside a trial does with a report: write it, wait if that pays, obey the verdict.

There is no lock and no thread here. A sequence number comes from an atomic counter and a record
is one append, so threads, forks and signal handlers cannot block one another.
"""

from __future__ import annotations

import atexit
import contextlib
import itertools
import json
import os
import signal
import sys
import threading
import time
from typing import Any, Sequence

from hpt import _records, _spool
from hpt._environment import TrialEnvironment
from hpt._log_writer import LogWriter
from hpt._ranks import Ranks
from hpt._records import report_line
from hpt._spool_writer import open_spool
from hpt._types import TrialPaused, TrialPruned

# A step shorter than this costs less to waste than its verdict costs to wait for.
_SLOW_STEP_SECONDS = 0.25
_VERDICT_WAIT_SECONDS = 1.0
_COOPERATES = (_records.COOPERATES,)
# These notes must not be overtaken by a report that is printed.
_BEFORE_REPORTS = (_records.READS_PARAMS, _records.READS_TRIAL, _records.PLANNED_STEPS)


def _process_age() -> float:
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError), open("/proc/self/stat", "rb") as stat:
            started = int(stat.read().rpartition(b")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
            return time.clock_gettime(time.CLOCK_BOOTTIME) - started
    return time.process_time()


def _is_multiprocessing_child() -> bool:
    module = sys.modules.get("multiprocessing")
    return module is not None and module.parent_process() is not None


class Reporter:
    def __init__(self, environment: TrialEnvironment) -> None:
        self.environment = environment
        self._judged = environment.judged
        self._first_objective = next(iter(environment.objectives), None)
        self._ranks = Ranks()
        started = time.monotonic() - _process_age()
        self._spool = open_spool(environment, first_wait=started + _SLOW_STEP_SECONDS)
        self._log = LogWriter(self._spool)
        self._spool_is_seen = bool(environment.spool_dir)
        self._noted: set[tuple[str, ...]] = set()
        self._forked = False
        self._has_reported = False
        self._raised = False
        self._objective_step = 0
        self._objective_times = dict.fromkeys(environment.objectives, started)
        self._unanswered = 0
        self._become_writer()
        os.register_at_fork(after_in_child=self._after_fork)
        if not self._spool_is_seen:
            atexit.register(self._at_exit)
        if os.getpid() == 1 and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            # A container's first process ignores any signal that it does not handle, and would
            # hold its GPUs for the whole grace period.
            with contextlib.suppress(ValueError):  # Only the main thread may.
                signal.signal(signal.SIGTERM, self._end_as_by_sigterm)

    def report(
        self, metrics: Sequence[tuple[str, float]], step: int | None, polled: bool = False
    ) -> None:
        """With `polled` it never raises: the caller asks `should_stop` next."""
        # A training step leaves the caches cold, so each call made here costs microseconds. What
        # seldom happens is in other methods, behind a plain test.
        ranks, spool = self._ranks, self._spool
        if not self._has_reported or "torch.distributed" in sys.modules:
            ranks.refresh(thorough=not self._has_reported)
            self._has_reported = True
        if not ranks.first:
            for name, _ in metrics:
                self._note(_records.OTHER_RANK, name)
            return
        if spool is not None and spool.full:
            self._note(_records.SPOOL_FULL)
            kept = [metric for metric in metrics if metric[0] in self._objective_times]
            spool.control[_spool.UNWRITTEN] += len(metrics) - len(kept)
            metrics = kept

        stamp, lines, objectives = time.time(), [], []
        for name, value in metrics:
            lines.append(report_line(self._writer, next(self._sequence), stamp, name, step, value))
            if name in self._objective_times:
                objectives.append(name)
        judged = self._judged and objectives
        if judged and spool and _COOPERATES not in self._noted and (polled or self._may_raise()):
            self._note(_records.COOPERATES)
        if lines and not self._write(b"".join(lines), bool(objectives)) and spool is not None:
            spool.control[_spool.UNWRITTEN] += len(lines)
        if judged:
            if self._first_objective in objectives:
                self._objective_step = self._objective_step + 1 if step is None else step
            self._await_verdict(objectives)
        if self._judged and not (polled or self._raised) and self._pruned() and self._may_raise():
            # Only once, so that a `finally` block can still report.
            self._raised = True
            paused = spool is not None and spool.control[_spool.VERDICT] == _spool.PAUSE
            raise TrialPaused if paused else TrialPruned

    def should_stop(self) -> bool:
        self._ranks.refresh(thorough=False)
        if self._spool is not None:  # Without one it can never hear a verdict.
            self._note(_records.COOPERATES)
        return self._ranks.any_rank(self._ranks.first and self._pruned())

    def read_params(self, names: Sequence[str]) -> dict[str, Any]:
        self._note(_records.READS_PARAMS, *names)
        params: dict[str, Any] = json.loads(json.dumps(self.environment.params))  # A deep copy.
        return params

    def read_trial(self) -> TrialEnvironment:
        self._note(_records.READS_TRIAL)
        return self.environment

    def plan(self, steps: float) -> None:
        if self._judged and _records.PLANNED_STEPS not in (noted[0] for noted in self._noted):
            self._note(_records.PLANNED_STEPS, f"{steps:.6g}")

    def _become_writer(self) -> None:
        self._writer = os.urandom(8).hex()
        self._sequence = itertools.count(1)

    def _after_fork(self) -> None:
        self._forked = True
        self._has_reported = False
        self._become_writer()

    def _at_exit(self) -> None:
        if self._has_reported and self._ranks.first:
            self._log.finish()

    def _end_as_by_sigterm(self, number: int, _frame: object) -> None:
        self._log.print_unacknowledged()
        os._exit(128 + number)

    def _note(self, kind: str, *names: str) -> None:
        if (kind, *names) not in self._noted:
            self._noted.add((kind, *names))
            self._write(_records.note_line(kind, names), essential=kind in _BEFORE_REPORTS)

    def _write(self, lines: bytes, essential: bool) -> bool:
        spool = self._spool
        if spool is None or not spool.append(lines):
            return self._log.print(lines)
        spool.keep_relay(time.monotonic())
        if self._spool_is_seen:
            return True
        if spool.control[_spool.RELAY_FAILING]:
            self._log.print_unacknowledged()
        elif essential:
            # A kill would take the spool along, and a missing last value looks like a right score.
            self._log.print(lines)
        return True

    def _await_verdict(self, names: Sequence[str]) -> None:
        # Each objective has its own clock, since the verdict follows the last of a step's reports.
        spool, times, now, slow = self._spool, self._objective_times, time.monotonic(), False
        for name in names:
            slow = slow or now - times[name] >= _SLOW_STEP_SECONDS
        if slow and spool is not None and spool.control.acknowledged() >= self._unanswered:
            offset = spool.size()
            if not spool.wait_until_acknowledged(offset, _VERDICT_WAIT_SECONDS):
                self._unanswered = offset
            now = time.monotonic()
        for name in names:
            times[name] = now

    def _pruned(self) -> bool:
        if self._spool is None or self._spool.control[_spool.VERDICT] == _spool.CONTINUE:
            return False
        # A verdict may come late. A script that has trained to the end gets to save its model.
        return not 0 < self._spool.control[_spool.MAX_STEP] <= self._objective_step

    def _may_raise(self) -> bool:
        """Return whether raising would end the whole script, and not strand a peer or a parent."""
        self._ranks.refresh(thorough=True)
        return not (
            self._ranks.several
            or self._forked
            or _is_multiprocessing_child()
            or threading.current_thread() is not threading.main_thread()
        )
