"""What the engine asks of a search: what to run next, and what to stop.

A scheduler is rebuilt from the store at each start: `restore` for every point, each followed by
`on_end` if the point has ended, or else `restore_excluded`. It is never called inside a
transaction, and may take seconds.

- `suggest` and `on_end` are called one at a time, in order. Only a free slot waits for them.
- `on_report` is called on other threads, also while those run: in order for one point, and at the
  same time for different points. Only the trial that reported waits for it.

So a scheduler guards what these share with `lock`, in `state` and `explain` too, and does no slow
work while it holds it.

Reading a study file imports every scheduler for its options, so they import Optuna and NumPy late.
"""

import threading
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import AliasChoices, Field

from hpt_orchestrator.model.records import Point, Trial, TrialState, Verdict
from hpt_orchestrator.model.study import Pruner, Study
from hpt_orchestrator.search.samplers import kind_of
from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.fields import Block, Whole

if TYPE_CHECKING:
    from hpt_orchestrator.search.forecast.forecaster import Forecaster
    from hpt_orchestrator.search.proposer import Proposer

Values = Sequence[float]
"""One for each objective, as reported. `model.ranking.losses` makes lower better."""


@dataclass(frozen=True)
class Steps:
    """What is known so far of a trial's length. All of it may change as the study goes on."""

    min_step: int = 1
    max_step: int | None = None
    restart_cost: float | None = None
    """The steps that a pause and its resumption cost, once that has been measured."""

    def is_complete(self, step: int) -> bool:
        return self.max_step is not None and step >= self.max_step


@dataclass(frozen=True)
class Slot:
    """A free slot, and what it could run."""

    points_left: int
    """How many new points the study's budgets still allow."""
    paused: Set[int] = frozenset()
    """The points that may be resumed."""
    running: int = 0
    """How many trials are running, or waiting to."""
    steps: Steps = Steps()


@dataclass(frozen=True)
class Start:
    """Only `Scheduler.suggest` makes one. To choose the points, give the `Proposer` a `Model`."""

    point: Point


@dataclass(frozen=True)
class Resume:
    point: int


class StepOptions(Block):
    """What every `pruner` block may say. A block with a `pause` key may pause trials."""

    called_elsewhere: ClassVar[dict[str, str]] = {
        "grace_period": "min_step",
        "min_iter": "min_step",
        "max_t": "max_step",
        "max_iter": "max_step",
        "eta": "reduction_factor",
    }

    min_step: Whole | None = Field(
        None,
        validation_alias=AliasChoices("min_step", "min_resource", "n_warmup_steps"),
        description="The first step that is judged, in the script's own steps.",
    )
    max_step: Annotated[Whole, Field(ge=1)] | None = Field(
        None,
        validation_alias=AliasChoices("max_step", "max_resource"),
        description="The step at which training is complete. No trial is pruned from there on.",
    )


class Scheduler:
    """The base class, used as is by a study with no pruner: it starts the sampler's points."""

    options: ClassVar[type[Block]] = StepOptions
    """The keys of its `pruner` block. `study.pruner` has the values, its own keys' in `options`."""
    takes_several_objectives: ClassVar[bool] = False
    promises_a_result: ClassVar[bool] = False
    """Its study does not end before some trial is fully trained. `pause` implies that too."""
    compares_trials: ClassVar[bool] = True
    """It gets steps that mean the same share of training in every trial, not the script's own."""
    forecasts: ClassVar[bool] = False
    """It needs a `forecaster` whatever the sampler, and gives it the values of early steps."""
    trusts_early_ranks: ClassVar[bool] = False
    """It has no hedge against a slow start, so a study's end warns if those ranks misled."""

    @staticmethod
    def check(document: Document, pruner: Pruner) -> None:
        """Raise the document's error if the options do not go together."""

    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        """`state` is what `state()` last returned."""
        self.study = study
        self.lock = threading.RLock()
        self.forecaster: Forecaster | None = None
        self.proposer = self._new_proposer(seed, state)
        self.history = self.proposer.history

    def restore(self, point: Point, curve: Mapping[int, Values], steps: Steps) -> None:
        """Take in the next stored point, as still running. It has the last `state` of its own."""
        self.proposer.restore(point.number, point.params, point.search_state)

    def restore_excluded(self, point: Point, steps: Steps) -> None:
        """Take in the next stored point, which teaches nothing. No other call names it."""
        self.restore(Point(point.number, point.params), {}, steps)
        self.on_end(Trial(-1, point.number, point.params, state=TrialState.STOPPED))
        self.proposer.crashes.exclude(point.number)
        if self.forecaster:
            self.forecaster.evidence.exclude(point.number)

    def suggest(self, slot: Slot) -> Start | Resume | None:
        """Return None to leave the slot free until the next verdict, end or change of `slot`.

        If nothing runs, None gives up the points that are left, and a second None ends the study.
        """
        self._review_crashes(slot)
        number = self.proposer.count
        params = self.proposer.propose() if slot.points_left else None
        return None if params is None else Start(Point(number, params, self.state(number)))

    def on_report(self, point: int, step: int, values: Values, steps: Steps) -> Verdict | None:
        """Judge finite values from `min_step` on. Return None if the point's state is as it was.

        Whatever this says, a trial that has reached `max_step` is not stopped.
        """
        return None

    def on_end(self, trial: Trial) -> None:
        """Learn how a point turned out. With repeats, `trial` stands for all of them."""
        with self.lock:
            self.history.finish(trial)
            self.proposer.crashes.end(trial)
            if self.forecaster:
                self.forecaster.evidence.end(trial, pruned_is_bad=not self.forecasts)
        self.proposer.review()

    def explain(self, verdict: Verdict) -> str:
        """Finish the sentence "loss was 0.9 at step 3, ..." for a trial that it stopped."""
        if verdict is Verdict.PAUSE:
            # Even the best trial is paused until enough others have reached its step.
            return "which has not earned it more training so far"
        return "not in the top group so far"

    def state(self, point: int | None = None) -> dict[str, Any]:
        """Return what to store, as JSON, for a point or for the study.

        A point's is stored at its start, verdicts and resumptions; the study's only at a start.
        Optuna's samplers keep notes here, such as a point's generation and QMC's position. Add your
        keys to those, and take any that may later be absent out again before `super().restore`.
        """
        with self.lock:
            if point is not None:
                return self.history.notes(point)
            return self.history.state() | (self.forecaster.state() if self.forecaster else {})

    def _review_crashes(self, slot: Slot) -> None:
        """Bring the samplers up to date on which crashes count against their points."""
        changes = self.proposer.crashes.review(slot.paused, self._step_reached)
        with self.lock:
            for point, is_worst in changes.items():
                if not kind_of(self.study.sampler).forecasts:
                    self.history.blame(point, is_worst)
                if self.forecaster:
                    self.forecaster.evidence.blame(point, is_worst)

    def _step_reached(self, point: int) -> int | None:
        """Return a step that a paused point is known to have reached."""
        return None

    def _new_proposer(self, seed: int, state: Mapping[str, Any]) -> "Proposer":
        from hpt_orchestrator.search.forecast.forecaster import Forecaster
        from hpt_orchestrator.search.proposer import Proposer

        if self.forecasts or kind_of(self.study.sampler).forecasts:
            self.forecaster = Forecaster(self.study, seed, state)
        return Proposer(self.study, seed, state, self.forecaster)
