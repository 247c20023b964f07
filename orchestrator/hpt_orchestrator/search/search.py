"""A study's search: what to try, and what to stop. It is rebuilt from the store at each start.

`judge` may be called from another thread while `propose` runs.
"""

import threading
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hpt_orchestrator.model.records import Point, Trial, TrialState, Verdict
from hpt_orchestrator.model.study import Sampler, Study
from hpt_orchestrator.search import schedules
from hpt_orchestrator.search.halving import AutoHalving, Halving
from hpt_orchestrator.search.history import History
from hpt_orchestrator.search.parzen import Evidence
from hpt_orchestrator.search.proposing import Proposer

_HALVINGS = {"asha": Halving, "auto": AutoHalving}


class Search:
    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        self._study = study
        self._points = study.planned_points
        self._lock = threading.Lock()
        self._history = History(study, seed, state)
        name = study.pruner.name if study.pruner else ""
        self._halving = _HALVINGS[name](study.objectives) if name in _HALVINGS else None
        own_sampler = name == "auto" and study.sampler == Sampler("tpe")
        self._evidence = Evidence(study) if own_sampler else None
        self._proposer = Proposer(study, seed, self._history, self._evidence)
        self._cut_short = False
        """No new point will come, though fewer were proposed than planned."""
        self._plan: tuple[object, schedules.Schedule] | None = None
        self.restart_cost: float | None = None
        """In steps, once it has been measured."""

    def restore(
        self, point: Point, curve: Mapping[int, Sequence[float]], min_step: int | None
    ) -> None:
        """Add the next stored point, as still running."""
        number, notes = point.number, dict(point.search_state)
        if self._halving:
            self._halving.restore(number, notes)
            for key in self._halving.state(number):
                del notes[key]
        self._history.add(notes)
        self._proposer.adopt(number, point.params)
        if min_step is None:
            return
        for step in sorted(curve):
            self._history.note(number, step, curve[step][0], min_step)
        if self._halving:
            self._halving.recall(number, curve, self._schedule(min_step, None))
            self._learn(number, self._halving.latest(number))

    def propose(self) -> Point | None:
        """Return a point that was never proposed before, or None if there is none."""
        if self._halving and not self._evidence:
            with self._lock:
                self._history.show_paused(self._halving.held)
        number, params = self._proposer.count, self._proposer.propose()
        return None if params is None else Point(number, params, self.point_state(number))

    def judge(
        self, point: int, step: int, values: Sequence[float], min_step: int, max_step: int | None
    ) -> Verdict | None:
        """Return None if this step is not one that is judged. There is a value per objective."""
        with self._lock:
            is_due = self._history.note(point, step, values[0], min_step)
            if step < min_step or (max_step is not None and step >= max_step):
                return None
            if self._halving is None:
                judge = self._history.judge
                return judge(point, step, values[0], min_step, max_step) if is_due else None
            closing = self._cut_short or self._proposer.count >= self._points
            plan = self._schedule(min_step, max_step)
            verdict = self._halving.judge(point, step, values, plan, closing)
            if verdict is not None:
                self._learn(point, self._halving.latest(point))
            return verdict

    def promote(
        self,
        paused: Collection[int],
        left: int,
        running: int,
        min_step: int,
        max_step: int | None,
    ) -> int | None:
        """Return the paused point that a free slot is to continue, or None to start a new one.

        `left` points may still be proposed. With none left and none running, None ends the study.
        """
        if self._halving is None:
            return None
        with self._lock:
            self._cut_short = left == 0
            return self._halving.promote(paused, self._schedule(min_step, max_step), left == 0)

    def finish(self, trial: Trial) -> None:
        """Tell the sampler how a point turned out."""
        with self._lock:
            self._history.finish(trial)
            fell_out = trial.state not in (TrialState.SUCCEEDED, TrialState.PRUNED)
            if self._halving:
                self._halving.end(trial.point, keeps_places=not fell_out or self._is_optunas_asha)
            if trial.state is not TrialState.PRUNED:
                self._learn(trial.point, () if fell_out else trial.summary.values)

    def point_state(self, point: int) -> dict[str, Any]:
        """Return what was noted on a point: rungs reached, generation, CMA-ES's state."""
        with self._lock:
            return self._history.notes(point) | (
                self._halving.state(point) if self._halving else {}
            )

    def state(self) -> dict[str, Any]:
        """Return what Optuna noted on the study: QMC's position, NSGA-II's parents."""
        return self._history.state()

    @property
    def _is_optunas_asha(self) -> bool:
        """Optuna lets a failed trial keep its places, and such studies must decide as it does."""
        pruner, several = self._study.pruner, self._study.objectives[1:]
        return pruner is not None and pruner.name == "asha" and not pruner.pause and not several

    def _learn(self, point: int, values: Sequence[float]) -> None:
        if self._evidence:
            self._evidence.score(point, values)

    def _schedule(self, min_step: int, max_step: int | None) -> schedules.Schedule:
        pruner, known = self._study.pruner, (min_step, max_step, self.restart_cost)
        assert pruner is not None
        if self._plan is None or self._plan[0] != known:
            if pruner.name == "auto":
                self._plan = known, schedules.auto(pruner, self._points, *known)
            else:
                self._plan = known, schedules.asha(pruner, min_step)
        return self._plan[1]
