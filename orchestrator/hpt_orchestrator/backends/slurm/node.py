"""The keeper of a Slurm job: the process that the batch script becomes.

It is run as `python -S -I node.py FOLDER SDK_PARENT`. It shares the local keeper's files, but for
the lock, since Slurm knows whether a job lives. Others in FOLDER are:

    claim       names the one Slurm job that may run this attempt, however often it is requeued
    start.json  which run of that job has begun, when and where
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time

if __name__ == "__main__":
    sys.path += [os.path.abspath(os.path.join(__file__, *[os.pardir] * 4)), sys.argv[2]]

from hpt._environment import TRIAL_VARIABLE
from hpt_orchestrator.backends.local import keeper
from hpt_orchestrator.backends.slurm.spool_copier import SpoolCopier

START = "start.json"
SPOOL = "spool/job"
# Slurm signals a job's processes one by one, so ours may come after the script has exited.
_MOMENT_FOR_SIGNAL = 0.1


class _SlurmKept(keeper.Kept):
    # Some sites know a job's processes only by their group.
    own_group = False

    def look(self, terminated: bool) -> bool:
        # Slurm has signalled every process itself, and the grace that follows is the site's.
        self.result["preempted"] = preempted = self.result["preempted"] or terminated
        left = super().look(False)
        self.result["preempted"] = preempted
        return left

    def terminate(self) -> None:
        if self._runs_srun():
            # SIGTERM to srun would kill its tasks with no grace.
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                command = ["scancel", "--signal=TERM", os.environ["SLURM_JOB_ID"]]
                subprocess.run(command, timeout=10, check=False)
        elif not self.result["preempted"]:
            super().terminate()

    def _runs_srun(self) -> bool:
        with contextlib.suppress(OSError), open(f"/proc/{self.main}/comm") as name:
            return name.read() == "srun\n"
        return False


def _may_run(folder: str, job_id: str) -> bool:
    if keeper.ordered_kill_time(folder) is not None:
        return False
    if keeper.claim(folder, job_id):
        return True
    with contextlib.suppress(ValueError), open(os.path.join(folder, keeper.CLAIM)) as claim:
        return bool(json.load(claim)["pid"] == job_id)
    return False


def keep(folder: str) -> int:
    """Return the exit status, so that Slurm's own records show how the trial ended."""
    wake = keeper.listen()
    job_id, run = os.environ["SLURM_JOB_ID"], int(os.environ.get("SLURM_RESTART_COUNT", 0))
    os.listdir(folder)  # Refreshes this node's NFS cache, which may date from an earlier run.
    with open(os.path.join(folder, keeper.JOB)) as stream:
        spec = json.load(stream)
    if not _may_run(folder, job_id):
        return 0
    copier = SpoolCopier(os.path.join(folder, SPOOL))
    variables = spec.pop("variables")
    trial = {
        **json.loads(variables[TRIAL_VARIABLE]),
        "spool_dir": copier.spool_dir,
        "ferried": True,
    }
    if int(os.environ.get("SLURM_JOB_NUM_NODES", 1)) > 1:
        os.environ.update(dict.fromkeys(("MASTER_ADDR", "PET_MASTER_ADDR"), socket.gethostname()))
    os.environ["PET_NNODES"] = os.environ.get("SLURM_JOB_NUM_NODES", "1")
    os.environ.update({**variables, TRIAL_VARIABLE: json.dumps(trial)})
    nodes = os.environ.get("SLURM_JOB_NODELIST", "")
    start = {"job_id": job_id, "run": run, "time": time.time(), "nodes": nodes}
    keeper.write_atomically(os.path.join(folder, START), json.dumps(start))

    job = _SlurmKept(folder, **spec)
    for number in (signal.SIGUSR1, signal.SIGUSR2):  # As from sbatch --signal=B:USR1@60.
        signal.signal(number, lambda number, _: keeper.signal_descendants(number))
    copier.start()
    keeper.watch(job, wake)
    copier.finish()
    time.sleep(_MOMENT_FOR_SIGNAL)
    os.set_blocking(wake, False)
    with contextlib.suppress(BlockingIOError):
        job.look(signal.SIGTERM in os.read(wake, 4096))
    job.record(run=run)
    code = job.result["exit_code"] or 0
    if keeper.ordered_kill_time(folder) is not None:
        return 0  # A pruned trial is no failure to send mail about.
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1]))
