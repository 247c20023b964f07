"""Looks at the test cluster, and disturbs it, with Slurm's own commands."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import psutil

from tests.support.waiting import wait_for


def call(*command):
    return subprocess.run(
        command, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL
    ).stdout.strip()


def jobs(project, states="all"):
    """Return the name by id of each of the project's jobs that Slurm remembers."""
    rows = (
        line.split("|") for line in call("squeue", "-h", "-t", states, "-o", "%i|%j|%Z").split()
    )
    return {id_: name for id_, name, folder in rows if project.folder in Path(folder).parents}


def submitted(project):
    """Return the name of every job that the project ever got, from the controller's own log."""
    log = Path(os.environ["SLURM_CONF"]).with_name("completed.log")
    wait_for(lambda: not jobs(project, "pending,running,completing"), pause=0.2)
    rows = [
        dict(w.partition("=")[::2] for w in line.split()) for line in log.read_text().splitlines()
    ]
    ours = (row for row in rows if project.folder in Path(row["WorkDir"]).parents)
    return sorted({row["JobId"]: row["Name"] for row in ours}.values())


@contextlib.contextmanager
def frozen_controller():
    first = int(Path(os.environ["SLURM_CONF"]).with_name("pid").read_text().split()[0])
    controller = next(p for p in psutil.Process(first).children() if p.name() == "slurmctld")
    controller.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        controller.send_signal(signal.SIGCONT)
