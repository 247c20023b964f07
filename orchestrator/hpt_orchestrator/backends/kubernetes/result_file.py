"""How a job ended, kept in its folder, since the job is deleted before the store is told."""

import json
from dataclasses import asdict
from pathlib import Path

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.model.reasons import Cause, Reason

_NAME = "result.json"


def write(folder: Path, result: JobStatus) -> None:
    draft = folder / f"{_NAME}.new"
    draft.write_text(json.dumps({**asdict(result), "phase": None}))
    draft.replace(folder / _NAME)


def read(folder: Path) -> JobStatus | None:
    try:
        saved = json.loads((folder / _NAME).read_text())
    except (OSError, ValueError):
        return None
    reason = saved["reason"] and Reason(Cause(saved["reason"]["code"]), saved["reason"]["message"])
    return JobStatus(**{**saved, "phase": Phase.ENDED, "reason": reason})
