"""Builds the objects of one job. This is pure, so a dry run shows exactly what would be sent."""

import json
import math
import posixpath
import re
from dataclasses import dataclass

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import cloning, injection, labels, manifests
from hpt_orchestrator.backends.kubernetes.kinds import KINDS, ray_job
from hpt_orchestrator.backends.kubernetes.manifests import API_VERSIONS, literal
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.manifests import Manifest, dig, ensure, strings_in
from hpt_orchestrator.model.study import Study

TIME_TO_LIVE = "ttlSecondsAfterFinished"
GPU = "nvidia.com/gpu"
# One program and its arguments, with no variable set before it.
_SIMPLE_COMMAND = re.compile(
    r"(python[\d.]*|torchrun|accelerate|deepspeed|\S*/\S+)( [^;&|\n()<>]*)?"
)


@dataclass(frozen=True)
class Objects:
    job: Manifest
    owned: list[Manifest]
    """These go with the job."""
    shared: list[Manifest]
    """The template's ConfigMaps that are the same for every trial."""
    time_to_live: int | None
    """The template's, held back so that the job cannot vanish before its result is read."""


def render(study: Study, slug: str, namespace: str, job: Job) -> Objects:
    settings = KubernetesSettings.of(study)
    kind, built = KINDS[settings.kind], not settings.template
    if built:
        spec = kind.build(_bare_pod(study), settings, study.resources)
        manifest: Manifest = {
            "apiVersion": API_VERSIONS[settings.kind],
            "kind": settings.kind,
            "metadata": {},
            "spec": spec,
        }
    else:
        manifest = cloning.clean(manifests.fill(settings.template[0], job.values))
        cloning.undo_admission(manifest)
    manifest["metadata"]["name"] = job.name
    owned, shared = _config_maps(study, job, manifest)
    owned += kind.prepare(manifest, built)
    if job.token:
        secret = {"metadata": {"name": job.name}, "stringData": {"token": job.token}}
        owned.append({"apiVersion": "v1", "kind": "Secret", **secret})
    if settings.inject_sdk:
        owned.append(injection.config_map(f"{job.name}-sdk"))

    ours = {labels.JOB: job.name, labels.STUDY: slug, labels.TRIAL: str(job.attempt.trial)}
    stated = {**manifests.fill(dict(settings.labels), job.values), **ours}
    annotations = manifests.fill(dict(settings.annotations), job.values)
    for pod in manifests.pod_templates(manifest).values():
        _mark(pod, stated, annotations)
        _equip(pod, study, job, kind.variables(manifest, built))
    if settings.kind == "RayJob":
        _mark(ray_job.complete(manifest, job), stated, annotations)
    about = {labels.STUDY_NAME: study.name, labels.PARAMS: json.dumps(job.values.params)}
    queue = {labels.QUEUE: settings.queue} if settings.queue else {}
    _mark(manifest, {**stated, **queue}, {**annotations, **about})
    for one in owned:
        _mark(one, ours, {})
    for one in (manifest, *owned, *shared):
        one["metadata"]["namespace"] = namespace
    return Objects(
        manifest, owned, shared, dig(manifest, *kind.policy_path).pop(TIME_TO_LIVE, None)
    )


def _bare_pod(study: Study) -> Manifest:
    usual = {"PyTorchJob": "pytorch", "RayJob": "ray"}
    name = KubernetesSettings.of(study).container or usual.get(
        KubernetesSettings.of(study).kind, "train"
    )
    # The default /dev/shm is 64 MB, which DataLoader workers and NCCL outgrow.
    container = {"name": name, "volumeMounts": [{"name": "hpt-shm", "mountPath": "/dev/shm"}]}
    spec = {
        # Then the command is not pid 1, which would ignore SIGTERM and hold its GPUs.
        "shareProcessNamespace": True,
        "containers": [container],
        "volumes": [{"name": "hpt-shm", "emptyDir": {"medium": "Memory"}}],
    }
    return {"spec": spec}


def _config_maps(
    study: Study, job: Job, manifest: Manifest
) -> tuple[list[Manifest], list[Manifest]]:
    owned, shared, renamed = [], [], {}
    for original in KubernetesSettings.of(study).template[1:]:
        filled = manifests.fill(original, job.values)
        name, copied = filled["metadata"]["name"], cloning.clean(filled)
        if any(map(job.values.knows, placeholders.names_in(strings_in(original)))):
            renamed[name] = copied["metadata"]["name"] = f"{job.name}-of-{name}"[:253].rstrip("-.")
            owned.append(copied)
        else:
            copied["metadata"]["name"] = name
            shared.append(copied)
    cloning.rename_config_maps(manifest, renamed)
    return owned, shared


def _mark(manifest: Manifest, new_labels: dict[str, str], annotations: dict[str, str]) -> None:
    metadata = ensure(manifest, "metadata", {})
    for key, marks in (("labels", new_labels), ("annotations", annotations)):
        if marks:
            ensure(metadata, key, {}).update(marks)


