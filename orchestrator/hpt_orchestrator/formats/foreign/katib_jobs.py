"""How Katib judges a trial's job, and which Pods it reads: conditions and primaryPodLabels."""

import re

from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.kinds.runtimes import NODE
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.nested_data import Manifest, dig

# The GJSON paths that mean "the condition of this type holds". Each # after a query asks for all
# matches, so without the first one the second query would have no list to search.
_HOLDS = (
    re.compile(r'status\.conditions\.#\(type=="([\w./-]+)"\)#\|#\(status=="True"\)#?'),
    re.compile(r'status\.conditions\.#\(status=="True"\)#\|#\(type=="([\w./-]+)"\)#?'),
)
# Operators' labels, without the prefixes, which have changed between their releases.
_ROLE_LABEL = re.compile(r"(.*[/-])?(replica-type|replicatedjob-name|job-role)")
_INDEX_LABEL = re.compile(r"(.*[/-])?(replica-index|job-index|job-completion-index)")
_SINGLE_ROLES = ("master", "chief", "launcher")


def put_conditions(study: Translation, template: Entry, kind: Kind) -> None:
    """Where the file states none, Katib's defaults are the same as ours."""
    for theirs, key in (("successCondition", "succeeded"), ("failureCondition", "failed")):
        condition = template[theirs]
        if not condition.value:
            continue
        text = re.sub(r"\s+", "", condition.text())
        name = next((found[1] for form in _HOLDS if (found := form.fullmatch(text))), None)
        if key in kind.fixed_settings:
            if name not in kind.fixed_settings[key]:
                raise condition.error(
                    "hpt goes by the job's own success or failure. Remove this key."
                )
        elif name is not None:
            study.put(f"kubernetes.{key}", name, condition)
        else:
            advice = (
                "hpt can only ask whether a condition of some type is True, as in "
                'status.conditions.#(type=="TYPE")#|#(status=="True")#. '
                f"Write it so, or pass --set kubernetes.{key}=TYPE."
            )
            study.refuse(condition, advice, unless_set=f"kubernetes.{key}")


def put_primary(study: Translation, labels: Entry, kind: Kind, job: Manifest) -> None:
    usual, named = _roles(labels, kind, job)
    if "primary" in kind.fixed_settings and named != usual:
        study.note(labels, f"is not used: hpt reads the metrics of a {kind.name}'s leading Pod.")
    elif named is None:
        advice = (
            "hpt reads the first Pod of one role, and cannot tell that these labels name one. "
            f"Pass --set kubernetes.primary=ROLE, such as {usual}."
        )
        study.refuse(labels, advice, unless_set="kubernetes.primary")
    else:
        if named != usual or (labels.value and not kind.knows_its_leader):
            study.put("kubernetes.primary", named, labels)
        if labels.value and not _names_one_pod(labels):
            said = f"hpt reads the first {named} Pod alone; Katib reads each one with these labels."
            study.note(labels, said)


def leading_role(labels: Entry, kind: Kind, job: Manifest) -> str:
    usual, named = _roles(labels, kind, job)
    return usual if "primary" in kind.fixed_settings else named or usual


def _roles(labels: Entry, kind: Kind, job: Manifest) -> tuple[str, str | None]:
    """Return the role that leads by default, in Katib as here, and the first with these labels."""
    wanted = {entry.key: entry.text() for entry in labels.entries()}
    pods = _pods_by_role(kind, job, wanted)
    usual = next(iter(pods))
    matching = (
        role
        for role, pod in pods.items()
        if all(_has(role, usual, pod, key, value) for key, value in wanted.items())
    )
    return usual, next(matching, None)


def _pods_by_role(kind: Kind, job: Manifest, wanted: dict[str, str]) -> dict[str, Manifest]:
    if isinstance(kind, PodTemplateKind):
        return kind.pod_templates(job)
    # A TrainJob's roles are in its runtime, so any that the labels name is taken to be there.
    named = (value for key, value in wanted.items() if key.endswith("/replicatedjob-name"))
    return {NODE: kind.sample_pod(job), **{role: {} for role in named if role != NODE}}


def _has(role: str, leader: str, pod: Manifest, key: str, value: str) -> bool:
    """Return whether the role's first Pod will have this label."""
    if key.endswith("job-role") and value == "master":
        return role == leader
    if _ROLE_LABEL.fullmatch(key):
        return role.lower() == value.lower()
    if _INDEX_LABEL.fullmatch(key):
        return value == "0"
    return bool(dig(pod, "metadata", "labels", key) == value)


def _names_one_pod(labels: Entry) -> bool:
    return any(
        _INDEX_LABEL.fullmatch(one.key)
        or (_ROLE_LABEL.fullmatch(one.key) and one.text().lower() in _SINGLE_ROLES)
        for one in labels.entries()
    )
