"""`checkpoints`, and the keys that depend on a trial's folder outlasting its job."""

import posixpath
from typing import Any

from pydantic import Field

from hpt_orchestrator.backends import registry
from hpt_orchestrator.model.errors import NoObjectiveError
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.spec.document import Document, shown
from hpt_orchestrator.spec.fields import Block

KEY = ("checkpoints",)


class CheckpointsBlock(Block):
    dir: str | None = Field(
        None,
        description="Each trial gets a folder below this one. By default, in the state folder.",
    )
    keep: Any = Field(
        "all", description="Keep all folders, or only those of the best so many points."
    )


def read_checkpoints(document: Document, value: Any, has_objective: bool) -> dict[str, Any]:
    block = document.parse(CheckpointsBlock, KEY, value or {})
    if "{{" in (block.dir or "") or "\0" in (block.dir or ""):
        raise document.error(
            (*KEY, "dir"), "takes a plain path. Each trial gets a folder of its own below it."
        )
    if block.keep in ("all", None):
        return {"dir": block.dir}
    if type(block.keep) is not int or block.keep < 0:
        raise document.error(
            (*KEY, "keep"), f"must be all, or a number such as 3, but it is {shown(block.keep)}."
        )
    if not has_objective:
        raise document.error(
            (*KEY, "keep"), "needs an objective to rank by. Add one, or use all.", NoObjectiveError
        )
    return {"dir": block.dir, "keep": block.keep}


def check_lasting(document: Document, study: Study) -> None:
    if not (study.pruner and study.pruner.pause) or (study.needs and study.has_lasting_checkpoints):
        return
    # A folder that is stated but on no volume would start each paused trial from nothing.
    folder = posixpath.join(study.checkpoints_dir or "", "study", "trial-0")
    if not (study.has_lasting_checkpoints and study.folder_lasts(folder)):
        key = registry.row(study.backend).settings_type.checkpoint_key
        claim = f"{key}, or " if key else ""
        where = "a folder that every node mounts"
        if study.checkpoints_dir:
            where = f"a volume that the job mounts, as {study.checkpoints_dir} is on none"
        raise document.error(
            ("pruner", "pause"),
            f"needs a checkpoint folder that outlasts a {study.backend} job. Set {claim}"
            f"checkpoints.dir to {where}; or remove pause.",
        )
