"""What a report and its verdict cost as a study grows.

The engine, the search and the SQLite store are the real ones, driven on one thread. The back end
is a stand-in whose jobs are no processes, so that thousands of trials fit in the run.
"""

import contextlib
import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, cast

from benchmarks.speed.running import BenchmarkError, Plan, running
from benchmarks.speed.table import Figure, Line
from hpt._records import ReportRecord
from hpt_orchestrator.backends.interface import Backend, Job, JobStatus, Phase
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.attempts.supervisor import Supervisor
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.lease import this_process
from hpt_orchestrator.engine.planner import Planner
from hpt_orchestrator.engine.reports.intake import Batch, Intake
from hpt_orchestrator.engine.study_loop import Control, Requests
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.formats.study_reader import read_submitted
from hpt_orchestrator.model.records import Placement, Verdict

_STEPS = 27
_TURNS = 5


def _at_once(call: Callable[[], Any]) -> "Future[Any]":
    future: Future[Any] = Future()
    future.set_result(call())
    return future


class _StandInBackend:
    def __init__(self) -> None:
        self.statuses: dict[str, JobStatus] = {}

    def launch(self, job: Job) -> None:
        self.statuses[job.name] = JobStatus(Phase.RUNNING, start_time=time.time())

    def status(self, job: Job) -> JobStatus | None:
        return self.statuses.get(job.name)

    def reserve(self, name: str) -> Placement:
        return Placement(0)

    def checkpoint_dir(self, trial: int) -> str:
        return f"/checkpoints/{trial}"

    def spool_dir(self, folder: Path) -> None:
        return None

    def adopt(self, jobs: Sequence[Job]) -> None:
        """Its study is always new."""

    def release(self, job: Job) -> None:
        del self.statuses[job.name]


class _Study:
    def __init__(self, stack: contextlib.ExitStack, trials: int) -> None:
        home = Home(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        store = stack.enter_context(contextlib.closing(home.open_store()))
        pruner = {"name": "auto", "min_step": 1, "max_step": _STEPS}
        text = json.dumps({**Plan("hpt", trials * 2 + 1000).study(), "pruner": pruner, "seed": 0})
        record = new_record(read_submitted(text, str(home.path)))
        lease = store.create(record, this_process(), "")
        self._ledger = ledger = Ledger(store, lease, record.name, time.time)
        self._backend = _StandInBackend()
        jobs = Jobs(ledger.study, record, home, Contact(), cast(Backend, self._backend))
        self._intake = Intake(ledger, jobs.reader, lambda: None)
        supervisor = Supervisor(ledger, jobs, self._drain, lambda: None)
        planner = Planner(ledger, _at_once, lambda: None)
        self._control = Control(ledger, supervisor, planner, Requests())
        self._luck = random.Random(0)
        for _ in range(trials):
            self.run_trial()
        if not any(trial.state == "pruned" for trial in ledger.trials.values()):
            raise BenchmarkError(f"`pruner: auto` pruned none of {trials} trials.")

    def _drain(self, live: Live) -> "Future[int]":
        return _at_once(lambda: self._intake.drain(live))  # Its jobs write no file.

    def run_trial(self) -> tuple[float, float]:
        """Return the seconds for its first report, which is judged, and for starting the trial."""
        start = time.perf_counter()
        self._control.step()  # This also finishes the trial before it.
        starting = time.perf_counter() - start
        (live,) = self._ledger.live.values()
        attempt, loss = live.attempt, self._luck.random()
        reports = [
            ReportRecord("bench", step, time.time(), "loss", step, loss + 1 / step)
            for step in range(1, _STEPS + 1)
        ]
        start = time.perf_counter()
        answer = self._intake.take(Batch(attempt.trial, attempt.number, reports[:1]))
        self._ledger.commit()
        judging = time.perf_counter() - start
        if answer and answer.verdict is Verdict.CONTINUE:
            self._intake.take(Batch(attempt.trial, attempt.number, reports[1:]))
            self._ledger.commit()
        self._backend.statuses[attempt.job] = JobStatus(Phase.ENDED, None, 0, attempt.create_time)
        return judging, starting


def _optuna(peers: Path, size: int) -> Figure:
    with running(Plan("optuna", trials=size, steps=30), peers, "optuna_growth") as run:
        cost = statistics.median(run.published("costs"))
    return Figure(f"Optuna's halving, with no store, at {size:,}:", [cost * 1e3], "ms")


def growth(peers: Path | None, sizes: tuple[int, int] = (500, 5000)) -> list[Line]:
    judging: dict[int, list[float]] = {size: [] for size in sizes}
    starting: dict[int, list[float]] = {size: [] for size in sizes}
    with contextlib.ExitStack() as stack:
        studies = {size: _Study(stack, size) for size in sizes}
        for _ in range(_TURNS):
            for size, study in studies.items():
                costs = [study.run_trial() for _ in range(max(sizes[0] // 25, 1))]
                judging[size].append(statistics.median(cost[0] for cost in costs) * 1e3)
                starting[size].append(statistics.median(cost[1] for cost in costs) * 1e3)
    small, large = sizes
    context = [Figure(f"hpt's next trial at {n:,}:", starting[n], "ms") for n in sizes]
    return [
        Line(
            f"A report and an `auto` verdict at {large:,} trials",
            Figure("hpt", judging[large], "ms"),
            Figure(f"at {small:,} trials", judging[small], "ms"),
            1.5,
            context=context + [_optuna(peers, size) for size in sizes if peers],
        )
    ]
