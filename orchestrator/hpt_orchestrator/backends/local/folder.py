"""The orchestrator's view of a keeper's folder: what its files say, and how to end the job."""

import contextlib
import fcntl
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.backends.local import keeper
from hpt_orchestrator.model.reasons import Cause, Reason

MARKER = "HPT_JOB"
"""Names the job in its processes' environment, to find them when no keeper can."""

_LOST = Reason(
    Cause.LOST,
    "Its keeper process died before the job ended: it was killed, or the machine restarted.",
)
_OUT_OF_MEMORY = Reason(
    Cause.OUT_OF_MEMORY,
    "The kernel killed it for lack of memory. Lower the batch size, the number of DataLoader "
    "workers or `parallel`.",
)
_PREEMPTED = Reason(Cause.PREEMPTED, "Something other than hpt sent SIGTERM to its job.")


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}


def _keeper_lives(folder: Path) -> bool:
    try:
        with (folder / keeper.LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    return False


def kill_strays(name: str) -> bool:
    """Kill the job's processes that no keeper is left to end. Return whether there were any."""
    found = False
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARKER) == name and process.status() != psutil.STATUS_ZOMBIE:
                process.kill()
                found = True
    return found


def read_status(folder: Path, name: str) -> JobStatus | None:
    try:
        claimed = (folder / keeper.CLAIM).stat().st_mtime
    except OSError:
        return None
    # In this order: the keeper writes its result, then dies.
    alive = _keeper_lives(folder)
    result = _read(folder / keeper.EXIT)
    started = _read(folder / keeper.CLAIM).get("time") or claimed
    if alive and not result:
        return JobStatus(Phase.RUNNING, start_time=started)
    # Only on Linux can a keeper be sure that it has seen every descendant end.
    if (not result or sys.platform != "linux") and kill_strays(name):
        return JobStatus(Phase.RUNNING, start_time=started)
    if not result:
        return JobStatus(Phase.ENDED, _LOST, start_time=started)
    reason = _PREEMPTED if result["preempted"] else None
    if result["out_of_memory"] and result["exit_code"] in (-signal.SIGKILL, 128 + signal.SIGKILL):
        reason = _OUT_OF_MEMORY
    return JobStatus(Phase.ENDED, reason, result["exit_code"], started, result["time"])


def stop(folder: Path, grace: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if keeper.claim(str(folder), 0):
        return  # No keeper had claimed the job, and now none can.
    with contextlib.suppress(OSError):  # On a full disk the signal alone gives the usual grace.
        keeper.write_atomically(str(folder / keeper.STOP), str(time.time() + grace))
    # On a shared disk the keeper may be another host's. It then finds the file by itself.
    if pid := keeper_here(folder):
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGTERM)


def keeper_here(folder: Path) -> int | None:
    """Return the keeper's pid, if it lives on this machine."""
    pid: int | None = _read(folder / keeper.CLAIM).get("pid")
    with contextlib.suppress(psutil.Error, OSError):
        if pid and _keeper_lives(folder) and str(folder) in psutil.Process(pid).cmdline():
            return pid
    return None


def wait_for_keeper(folder: Path) -> None:
    with contextlib.suppress(OSError), (folder / keeper.LOCK).open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
