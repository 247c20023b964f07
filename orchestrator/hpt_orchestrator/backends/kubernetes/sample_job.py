"""A job like a study's first, for when hpt needs a manifest and has no trial at hand."""

from pathlib import Path

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes.kinds.interface import PORT
from hpt_orchestrator.model.placeholders import Values, launch_for
from hpt_orchestrator.model.records import Attempt, Code, Placement, Trial
from hpt_orchestrator.model.study import Study


def make(study: Study, slug: str, checkpoint_dir: str, like: Trial | None = None) -> Job:
    """Its values need not make a point of the space, since it is never run.

    It has the number and the values of a trial that it is to be `like`.
    """
    space = study.space
    params = {one.name: one.domain.value_at(0) for one in space.parameters}
    params |= next(iter(space.points), {})
    params = {**dict.fromkeys(space.names, 1), **(space.complete(params) or params)}
    values = Values(
        {**params, **space.repeats[0], **(like.params if like else {})},
        like.number if like else 0,
        checkpoint_dir=checkpoint_dir,
        port=PORT + 1,
        declared=space.names,
        arg_shapes=space.arg_shapes,
    )
    name, launch = f"{slug}-0-0", launch_for(study, values)
    attempt = Attempt(0, 0, name, study.backend, launch, Placement(values.port), Code(), 0.0)
    return Job(attempt, Path(), values, "", "")
