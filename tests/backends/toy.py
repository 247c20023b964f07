"""A whole back end in one module. Its jobs are child processes, and end with the orchestrator."""

import os
import shlex
import subprocess
from dataclasses import dataclass

from pydantic import Field

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt_orchestrator.backends.interface import LOG, JobStatus, Phase
from hpt_orchestrator.backends.registry import Row
from hpt_orchestrator.backends.settings import BackendBlock, Settings
from hpt_orchestrator.backends.shared_disk import PORTS, SharedDisk
from hpt_orchestrator.model.records import Placement

ROW = Row("tests.backends.toy:ToySettings", "tests.backends.toy:ToyBackend", shares_files=True)


class ToyBlock(BackendBlock):
    summary = "Settings for toy trials."

    colour: str | None = Field(None, description="Each job gets it as TOY_COLOUR.")


@dataclass(frozen=True)
class ToySettings(Settings):
    block = ToyBlock

    colour: str = "plain"

    def check_runnable(self, document, resources):
        if resources.gpus:
            raise document.error(("resources", "gpus"), "a toy has none. Remove it.")


class ToyBackend(SharedDisk):
    def __init__(self, study, context, backends):
        super().__init__(study, context)
        self._settings = ToySettings.of(study)
        self._processes = {}

    def check(self):
        return []

    def pin(self):
        return {}

    def default_parallel(self):
        return 1

    def adopt(self, jobs):
        """An earlier orchestrator left none."""

    def reserve(self, name):
        return Placement(PORTS[0])

    def describe(self, job):
        return f"TOY_COLOUR={self._settings.colour} {shlex.join(job.attempt.launch.argv)}"

    def launch(self, job):
        if job.name in self._processes:
            return
        self._make_folders(job)
        launch = job.attempt.launch
        ours = {TRIAL_VARIABLE: job.trial_variable, TOKEN_VARIABLE: job.token}
        env = {**os.environ, **launch.env, **ours, "TOY_COLOUR": self._settings.colour}
        with (job.folder / LOG).open("ab") as log:
            self._processes[job.name] = subprocess.Popen(
                launch.argv, cwd=launch.workdir, env=env, stdout=log, stderr=log
            )

    def status(self, job):
        if job.name not in self._processes:
            return None
        code = self._processes[job.name].poll()
        return JobStatus(Phase.RUNNING if code is None else Phase.ENDED, exit_code=code)

    def stop(self, job, grace):
        if job.name in self._processes:
            self._processes[job.name].kill()

    def release(self, job):
        self._processes.pop(job.name, None)

    def close(self):
        for process in self._processes.values():
            process.kill()
            process.wait()
