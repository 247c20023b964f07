"""Starts one study under hpt or a peer, in a folder of its own, and ends all that it started."""

import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks.speed.installing import python_of

SCRIPTS = Path(__file__).with_name("scripts")
TUNERS = {
    "hpt": "hpt",
    "syne": "Syne Tune",
    "hypertune": "hypertune",
    "ray": "Ray Tune",
    "ray_reuse": "Ray Tune with `reuse_actors`",
    "optuna": "Optuna",
}
_PATIENCE_SECONDS = 600


class BenchmarkError(Exception):
    """A run did not do what was to be measured, so there is no figure."""


@dataclass(frozen=True)
class Plan:
    tuner: str
    trials: int = 1
    parallel: int = 1
    steps: int = 1
    step_seconds: float = 0.0
    judged_step: int | None = None
    """The first rung of successive halving. Without one there is no pruner."""

    def study(self) -> dict[str, Any]:
        """Return the study file that has hpt do this."""
        halving = {"name": "asha", "min_step": self.judged_step, "max_step": self.steps + 1}
        return {
            "name": "speed",
            "command": [sys.executable, str(SCRIPTS / "trial.py"), "{{args}}"],
            "parameters": {"x": {"min": 0.0, "max": 1.0}},
            "objective": {"metric": "loss", "goal": "minimize"},
            "sampler": "random",
            "trials": self.trials,
            "parallel": self.parallel,
            **({"pruner": {**halving, "reduction_factor": 3}} if self.judged_step else {}),
        }


def plain_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.startswith("HPT_")}


def wait_until_gone(pid: int) -> float:
    """Return the time at which a process ends, which the kernel tells without being polled."""
    with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid)) as process:
        if not select.select([process], [], [], _PATIENCE_SECONDS)[0]:
            raise BenchmarkError(f"Process {pid} did not end.")
    return time.monotonic()


@dataclass(frozen=True)
class Run:
    plan: Plan
    folder: Path
    process: "subprocess.Popen[bytes]"
    start_time: float

    def failure(self, what: str) -> BenchmarkError:
        output = (self.folder / "output").read_text(errors="replace")[-3000:]
        return BenchmarkError(f"{TUNERS[self.plan.tuner]} {what}. It printed:\n{output}")

    def until(self, condition: Callable[[], object], pause: float = 0.005) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            ended = self.process.poll() is not None
            if condition():
                return
            if ended or time.monotonic() > deadline:
                raise self.failure("ended too early" if ended else "stalled")
            time.sleep(pause)

    def published(self, name: str) -> Any:
        self.until((self.folder / name).exists)
        return json.loads((self.folder / name).read_text())

    def finish(self) -> float:
        """Return the seconds from the command's start to its exit."""
        seconds = wait_until_gone(self.process.pid) - self.start_time
        if self.process.wait():
            raise self.failure(f"exited with {self.process.returncode}")
        return seconds

    def finish_all_trials(self) -> float:
        """As `finish`, for a script that leaves a file at each trial's end."""
        seconds = self.finish()
        if (ended := len(list(self.folder.glob("*.end")))) != self.plan.trials:
            raise self.failure(f"ran {ended} trials, not {self.plan.trials}")
        return seconds

    def family(self) -> list[psutil.Process]:
        """Return the command's process, then its descendants."""
        command = psutil.Process(self.process.pid)
        return [command, *command.children(recursive=True)]


@contextlib.contextmanager
def running(
    plan: Plan,
    peers: Path | None = None,
    entry: str | None = None,
    study: Mapping[str, Any] | None = None,
    variables: Mapping[str, str] | None = None,
) -> Iterator[Run]:
    """`entry` names a function of scripts/peers.py, and `study` replaces hpt's study file."""
    with tempfile.TemporaryDirectory(prefix="s", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        environment = {
            **plain_environment(),
            "SPEED_PLAN": json.dumps({**asdict(plan), "folder": name}),
            "HOME": name,  # The peers keep state there.
            "OMP_NUM_THREADS": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "SYNETUNE_FOLDER": name,
            **(variables or {}),
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        if plan.tuner == "hpt":
            (folder / "study.yaml").write_text(json.dumps(study or plan.study()))
            command = [sys.executable, "-m", "hpt_orchestrator", "run", "study.yaml"]
        else:
            assert peers is not None
            environment["PYTHONPATH"] = str(SCRIPTS)  # Ray's workers import the loop.
            python = python_of(peers, plan.tuner)
            command = [str(python), str(SCRIPTS / "peers.py"), entry or plan.tuner]
        with (folder / "output").open("wb") as output:
            start_time = time.monotonic()
            process = subprocess.Popen(
                command,
                env=environment,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        run = Run(plan, folder, process, start_time)
        try:
            yield run
        finally:
            for member in run.family() if process.poll() is None else ():
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()
