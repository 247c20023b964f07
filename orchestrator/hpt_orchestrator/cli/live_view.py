"""Shows a study as it runs: a live table on a terminal, and plain lines anywhere else."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar

from hpt_orchestrator.cli import hydra_keys, live_table, output, summary, tables
from hpt_orchestrator.cli.sparklines import Sketch
from hpt_orchestrator.client.views import StudyView, TrialView, Update
from hpt_orchestrator.model.wording import duration

_MOST_ROWS = 20
_OTHER_LINES = 9
_INTEREST = {"running": 0, "pending": 1}

History = Callable[[int], Iterable[tuple[int, float]]]
"""Gives a trial's curve so far, by the trial's number."""


@dataclass
class Followed:
    study: StudyView
    history: History | None = None
    by_number: dict[int, TrialView] = field(default_factory=dict)
    sketches: dict[int, Sketch] = field(default_factory=dict)
    _loaded: set[int] = field(default_factory=set)

    @property
    def trials(self) -> list[TrialView]:
        return sorted(self.by_number.values(), key=lambda trial: trial.number)

    @property
    def caught_up(self) -> bool:
        """Whether every trial has arrived. A large study's come in several updates."""
        return len(self.by_number) >= sum(self.study.trial_counts.values())

    def take(self, update: Update) -> None:
        for trial in update.trials:
            known = self.by_number.get(trial.number)
            if known is not None and known.first_attempt != trial.first_attempt:
                self.sketches[trial.number] = Sketch()  # It runs again from nothing.
        # Replaced whole, because the live table reads it from another thread.
        self.by_number = self.by_number | {trial.number: trial for trial in update.trials}
        self.study = update.study
        # An update holds each trial's latest value, so curves grow with no further query.
        metric = update.study.objective.metric if update.study.objective else ""
        for trial in update.trials:
            if trial.last_step is not None and metric in trial.metrics:
                sketch = self.sketches.setdefault(trial.number, Sketch())
                sketch.add(trial.last_step, trial.metrics[metric])

    def load_history(self) -> None:
        """Fill in, once for each trial in the table, what it reported before we saw it."""
        if self.history is None or not self.caught_up:
            return
        for trial in self._rows():
            if trial.number in self.sketches and trial.number not in self._loaded:
                self._loaded.add(trial.number)
                for step, value in self.history(trial.number):
                    self.sketches[trial.number].add(step, value)

    def status(self) -> str:
        study, parts = self.study, [summary.progress(self.study, self.by_number.values())]
        if study.best is not None and study.objective is not None:
            value = tables.number(study.best_value)
            who = (
                f"trial {study.best.number}" if study.repeats == 1 else f"point {study.best.point}"
            )
            doubt = ", in doubt" if study.best_warnings else ""
            parts.append(f"best {study.objective.metric}={value} ({who}{doubt})")
        left = summary.seconds_left(study, self.trials)
        return "; ".join(parts if left is None else [*parts, f"about {duration(left)} left"])

    def table(self) -> RenderableType:
        return Group(*live_table.render(self.study, self._rows(), self.sketches))

    def render(self) -> RenderableType:
        bar = ProgressBar(self.study.planned_trials, self.study.ended_trials, width=40)
        return Group("", self.table(), bar, "", output.text(self.status()))

    def _rows(self) -> list[TrialView]:
        """Return the best, those that are under way, and then the latest, as many as fit."""
        best = self.study.best.number if self.study.best else None
        room = max(min(output.console().height - _OTHER_LINES, _MOST_ROWS), 1)
        rows = heapq.nsmallest(
            room,
            self.by_number.values(),
            key=lambda t: (t.number != best, _INTEREST.get(t.state, len(_INTEREST)), -t.number),
        )
        return sorted(rows, key=lambda trial: trial.number)


def follow(updates: Iterator[Update], since: float, history: History | None = None) -> Followed:
    """Show the updates, leaving out events from before `since`. Return the final state.

    A `history` gives the curves of a study that was running before we began to follow it.
    """
    first = next(updates)
    hydra_keys.advise_for(first.study)
    followed = Followed(first.study, history)
    show = _follow_live if output.console().is_interactive else _follow_in_lines
    show(followed, itertools.chain([first], updates), since)
    return followed


def _follow_in_lines(followed: Followed, updates: Iterable[Update], since: float) -> None:
    table_pending = followed.history is not None
    for update in updates:
        ended = followed.study.ended_trials
        followed.take(update)
        if table_pending and followed.caught_up:
            table_pending = False
            followed.load_history()
            output.show(followed.table())
            output.say(followed.status())
        for event in update.events:
            if event.time >= since:
                (output.warning if event.level == "warning" else output.say)(event.message)
        if update.study.ended_trials > ended and update.study.state == "running":
            output.say(followed.status())


def _follow_live(followed: Followed, updates: Iterable[Update], since: float) -> None:
    with Live(console=output.console(), get_renderable=followed.render, transient=True):
        for update in updates:
            followed.take(update)
            followed.load_history()
            for event in update.events:
                if event.time >= since and event.level != "info":
                    prefix, style = (
                        ("Warning: ", "yellow") if event.level == "warning" else ("", "")
                    )
                    output.say(prefix + event.message, style)
