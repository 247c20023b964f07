"""`sampler` and `pruner`: a name from the search's tables, and the options that go with it."""

from collections.abc import Collection
from typing import Any

from hpt_orchestrator.model.errors import NoObjectiveError
from hpt_orchestrator.model.study import Pruner, Sampler
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.search.samplers import SAMPLERS
from hpt_orchestrator.search.schedulers import SCHEDULERS
from hpt_orchestrator.spec.document import Document, shown

_CALLED_ELSEWHERE = {"bayes": "gp", "bayesian": "gp", "sobol": "qmc", "halving": "asha"}


def _named(
    document: Document, key: str, value: Any, known: Collection[str]
) -> tuple[str, dict[str, Any]]:
    options = dict(value) if isinstance(value, dict) else {"name": value}
    if "name" not in options:
        raise document.error((key,), f"needs a name, as in {{name: {next(iter(known))}}}.")
    given = options.pop("name")
    name = str(given).lower()
    if name in known:
        return name, options
    if name in _CALLED_ELSEWHERE and _CALLED_ELSEWHERE[name] in known:
        raise document.error(
            (key,), f"{name} is not known. Did you mean {_CALLED_ELSEWHERE[name]}?"
        )
    raise document.error((key,), f"{shown(given)} is not known.{did_you_mean(name, known)}")


def read_sampler(document: Document, value: Any, objectives: int) -> Sampler:
    name, stated = _named(document, "sampler", value, SAMPLERS)
    block = document.parse(SAMPLERS[name].options, ("sampler",), stated)
    if objectives > 1 and not SAMPLERS[name].takes_several_objectives:
        raise document.error(
            ("sampler",),
            f"{name} takes one objective, but there are {objectives}. Use tpe or nsga2.",
        )
    return Sampler(name, block.checked(document))


def read_pruner(document: Document, value: Any, objectives: int) -> Pruner | None:
    if value in (None, False, "none"):
        return None
    name, stated = _named(document, "pruner", value, SCHEDULERS)
    scheduler = SCHEDULERS[name]
    options = document.parse(scheduler.options, ("pruner",), stated).model_dump(exclude_none=True)
    first, last = options.pop("min_step", None), options.pop("max_step", None)
    if objectives > 1 and not scheduler.takes_several_objectives:
        raise document.error(
            ("pruner",),
            f"{name} takes one objective, but there are {objectives}. Use auto or asha.",
        )
    if first is not None and last is not None and first >= last:
        raise document.error(
            ("pruner", "min_step"), f"is {first}, which leaves nothing before max_step {last}."
        )
    pause = options.pop("pause", False)
    pruner = Pruner(name, first, last, options, pause)
    scheduler.check(document, pruner)
    if not objectives:
        raise document.error(
            ("pruner",), "needs an objective to judge. Add one, or remove it.", NoObjectiveError
        )
    return pruner


def pruner_form(pruner: Pruner) -> dict[str, Any]:
    steps = {"min_step": pruner.min_step, "max_step": pruner.max_step}
    pause = {"pause": True} if pruner.pause else {}
    return {"name": pruner.name, **steps, **pruner.options, **pause}
