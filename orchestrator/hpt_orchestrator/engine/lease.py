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


def this_process() -> Owner:
    return Owner(socket.gethostname(), _pid_space(), os.getpid(), psutil.Process().create_time())


def has_live_owner(study: StoredStudy) -> bool:
    """Ask the kernel where we can, so that a restart after kill -9 need not wait for an expiry."""
    owner = study.owner
    if owner is None:
        return False
    if owner.pid_space == _pid_space():
        try:
            process = psutil.Process(owner.pid)
            same = abs(process.create_time() - owner.started) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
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
        self._held: dict[Lease, Callable[[], None]] = {}
        self._time = time.monotonic()
        self._task = Task(timers, "leases", self._renew)

    @contextlib.contextmanager
    def renewing(self, lease: Lease, on_failure: Callable[[], None]) -> Iterator[None]:
        """`on_failure` is called when a renewal fails. The study's own commit then tells why."""
        self._held[lease] = on_failure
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
        for lease in held.keys() - renewed:
            held[lease]()
        return RENEW_SECONDS
