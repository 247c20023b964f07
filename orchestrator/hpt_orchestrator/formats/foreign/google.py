"""What Cloud ML Engine and Vertex AI have in common."""

import re
from typing import Any

from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.spec.fields import GOALS

JOB_FOLDER = "{{trial.checkpoint_dir}}"
_SCALES: dict[str, bool | str] = {
    "UNIT_LINEAR_SCALE": False,
    "UNIT_LOG_SCALE": True,
    "UNIT_REVERSE_LOG_SCALE": "reverse",
    "NONE": False,
    "SCALE_TYPE_UNSPECIFIED": False,
}
_ALGORITHMS = {"ALGORITHM_UNSPECIFIED": "bayes", "GRID_SEARCH": "grid", "RANDOM_SEARCH": "random"}


def goal(entry: Entry) -> str:
    return entry.word({**GOALS, "GOAL_TYPE_UNSPECIFIED": "maximize"}, "maximize")


def put_sampler(study: Translation, entry: Entry) -> str:
    name = entry.word(_ALGORITHMS, "bayes")
    if name == "bayes":
        study.use_bayesian(entry)
    else:
        study.put("sampler", name, entry)
    return name


def bounded(kind: str, bounds: Entry, scale: Entry) -> dict[str, Any]:
    read = Entry.whole if kind == "int" else Entry.number
    # Google's own JSON leaves out a bound of 0.
    low = read(bounds["minValue"]) if bounds["minValue"] else 0
    high = read(bounds["maxValue"]) if bounds["maxValue"] or low >= 0 else 0
    return {"type": kind, "min": low, "max": high, "log": scale.word(_SCALES, False)}


def categorical(values: Entry) -> dict[str, Any]:
    return {"choices": values.needed("List the choices.").texts()}


def discrete(study: Translation, values: Entry, scale: Entry) -> dict[str, Any]:
    if scale.word(_SCALES, False):
        study.note(scale, "has no effect: hpt treats listed values as choices with no order.")
    items = values.needed("List the numbers.").items()
    return {"choices": [v.value if isinstance(v.value, bool) else v.number() for v in items]}


def add_parameter(study: Translation, flag: str, form: dict[str, Any], origin: Entry) -> str:
    name = study.add_parameter(flag, form, origin)
    if name != flag:
        form["arg"] = f"--{flag}"
    return name


def put_job(
    study: Translation, start: list[str] | None, args: Entry, origin: Entry, job_dir: bool
) -> None:
    """Write the command, and look for the metric in both places that Google does."""
    typed = " ".join(study.overrides.command)
    stated = re.search(r"--job[-_]dir[= ]['\"]?((?:\{\{.*?\}\}|[^\s'\"])+)", typed)
    folder, fixed = JOB_FOLDER, args.texts()
    if stated:
        # Scripts that share a job folder add their trial's id to it.
        own = any(name.startswith("trial.") for name in placeholders.names_in([stated[1]]))
        folder = stated[1] if own else stated[1] + "/{{trial.ordinal}}"
    elif job_dir or study.overrides.job_dir:
        fixed.append(f"--job-dir={JOB_FOLDER}")
    # The tuned flags come last, so that they win over a fixed one of the same name.
    study.put_command(start, [*fixed, "{{args}}"], origin)
    study.put("env.TF_CONFIG", '{"task": {"trial": "{{trial.ordinal}}"}}')
    study.put("collect", ["hypertune", {"tensorboard": folder}])


def put_machine(study: Translation, image: Entry, gpus: Entry) -> None:
    """An image and its GPUs are for a cluster. By default trials run here, with neither."""
    if not image:
        study.pass_over(gpus)
        return
    study.put("kubernetes.kind", "Job")
    study.put("kubernetes.image", image.text(), image)
    study.put_count("kubernetes.resources.gpus", gpus)
    if study.overrides.chosen_backend != "kubernetes":
        study.note(image, "is used only with --backend kubernetes.")
