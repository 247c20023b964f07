"""Google Cloud ML Engine (AI Platform Training): `trainingInput.hyperparameters`."""

from typing import Any

from hpt_orchestrator.formats.foreign import google
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation

_SPEC = (
    "goal hyperparameterMetricTag maxTrials maxParallelTrials maxFailedTrials algorithm "
    "enableTrialEarlyStopping resumePreviousJobId params"
)
_PARAMETER = "parameterName type minValue maxValue categoricalValues discreteValues scaleType"
_TYPES = {"DOUBLE": "float", "INTEGER": "int", "CATEGORICAL": "text", "DISCRETE": "numbers"}


def _has_params(spec: Entry) -> bool:
    listed = spec["params"].items() if isinstance(spec.value, dict) else []
    return any(isinstance(item.value, dict) and item["parameterName"] for item in listed)


def recognises(root: Entry) -> bool:
    return bool(root["trainingInput"]) or _has_params(root) or _has_params(root["hyperparameters"])


def translate(root: Entry, study: Translation) -> None:
    job = root["trainingInput"] or root
    if _has_params(root):
        spec, job = root, Entry(root.document, (), {})
    else:
        spec = job["hyperparameters"].needed(
            "Without it this is one training job, and not a study. Is it commented out?"
        )
    spec.only(_SPEC)
    for stray in (*job.entries(), *(root.entries() if spec is not root else ())):
        if stray.key in _SPEC.split():
            raise stray.error("belongs under hyperparameters. Indent it.")
    if spec["resumePreviousJobId"].value:
        raise spec["resumePreviousJobId"].error(
            "hpt cannot read that job's trials. Remove this key to start afresh."
        )
    seen = set()
    for entry in spec["params"].needed("List what is to be tuned.").items():
        name = entry.only(_PARAMETER)["parameterName"].needed().text()
        if name in seen:
            raise entry["parameterName"].error(f"{name} is given twice. Remove one.")
        seen.add(name)
        google.add_parameter(study, name, _parameter(study, entry), entry)

    tag = spec["hyperparameterMetricTag"]
    study.put("objective.metric", (tag and tag.text()) or "training/hptuning/metric", tag)
    study.put("objective.goal", google.goal(spec["goal"]))
    google.put_sampler(study, spec["algorithm"])
    study.put_count("trials", spec["maxTrials"], 1)
    study.put_count("parallel", spec["maxParallelTrials"], 1)
    study.put_count("max_failed_trials", spec["maxFailedTrials"])
    if (stopping := spec["enableTrialEarlyStopping"]).truth():
        study.put("pruner", "median", stopping)
        study.note(stopping, "Google does not publish its rule. hpt uses the median pruner.")
    _put_job(study, job)
    if root["trainingInput"]:
        study.pass_over(*root.others("trainingInput"))


def _parameter(study: Translation, entry: Entry) -> dict[str, Any]:
    kind = entry["type"].word(_TYPES)
    if kind == "text":
        return google.categorical(entry["categoricalValues"])
    if kind == "numbers":
        return google.discrete(study, entry["discreteValues"], entry["scaleType"])
    for listed in (entry["discreteValues"], entry["categoricalValues"]):
        if listed.value:
            raise listed.error(f"does not go with type {entry['type'].text()}. Change one of them.")
    return google.bounded(kind, entry, entry["scaleType"])


def _put_job(study: Translation, job: Entry) -> None:
    module, master = job["pythonModule"], job["masterConfig"]
    start = ["python", "-m", module.text()] if module else master["containerCommand"].texts()
    args = master["containerArgs"] or job["args"]
    google.put_job(study, start or None, args, module, bool(job["jobDir"]))
    if job["jobDir"]:
        study.note(job["jobDir"], "--job-dir is each trial's checkpoint folder instead.")
    if master["imageUri"]:
        google.put_machine(study, master["imageUri"], master["acceleratorConfig"]["count"])
    else:
        study.pass_over(master["acceleratorConfig"])
    study.pass_over(
        *job.others("hyperparameters pythonModule masterConfig args jobDir"),
        *master.others("imageUri acceleratorConfig containerCommand containerArgs"),
    )
