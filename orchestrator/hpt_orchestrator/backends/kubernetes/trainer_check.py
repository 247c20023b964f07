"""Checks, before a study starts, that Kubeflow Trainer and its runtime can run the study."""

import re

from hpt_orchestrator.backends.kubernetes import checkpoint_volume, config_maps
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.backends.kubernetes.kinds import runtimes
from hpt_orchestrator.backends.kubernetes.kinds.runtimes import NODE
from hpt_orchestrator.backends.kubernetes.resources import resource_of
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.placeholders import names_in
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import did_you_mean

_STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
_MISSING_RUNTIME = re.compile(r"[rR]untime.*(not found|must be created)")


def check(api: Api, namespace: str, study: Study) -> None:
    settings = KubernetesSettings.of(study)
    job = settings.template[0] if settings.template else {}
    reference = dig(job, "spec", "runtimeRef") or runtimes.reference(settings.runtime) or {}
    reference = {"kind": runtimes.KINDS[0], **reference}
    if study.checkpoints_kept is not None and not (
        settings.image or dig(job, "spec", "trainer", "image")
    ):
        raise InputError(
            "checkpoints.keep removes folders with the training image. State kubernetes.image, "
            "even if it is the runtime's."
        )
    referrers = [job, settings.pod]
    for name in config_maps.unreachable(settings.template[1:], referrers, study.space.names):
        raise InputError(
            f"The ConfigMap {name} holds a placeholder, so each trial needs a copy of its own, but "
            "a runtime would read the one of that name. Mount it in kubernetes.pod or in the "
            "template's runtimePatches."
        )
    refusal = _try_job(api, namespace, study, reference)
    if 'unknown field "spec.runtimePatches"' in refusal:
        raise InputError(
            "This cluster's Kubeflow Trainer is older than 2.2: its TrainJobs have no "
            "runtimePatches. Upgrade it, or set kubernetes.kind: Job, which needs no operator."
        )
    if "unknown field" in refusal and "terminationGracePeriodSeconds" in refusal:
        raise InputError(
            f"This cluster's Kubeflow Trainer cannot give a Pod more than {runtimes.USUAL_GRACE}s "
            f"to end. Upgrade it to 2.3, or set stop_grace: {runtimes.USUAL_GRACE}s."
        )
    if names_in([reference["name"]]):
        return  # Each trial has its own.
    runtime = _read(api, namespace, reference)
    if runtime == {} or (runtime is None and _MISSING_RUNTIME.search(refusal)):
        raise InputError(_missing(api, namespace, reference))
    if runtime is not None:
        _check_folder(study, runtime, _training_pod(runtime, settings.primary or NODE))
    # The probe has few of a trial's fields, so any other refusal is left for a trial to show.


def _try_job(api: Api, namespace: str, study: Study, reference: Manifest) -> str:
    """Return why a TrainJob would be refused. Every Trainer is v1alpha1, so only a try tells."""
    settings = KubernetesSettings.of(study)
    long = study.stop_grace > runtimes.USUAL_GRACE
    pod = {"spec": {"terminationGracePeriodSeconds": 60} if long else {}}
    patch = runtimes.patch({settings.primary or NODE: pod})
    probe = {
        "apiVersion": runtimes.API_VERSION,
        "kind": settings.kind,
        "metadata": {"generateName": "hpt-probe-"},
        "spec": {"runtimeRef": reference, "runtimePatches": [patch]},
    }
    try:
        path = settings.job_kind.resource.path(namespace)
        api.request("POST", path, probe, dryRun="All", fieldValidation="Strict")
    except ApiError as error:
        return str(error)
    return ""


def _path(namespace: str, kind: str, name: str = "") -> str:
    scope = None if kind == runtimes.KINDS[0] else namespace
    return resource_of(runtimes.API_VERSION, kind).path(scope, name)


def _read(api: Api, namespace: str, reference: Manifest) -> Manifest | None:
    """Return the runtime, {} if there is none, or None if we may not look."""
    try:
        return api.request("GET", _path(namespace, reference["kind"], reference["name"]))
    except ApiError as error:
        return {} if error.status == 404 else None


def _missing(api: Api, namespace: str, reference: Manifest) -> str:
    names, name = [], reference["name"]
    for kind, prefix in zip(runtimes.KINDS, ("", f"{runtimes.KINDS[1]}/"), strict=True):
        try:
            listed = api.request("GET", _path(namespace, kind))["items"]
        except ApiError:
            continue
        names += [prefix + runtime["metadata"]["name"] for runtime in listed]
    if f"{runtimes.KINDS[1]}/{name}" in names:
        names = [f"{runtimes.KINDS[1]}/{name}"]
    return (
        f"The cluster has no {reference['kind']} called {name}."
        f"{did_you_mean(name, names) if names else ''} Name another in kubernetes.runtime or the "
        "template's runtimeRef, or have it installed: Trainer's chart installs none by default."
    )


def _training_pod(runtime: Manifest, primary: str) -> Manifest:
    jobs = dig(runtime, "spec", "template", "spec", "replicatedJobs") or ()
    training = [
        j["name"] for j in jobs if dig(j, "template", "metadata", "labels", _STEP) == "trainer"
    ]
    name = runtime["metadata"]["name"]
    if not training:
        raise InputError(
            f"The runtime {name} would ignore a trial's command: none of its jobs has the label "
            f"{_STEP}: trainer. Add it, or use another runtime."
        )
    if primary not in training:
        raise InputError(
            f"The runtime {name} runs the command in its job {training[0]}. "
            f"Set kubernetes.primary: {training[0]}."
        )
    return next(dict(j["template"]["spec"]["template"]) for j in jobs if j["name"] == primary)


def _check_folder(study: Study, runtime: Manifest, pod: Manifest) -> None:
    """Everywhere else, a folder that the study states is taken to be on the runtime's volume."""
    folder = study.checkpoints_dir or ""
    settings = KubernetesSettings.of(study)
    if folder.startswith("/") and not checkpoint_volume.lasts(settings, folder, True, pod):
        raise InputError(
            f"checkpoints.dir is {folder}, but the runtime {runtime['metadata']['name']} mounts no "
            "volume there that outlasts a Pod. Set kubernetes.checkpoint_claim, or mount one in "
            "kubernetes.pod."
        )
