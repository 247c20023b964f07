"""Vertex AI: a hyperparameter tuning job's `studySpec`."""

from typing import Any

from hpt_orchestrator.formats.foreign import google
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.spec.document import OPEN

_TOP = "displayName maxTrialCount parallelTrialCount maxFailedTrialCount studySpec trialJobSpec"
_PREDICTING = "decayCurveStoppingSpec convexAutomatedStoppingSpec convexStopConfig"
_SPEC = (
    "metrics parameters algorithm measurementSelectionType observationNoise studyStoppingConfig "
    f"transferLearningConfig medianAutomatedStoppingSpec {_PREDICTING}"
)
_VALUES = ("doubleValueSpec", "integerValueSpec", "categoricalValueSpec", "discreteValueSpec")
_PARENTS = ("parentCategoricalValues", "parentDiscreteValues", "parentIntValues")
_USES = {
    "LAST_MEASUREMENT": "last",
    "BEST_MEASUREMENT": "best",
    "MEASUREMENT_SELECTION_TYPE_UNSPECIFIED": "last",
}

Conditions = dict[str, list[Any]]


def recognises(root: Entry) -> bool:
    return bool(root["studySpec"])


def translate(root: Entry, study: Translation) -> None:
    spec = root["studySpec"].only(_SPEC)
    study.tolerate(root, _TOP, misplaced=_SPEC)
    if root["displayName"].value:
        study.put("name", root["displayName"].text(), root["displayName"])
    parameters = _Parameters(study)
    for entry in spec["parameters"].needed("List what is to be tuned.").items():
        parameters.add(entry, {})
    if parameters.start:
        study.put("points", [parameters.start], spec["parameters"])
    _put_objective(study, spec)
    is_grid = google.put_sampler(study, spec["algorithm"]) == "grid"
    study.put_count("trials", root["maxTrialCount"], None if is_grid else OPEN)
    study.put_count("parallel", root["parallelTrialCount"])
    study.put_count("max_failed_trials", root["maxFailedTrialCount"])
    _put_stopping(study, spec)
    _put_job(study, root["trialJobSpec"])


class _Parameters:
    def __init__(self, study: Translation) -> None:
        self._study = study
        self._paths: dict[str, list[Conditions]] = {}
        self.start: dict[str, Any] = {}

    def add(self, entry: Entry, path: Conditions) -> None:
        """`path` holds the conditions from the root down to this parameter."""
        entry.only(f"parameterId scaleType conditionalParameterSpecs {' '.join(_VALUES)}")
        flag = entry["parameterId"].needed().text()
        for other in self._paths.setdefault(flag, []):
            if not any(set(path[key]).isdisjoint(other[key]) for key in path.keys() & other.keys()):
                raise entry["parameterId"].error(
                    f"{flag} is given twice, and both could be active at once. Rename one."
                )
        self._paths[flag].append(path)
        form, default = self._form(entry, flag)
        if path:
            form["when"] = dict([list(path.items())[-1]])
        name = google.add_parameter(self._study, flag, form, entry)
        if name != flag:
            self._study.note(entry, f"is called {name} here. The script still gets --{flag}.")
        if default and all(self.start.get(key) in values for key, values in path.items()):
            self.start[name] = _member(form, default)
        for child in entry["conditionalParameterSpecs"].items():
            child.only(f"parameterSpec {' '.join(_PARENTS)}")
            matching = _one_of(child, _PARENTS, "A condition")["values"].needed().items()
            values = [_member(form, value) for value in matching]
            self.add(child["parameterSpec"].needed(), {**path, name: values})

    def _form(self, entry: Entry, flag: str) -> tuple[dict[str, Any], Entry]:
        spec, scale = _one_of(entry, _VALUES, flag), entry["scaleType"]
        if entry["categoricalValueSpec"]:
            form = google.categorical(spec.only("values defaultValue")["values"])
        elif entry["discreteValueSpec"]:
            form = google.discrete(self._study, spec.only("values defaultValue")["values"], scale)
        else:
            kind = "float" if entry["doubleValueSpec"] else "int"
            form = google.bounded(kind, spec.only("minValue maxValue defaultValue"), scale)
        return form, spec["defaultValue"]


def _one_of(entry: Entry, keys: tuple[str, ...], what: str) -> Entry:
    given = [entry[key] for key in keys if entry[key]]
    if len(given) != 1:
        raise entry.error(f"{what} needs one of {listing(keys, 'or')}, but has {len(given)}.")
    return given[0]


