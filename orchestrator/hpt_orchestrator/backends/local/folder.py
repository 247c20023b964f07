"""The orchestrator's view of a keeper's folder: what its files say, and how to end the job."""

import contextlib
import fcntl
import json
import os
import signal
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.backends.local import keeper
from hpt_orchestrator.backends.local.preload.inside.protocol import MARKER
from hpt_orchestrator.model.reasons import Cause, Reason

_LOST = Reason(
    Cause.LOST,
    "Its wrapper process left no result: it was killed, the machine restarted, or its folder was "
    "moved.",
)
_OUT_OF_MEMORY = Reason(
    Cause.OUT_OF_MEMORY,
    "The kernel killed it for lack of memory. Lower the batch size, the number of DataLoader "
    "workers or `parallel`.",
)
_PREEMPTED = Reason(Cause.PREEMPTED, "Something other than hpt sent SIGTERM to its job.")
_AWAITS_ROOM = Reason(
    Cause.UNSCHEDULABLE, "Its job has ended, but the disk is too full for the end of its log."
)


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}


def _keeper_lives(folder: Path) -> bool:
    try:
        with contextlib.suppress(FileNotFoundError), (folder / keeper.LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _processes(name: str) -> dict[int, list[str]]:
    """Return the command lines of a job's processes, its keeper's among them, by pid."""
    found = {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(MARKER) == name and process.status() != psutil.STATUS_ZOMBIE:
                found[pid] = process.cmdline()
    return found


def _keepers(processes: dict[int, list[str]]) -> dict[int, Path]:
    """Return their folders, by pid."""
    file = os.path.join("backends", "local", "keeper.py")
    return {
        pid: Path(line[-1]).resolve()
        for pid, line in processes.items()
        if line[1:] and line[-2].endswith(file)
    }


def _send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        # Not through psutil, whose check for a reused pid a step of the clock can mislead.
        with contextlib.suppress(OSError):
            os.kill(pid, number)


def kill_strays(folder: Path, name: str) -> bool:
    """Kill the job's processes that no keeper is left to end. Return whether there were any."""
    found = _processes(name)
    # A copy of a project has the same job names as the original, whose jobs are not ours to end.
    if any(map(_keeper_lives, set(_keepers(found).values()) - {folder.resolve()})):
        return False
    _send(found, signal.SIGKILL)
    return bool(found)


def stop_without_files(folder: Path, name: str, grace: float) -> None:
    """Stop a job whose folder is gone, or has no room to say when to kill it."""
    found = _processes(name)
    keepers = _keepers(found)
    if not keepers:
        _send(found, signal.SIGKILL)
    elif folder.resolve() in keepers.values():
        _send(keepers, signal.SIGTERM)
        if not grace:
            _send(found.keys() - keepers.keys(), signal.SIGKILL)


def _waits_for_room(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        return (folder / keeper.LOCK).stat().st_size > 0
    return False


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
        if _waits_for_room(folder):
            return JobStatus(Phase.UNKNOWN, _AWAITS_ROOM)
        return JobStatus(Phase.RUNNING, start_time=started)
    # Only on Linux can a keeper be sure that it has seen every descendant end.
    if (not result or sys.platform != "linux") and kill_strays(folder, name):
        return JobStatus(Phase.RUNNING, start_time=started)
    if not result:
        return JobStatus(Phase.ENDED, _LOST, start_time=started)
    reason = _PREEMPTED if result["preempted"] else None
    if result["out_of_memory"] and result["exit_code"] in (-signal.SIGKILL, 128 + signal.SIGKILL):
        reason = _OUT_OF_MEMORY
    return JobStatus(Phase.ENDED, reason, result["exit_code"], started, result["time"])


def stop(folder: Path, name: str, grace: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if keeper.claim(str(folder), 0):
        return  # No keeper had claimed the job, and now none can.
    try:
        keeper.write_atomically(str(folder / keeper.STOP), str(time.time() + grace))
    except OSError:
        stop_without_files(folder, name, grace)
    # On a shared disk the keeper may be another host's. It then finds the file by itself.
    if pid := keeper_here(folder):
        _send([pid], signal.SIGTERM)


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
