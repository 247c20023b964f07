"""The Confirmation card, on the page of a confirmation and on that of its search."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.native.origin import origin_of
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.terminal import visible
from hpt_orchestrator.web.documents import Document, number, parameters

if TYPE_CHECKING:
    from hpt_orchestrator.client.confirming.conclusion import Conclusion, Measure


def card(client: Client, name: str) -> Document | None:
    """Return the study's latest confirmation, or else its own result if it is one."""
    study, studies = client.study(name), client.studies()
    found = [view for view in studies if _confirms(view, study)]
    shown = max(found, key=lambda view: view.create_time or 0, default=study)
    if origin_of(shown.long_form) is None:
        return None
    # Imported here, since it brings every reader of study files.
    from hpt_orchestrator.client.confirming.conclusion import Conclusion

    ran = Conclusion(shown, client.trials(shown.name))
    return {
        "study": shown.name,
        "search": next((view.name for view in studies if _confirms(shown, view)), None),
        "state": shown.state,
        "createTime": shown.create_time,
        "outcome": ran.outcome,
        "message": visible(ran.message()),
        "repeats": shown.repeats,
        "objectives": [objective.metric for objective in shown.objectives],
        "points": [_point(ran, result) for result in ran.finding.order],
        "warningCount": len(warnings := ran.warnings()),
        "private": {"warnings": [visible(warning) for warning in warnings]},
    }


def _confirms(view: StudyView, search: StudyView) -> bool:
    """One that is older than the search confirmed a deleted study of the same name."""
    origin = origin_of(view.long_form)
    is_named = origin is not None and origin.study == search.own_name and view.is_beside(search)
    return is_named and (view.create_time or 0) >= (search.create_time or 0)


def _point(ran: "Conclusion", result: ranking.Result[TrialView]) -> Document:
    # A confirmation keeps the search's scores in the first objective only.
    searched = ran.origin.scores[result.point : result.point + 1]
    return {
        "number": result.point,
        "lead": (result.succeeded or result.trials)[0].number,
        "params": parameters(ran.view.point_params(result.trials[0])),
        "runs": len(result.succeeded),
        "searchScores": [number(score) for scores in searched for score in scores],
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
