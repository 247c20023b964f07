"""Starts the keepers of a study's jobs: as new processes, or through a parent that preloads."""

import contextlib
import os
import select
import subprocess
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from hpt_orchestrator.backends.interface import LOG, Job, JobStatus, Phase
from hpt_orchestrator.backends.local import keeper
from hpt_orchestrator.backends.local.preload.inside.protocol import STARTED, Refusal
from hpt_orchestrator.backends.local.preload.parents import Asked, Parents
from hpt_orchestrator.model.reasons import Cause, Reason

_IMPORTING = Reason(Cause.QUEUED, "Its packages are being imported, once for all trials.")


class Process(Protocol):
    """A job's keeper."""

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class Starter:
    def __init__(self, preload: bool | Sequence[str]) -> None:
        listed = None if isinstance(preload, bool) else preload
        self._parents = Parents(listed) if preload else None
        self._lock = threading.Lock()
        self._forks: dict[str, _Fork] = {}

    def start(self, job: Job, env: Mapping[str, str], held: Sequence[int] = ()) -> Process:
        """The job inherits the descriptors in `held`, and the caller may then close its own."""
        if self._parents is None:
            return _spawn(job, env, held)
        with self._lock:
            fork = self._forks[job.name] = _Fork(self._parents, self._lock, job, env, held)
        return fork

    def annotate(self, job: Job, status: JobStatus | None) -> JobStatus | None:
        """Add what preload has to say, and learn from a job that has ended."""
        if self._parents is None or status is None:
            return status
        with self._lock:
            fork = self._forks.get(job.name)
            if fork and status.phase is Phase.ENDED:
                self._parents.learn_from(job.folder)
                del self._forks[job.name]
            elif fork and status.phase is Phase.UNKNOWN and fork.awaits_imports:
                status = replace(status, reason=_IMPORTING)
            return replace(status, warning=self._parents.warning or status.warning)

    def close(self) -> None:
        if self._parents is not None:
            with self._lock:
                self._parents.close()
            for fork in self._forks.values():
                fork.poll()  # One that was still waiting starts as usual.


def _spawn(job: Job, env: Mapping[str, str], held: Sequence[int]) -> Process:
    with (job.folder / LOG).open("ab") as log:
        return subprocess.Popen(
            keeper.command(str(job.folder)),
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=held,
            start_new_session=True,
        )


class _Fork:
    """A keeper that a parent is to fork. If none does, it is started as usual.

    It is not our child, so its end shows as the end of the pipe that the parent answers on.
    """

    def __init__(
        self,
        parents: Parents,
        lock: threading.Lock,
        job: Job,
        env: Mapping[str, str],
        held: Sequence[int],
    ) -> None:
        self._parents, self._lock, self._job, self._env = parents, lock, job, env
        self._held = [os.dup(descriptor) for descriptor in held]
        self._asked: Asked | None = None
        self._is_started = False
        self._spawned: Process | None = None
        self._ask()

    @property
    def awaits_imports(self) -> bool:
        return self._asked is not None and not self._asked.parent.has_answered

    def poll(self) -> int | None:
        with self._lock:
            # If even an ordinary start fails, it has ended with no claim, and so counts as lost.
            with contextlib.suppress(OSError):
                self._read_answer()
            return self._spawned.poll() if self._spawned else None if self._asked else 0

    def wait(self) -> int:
        while (code := self.poll()) is None:
            with self._lock:
                answer = self._asked and os.dup(
                    self._asked.answer
                )  # `poll` may close the original.
            if answer:
                ready = select.poll()
                ready.register(answer, select.POLLIN)
                ready.poll()
                os.close(answer)
            elif self._spawned:
                return self._spawned.wait()
        return code

    def _ask(self) -> None:
        try:
            with contextlib.suppress(OSError), (self._job.folder / LOG).open("ab") as log:
                self._asked = self._parents.ask(self._job, self._env, log.fileno(), self._held)
            if self._asked is None:
                self._spawned = _spawn(self._job, self._env, self._held)
        finally:
            if self._asked is None:
                self._let_go()

    def _read_answer(self) -> None:
        while (asked := self._asked) is not None:
            try:
                answer = os.read(asked.answer, 1 << 16)
            except BlockingIOError:
                return
            if answer == STARTED:
                self._is_started = True
                self._parents.forked(asked.parent)
                self._let_go()
                continue
            os.close(asked.answer)
            self._asked = None
            if not self._is_started:
                self._parents.refused(asked, Refusal.decode(answer) if answer else None)
                self._ask()

    def _let_go(self) -> None:
        while self._held:
            os.close(self._held.pop())
