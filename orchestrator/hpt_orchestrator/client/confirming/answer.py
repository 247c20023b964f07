"""A confirmation's answer, in figures and in sentences. The public names are a stable API."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hpt_orchestrator.client.confirming import reach, seeds
from hpt_orchestrator.client.confirming.plan import Plan, ran_several_codes
from hpt_orchestrator.client.confirming.request import Search
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.native import repeats
from hpt_orchestrator.formats.native.origin import origin_of
from hpt_orchestrator.model import confirmation, ranking
from hpt_orchestrator.model.confirmation import Finding, Outcome
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import count, listing, short


@dataclass(frozen=True)
class Score:
    mean: float
    interval: tuple[float, float] | None
    behind: float | None
    """How far it is behind the first point, over the repeats that both finished."""
    behind_interval: tuple[float, float] | None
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
    study = view.definition
    results, origin = view.results(trials), origin_of(view.long_form)
    assert origin is not None
    found = confirmation.judge(study, results)
    outcome = found.outcome
    if outcome != "no_result" and len(found.order) < study.planned_points:
        outcome = "incomplete"
    if outcome != "no_result" and ran_several_codes(trials):
        outcome = "mixed_code"
    elif outcome in ("winner", "only_point") and len(origin.used) == view.repeats:
        outcome = "not_fresh"
    points = tuple(_point(plan, view, found, result) for result in found.order)
    own = confirmation.doubts(study, results, origin.used, origin.scores)
    warnings = [
        *confirmation.not_fresh(study, results, origin.used, origin.scores),
        *_ignored(plan, Search(view, trials), found),
        *(
            f"Point {one.point} has {one.runs} of its {count(one.planned_runs, 'run')}."
            for one in points
            if one.runs < one.planned_runs and outcome != "no_result"
        ),
        *(warning for warning in view.best_warnings if warning not in own),
    ]
    message, steps = _say(plan, view, found, outcome)
    steps = [(what, _with_flags(line, flags or {})) for what, line in steps]
    winner = points[0].params if outcome == "winner" else None
    return Answer(view.name, outcome, winner, points, message, tuple(steps), tuple(warnings))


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


def _point(
    plan: Plan, view: StudyView, found: Finding, result: ranking.Result[TrialView]
) -> ConfirmedPoint:
    searched, gaps = plan.candidates[result.point].searched, found.gaps.get(result.point, ())
    has_spread = found.outcome != "same_scores"
    scores = {
        objective.metric: Score(
            own.mean,
            own.interval if has_spread else None,
            gaps[at].mean if gaps else None,
            gaps[at].interval if gaps and has_spread else None,
            searched.values[at],
        )
        for at, (objective, own) in enumerate(zip(view.objectives, result.estimates, strict=False))
    }
    numbers = tuple(trial.number for trial in searched.succeeded)
    params = view.point_params(result.trials[0])
    runs = len(result.succeeded)
    return ConfirmedPoint(result.point, searched.point, numbers, params, runs, view.repeats, scores)


def _points(numbers: Sequence[int]) -> str:
    return f"point{'s' if numbers[1:] else ''} {listing(sorted(numbers))}"


def _say(
    plan: Plan, view: StudyView, found: Finding, outcome: Outcome
) -> tuple[str, list[tuple[str, str]]]:
    name = shlex.quote(view.name)
    if outcome == "no_result":
        said, seed = "No answer: no run succeeded.", seeds.seed_name(plan.search)
        if seed in set(view.definition.space.repeats[0]) - set(plan.search.trials[-1].params):
            said += f" The search never passed {seed}. {seeds.OTHER_WAYS}"
        return said, _ways_on(plan, view, found)
    first, rivals = found.order[0].point, _points(found.rivals)
    who = f"point {first} (the search's {plan.candidates[first].label})"
    command = f"hpt best {name} -o best"
    ship, anyway = ("Ship it", command), (f"Ship point {first} anyway", command)
    match outcome:
        case "winner":
            beaten = _points([result.point for result in found.order[1:]])
            every = " in every objective" if view.objectives[1:] else ""
            runs = count(view.repeats, "run")
            return f"Ship {who}. Over {runs} it beats {beaten}{every} by more than noise.", [ship]
        case "only_point":
            return f"Only {who} ran, so there is nothing to compare it with.", [ship]
        case "tie":
            said = (
                f"Point {first} cannot be told apart from {rivals}: its lead is within noise. "
                f"{_at_stake(view, found)}Take the cheapest or simplest of them, or add runs."
            )
            return said, [(f"Ship point {first}", command), *_more_seeds(plan, view)]
        case "trade_off":
            return _trade_off(view, found), [(f"Ship point {first}", command)]
        case "one_run":
            said = f"With one run each, {who} leads. One run cannot show that this is no luck."
            return said, [anyway, *_more_seeds(plan, view)]
        case "same_scores":
            said = (
                f"Not confirmed. {confirmation.same_scores(view.definition)} Each point has in "
                f"effect run once, and {who} leads. Have the script use the seed that it is "
                "given, and confirm again."
            )
            return said, [anyway]
        case "not_fresh":
            said = f"Not confirmed: {who} leads, but only in the repeats that the search used."
            return said, [anyway, *_more_seeds(plan, view, anew=True)]
        case "mixed_code":
            said = "No answer: the code changed between these runs, so their scores do not compare."
            return said, [("Run them all afresh", _again(plan, {}, with_name=False))]
        case _:
            return _incomplete(plan, view, found), [*_ways_on(plan, view, found), anyway]


def _at_stake(view: StudyView, found: Finding) -> str:
    intervals = [found.gaps[point][0].interval for point in found.rivals]
    if view.objectives[1:] or None in intervals:
        return ""
    most = max(abs(end) for interval in intervals for end in interval or ())
    return f"It may be ahead by up to {short(most, 2)}, or behind. "


def _trade_off(view: StudyView, found: Finding) -> str:
    first, parts = found.order[0].point, []
    for at, objective in enumerate(view.objectives):
        if better := [point for point in found.rivals if found.gaps[point][at].is_behind]:
            parts.append(f"loses to {_points(better)} in {objective.metric}")
    return (
        f"No point wins in every objective. Point {first} has the best mean "
        f"{view.objectives[0].metric}, but {listing(parts)}. Choose by what matters more."
    )


def _incomplete(plan: Plan, view: StudyView, found: Finding) -> str:
    leader = found.order[0]
    if not leader.complete or len(found.order) < len(plan.candidates):
        return f"No answer yet: runs are missing. On those there are, point {leader.point} leads."
    lacking = [r.point for r in found.order if r.point in found.rivals and not r.complete]
    return (
        f"No answer yet: point {leader.point} is the best of those with all their runs, but is "
        f"not shown to beat {_points(lacking)}. A point that fails by its own fault, as when it "
        "diverges, is not one to ship."
    )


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