def _equip(pod: Manifest, study: Study, job: Job, ranks: list[Manifest]) -> None:
    settings, spec = KubernetesSettings.of(study), pod["spec"]
    container = manifests.training_container(settings.kind, pod, settings.container)
    assert container is not None, "The study's reader has checked that."
    spec.setdefault("terminationGracePeriodSeconds", math.ceil(study.stop_grace))
    if settings.service_account:
        spec["serviceAccountName"] = settings.service_account
    for name in settings.pull_secrets:
        ensure(spec, "imagePullSecrets", []).append({"name": name})
    for source in settings.env_from:
        ensure(container, "envFrom", []).append(manifests.fill(source, job.values))
    stated = {
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "workingDir": settings.workdir,
    }
    container.update({key: job.values.in_text(value) for key, value in stated.items() if value})
    _set_variables(container, job, ranks)
    if settings.kind == "RayJob":
        ray_job.hand_command(container, study, _command(study, job))
    else:
        if not settings.template_has_command:
            container["command"] = [literal(word) for word in _command(study, job)]
            container.pop("args", None)
        if settings.inject_sdk:
            container["command"] = injection.wrap(container["command"])
    if settings.inject_sdk:
        _mount(
            spec, container, "hpt-sdk", injection.volume_source(f"{job.name}-sdk"), injection.FOLDER
        )
    _set_resources(container, study)
    _mount_checkpoints(spec, container, study, job.values.checkpoint_dir)


def _command(study: Study, job: Job) -> list[str]:
    argv = list(job.attempt.launch.argv)
    if (
        isinstance(study.command, str)
        and _SIMPLE_COMMAND.fullmatch(study.command.strip())
        and "=" not in argv[-1].split()[0]
    ):
        argv[-1] = f"exec {argv[-1]}"  # A shell in between would not pass SIGTERM on.
    return argv


def _set_variables(container: Manifest, job: Job, ranks: list[Manifest]) -> None:
    texts = {**job.attempt.launch.env, TRIAL_VARIABLE: job.trial_variable}
    ours: list[Manifest] = [{"name": name, "value": literal(text)} for name, text in texts.items()]
    if job.token:
        source = {"secretKeyRef": {"name": job.name, "key": "token"}}
        ours.append({"name": TOKEN_VARIABLE, "valueFrom": source})
    # Ours come first, so that the template's own variables can refer to them as $(NAME).
    variables = {variable["name"]: variable for variable in ours}
    defaults = [{"name": "PYTHONUNBUFFERED", "value": "1"}, *ranks]
    for variable in (*(container.get("env") or ()), *defaults):
        variables.setdefault(variable.get("name"), variable)
    container["env"] = list(variables.values())


def _set_resources(container: Manifest, study: Study) -> None:
    needs = study.resources
    limits = {}
    if needs.gpus is not None:
        limits[KubernetesSettings.of(study).gpu_resource or GPU] = str(math.ceil(needs.gpus))
    if needs.memory:
        limits["memory"] = needs.memory
    # CPUs are only requested: a limit would throttle the DataLoader's workers.
    requests = {**limits, **({"cpu": str(needs.cpus)} if needs.cpus else {})}
    for key, amounts in (("limits", limits), ("requests", requests)):
        if amounts:
            ensure(ensure(container, "resources", {}), key, {}).update(amounts)
    if needs.cpus and all(variable["name"] != "OMP_NUM_THREADS" for variable in container["env"]):
        threads = max(math.ceil(needs.cpus) // max(int(needs.gpus or 0), 1), 1)
        container["env"].append({"name": "OMP_NUM_THREADS", "value": str(threads)})


def _mount_checkpoints(spec: Manifest, container: Manifest, study: Study, folder: str) -> None:
    claim = KubernetesSettings.of(study).checkpoint_claim
    mounted = [
        str(mount.get("mountPath")).rstrip("/") + "/"
        for mount in container.get("volumeMounts") or ()
    ]
    if claim:
        # The kubelet makes the folder, and a trial sees no other trial's.
        inside = posixpath.join(*folder.split("/")[-2:])
        source = {"persistentVolumeClaim": {"claimName": claim}}
        _mount(spec, container, "hpt-checkpoints", source, folder, subPath=inside)
    elif not folder.startswith(tuple(mounted)):
        _mount(spec, container, "hpt-checkpoints", {"emptyDir": {}}, folder)


def _mount(
    spec: Manifest, container: Manifest, name: str, source: Manifest, path: str, **options: str
) -> None:
    volumes = ensure(spec, "volumes", [])
    claim = dig(source, "persistentVolumeClaim", "claimName")
    # A Pod that lists one claim as two volumes never starts.
    same = [v for v in volumes if claim and dig(v, "persistentVolumeClaim", "claimName") == claim]
    if not same:
        volumes.append({"name": name, **source})
    volume = same[0].get("name") if same else name
    ensure(container, "volumeMounts", []).append({"name": volume, "mountPath": path, **options})
