"""A study's goals and limits: `objective` and `budget`."""

from dataclasses import asdict
from typing import Annotated, Any, ClassVar, get_args

from pydantic import Field

from hpt_orchestrator.model.errors import NoObjectiveError
from hpt_orchestrator.model.study import Budget, Goal, Objective, Resources, Use
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.fields import GOALS, Block, Count, Real, one_of

MAX_OBJECTIVES = 8


class ObjectiveBlock(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {
        "name": "metric",
        "direction": "goal",
        "mode": "goal",
    }
    when_missing: ClassVar[dict[str, str]] = {
        "metric": "Give the name that the script reports.",
        "goal": "Add goal: minimize or goal: maximize.",
    }

    metric: str = Field(description="The name that the script reports.")
    goal: Annotated[Goal, one_of(*get_args(Goal), also=GOALS)] = Field(
        description="Whether lower or higher is better."
    )
    use: Annotated[Use, one_of(*get_args(Use))] = Field(
        "last", description="Which of a trial's reports is its score."
    )
    target: Real | None = Field(
        None, description="The study ends once a point scores this or better."
    )


class BudgetBlock(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {
        "target": "objective: {target: ...}",
        "time": "study_timeout, at the top of the file",
        "trials": "trials, at the top of the file",
    }

    gpu_hours: Annotated[Real, Field(gt=0)] | None = Field(
        None, description="The study ends when its trials have used this much GPU time."
    )
    patience: Count | None = Field(
        None, description="The study ends after this many points with no new best."
    )


def read_objectives(document: Document, value: Any) -> tuple[Objective, ...]:
    if not isinstance(value, list):
        return () if value is None else (_objective(document, ("objective",), value),)
    if len(value) > MAX_OBJECTIVES:
        raise document.error(
            ("objective",), f"lists {len(value)} objectives; the limit is {MAX_OBJECTIVES}."
        )
    found: dict[str, Objective] = {}
    for index, item in enumerate(value):
        objective = _objective(document, ("objective", index), item)
        if found.setdefault(objective.metric, objective) is not objective:
            raise document.error(
                ("objective", index, "metric"), f"{objective.metric} is listed twice. Remove one."
            )
    return tuple(found.values())


def _objective(document: Document, path: Path, value: Any) -> Objective:
    if isinstance(value, str):
        raise document.error(path, f"needs a goal too: {{metric: {value}, goal: minimize}}.")
    block = document.parse(ObjectiveBlock, path, value)
    if not block.metric or not block.metric.isprintable():
        raise document.error((*path, "metric"), "must be the name that the script reports.")
    return Objective(block.metric, block.goal, block.use, block.target)


def read_budget(
    document: Document, value: Any, objectives: tuple[Objective, ...], needs: Resources
) -> Budget:
    block = document.parse(BudgetBlock, ("budget",), {} if value is None else value)
    if block.patience is not None and not objectives:
        raise document.error(
            ("budget", "patience"),
            "needs an objective to see progress in. Add one, or remove it.",
            NoObjectiveError,
        )
    if block.gpu_hours is not None and not needs.gpus:
        raise document.error(
            ("budget", "gpu_hours"),
            "is counted from resources.gpus, which is not set. State it, or use study_timeout.",
        )
    return Budget(block.gpu_hours, block.patience)


def stated(record: Objective | Budget) -> dict[str, Any]:
    return {key: value for key, value in asdict(record).items() if value is not None}
