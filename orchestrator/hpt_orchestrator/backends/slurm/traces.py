"""A job's folder, from the orchestrator's side. It outlasts Slurm's memory of the job.

Beside the keeper's files (see node.py) it holds:

    submission  made before sbatch is called, and given the job's id if sbatch answers
    slurm.log   what Slurm itself and the keeper say, apart from the trial's log
    timed-out   the job met its time limit
"""

import contextlib
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from hpt import _spool
from hpt_orchestrator.backends.interface import LOG
from hpt_orchestrator.backends.local import keeper
from hpt_orchestrator.backends.slurm import node

SUBMISSION = "submission"
SLURM_LOG = "slurm.log"
TIMED_OUT = "timed-out"
_TAIL_BYTES = 4096


@dataclass(frozen=True)
class Start:
    job_id: str
    run: int
    time: float
    nodes: str


@dataclass(frozen=True)
class Result:
    run: int
    time: float
    exit_code: int | None
    preempted: bool
    """The keeper got SIGTERM, for whatever reason."""
    out_of_memory: bool


@dataclass(frozen=True)
class Traces:
    start: Start | None = None
    result: Result | None = None
    """Of the run that started last."""
    slurm_log: str = ""


_Record = TypeVar("_Record", Start, Result)


def is_prepared(folder: Path) -> bool:
    return (folder / keeper.JOB).exists()


def prepare(folder: Path, spec: dict[str, Any]) -> None:
    """Make the files that both sides use, since NFS remembers for a while that one was missing."""
    spool = folder / node.SPOOL
    spool.mkdir(parents=True, exist_ok=True)
    for path in (folder / LOG, folder / keeper.STOP, spool / _spool.RECORDS):
        path.touch()
    (spool / _spool.CONTROL).touch()
    draft = folder / f"{keeper.JOB}.draft"
    draft.touch(mode=0o600)  # It holds the study's `env`.
    draft.write_text(json.dumps(spec))
    draft.replace(folder / keeper.JOB)


def read(folder: Path) -> Traces:
    try:
        names = os.listdir(folder)  # Opening a folder makes NFS look at it afresh.
    except OSError:
        return Traces()
    result = _record(Result, folder / keeper.EXIT) if keeper.EXIT in names else None
    start = _record(Start, folder / node.START) if node.START in names else None
    said = _tail(folder / SLURM_LOG) if SLURM_LOG in names else ""
    return Traces(start, result if start and result and result.run == start.run else None, said)


def output_size(folder: Path) -> int:
    """Return how much the job has printed and reported."""
    size = 0
    for name in (LOG, f"{node.SPOOL}/{_spool.RECORDS}"):
        # NFS asks its server at an open, but may answer a stat from its cache for a minute.
        with contextlib.suppress(OSError), open(os.path.join(folder, name), "rb", 0) as file:
            size += file.seek(0, os.SEEK_END)
    return size


def submission(folder: Path) -> str | None:
    """Return the job's id, an empty one if sbatch gave none, or None if it was never called."""
    try:
        return (folder / SUBMISSION).read_text()
    except FileNotFoundError:
        return None


def order_stop(folder: Path, grace: float) -> None:
    """In place, since a node that has opened the file before may not notice a new one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / keeper.STOP).write_text(str(time.time() + grace))


def count_timeouts(folder: Path) -> int:
    """Note that this attempt met its time limit, and return how many of its trial's have."""
    with contextlib.suppress(OSError):
        (folder / TIMED_OUT).touch()
    return 1 + sum(found.parent != folder for found in folder.parent.glob(f"*/{TIMED_OUT}"))


def changed_since(folder: str, since: float) -> bool:
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                if os.lstat(os.path.join(parent, name)).st_ctime >= since:
                    return True
    return False


def _record(kind: type[_Record], path: Path) -> _Record | None:
    try:
        fields = json.loads(path.read_bytes())
        return kind(**{name: fields[name] for name in kind.__dataclass_fields__})
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _tail(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            stream.seek(max(stream.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            return stream.read(_TAIL_BYTES).decode(errors="replace").strip()
    except OSError:
        return ""
