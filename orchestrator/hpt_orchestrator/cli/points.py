"""Results by point: means over repeats, near ties, and the Pareto front."""

from collections.abc import Sequence

from rich.table import Table

from hpt_orchestrator.cli import tables
from hpt_orchestrator.cli.output import say, show
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.estimates import Estimate, estimate
from hpt_orchestrator.model.wording import count, listing, short

Result = ranking.Result[TrialView]


def estimates(study: StudyView, result: Result) -> dict[str, Estimate]:
    """Return each objective's mean by its name, or with no objective each metric's."""
    if study.objectives:
        names = (objective.metric for objective in study.objectives)
        return dict(zip(names, result.estimates, strict=False))
    reported = sorted({name for trial in result.succeeded for name in trial.metrics})
    found = {
        name: estimate([trial.metrics[name] for trial in result.succeeded if name in trial.metrics])
        for name in reported
    }
    return {name: one for name, one in found.items() if one is not None}


def in_order(study: StudyView, trials: Sequence[TrialView]) -> list[Result]:
    """Return the points that have a result, best first if there is an objective."""
    results = study.results(trials)
    if study.objectives:
        return ranking.ranked(study.objectives, results)
    return [result for result in results if result.succeeded]


def _in_brief(one: Estimate | None) -> str:
    """Return the mean, and the half-width of its confidence interval."""
    if one is None:
        return ""
    return short(one.mean) + (f"±{short(one.interval[1] - one.mean, 2)}" if one.interval else "")


def table(study: StudyView, results: Sequence[Result]) -> Table:
    best = study.best.point if study.best else None
    rows = [estimates(study, result) for result in results]
    fixed: list[tables.Column] = [
        ("point", [f"{r.point}{'*' if r.point == best else ''}" for r in results]),
        ("runs", [f"{len(r.succeeded)}/{r.repeats}" for r in results]),
    ]
    names = list(dict.fromkeys(name for row in rows for name in row))
    for name in names[:1]:
        found = [row.get(name) for row in rows]
        fixed += [
            (f"mean {name}", [tables.number(one.mean if one else None) for one in found]),
            ("std", [short(one.std, 3) if one and one.std is not None else "" for one in found]),
            ("95% interval", [tables.interval(one.interval if one else None) for one in found]),
        ]
    others = [(name, [_in_brief(row.get(name)) for row in rows]) for name in names[1:]]
    params = [study.point_params(result.trials[0]) for result in results]
    return tables.fitted(fixed, [*others, *tables.parameter_columns(study, params)])


def describe(study: StudyView, result: Result) -> str:
    """Return a point's scores as part of a sentence."""
    scores = estimates(study, result).items()
    if result.repeats == 1:
        return ", ".join(f"{name}={tables.number(one.mean)}" for name, one in scores)
    means = (
        f"mean {name}={tables.number(one.mean)}"
        + (f" (95% interval {tables.interval(one.interval)})" if one.interval else "")
        for name, one in scores
    )
    runs = count(result.repeats, "repeat")
    return (
        f"{', '.join(means)} over {'' if result.complete else f'{len(result.succeeded)} of '}{runs}"
    )


def ties(study: StudyView, trials: Sequence[TrialView]) -> str:
    """Return the points that cannot be told apart from the best, as part of a sentence."""
    if study.repeats == 1 or study.objectives[1:]:
        return ""
    tied = [result.point for result in ranking.ties(study.objectives, study.results(trials))]
    return f"point{'s' if tied[1:] else ''} {listing(tied, most=5)}" if tied else ""


def print_front(study: StudyView, trials: Sequence[TrialView]) -> None:
    front = ranking.front(study.objectives, study.results(trials))
    say(f"Pareto front: {count(len(front), 'point')} that no other beats in every way", "bold")
    if study.repeats > 1:
        show(table(study, front))
    else:
        show(tables.trials(study, [result.trials[0] for result in front]))
