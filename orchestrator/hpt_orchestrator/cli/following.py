"""Shows a study as it runs: a live table on a terminal, and plain lines anywhere else."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar

from hpt_orchestrator.cli import output, summary, tables
from hpt_orchestrator.client.views import StudyView, TrialView, Update
from hpt_orchestrator.model.wording import duration

_MOST_ROWS = 20
_OTHER_LINES = 7


@dataclass
class Followed:
    study: StudyView
    by_number: dict[int, TrialView] = field(default_factory=dict)

    @property
    def trials(self) -> list[TrialView]:
        return sorted(self.by_number.values(), key=lambda trial: trial.number)

    def take(self, update: Update) -> None:
        # Replaced whole, because the live table reads it from another thread.
        self.by_number = self.by_number | {trial.number: trial for trial in update.trials}
        self.study = update.study

    def status(self) -> str:
        study, parts = self.study, [summary.progress(self.study)]
        if study.best is not None and study.objective is not None:
            value = tables.number(study.best_value)
            parts.append(f"best {study.objective.metric}={value} (trial {study.best.number})")
        left = summary.seconds_left(study, self.trials)
        return "; ".join(parts if left is None else [*parts, f"about {duration(left)} left"])

    def render(self) -> RenderableType:
        study, trials = self.study, self.trials
        best = study.best.number if study.best else None
        room = max(min(output.console().height - _OTHER_LINES, _MOST_ROWS), 1)
        by_interest = sorted(trials, key=lambda t: (t.number != best, t.ended, -t.number))
        rows = sorted(by_interest[:room], key=lambda trial: trial.number)
        return Group(
            "",
            tables.trials(study, rows, one_line_each=True),
            ProgressBar(study.planned_trials, study.ended_trials, width=40),
            "",
            output.text(self.status()),
        )


def follow(updates: Iterator[Update], since: float) -> Followed:
    """Show the updates, leaving out events from before `since`. Return how things stand at last."""
    first = next(updates)
    followed = Followed(first.study)
    show = _follow_live if output.console().is_interactive else _follow_in_lines
    show(followed, itertools.chain([first], updates), since)
    return followed


def _follow_in_lines(followed: Followed, updates: Iterable[Update], since: float) -> None:
    for update in updates:
        ended = followed.study.ended_trials
        followed.take(update)
        for event in update.events:
            if event.time >= since:
                (output.warning if event.level == "warning" else output.say)(event.message)
        if update.study.ended_trials > ended and update.study.state == "running":
            output.say(followed.status())


def _follow_live(followed: Followed, updates: Iterable[Update], since: float) -> None:
    with Live(console=output.console(), get_renderable=followed.render, transient=True):
        for update in updates:
            followed.take(update)
            for event in update.events:
                if event.time >= since and event.level != "info":
                    prefix, style = (
                        ("Warning: ", "yellow") if event.level == "warning" else ("", "")
                    )
                    output.say(prefix + event.message, style)
