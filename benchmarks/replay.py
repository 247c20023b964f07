"""Searches that train on a table of recorded learning curves, one trial at a time.

Each is a generator of the steps spent so far. It ends at the step that reaches the target.
"""

import heapq
import json
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import optuna
from optuna import pruners, samplers

from hpt_orchestrator.formats.study_reader import read_submitted
from hpt_orchestrator.model.records import Summary, Trial, TrialState, Verdict
from hpt_orchestrator.search.scheduler import Resume, Slot, Start, Steps
from hpt_orchestrator.search.schedulers import build_scheduler

GOOD_ROWS = 10
Run = Iterator[float]

OPTUNA: dict[str, Callable[[int, int], tuple[samplers.BaseSampler, pruners.BasePruner]]] = {
    "tpe+asha": lambda seed, _: (samplers.TPESampler(seed=seed), _asha()),
    "random+asha": lambda seed, _: (samplers.RandomSampler(seed), _asha()),
    "tpe+hyperband": lambda seed, steps: (
        samplers.TPESampler(seed=seed),
        pruners.HyperbandPruner(1, steps, 3),
    ),
    "tpe+median": lambda seed, _: (samplers.TPESampler(seed=seed), pruners.MedianPruner()),
    "tpe": lambda seed, _: (samplers.TPESampler(seed=seed), pruners.NopPruner()),
}


def _asha() -> pruners.BasePruner:
    return pruners.SuccessiveHalvingPruner(1, 3)


class Table:
    """Validation curves, with each parameter mapped to [0, 1] by its rank."""

    def __init__(self, path: Path) -> None:
        rows = json.loads(path.read_text())
        values = np.array([list(row["hp"].values()) for row in rows])
        curves = np.array([row["valid"]["loss"][1:] for row in rows], dtype=float)
        self.name = path.stem
        self.curves = np.nan_to_num(curves, nan=1e3, posinf=1e3)
        self.target = float(np.sort(self.curves.min(axis=1))[GOOD_ROWS - 1])
        self.points = values.argsort(axis=0).argsort(axis=0) / (len(rows) - 1)
        self.names = [f"x{index}" for index in range(values.shape[1])]
        self.rows, self.steps = curves.shape
        draws = next(
            n
            for n in range(self.rows)
            if 2 * math.comb(self.rows - n, GOOD_ROWS) <= math.comb(self.rows, GOOD_ROWS)
        )
        self.budget = draws * self.steps
        """What unpruned random search spends, as a median: 67 trials, for 1,000 rows."""

    def take(self, params: dict[str, float], used: np.ndarray) -> list[float]:
        """Return the curve of the nearest unused row. With reuse, TPE circles one row for ever."""
        point = [params[name] for name in self.names]
        row = np.where(used, np.inf, ((self.points - point) ** 2).sum(axis=1)).argmin()
        used[row] = True
        return list(self.curves[row].tolist())


def run_optuna(table: Table, seed: int, method: str) -> Run:
    sampler, pruner = OPTUNA[method](seed, table.steps)
    study = optuna.create_study(study_name=str(seed), sampler=sampler, pruner=pruner)
    space = {name: optuna.distributions.FloatDistribution(0, 1) for name in table.names}
    spent, used = 0, np.zeros(table.rows, dtype=bool)
    while True:
        trial = study.ask(space)
        curve = table.take(trial.params, used)
        for step, loss in enumerate(curve, 1):
            spent += 1
            if loss <= table.target:
                yield spent
                return
            trial.report(loss, step)
            if step < table.steps and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, min(curve))
        yield spent


def run_hpt(table: Table, seed: int, pause: bool, restart_cost: float, told_end: bool) -> Run:
    """Call the search as the engine does, for a study file that names no sampler."""
    file = {
        "name": "replay",
        "command": "train",
        "parameters": {name: {"min": 0.0, "max": 1.0} for name in table.names},
        "objective": {"metric": "loss", "goal": "minimize", "use": "best"},
        "trials": table.rows,
        "pruner": {"name": "auto", "pause": pause, "max_step": table.steps if told_end else None},
    }
    study = read_submitted(json.dumps(file), ".")
    search, max_step = build_scheduler(study, seed, {}), study.max_step(None)
    spent, used = 0.0, np.zeros(table.rows, dtype=bool)
    curves: list[list[float]] = []
    paused: dict[int, int] = {}
    cost = None
    while True:
        steps = Steps(1, max_step, cost)
        match search.suggest(Slot(table.rows - len(curves), paused.keys(), 0, steps)):
            case Resume(point):
                spent += restart_cost
            case Start(new):
                point = new.number
                curves.append(table.take(dict(new.params), used))
            case None:
                yield math.inf
                return
        curve, done, verdict = curves[point], paused.pop(point, 0), None
        for step in range(done + 1, table.steps + 1):
            spent += 1
            if curve[step - 1] <= table.target:
                yield spent
                return
            verdict = search.on_report(point, step, [curve[step - 1]], steps)
            if verdict in (Verdict.PAUSE, Verdict.PRUNE):
                break
        if step > done + 1:  # The engine needs two reports to time a restart.
            cost = restart_cost
        if verdict is Verdict.PAUSE:
            paused[point] = step
        else:
            state = TrialState.PRUNED if verdict is Verdict.PRUNE else TrialState.SUCCEEDED
            summary = Summary(min(curve[:step]), step)
            search.on_end(Trial(point, point, {}, state=state, summary=summary))
            max_step = step if state is TrialState.SUCCEEDED else max_step
        yield spent


def median_cost(runs: Sequence[Run], limit: float) -> float:
    """Return the runs' median cost, each counting as `limit` at most.

    The run that has spent least goes on, so the costlier half need not be finished.
    """
    queue = [(0.0, index) for index in range(len(runs))]
    costs: list[float] = []
    while len(costs) <= len(runs) // 2:
        spent, index = heapq.heappop(queue)
        more = next(runs[index], None) if spent < limit else None
        if more is None:
            costs.append(min(spent, limit))
        else:
            heapq.heappush(queue, (more, index))
    return statistics.median(costs + [math.inf] * len(queue))
