"""Builds the objects of one job. This is pure, so a dry run shows exactly what would be sent."""

import json
import math
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt_orchestrator.backends.interface import Job, JobUpload
from hpt_orchestrator.backends.kubernetes import (
    config_maps,
    injection,
    labels,
    manifest_copy,
    manifests,
    upload,
)
from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind
from hpt_orchestrator.backends.kubernetes.manifests import literal, mark
from hpt_orchestrator.backends.kubernetes.payload import CONFIG_FOLDER, Payload, Unpacking, Volume
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.study import Resources, Study
from hpt_orchestrator.spec.resources import processes_per_node

TIME_TO_LIVE = "ttlSecondsAfterFinished"
GPU = "nvidia.com/gpu"
_CONFIG = "config"
# One program and its arguments, with no variable set before it.
_SIMPLE_COMMAND = re.compile(
    r"(python[\d.]*|torchrun|accelerate|deepspeed|\S*/\S+)( [^;&|\n()<>]*)?"
)


@dataclass(frozen=True)
class Objects:
    kind: Kind
    job: Manifest
    owned: list[Manifest]
    """These are deleted with the job."""
    shared: list[Manifest]
    """The ConfigMaps that all the study's jobs use. Those of the upload lack their data."""
    time_to_live: int | None
    """The template's TTL, withheld so that the job is not deleted before its result is read."""
    upload: JobUpload | None


def render(study: Study, slug: str, namespace: str, job: Job) -> Objects:
    settings = KubernetesSettings.of(study)
    kind = settings.job_kind
    if settings.template:
        manifest = manifest_copy.clean(manifests.fill(settings.template[0], job.values, kind.keys))
        manifest_copy.undo_admission(dig(manifest, *kind.policy_path) or {})
    else:
        spec = kind.build(settings, study.resources)
        manifest = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {}, "spec": spec}
    manifest["metadata"]["name"] = job.name
    ours = {labels.JOB: job.name, labels.STUDY: slug, labels.TRIAL: str(job.attempt.trial)}
    payload = _payload(study, job, ours)
    needed = kind.prepare(manifest, payload.built)
    kind.inject(manifest, payload)
    about = {labels.STUDY_NAME: study.name, labels.PARAMS: json.dumps(job.values.params)}
    queue = {labels.QUEUE: settings.queue} if settings.queue else {}
    mark(manifest, {**payload.labels, **queue}, {**payload.annotations, **about})

    # Only now, since `env_from` and `pod` may refer to them too.
    owned, shared = config_maps.copy_for(job, manifest, settings.template[1:])
    owned += needed
    if job.upload is not None:
        shared += upload.config_maps(slug, job.upload)
    if job.token:
        secret = {"metadata": {"name": job.name}, "stringData": {"token": job.token}}
        owned.append({"apiVersion": "v1", "kind": "Secret", **secret})
    if payload.sdk is not None:
        owned.append(injection.config_map(f"{job.name}-sdk"))
    if job.config is not None:
        own = {"metadata": {"name": f"{job.name}-config"}, "data": {_CONFIG: job.config.text}}
        owned.append({"apiVersion": "v1", "kind": "ConfigMap", **own})
    for one in owned:
        mark(one, ours, {})
    for one in shared:
        mark(one, {labels.STUDY: slug}, {})
    for one in (manifest, *owned, *shared):
        one["metadata"]["namespace"] = namespace
    policy = dig(manifest, *kind.policy_path) or {}
    return Objects(kind, manifest, owned, shared, policy.pop(TIME_TO_LIVE, None), job.upload)


def _payload(study: Study, job: Job, our_labels: dict[str, str]) -> Payload:
    settings, needs = KubernetesSettings.of(study), study.resources

    def filled(texts: Mapping[str, str]) -> dict[str, str]:
        return {key: job.values.in_text(text) for key, text in texts.items()}

    fields = {
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "workingDir": settings.workdir,
    }
    sdk = unpacking = None
    if job.upload is not None:
        source = upload.volume_source(our_labels[labels.STUDY], job.upload)
        inside = job.values.in_text(fields.pop("workingDir") or "")
        unpacking = Unpacking(Volume("hpt-archive", source, upload.PACKED), upload.workdir(inside))
    elif settings.inject_sdk:
        sdk = Volume("hpt-sdk", injection.volume_source(f"{job.name}-sdk"), injection.FOLDER)
    threads = math.ceil(needs.cpus or 0) // processes_per_node(needs)
    return Payload(
        study=study,
        built=not settings.template,
        container=settings.container,
        labels={**filled(settings.labels), **our_labels},
        annotations=filled(settings.annotations),
        argv=_command(study, job),
        keeps_command=settings.template_has_command,
        env=_variables(job),
        env_from=[manifests.fill(source, job.values) for source in settings.env_from],
        container_fields=filled({key: value for key, value in fields.items() if value}),
        resources=_resources(settings, needs),
        threads=max(threads, 1) if needs.cpus else None,
        service_account=settings.service_account,
        pull_secrets=settings.pull_secrets,
        grace=math.ceil(study.stop_grace),
        pod=manifests.fill(settings.pod, job.values),
        sdk=sdk,
        upload=unpacking,
        config=_config(job),
        checkpoints=_checkpoints(settings.checkpoint_claim, job.values.checkpoint_dir),
    )


def _command(study: Study, job: Job) -> list[str]:
    argv = list(job.attempt.launch.argv)
    if (
        isinstance(study.command, str)
        and _SIMPLE_COMMAND.fullmatch(study.command.strip())
        and "=" not in argv[-1].split()[0]
    ):
        argv[-1] = f"exec {argv[-1]}"  # A shell in between would not pass SIGTERM on.
    return argv


def _variables(job: Job) -> list[Manifest]:
    texts = {**job.attempt.launch.env, TRIAL_VARIABLE: job.trial_variable}
    found: list[Manifest] = [{"name": name, "value": literal(text)} for name, text in texts.items()]
    if job.token:
        source = {"secretKeyRef": {"name": job.name, "key": "token"}}
        found.append({"name": TOKEN_VARIABLE, "valueFrom": source})
    return found


def _resources(settings: KubernetesSettings, needs: Resources) -> dict[str, dict[str, str]]:
    limits = {}
    if needs.gpus is not None:
        limits[settings.gpu_resource or GPU] = str(math.ceil(needs.gpus))
    if needs.memory:
        limits["memory"] = needs.memory
    # CPUs are only requested: a limit would throttle the DataLoader's workers.
    requests = {**limits, **({"cpu": str(needs.cpus)} if needs.cpus else {})}
    return {key: some for key, some in (("limits", limits), ("requests", requests)) if some}


def _config(job: Job) -> Volume | None:
    if job.config is None:
        return None
    # A key takes few characters, and a path takes any.
    items = [{"key": _CONFIG, "path": job.config.file.name}]
    source = {"configMap": {"name": f"{job.name}-config", "items": items}}
    return Volume("hpt-config", source, CONFIG_FOLDER)


def _checkpoints(claim: str | None, folder: str) -> Volume:
    if not claim:
        return Volume("hpt-checkpoints", {"emptyDir": {}}, folder)
    # The kubelet makes the folder, and a trial sees no other trial's.
    inside = posixpath.join(*folder.split("/")[-2:])
    source = {"persistentVolumeClaim": {"claimName": claim}}
    return Volume("hpt-checkpoints", source, folder, inside)
