"""Starts the keepers of a study's jobs: as new processes, or through a parent that preloads."""

import contextlib
import os
import select
import subprocess
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from hpt_orchestrator.backends.interface import LOG, Job, JobStatus, Phase
from hpt_orchestrator.backends.local import keeper
from hpt_orchestrator.backends.local.preload.inside.protocol import Refusal
from hpt_orchestrator.backends.local.preload.parents import Asked, Parents
from hpt_orchestrator.model.reasons import Cause, Reason

_IMPORTING = Reason(Cause.QUEUED, "Its packages are being imported, once for all trials.")
_LONGEST_ANSWER = 1 << 16


class Process(Protocol):
    """A job's keeper."""

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class _Fork:
    """A keeper that a parent is asked to fork. It is not our child, but it holds a pipe open."""

    def __init__(self, job: Job, asked: Asked) -> None:
        self.job, self.asked = job, asked
        weakref.finalize(self, os.close, asked.answer)  # Another thread may be waiting on it.

    def poll(self) -> int | None:
        return 0 if self._has_hung_up(0) else None

    def wait(self) -> int:
        self._has_hung_up(None)
        return 0

    def refusal(self) -> Refusal | None:
        answer = os.read(self.asked.answer, _LONGEST_ANSWER)
        return Refusal.decode(answer) if answer else None

    def _has_hung_up(self, milliseconds: int | None) -> bool:
        pipe = select.poll()
        pipe.register(self.asked.answer, select.POLLHUP)
        return bool(pipe.poll(milliseconds))


class Starter:
    def __init__(self, preload: bool | Sequence[str]) -> None:
        listed = None if isinstance(preload, bool) else preload
        self._parents = Parents(listed) if preload else None
        self._forks: dict[str, _Fork] = {}

    def start(self, job: Job, env: Mapping[str, str], held: Sequence[int] = ()) -> Process:
        """The job inherits the descriptors in `held`, and the caller may then close its own."""
        with (job.folder / LOG).open("ab") as log:
            with contextlib.suppress(OSError):  # An ordinary start needs less, and may still work.
                if self._parents and (asked := self._parents.ask(job, env, log.fileno(), held)):
                    self._forks[job.name] = _Fork(job, asked)
                    return self._forks[job.name]
            return subprocess.Popen(
                keeper.command(str(job.folder)),
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=held,
                start_new_session=True,
            )

    def was_refused(self, job: Job) -> bool:
        """Ask this of a start that ended with no claim. If it was, another start will differ."""
        if self._parents is None or (fork := self._forks.pop(job.name, None)) is None:
            return False
        self._parents.refused(fork.asked, fork.refusal())
        return True

    def annotate(self, job: Job, status: JobStatus) -> JobStatus:
        """Add what preload has to say, and learn from a job that has ended."""
        if self._parents is None:
            return status
        if fork := self._forks.get(job.name):
            if status.start_time is not None:
                self._parents.forked(fork.asked.parent)
            elif status.phase is Phase.UNKNOWN and not fork.asked.parent.has_answered:
                status = replace(status, reason=_IMPORTING)
            if status.phase is Phase.ENDED:
                self._parents.learn_from(job.folder)
                del self._forks[job.name]
        return replace(status, warning=self._parents.warning)

    def close(self) -> list[Job]:
        """Return the jobs that still waited for a parent. They can now be started as usual."""
        if self._parents is not None:
            self._parents.close()
        forks, self._forks = self._forks.values(), {}
        return [fork.job for fork in forks if not (fork.job.folder / keeper.CLAIM).exists()]
