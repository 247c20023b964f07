"""Checks, before a study starts, that the cluster will allow its jobs."""

import math

from hpt_orchestrator.backends.kubernetes import discovery, trainer_check
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.backends.kubernetes.job_objects import GPU
from hpt_orchestrator.backends.kubernetes.kinds.train_job import TrainJob
from hpt_orchestrator.backends.kubernetes.resources import (
    CONFIG_MAPS,
    EVENTS,
    JOBS,
    NODES,
    PODS,
    Resource,
)
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.errors import InputError, UnavailableError
from hpt_orchestrator.model.nested_data import dig
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import listing

_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews")


def check(api: Api, namespace: str, study: Study) -> list[str]:
    """Raise if no trial could run; return warnings."""
    api.connect()
    settings = KubernetesSettings.of(study)
    kind = settings.job_kind
    try:
        lacking = [
            f"{verb} {'/'.join(filter(None, (resource.plural, part)))}"
            for resource, part, verb in _rights(study)
            if not _may(api, namespace, resource, part, verb)
        ]
        # Nobody is given rights to a kind that the cluster lacks, so that is the better answer.
        if not (discovery.serves(api, kind) if lacking else _lists(api, namespace, kind.resource)):
            raise InputError(discovery.missing(api, kind, bool(settings.template)))
    except ApiError as error:
        raise UnavailableError(f"{error}. Check that `kubectl get pods` works.") from None
    if lacking:
        raise InputError(
            f"RBAC does not let hpt {listing(lacking)} in namespace {namespace}. "
            "Have those rights granted, or change kubernetes.namespace."
        )
    if isinstance(kind, TrainJob):
        trainer_check.check(api, namespace, study)
    return [*kind.cautions(), *_gpu_warnings(api, study)]


def _rights(study: Study) -> list[tuple[Resource, str, str]]:
    jobs = KubernetesSettings.of(study).job_kind.resource
    needed = [
        *((jobs, "", verb) for verb in ("create", "get", "list", "watch", "delete")),
        *((PODS, "", verb) for verb in ("list", "watch", "delete")),
        (PODS, "log", "get"),
        *((EVENTS, "", verb) for verb in ("list", "watch")),
    ]
    if study.checkpoints_kept is not None and jobs != JOBS:
        needed.append((JOBS, "", "create"))  # A Job removes the checkpoints that are not kept.
    if study.upload_folder is not None:
        needed += [(CONFIG_MAPS, "", verb) for verb in ("create", "patch", "delete")]
    elif study.config is not None:
        needed.append((CONFIG_MAPS, "", "create"))
    return needed


def _lists(api: Api, namespace: str, resource: Resource) -> bool:
    return api.if_found("GET", resource.path(namespace), limit=1) is not None


def _may(api: Api, namespace: str, resource: Resource, part: str, verb: str) -> bool:
    action = {
        "namespace": namespace,
        "group": resource.group,
        "resource": resource.plural,
        "subresource": part,
        "verb": verb,
    }
    review = api.request("POST", _REVIEWS.path(None), {"spec": {"resourceAttributes": action}})
    return bool(review["status"]["allowed"])


def _gpu_warnings(api: Api, study: Study) -> list[str]:
    """Only a warning, since an autoscaler may add a larger node."""
    resource = KubernetesSettings.of(study).gpu_resource or GPU
    wanted = math.ceil(study.resources.gpus or 0)
    try:
        nodes = api.request("GET", NODES.path(None), resourceVersion=0)["items"] if wanted else []
    except ApiError:
        return []  # Most users may not list nodes.
    amounts = [str(dig(node, "status", "allocatable", resource) or 0) for node in nodes]
    if not nodes or any(not amount.isdecimal() or int(amount) >= wanted for amount in amounts):
        return []
    return [
        f"A trial asks for {wanted} {resource} on a node, but the largest has "
        f"{max(map(int, amounts))}. Trials will wait until a larger one is added."
    ]
