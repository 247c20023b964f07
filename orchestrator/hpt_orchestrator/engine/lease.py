"""Whether a study's owner is alive, and how an owner shows that it is."""

import contextlib
import math
import os
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from hpt_orchestrator.engine.tasks import Task, Timers
from hpt_orchestrator.model import addresses
from hpt_orchestrator.model.records import Lease, Owner, StoredStudy, StudyState
from hpt_orchestrator.store.store import Store

RENEW_SECONDS = 3.0
EXPIRY_SECONDS = 20.0


def _pid_space() -> str:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()}/{boot}/{os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return socket.gethostname()


def _start_ticks(pid: int) -> int | None:
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    except (OSError, IndexError):
        return None


def this_process() -> Owner:
    pid, started = os.getpid(), psutil.Process().create_time()
    return Owner(socket.gethostname(), _pid_space(), pid, started, _start_ticks(pid))


def _is_owner(process: psutil.Process, study: StoredStudy, owner: Owner) -> bool:
    """Tell the owner from a later process with its pid."""
    if owner.ticks is not None:
        return _start_ticks(owner.pid) == owner.ticks
    # An earlier release stored only a date, which on Linux moves with each step of the clock. So if
    # this is the owner, `step` is how far the clock has moved, perhaps since the last renewal.
    step, age = process.create_time() - owner.started, time.time() - study.owner_time
    return abs(step) < 2 or min(abs(age), abs(age - step)) < EXPIRY_SECONDS


def has_live_owner(study: StoredStudy) -> bool:
    """Ask the kernel where we can, so that a restart after kill -9 need not wait for an expiry."""
    owner = study.owner
    if owner is None:
        return False
    if owner.pid_space == _pid_space():
        try:
            process = psutil.Process(owner.pid)
            return process.status() != psutil.STATUS_ZOMBIE and _is_owner(process, study, owner)
        except psutil.NoSuchProcess:
            # With hidepid, another user's process only seems gone.
            if not psutil.pid_exists(owner.pid):
                return False
        except psutil.AccessDenied:
            pass
    return time.time() - study.owner_time < EXPIRY_SECONDS


def owner_address(study: StoredStudy) -> str:
    """Return where to ask a study's owner, or nothing if none can be asked from here."""
    if study.owner is None or not study.address or not has_live_owner(study):
        return ""
    here = study.owner.host == socket.gethostname()
    if not here and addresses.is_loopback(study.address):
        return ""  # The address is loopback on another machine, such as a login node.
    return addresses.dialable(study.address, "127.0.0.1" if here else study.owner.host)


def shown_state(study: StoredStudy) -> StudyState:
    if study.record.state is StudyState.RUNNING and not has_live_owner(study):
        return StudyState.INTERRUPTED
    return study.record.state


class Renewals:
    """Renews all of an orchestrator's leases in one write, whatever its studies are doing."""

    def __init__(self, store: Store, timers: Timers) -> None:
        self._store = store
        self._held: dict[Lease, Callable[[bool], None]] = {}
        self._time = time.monotonic()
        self._task = Task(timers, "leases", self._renew)

    @contextlib.contextmanager
    def renewing(self, lease: Lease, after_each: Callable[[bool], None]) -> Iterator[None]:
        """`after_each` is told whether a renewal worked. If not, the study's commit tells why."""
        self._held[lease] = after_each
        self._task.wake()
        try:
            yield
        finally:
            del self._held[lease]

    def _renew(self) -> float:
        if not (held := self._held.copy()):
            return math.inf
        if (rest := self._time + RENEW_SECONDS - time.monotonic()) > 0:
            return rest
        self._time = time.monotonic()
        try:
            renewed = self._store.renew(held.keys())
        except Exception:
            renewed = set()
        for lease, after_each in held.items():
            after_each(lease in renewed)
        return RENEW_SECONDS