def _member(form: dict[str, Any], entry: Entry) -> Any:
    """Return a value as its parameter has it: "3" and 3.0 are both the int 3."""
    choices = form.get("choices")
    if choices and isinstance(choices[0], str):
        return entry.text()
    number = entry.value if isinstance(entry.value, bool) else entry.number()
    return next((c for c in choices or () if abs(c - number) <= 1e-10), number)


def _put_objective(study: Translation, spec: Entry) -> None:
    use, objectives = spec["measurementSelectionType"].word(_USES, "last"), []
    for metric in spec["metrics"].needed("Name the metric to tune.").items():
        if metric.only("metricId goal safetyConfig")["safetyConfig"]:
            raise metric["safetyConfig"].error("hpt has no safety constraints. Remove it.")
        name, goal = metric["metricId"].needed().text(), google.goal(metric["goal"])
        objectives.append({"metric": name, "goal": goal, "use": use})
    # One stays a mapping, so that --set objective.metric reaches it.
    study.put("objective", objectives[0] if len(objectives) == 1 else objectives, spec["metrics"])
    # Only the Vizier service acts on these. A tuning job does not.
    study.pass_over(spec["observationNoise"], spec["transferLearningConfig"])


def _put_stopping(study: Translation, spec: Entry) -> None:
    for key in _PREDICTING.split():
        if spec[key]:
            advice = "hpt does not predict curves. Remove it, or pass --set pruner=median."
            study.refuse(spec[key], advice, unless_set="pruner")
    median = spec["medianAutomatedStoppingSpec"]
    if len(spec.others(median.key)) < len(spec.entries()):  # The bare key turns it on too.
        if median.only("useElapsedDuration")["useElapsedDuration"].truth():
            advice = "hpt compares trials by step, not by time. Remove it."
            study.refuse(median["useElapsedDuration"], advice, unless_set="pruner")
        study.put("pruner", "median", median)
        study.note(median, "hpt takes the median of values at a step, not of running means.")
    rules = spec["studyStoppingConfig"]
    longest = rules["maximumRuntimeConstraint"]
    known = "maxNumTrials maximumRuntimeConstraint shouldStopAsap"
    for rule in (*rules.others(known), *longest.others("maxDuration")):
        raise rule.error("hpt has no such rule for ending a study. Remove it.")
    if longest["maxDuration"]:
        study.put("study_timeout", longest["maxDuration"].text(), longest["maxDuration"])
        if not rules["shouldStopAsap"].truth():
            study.note(longest, "also stops the trials that are running then.")
    if most := rules["maxNumTrials"]:
        stated = study.native.data.get("trials")
        study.put(
            "trials", min(most.whole(), stated) if isinstance(stated, int) else most.whole(), most
        )


def _put_job(study: Translation, job: Entry) -> None:
    pools = job["workerPoolSpecs"].items()
    pool = pools[0] if pools else job["workerPoolSpecs"]
    # Real files also put these beside the pools.
    container = pool["containerSpec"] or job["containerSpec"]
    package = pool["pythonPackageSpec"] or job["pythonPackageSpec"]
    program, module = container or package, package["pythonModule"]
    start = ["python", "-m", module.text()] if module else container["command"].texts()
    for variable in program["env"].items():
        value = variable["value"].text() if variable["value"] else ""
        study.native.set(["env", variable["name"].text()], value, variable.place)
    google.put_job(study, start or None, program["args"], program, job_dir=False)
    if output := job["baseOutputDirectory"]:
        study.note(output, "the AIP_*_DIR variables point into each trial's checkpoint folder.")
    for name, folder in (
        ("MODEL", "model"),
        ("CHECKPOINT", "checkpoints"),
        ("TENSORBOARD_LOG", "logs"),
    ):
        study.put(f"env.AIP_{name}_DIR", f"{google.JOB_FOLDER}/{folder}/")
    machine = pool["machineSpec"]
    google.put_machine(study, container["imageUri"], machine["acceleratorCount"])
    if sum(one["replicaCount"].whole() for one in pools if one["replicaCount"]) > 1:
        study.note(job["workerPoolSpecs"], "a trial runs as one replica of the first pool.")
    study.pass_over(
        *machine.others("acceleratorCount"),
        *pool.others("machineSpec replicaCount containerSpec pythonPackageSpec"),
        *program.others("imageUri command args env pythonModule"),
        *job.others("workerPoolSpecs containerSpec pythonPackageSpec baseOutputDirectory"),
    )
