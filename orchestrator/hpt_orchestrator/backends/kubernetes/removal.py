"""Removes checkpoint folders, by a small Job that mounts their volume and then deletes itself."""

import uuid
from collections.abc import Sequence

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import labels, sample_job, volume_job
from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.resources import JOBS
from hpt_orchestrator.model.study import Study

_DEADLINE_SECONDS = 3600


def start(
    api: Api, namespace: str, study: Study, slug: str, sample: Job | None, folders: Sequence[str]
) -> None:
    """`sample` is any job of the study, for an image or a volume that holds a placeholder."""
    sample = sample or sample_job.make(study, slug, folders[0])
    found = volume_job.access(study, slug, namespace, sample)
    if found is not None and found.is_shared:
        name, marks = f"{slug}-discard-{uuid.uuid4().hex[:8]}", {labels.DISCARD: slug}
        command = ["rm", "-rf", "--", *folders]
        remover = volume_job.make(found, name, marks, "discard", command, _DEADLINE_SECONDS)
        api.request("POST", JOBS.path(namespace), remover)
