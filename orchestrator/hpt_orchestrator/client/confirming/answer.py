"""A confirmation's answer to a request, with what to do next. The public names are a stable API."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hpt_orchestrator.client.confirming import reach, seeds
from hpt_orchestrator.client.confirming.conclusion import Conclusion, Measure
from hpt_orchestrator.client.confirming.plan import Plan
from hpt_orchestrator.client.confirming.request import Search
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.native import repeats
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.confirmation import Finding, Outcome
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import listing


@dataclass(frozen=True)
class Score(Measure):
    in_search: float
    """What the search saw. It is partly luck, and is never counted."""


@dataclass(frozen=True)
class ConfirmedPoint:
    point: int
    search_point: int
    search_trials: tuple[int, ...]
    params: dict[str, Any]
    runs: int
    planned_runs: int
    scores: dict[str, Score]
    """By objective. Empty if no run succeeded."""


@dataclass(frozen=True)
class Answer:
    study: str
    outcome: Outcome
    winner: dict[str, Any] | None
    """The values to ship, if the runs show that they beat all others."""
    points: tuple[ConfirmedPoint, ...]
    """Best first."""
    message: str
    next_steps: tuple[tuple[str, str], ...]
    """What to do, each with its command."""
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        steps = (f"{what}: {command}" for what, command in self.next_steps)
        return "\n".join([*(f"Warning: {one}" for one in self.warnings), self.message, *steps])


def answer_of(
    plan: Plan, view: StudyView, trials: Sequence[TrialView], flags: Mapping[str, str] | None = None
) -> Answer:
    """`flags`, such as --server, are those that its commands need to come to the same study."""
    ran = Conclusion(view, trials)
    points = tuple(_point(plan, ran, result) for result in ran.finding.order)
    warnings = ran.warnings(_ignored(plan, Search(view, trials), ran.finding))
    message = ran.message({point: one.label for point, one in enumerate(plan.candidates)})
    if ran.outcome == "no_result":
        seed = seeds.seed_name(plan.search)
        if seed in set(view.definition.space.repeats[0]) - set(plan.search.trials[-1].params):
            message += f" The search never passed {seed}. {seeds.OTHER_WAYS}"
    steps = tuple((what, _with_flags(line, flags or {})) for what, line in _next_steps(plan, ran))
    winner = points[0].params if ran.outcome == "winner" else None
    return Answer(view.name, ran.outcome, winner, points, message, steps, tuple(warnings))


def _with_flags(line: str, flags: Mapping[str, str]) -> str:
    taken = (f for f in flags if f in ("--server", "--db") or not line.startswith("hpt best"))
    return f"{line} {shlex.join(word for flag in taken for word in (flag, flags[flag]))}".rstrip()


def _ignored(plan: Plan, ran: Search, found: Finding) -> list[str]:
    """Now that the script has run, what it read is known, and so is what it made of -p."""
    scored = [result for result in found.order if result.values]
    names = (*plan.request.params, *ran.view.definition.space.repeats[0]) if scored else ()
    said = [one.message for name in names if (one := reach.obstacle(ran, name))]
    pairs = [
        (new, old)
        for result in scored
        for new in result.succeeded
        for old in plan.candidates[result.point].searched.succeeded
        if any(old.params.get(name) != new.params.get(name) for name in plan.request.params)
    ]
    unchanged = {a.point for a, b in pairs if (a.values, a.last_step) == (b.values, b.last_step)}
    if pairs and unchanged == {new.point for new, _ in pairs}:
        given = listing(plan.request.params)
        said.append(f"The scores are the search's own, so the script seems to ignore {given}.")
    return said


def _point(plan: Plan, ran: Conclusion, result: ranking.Result[TrialView]) -> ConfirmedPoint:
    view, searched = ran.view, plan.candidates[result.point].searched
    found = zip(view.objectives, ran.measures(result), searched.values, strict=False)
    scores = {goal.metric: Score(**vars(own), in_search=seen) for goal, own, seen in found}
    numbers = tuple(trial.number for trial in searched.succeeded)
    params = view.point_params(result.trials[0])
    runs = len(result.succeeded)
    return ConfirmedPoint(result.point, searched.point, numbers, params, runs, view.repeats, scores)


def _next_steps(plan: Plan, ran: Conclusion) -> list[tuple[str, str]]:
    view, found = ran.view, ran.finding
    if ran.outcome == "no_result":
        return _ways_on(plan, view, found)
    first, command = found.order[0].point, f"hpt best {shlex.quote(view.name)} -o best"
    ship, anyway = (f"Ship point {first}", command), (f"Ship point {first} anyway", command)
    match ran.outcome:
        case "winner" | "only_point":
            return [("Ship it", command)]
        case "tie":
            return [ship, *_more_seeds(plan, view)]
        case "trade_off":
            return [ship]
        case "one_run":
            return [anyway, *_more_seeds(plan, view)]
        case "same_scores":
            return [anyway]
        case "not_fresh":
            return [anyway, *_more_seeds(plan, view, anew=True)]
        case "mixed_code":
            return [("Run them all afresh", _again(plan, {}, with_name=False))]
        case _:
            return [*_ways_on(plan, view, found), anyway]


def _ways_on(plan: Plan, view: StudyView, found: Finding) -> list[tuple[str, str]]:
    retry = f"hpt retry {shlex.quote(view.name)}"
    steps = [("Run the failed trials again", retry)] if view.trial_counts.get("failed") else []
    trials = (trial for result in found.order for trial in result.trials)
    dropped = [str(t.number) for t in trials if t.excluded or t.state == "stopped"]
    if dropped and view.state == "succeeded":
        steps.append(("Run the missing trials again", " ".join([retry, *dropped])))
    return [*steps, ("Then" if steps else "Go on", _again(plan, {}))]


def _more_seeds(plan: Plan, view: StudyView, anew: bool = False) -> list[tuple[str, str]]:
    columns = repeats.long_form(view.definition.space)
    try:
        name = ranking.seed_among(columns) or seeds.seed_name(plan.search)
        own = [] if anew else columns.get(name, [])
        values = seeds.more(plan.search, name, own)
    except InputError:
        return []
    obstacle = None if name in columns else reach.obstacle(plan.search, name)
    if (obstacle and obstacle.is_certain) or name in plan.request.params:
        return []
    what = "Add runs" if own else "Run them on fresh seeds"
    return [(what, _again(plan, {**plan.request.repeats, name: values}, with_name=bool(own)))]


def _again(plan: Plan, columns: Mapping[str, Sequence[Any]], with_name: bool = True) -> str:
    request = plan.request
    words = ["hpt", "confirm", plan.search.view.name, "--top", str(len(plan.candidates))]
    for name, value in request.params.items():
        words += ["-p", f"{name}={seeds.as_typed(value)}"]
    words += seeds.as_flag(columns or request.repeats)
    return shlex.join([*words, *(["--name", request.name] if request.name and with_name else [])])
