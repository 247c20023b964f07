"""What `hpt confirm` prints before and after its runs."""

from collections.abc import Sequence

from hpt_orchestrator.cli import hydra_keys, output, summary, tables
from hpt_orchestrator.cli.failures import print_failures
from hpt_orchestrator.cli.output import say, show
from hpt_orchestrator.client.confirming.answer import Answer, ConfirmedPoint, Score
from hpt_orchestrator.client.confirming.plan import Plan
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.wording import listing, short

_CLEAR = ("winner", "only_point")


def print_plan(plan: Plan) -> None:
    hydra_keys.advise_for(plan.search.view)
    labels = listing(one.label for one in plan.candidates)
    say(f"Confirming the best of {plan.search.view.name}: {labels}", "bold")
    for note in plan.notes:
        say(f"Note: {note}")
    for warning in () if plan.is_done else plan.warnings:
        output.warning(warning)


def print_answer(answer: Answer, view: StudyView, trials: Sequence[TrialView]) -> None:
    say(f"Study {view.name} {view.state}: {summary.progress(view, trials)}.", "bold")
    if view.reason is not None and view.reason.code != "completed":
        say(view.reason.message)
    print_failures(view, trials)
    if answer.points:
        rows = [one.params for one in answer.points]
        names = [str(one.point) for one in answer.points]
        say()
        show(
            tables.fitted(
                [("point", names), ("in the search", [*map(_in_search, answer.points)])],
                tables.parameter_columns(view, rows),
            )
        )
    for objective in view.objectives if answer.outcome != "no_result" else ():
        say(f"\n{objective}", "bold")
        _print_scores(answer.points, objective.metric)
    if answer.outcome != "no_result":
        say("The search's score is partly luck, and is not counted.", "dim")
    for warning in answer.warnings:
        say(f"\nWarning: {warning}", "yellow")
    say(f"\n{answer.message}", "bold green" if answer.outcome in _CLEAR else "bold yellow")
    for what, command in answer.next_steps:
        say(f"  {what}: {command}")


def _in_search(point: ConfirmedPoint) -> str:
    first, *others = point.search_trials
    return f"point {point.search_point}" if others else f"trial {first}"


def _print_scores(points: Sequence[ConfirmedPoint], metric: str) -> None:
    scores = [one.scores.get(metric) for one in points]
    columns: list[tables.Column] = [
        ("point", [str(one.point) for one in points]),
        ("runs", [f"{one.runs}/{one.planned_runs}" for one in points]),
        ("mean", [tables.number(one.mean if one else None) for one in scores]),
        ("95% interval", [tables.interval(one.interval if one else None) for one in scores]),
        ("behind by", [_behind(one) for one in scores]),
        ("search", [short(one.in_search) if one else "" for one in scores]),
    ]
    show(tables.fitted([column for column in columns if any(column[1])], []))


def _behind(score: Score | None) -> str:
    if score is None or score.behind is None:
        return ""
    reach = score.behind_interval and score.behind_interval[1] - score.behind
    return short(score.behind, 3) + ("" if reach is None else f" ± {short(reach, 2)}")
