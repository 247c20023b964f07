"""A Katib Experiment, kubeflow.org/v1beta1: its search. katib_trials.py reads what a trial runs."""

from collections.abc import Sequence
from typing import Any

from hpt_orchestrator.formats.foreign import katib_trials
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec.document import OPEN
from hpt_orchestrator.spec.fields import GOALS

_SPEC = (
    "objective algorithm earlyStopping parameters parallelTrialCount maxTrialCount "
    "maxFailedTrialCount trialTemplate metricsCollectorSpec resumePolicy nasConfig"
)
_TYPES = {"double": "float", "int": "int", "discrete": "discrete", "categorical": "categorical"}
_SHAPES = {name: name for name in ("uniform", "logUniform", "normal", "logNormal", "unknown")}
_SAMPLERS: dict[str, dict[str, Any]] = {
    "random": {"name": "random"},
    "grid": {"name": "grid"},
    "tpe": {"name": "tpe"},
    "multivariate-tpe": {"name": "tpe", "multivariate": True},
    "bayesianoptimization": {"name": "tpe"},
    "cmaes": {"name": "cmaes"},
    "sobol": {"name": "qmc"},
    "hyperband": {"name": "random"},
}
_OPTIONS = {
    ("tpe", "n_ei_candidates"): "n_ei_candidates",
    ("tpe", "n_startup_trials"): "n_startup_trials",
    ("tpe", "n_initial_points"): "n_startup_trials",
    ("cmaes", "sigma"): "sigma0",
}


def recognises(root: Entry) -> bool:
    return str(root.value["kind"]).lower() == "experiment"


def translate(root: Entry, beside: Sequence[Entry], study: Translation) -> None:
    if (version := root["apiVersion"].text()) != "kubeflow.org/v1beta1":
        raise root["apiVersion"].error(f"hpt reads kubeflow.org/v1beta1, not {version}.")
    for stray in root.others("apiVersion kind metadata spec status"):
        raise stray.error("unknown key. Does it belong under spec?")
    spec, metadata = root["spec"].needed().only(_SPEC), root["metadata"]
    algorithm = spec["algorithm"].only("algorithmName algorithmSettings")["algorithmName"]
    method = algorithm.needed().text().lower()
    if spec["nasConfig"]:
        raise algorithm.error(f"{method} searches architectures (nasConfig), which hpt does not.")
    if method not in _SAMPLERS:
        advice = f"hpt has no {method} algorithm. Choose another, or pass --set sampler=tpe."
        study.refuse(algorithm, advice, unless_set="sampler")
    if name := (metadata["name"] or metadata["generateName"]):
        study.put("name", name.text().rstrip("-"), name)
    names: dict[str, str] = {}
    for entry in spec["parameters"].needed("List what is to be tuned.").items():
        theirs = entry.only("name parameterType feasibleSpace")["name"].needed().text()
        if theirs in names:
            raise entry["name"].error(f"{theirs} is given twice. Remove one.")
        names[theirs] = study.add_parameter(theirs, _parameter(study, entry), entry)
    metrics = _put_objective(study, spec["objective"].needed())
    if method in _SAMPLERS:
        _put_sampler(study, spec["algorithm"], method, names)
    if spec["earlyStopping"].value:
        _put_median(study, spec["earlyStopping"])
    study.put_count("trials", spec["maxTrialCount"], None if method == "grid" else OPEN)
    study.put_count("parallel", spec["parallelTrialCount"], 3)
    # With no limit Katib never gives up. Here a study in which every trial fails has failed.
    most = spec["maxTrialCount"] and spec["maxTrialCount"].whole()
    if spec["maxFailedTrialCount"]:
        study.put(
            "max_failed_trials", spec["maxFailedTrialCount"].whole(), spec["maxFailedTrialCount"]
        )
    elif trials := study.overrides.trials or most:
        study.put("max_failed_trials", trials)
    study.pass_over(spec["resumePolicy"])
    katib_trials.put_trials(study, root, beside, names, metrics)


