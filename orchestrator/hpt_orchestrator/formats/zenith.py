"""ZenithTune's annotation, as the keys of a native study."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.fields import GOALS, Block, Count, Number, one_of


class _Lenient(Block):
    """ZenithTune passes over keys that it does not know, and its files must run unchanged."""

    model_config = ConfigDict(extra="ignore")


class _Config(_Lenient):
    variables: list[Any] = Field(min_length=1, description="List what is to be tuned.")
    objective: Any = Field(description="Give it a name and a regex.")
    n_trials: Count = 10
    custom_patches: dict[str, Any] | None = None


class _Variable(_Lenient):
    name: str
    type: Annotated[str, one_of("float", "int", "categorical")]
    target_env: str | None = None
    range: list[Number] | None = None
    log: bool = False
    step: Count = 1
    choices: list[Any] | None = None


class _Objective(_Lenient):
    name: str = "objective"
    regex: str = Field(description="Give a pattern with one group around the number.")
    direction: Annotated[str, one_of("minimize", "maximize", also=GOALS)] = "minimize"
    selector: Annotated[str, one_of("first", "last", "min", "max", "mean", "median")] = "last"


def to_native(document: Document, job: Manifest) -> tuple[Document, Manifest]:
    """Return the study, whose errors point into the annotation, and the patched job."""
    config = document.parse(_Config, (), document.data)
    objective = document.parse(_Objective, ("objective",), config.objective)
    native = Document(document.source, {}, {("collect",): document.place(("objective", "regex"))})
    parameters, env = {}, {}
    for index, given in enumerate(config.variables):
        path = ("variables", index)
        # A float's step is ignored there, and may be anything.
        is_float = isinstance(given, dict) and given.get("type") == "float"
        variable = document.parse(_Variable, path, {**given, "step": 1} if is_float else given)
        if variable.name in parameters:
            raise document.error((*path, "name"), f"{variable.name} is given twice. Remove one.")
        name = variable.target_env or variable.name.upper()
        parameters[variable.name] = _parameter(document, index, variable)
        env[name] = f"{{{{{variable.name}}}}}"
        native.places["parameters", variable.name] = native.places["env", name] = document.place(
            path
        )
    best = {"minimize": "min", "maximize": "max"}[objective.direction]
    native.data = {
        "parameters": parameters,
        "env": {
            **env,
            "ZENITH_TUNE_ENABLED": "1",
            "ZENITH_TUNE_TRIAL_ID": "{{trial.number}}",
            "ZENITH_TUNE_PARAMS_LABEL": ",".join(f"{name}={{{{{name}}}}}" for name in parameters),
        },
        "objective": {
            "metric": objective.name,
            "goal": objective.direction,
            "use": "best" if objective.selector == best else objective.selector,
        },
        "collect": {"regex": objective.regex},
        "trials": config.n_trials,
        "sampler": "tpe",
    }
    return native, _merged(job, config.custom_patches or {})


def _parameter(document: Document, index: int, variable: _Variable) -> dict[str, Any]:
    if variable.type == "categorical":
        if not variable.choices:
            raise document.error(("variables", index), "needs choices, as in choices: [sgd, adam].")
        return {"choices": variable.choices}
    if variable.range is None or len(variable.range) != 2:
        raise document.error(("variables", index, "range"), "must be [low, high].")
    low, high = variable.range
    # ZenithTune has no log scale for an int, and no step for a float.
    scale = {"log": variable.log} if variable.type == "float" else {"step": variable.step}
    return {"type": variable.type, "min": low, "max": high, **scale}


def _merged(original: Any, patch: Any) -> Any:
    """Merge mappings key by key. Anything else, a list too, is replaced whole."""
    if not (isinstance(original, dict) and isinstance(patch, dict)):
        return patch
    return {**original, **{key: _merged(original.get(key), item) for key, item in patch.items()}}
