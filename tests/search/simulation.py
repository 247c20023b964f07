"""A stand-in for the engine: it calls a scheduler in the same way, on a made-up clock."""

import heapq
import json
from dataclasses import replace

from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Summary, Trial, TrialState, Verdict
from hpt_orchestrator.model.study import Lineage
from hpt_orchestrator.search.revision import point_state
from hpt_orchestrator.search.scheduler import Resume, Slot, Start, Steps
from hpt_orchestrator.search.schedulers import build_scheduler


class Simulation:
    """`train(params, step)` gives a value or a list of them, or None or a `Cause` for a failure.

    It may go on `after` another, with that one's points: some `excluded`, some run `again`.
    """

    def __init__(
        self,
        study,
        train,
        steps,
        seed=1,
        slots=1,
        startup=0,
        rebuilds=False,
        after=None,
        excluded=(),
        again=(),
    ):
        self.study, self.train, self.seed = study, train, seed
        self.steps = steps if callable(steps) else lambda params: steps
        self.slots, self.startup, self.rebuilds = slots, startup, rebuilds
        self.search = build_scheduler(study, seed, {})
        self.min_step, self.max_step = study.pruner and study.pruner.min_step, study.max_step(None)
        self.points, self.curves, self.ended = [], [], {}
        self.paused, self.running, self.log = set(), [], []
        self.time = self.starts = 0
        self.excluded = set(excluded)
        if after:
            self._take_over(after, again)
        while self._fill():
            self.time, point, step = heapq.heappop(self.running)
            self._report(point, step)
            if rebuilds:
                self._rebuild()

    @property
    def lengths(self):
        return [max(curve, default=0) for curve in self.curves]

    @property
    def scores(self):
        return [t.values for t in self.ended.values() if t.state is TrialState.SUCCEEDED]

    @property
    def _steps(self):
        return Steps(self.min_step or 1, self.max_step, self.startup)

    def _take_over(self, earlier, again):
        self.points, self.curves = [*earlier.points], [dict(curve) for curve in earlier.curves]
        self.ended = {n: trial for n, trial in earlier.ended.items() if n not in again}
        self.paused = earlier.paused - self.excluded - {*again}
        for point in again:
            self.points[point] = replace(self.points[point], search_state={})
            self.curves[point] = {}
            self._go_on(point)
        if self.study.space == earlier.study.space:
            self.search = earlier.search
        else:
            self.study = replace(self.study, lineage=Lineage(2, len(self.points)))
            self.points = [
                replace(p, search_state=point_state(p.search_state)) for p in self.points
            ]
        self._rebuild()

    def _fill(self):
        while len(self.running) < self.slots:
            left = self.study.planned_points - len(self.points)
            match self.search.suggest(Slot(left, self.paused, len(self.running), self._steps)):
                case Resume(point):
                    self.paused.remove(point)
                    self._save(point, "promote")
                case Start(new):
                    self.points.append(new)
                    self.curves.append({})
                    point = new.number
                case None:
                    break
            self.starts += 1
            self._go_on(point, self.startup)
        return self.running

    def _go_on(self, point, wait=0):
        done = max(self.curves[point], default=0)
        step = next(step for step in self.steps(self.points[point].params) if step > done)
        heapq.heappush(self.running, (self.time + wait + step - done, point, step))

    def _report(self, point, step):
        params = self.points[point].params
        values = self.train(params, step)
        if values is None or isinstance(values, Cause):
            return self._end(point, TrialState.FAILED, Reason(values or Cause.EXIT_CODE, ""))
        self.curves[point][step] = values = values if isinstance(values, list) else [values]
        self.min_step = self.min_step or step
        verdict = None
        if step >= self.min_step and self.study.pruner:
            verdict = self.search.on_report(point, step, values, self._steps)
        if verdict is not None:
            self._save(point, verdict)
        if verdict is Verdict.PAUSE:
            return self.paused.add(point)
        if verdict is Verdict.PRUNE:
            return self._end(point, TrialState.PRUNED)
        if step < self.steps(params)[-1]:
            return self._go_on(point)
        self.max_step = self.max_step or step
        return self._end(point, TrialState.SUCCEEDED)

    def _save(self, point, event):
        self.log.append((point, max(self.curves[point]), str(event)))
        self.points[point] = replace(self.points[point], search_state=self.search.state(point))

    def _end(self, point, state, reason=None):
        step = max(self.curves[point], default=None)
        value, *others = self.curves[point].get(step, [None])
        summary = Summary(value, step, others=tuple(others))
        self.ended[point] = Trial(point, point, {}, "", state, reason, summary)
        self.search.on_end(self.ended[point])

    def _rebuild(self):
        self.search = build_scheduler(
            self.study, self.seed, json.loads(json.dumps(self.search.state()))
        )
        for point, curve in zip(self.points, self.curves, strict=True):
            stored = replace(point, search_state=json.loads(json.dumps(point.search_state)))
            if point.number in self.excluded:
                self.search.restore_excluded(stored, self._steps)
                continue
            self.search.restore(stored, curve, self._steps)
            if point.number in self.ended:
                self.search.on_end(self.ended[point.number])
