"""The Confirmation card, on the page of a confirmation and on that of its search."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.native.origin import origin_of
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.estimates import estimate
from hpt_orchestrator.model.terminal import visible
from hpt_orchestrator.web.documents import Document, number, parameters

if TYPE_CHECKING:
    from hpt_orchestrator.client.confirming.conclusion import Conclusion, Measure


Result = ranking.Result[TrialView]


def card(
    client: Client, name: str, trials_of: Callable[[str], Sequence[TrialView]]
) -> Document | None:
    """Return the study's latest confirmation, or else its own result if it is one."""
    study, studies = client.study(name), client.studies()
    found = [view for view in studies if _confirms(view, study)]
    shown = max(found, key=lambda view: view.create_time or 0, default=study)
    if origin_of(shown.long_form) is None:
        return None
    # Imported here, since it brings every reader of study files.
    from hpt_orchestrator.client.confirming.conclusion import Conclusion

    ran = Conclusion(shown, trials_of(shown.name))
    search = next((view for view in studies if _confirms(shown, view)), None)
    searched = search.results(trials_of(search.name)) if search else []
    sources = {r.point: one for r in ran.finding.order if (one := _source(ran, r, searched))}
    labels = {point: source.label for point, source in sources.items()}
    warnings = [visible(warning) for warning in ran.warnings()]
    return {
        "study": shown.name,
        "search": search and search.name,
        "state": shown.state,
        "createTime": shown.create_time,
        "outcome": ran.outcome,
        "message": visible(ran.message(labels)),
        "objectives": [objective.metric for objective in shown.objectives],
        "repeats": shown.repeats,
        "points": [_point(ran, result, sources.get(result.point)) for result in ran.finding.order],
        "warningCount": len(warnings),
        "private": {"warnings": warnings},
    }


def _confirms(view: StudyView, search: StudyView) -> bool:
    """One that is older than the search confirmed a deleted study of the same name."""
    origin = origin_of(view.long_form)
    is_named = origin is not None and origin.study == search.own_name and view.is_beside(search)
    return is_named and (view.create_time or 0) >= (search.create_time or 0)


def _search_scores(ran: "Conclusion", result: Result) -> list[float]:
    """A confirmation keeps these, in the first objective, but not the point's number."""
    return ran.origin.scores[result.point] if result.point < len(ran.origin.scores) else []


def _source(ran: "Conclusion", result: Result, searched: Sequence[Result]) -> Result | None:
    """Return the search's point that has these scores and the most values in common."""
    scores, params = _search_scores(ran, result), result.trials[0].params
    alike = (r for r in searched if r.values and [t.value for t in r.succeeded] == scores)

    def in_common(one: Result) -> int:
        return sum(one.trials[0].params.get(name) == value for name, value in params.items())

    return max(alike, key=in_common, default=None)


def _place(result: Result) -> Document:
    """Return what its page is known by. With no repeats, that is its trial."""
    return {"point": result.point} if result.repeats > 1 else {"trial": result.trials[0].number}


def _point(ran: "Conclusion", result: Result, source: Result | None) -> Document:
    in_search = estimate(_search_scores(ran, result))
    return {
        "number": result.point,
        "place": _place(result),
        "source": source and _place(source),
        "params": parameters(ran.view.point_params(result.trials[0])),
        "runs": len(result.succeeded),
        "inSearch": in_search and number(in_search.mean),
        "scores": [_score(score) for score in ran.measures(result)],
    }


def _score(score: "Measure") -> Document:
    def numbers(values: Iterable[float] | None) -> list[float | str] | None:
        return None if values is None else [number(value) for value in values]

    return {
        "mean": number(score.mean),
        "interval": numbers(score.interval),
        "behind": None if score.behind is None else number(score.behind),
        "behindInterval": numbers(score.behind_interval),
    }
