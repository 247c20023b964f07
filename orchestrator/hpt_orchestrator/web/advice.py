"""The Advice card: what the terminal advises too, with idle parameters and what pruning risked."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from hpt_orchestrator.client import advice
from hpt_orchestrator.client.advice import Advice
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import PruningRiskView, StudyView, TrialView
from hpt_orchestrator.model import dimensions, ranking
from hpt_orchestrator.model.space import Choices, Range
from hpt_orchestrator.model.terminal import visible
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.web.documents import Document

_FEWEST_LEADERS = 8


def card(
    client: Client, study: StudyView, trials: Sequence[TrialView], importances: Mapping[str, float]
) -> list[Document]:
    found = _on_pruning(study, client.pruning_risk(study.name))
    found += advice.advise(client, study, trials)
    at_edge = {name for one in found for name in one.parameters}
    if idle := [name for name in _unimportant(study, trials, importances) if name not in at_edge]:
        one = len(idle) == 1
        found.append(
            Advice(
                "unimportant",
                f"{listing(idle)} {'does' if one else 'do'} not seem to matter",
                f"The best points are spread over {'its range' if one else 'their ranges'}. Hold "
                f"{'it' if one else 'them'} constant, and spend the trials on the others.",
            )
        )
    return list(map(_document, found))


def _document(one: Advice) -> Document:
    shown = {"kind": one.kind, "title": one.title, "text": one.text}
    step = {"action": visible(one.action), "command": one.command}
    # The line that revises a study repeats its flags, which may hold secrets.
    return {**shown, "private": step} if one.kind == "edge" else {**shown, **step}


def _on_pruning(study: StudyView, risk: PruningRiskView | None) -> list[Advice]:
    if risk is not None and risk.warning:
        return [
            Advice(
                "pruning", "Pruning may have lost the best point", f"{risk.message}\n{risk.warning}"
            )
        ]
    if risk is not None and study.state != "running":
        return [Advice("pruning", "What pruning risked", risk.message)]
    return []


def _unimportant(
    study: StudyView, trials: Sequence[TrialView], importances: Mapping[str, float]
) -> Iterator[str]:
    """Low importance is not enough: a sampler that has settled on one value also causes that."""
    searched, results = dimensions.searched(study.definition.space), study.results(trials)
    tried = len(advice.tried(results))
    if study.objectives[1:] or tried < max(20, 5 * len(searched)):
        return
    leaders = ranking.ranked(study.objectives, results)[: max(tried // 10, _FEWEST_LEADERS)]
    for name, share in importances.items():
        if name in searched and share < min(0.05, 0.3 / len(importances)):
            places = advice.positions(name, searched[name], leaders)
            if len(places) >= _FEWEST_LEADERS and _is_spread(searched[name], places):
                yield name


def _is_spread(domain: Range | Choices, places: Sequence[float]) -> bool:
    if isinstance(domain, Choices):
        commonest = Counter(places).most_common(1)[0][1]
        return commonest / len(places) <= 1 / domain.size + 0.15
    return statistics.pstdev(places) >= 0.2 and abs(statistics.fmean(places) - 0.5) <= 0.15
