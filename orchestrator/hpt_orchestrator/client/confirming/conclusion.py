"""What a stored confirmation shows, in figures and in a sentence. It reads only that study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hpt_orchestrator.client.confirming.plan import ran_several_codes
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.native.origin import origin_of
from hpt_orchestrator.model import confirmation, ranking
from hpt_orchestrator.model.confirmation import Outcome
from hpt_orchestrator.model.wording import count, listing, short


@dataclass(frozen=True)
class Measure:
    mean: float
    interval: tuple[float, float] | None
    behind: float | None
    """How far it is behind the first point, over the repeats that both finished."""
    behind_interval: tuple[float, float] | None


class Conclusion:
    def __init__(self, view: StudyView, trials: Sequence[TrialView]) -> None:
        origin = origin_of(view.long_form)
        assert origin is not None
        self.view, self.origin = view, origin
        self._results = view.results(trials)
        self.finding = confirmation.judge(view.definition, self._results)
        self.outcome = self._outcome(trials)

    def measures(self, result: ranking.Result[TrialView]) -> list[Measure]:
        """Return one for each objective, or none if no run succeeded."""
        gaps = self.finding.gaps.get(result.point, ())
        has_spread = self.finding.outcome != "same_scores"
        return [
            Measure(
                own.mean,
                own.interval if has_spread else None,
                gaps[at].mean if gaps else None,
                gaps[at].interval if gaps and has_spread else None,
            )
            for at, own in enumerate(result.estimates)
        ]

    def warnings(self, of_request: Sequence[str] = ()) -> list[str]:
        """Leave out the best's doubts that `message` already states."""
        view, origin = self.view, self.origin
        known = (view.definition, self._results, origin.used, origin.scores)
        stated = confirmation.doubts(*known)
        return [
            *confirmation.not_fresh(*known),
            *of_request,
            *(
                f"Point {one.point} has {len(one.succeeded)} of its {count(one.repeats, 'run')}."
                for one in self.finding.order
                if not one.complete and self.outcome != "no_result"
            ),
            *(warning for warning in view.best_warnings if warning not in stated),
        ]

    def message(self, labels: Mapping[int, str]) -> str:
        """`labels` are what each point was called in the search, where that is known."""
        view, found = self.view, self.finding
        if self.outcome == "no_result":
            return "No answer: no run succeeded."
        first = found.order[0].point
        who = f"point {first}" + (f" (the search's {labels[first]})" if first in labels else "")
        match self.outcome:
            case "winner":
                beaten = _points([result.point for result in found.order[1:]])
                every = " in every objective" if view.objectives[1:] else ""
                runs = count(view.repeats, "run")
                return f"Ship {who}. Over {runs} it beats {beaten}{every} by more than noise."
            case "only_point":
                return f"Only {who} ran, so there is nothing to compare it with."
            case "tie":
                return (
                    f"Point {first} cannot be told apart from {_points(found.rivals)}: its lead is "
                    f"within noise. {self._at_stake()}Take the cheapest or simplest of them, or "
                    "add runs."
                )
            case "trade_off":
                return self._trade_off()
            case "one_run":
                return f"With one run each, {who} leads. One run cannot show that this is no luck."
            case "same_scores":
                return (
                    f"Not confirmed. {confirmation.same_scores(view.definition)} Each point has in "
                    f"effect run once, and {who} leads. Have the script use the seed that it is "
                    "given, and confirm again."
                )
            case "not_fresh":
                return f"Not confirmed: {who} leads, but only in the repeats that the search used."
            case "mixed_code":
                return (
                    "No answer: the code changed between these runs, so their scores do not "
                    "compare."
                )
            case _:
                return self._incomplete()

    @property
    def _lacks_points(self) -> bool:
        return len(self.finding.order) < self.view.definition.planned_points

    def _outcome(self, trials: Sequence[TrialView]) -> Outcome:
        outcome = self.finding.outcome
        if outcome == "no_result":
            return outcome
        if ran_several_codes(trials):
            return "mixed_code"
        if self._lacks_points:
            return "incomplete"
        is_stale = len(self.origin.used) == self.view.repeats
        return "not_fresh" if is_stale and outcome in ("winner", "only_point") else outcome

    def _at_stake(self) -> str:
        intervals = [self.finding.gaps[point][0].interval for point in self.finding.rivals]
        if self.view.objectives[1:] or None in intervals:
            return ""
        most = max(abs(end) for interval in intervals for end in interval or ())
        return f"It may be ahead by up to {short(most, 2)}, or behind. "

    def _trade_off(self) -> str:
        found, objectives, parts = self.finding, self.view.objectives, []
        for at, objective in enumerate(objectives):
            if better := [point for point in found.rivals if found.gaps[point][at].is_behind]:
                parts.append(f"loses to {_points(better)} in {objective.metric}")
        return (
            f"No point wins in every objective. Point {found.order[0].point} has the best mean "
            f"{objectives[0].metric}, but {listing(parts)}. Choose by what matters more."
        )

    def _incomplete(self) -> str:
        found = self.finding
        first = found.order[0].point
        if not found.order[0].complete or self._lacks_points:
            return f"No answer yet: runs are missing. On those there are, point {first} leads."
        lacking = [r.point for r in found.order if r.point in found.rivals and not r.complete]
        return (
            f"No answer yet: point {first} is the best of those with all their runs, but is "
            f"not shown to beat {_points(lacking)}. A point that fails by its own fault, as when "
            "it diverges, is not one to ship."
        )


def _points(numbers: Sequence[int]) -> str:
    return f"point{'s' if numbers[1:] else ''} {listing(sorted(numbers))}"
