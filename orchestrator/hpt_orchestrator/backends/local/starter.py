"""Starts the keepers of a study's jobs."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Protocol

from hpt_orchestrator.backends.interface import LOG, Job, JobStatus
from hpt_orchestrator.backends.local import keeper


class Process(Protocol):
    """A job's keeper."""

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class Starter:
    def __init__(self, preload: bool | Sequence[str]) -> None:
        self._preload = preload

    def start(self, job: Job, env: Mapping[str, str], held: Sequence[int] = ()) -> Process:
        """The job inherits the descriptors in `held`, and the caller may then close its own."""
        with (job.folder / LOG).open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-S", "-I", keeper.__file__, str(job.folder)],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=held,
                start_new_session=True,
            )

    def annotate(self, job: Job, status: JobStatus | None) -> JobStatus | None:
        return status

    def close(self) -> None:
        pass
