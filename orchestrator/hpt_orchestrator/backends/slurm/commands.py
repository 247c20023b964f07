"""Calls Slurm's own commands, and reads what they say."""

import os
import re
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt_orchestrator.backends.local import environment

_TIMEOUT_SECONDS = 60.0
_FIELDS = ("JobID", "State", "RestartCnt", "StartTime", "Name", "Reason")
_FINAL = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY"),
    *("PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE"),
}
_SILENCE = re.compile(
    "timed out|unable to contact|zero bytes|connection (refused|reset|failure)|communication"
    "|not connected|temporarily|standby|protocol authentication|unexpected message|munge",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"(QOS|Assoc)\w*Submit|MaxSubmit|partition not available \(inactive or drain")
_MISTAKE = re.compile("invalid|unrecognized|ambiguous|argument|satisfied", re.IGNORECASE)
_POLICY = re.compile(r"\b(QOS|Assoc|Max)[A-Z]\w+")
_FINDS_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT")
# Only sbatch reads the second, and the first wins.
_NAME_CLUSTER = ("SLURM_CLUSTERS", "SBATCH_CLUSTERS")
_WITHHELD = (
    *(TRIAL_VARIABLE, TOKEN_VARIABLE, "CUDA_VISIBLE_DEVICES", *_NAME_CLUSTER),
    *("SBATCH_ARRAY_INX", "SBATCH_WAIT", "SBATCH_ERROR", "SQUEUE_", "SCANCEL_", "SINFO_"),
)


class SlurmError(Exception):
    """A command failed. The message is Slurm's own."""


class RefusedError(SlurmError):
    """Asking again would not help."""


class MistakeError(RefusedError):
    """The options are wrong. Other refusals may be temporary, as when suitable nodes are down."""


class LimitError(SlurmError):
    """Slurm takes no more jobs for now."""


class SilenceError(SlurmError):
    """The controller did not answer, and may have done what was asked all the same."""


@dataclass(frozen=True)
class Row:
    """A job, as squeue shows it."""

    job_id: str
    state: str
    run: int = 0
    """How often it has been requeued."""
    start_time: float | None = None
    """Expected, while it is pending."""
    name: str = ""
    reason: str = ""

    @property
    def ended(self) -> bool:
        return self.state in _FINAL


def exported_clusters() -> str:
    """Return where the user's own sbatch would send a job. Empty is this machine's cluster."""
    return next(filter(None, map(os.environ.get, _NAME_CLUSTER)), "")


def _variables(cluster: str) -> dict[str, str]:
    """Return the environment of Slurm's commands, which jobs inherit."""
    # Inside a job, its own SLURM_MEM_PER_CPU and the like would be taken for the trial's.
    withheld = (*_WITHHELD, "SLURM_", "SRUN_") if "SLURM_JOB_ID" in os.environ else _WITHHELD
    return {
        name: value
        for name, value in environment.inherited().items()
        if name in _FINDS_CLUSTER or not name.startswith(withheld)
    } | ({"SLURM_CLUSTERS": cluster} if cluster else {})


def error_for(stderr: str) -> SlurmError:
    lines = (re.sub(r"^\w+: (error: |fatal: )?", "", line).strip() for line in stderr.splitlines())
    said = "; ".join(line.rstrip(".") for line in lines if line and "--help" not in line)[:1000]
    # Slurm also says "job submit limit" of a job that is too large, after naming that limit.
    if _LIMIT.search(said) or ("job submit limit" in said and not _POLICY.search(said)):
        return LimitError(said)
    if _SILENCE.search(said) or not said:
        return SilenceError(said)
    return MistakeError(said) if _MISTAKE.search(said) else RefusedError(said)


def _call(
    command: Sequence[str], cluster: str, text: str = "", cwd: str | None = None, **more: str
) -> str:
    try:
        done = subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env={**_variables(cluster), **more},
            cwd=cwd,
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,  # Ctrl-C is for the orchestrator to act on.
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise SilenceError(f"{command[0]} gave no answer in {_TIMEOUT_SECONDS:.0f} s") from None
    except ValueError as error:
        raise MistakeError(f"{command[0]} cannot take its arguments: {error}") from None
    except OSError as error:
        raise SilenceError(f"{command[0]} could not be run: {error}") from None
    if done.returncode:
        raise error_for(done.stderr)
    return done.stdout


def submit(options: Sequence[str], script: str, cwd: str, cluster: str) -> str:
    """Return the new job's id."""
    said = _call(["sbatch", "--parsable", *options], cluster, script, cwd)
    # A site's wrapper may print more, and may not pass --parsable on.
    found = re.findall(
        r"^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\s*$", said, re.MULTILINE
    )
    if not found:
        raise SilenceError(f"sbatch printed no job id, but {said[:200]!r}")
    return str(found[-1])


def try_out(options: Sequence[str], cwd: str, cluster: str) -> None:
    _call(["sbatch", "--test-only", *options], cluster, "#!/bin/bash\ntrue\n", cwd)


def queue(cluster: str) -> list[Row]:
    """Return all of this user's jobs that the controller remembers."""
    columns = ",".join(f"{field}:|" for field in _FIELDS)
    command = ["squeue", f"--user={os.getuid()}", "--all", "--states=all", "-h", "-O", columns]
    return parse_queue(_call(command, cluster, SLURM_TIME_FORMAT="%s"))


def parse_queue(text: str) -> list[Row]:
    rows = []
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) >= len(_FIELDS) and cells[0].isdecimal():
            run, start = (int(cell) if cell.isdecimal() else 0 for cell in cells[2:4])
            rows.append(Row(cells[0], cells[1], run, start or None, cells[4], cells[5]))
    return rows


def cancel(job_ids: Collection[str], cluster: str) -> None:
    _call(["scancel", "--quiet", *job_ids], cluster)


def shards_per_gpu(partition: str | None, cluster: str) -> set[int]:
    """Return into how many shards each kind of node divides a GPU."""
    only = [f"--partition={partition}"] if partition else []
    found = set()
    for line in _call(["sinfo", "-h", "-o", "%G", *only], cluster).splitlines():
        gpus, shards = (
            sum(map(int, re.findall(rf"(?:^|,){name}(?::[^:,]+?)??:(\d+)(?=[,(]|$)", line.strip())))
            for name in ("gpu", "shard")
        )
        if 0 < gpus <= shards:
            found.add(shards // gpus)
    return found