def _parameter(study: Translation, entry: Entry) -> dict[str, Any]:
    kind = entry["parameterType"].word(_TYPES)
    space = entry["feasibleSpace"].needed().only("min max step list distribution")
    if kind in ("discrete", "categorical"):
        items = space["list"].needed("List the choices.").items()
        read = _as_written if kind == "discrete" else Entry.text
        return {"type": "categorical", "choices": [read(item) for item in items]}
    shape = space["distribution"].word(_SHAPES, "uniform")
    if shape in ("normal", "logNormal"):
        raise space["distribution"].error(
            f"hpt has no {shape} distribution. Use uniform or logUniform."
        )
    number = Entry.whole if kind == "int" else Entry.number
    low, high = number(space["min"]), number(space["max"])
    form = {"type": kind, "min": low, "max": high, "log": shape == "logUniform"}
    if space["step"].value in (None, ""):
        return form
    step = number(space["step"])
    if not form["log"]:
        return {**form, "step": step} if step <= high - low else {**form, "max": min(low, high)}
    if (kind, step) != ("int", 1):
        study.note(space["step"], "is dropped under logUniform, as Katib's Optuna service does.")
    return form


def _as_written(item: Entry) -> Any:
    """Katib passes the text on, so it becomes a number only if that prints the same."""
    text = item.text()
    try:
        number = item.number()
    except InputError:
        return text
    return number if str(number) == text else text


def _put_objective(study: Translation, objective: Entry) -> list[str]:
    objective.only("type goal objectiveMetricName additionalMetricNames metricStrategies")
    metric, goal = objective["objectiveMetricName"].needed().text(), objective["type"].word(GOALS)
    study.put("objective", {"metric": metric, "goal": goal, "use": "best"}, objective)
    for strategy in objective["metricStrategies"].items():
        use = strategy["value"].word({"min": "min", "max": "max", "latest": "last"})
        if strategy["name"].text() == metric and use != goal[:3]:
            study.put("objective.use", use, strategy)
    if objective["goal"]:
        study.put("objective.target", objective["goal"].number(), objective["goal"])
    return list(dict.fromkeys([metric, *objective["additionalMetricNames"].texts()]))


def _settings(algorithm: Entry) -> dict[str, Entry]:
    listed = algorithm["algorithmSettings"].items()
    return {setting["name"].text().lower(): setting["value"] for setting in listed}


def _put_sampler(study: Translation, algorithm: Entry, method: str, names: dict[str, str]) -> None:
    settings, sampler = _settings(algorithm), dict(_SAMPLERS[method])
    if method == "bayesianoptimization":
        study.use_bayesian(algorithm["algorithmName"])
    if method == "hyperband":
        _put_hyperband(study, algorithm, settings, names)
    for key, value in settings.items():
        if key in ("random_state", "seed"):
            study.put("seed", value.whole(), value)
        elif option := _OPTIONS.get((sampler["name"], key)):
            sampler[option] = value.number()
        elif (key, value.value) != ("restart_strategy", "none"):
            study.note(value, f"{key} is not used: hpt's {sampler['name']} has no such setting.")
    study.put("sampler", sampler, algorithm)


def _put_hyperband(
    study: Translation, algorithm: Entry, settings: dict[str, Entry], names: dict[str, str]
) -> None:
    """Katib trains a survivor again with a larger budget. We give all the largest, and prune."""
    if not {"resource_name", "r_l"} <= settings.keys():
        raise algorithm.error("hyperband needs the settings resource_name and r_l. Add them.")
    name, budget = settings.pop("resource_name").word(names), settings.pop("r_l").whole()
    eta = settings.pop("eta").whole() if "eta" in settings else 3
    study.parameters[name] = {"value": budget}
    if budget > 1:
        pruner = {"name": "hyperband", "min_step": 1, "max_step": budget, "reduction_factor": eta}
        study.put("pruner", pruner, algorithm)
    study.note(
        algorithm["algorithmName"],
        f"every trial gets {name}={budget} and weak ones are pruned on the way, "
        f"so the script should report once for each unit of {name}.",
    )


def _put_median(study: Translation, rule: Entry) -> None:
    rule.only("algorithmName algorithmSettings")["algorithmName"].word({"medianstop": True})
    if "pruner" in study.native.data:
        raise rule.error("hyperband already prunes, and a study takes one pruner. Remove this.")
    options = {"min_trials_required": 3, "start_step": 4}
    for key, value in _settings(rule).items():
        if key not in options:
            raise value.error(f"{key} is not known. Choose from {' or '.join(options)}.")
        options[key] = value.whole()
    trials, step = options.values()
    study.put("pruner", {"name": "median", "n_startup_trials": trials, "min_step": step}, rule)
    study.note(rule, "hpt compares with the median at each step; Katib with a mean of early steps.")
