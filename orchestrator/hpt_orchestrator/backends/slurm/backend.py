"""The Slurm back end."""

import contextlib
import shlex
import shutil
import zlib
from collections.abc import Sequence
from dataclasses import replace

from hpt._environment import TOKEN_VARIABLE
from hpt_orchestrator.backends.interface import Context, Job, JobStatus, Phase
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.backends.shared_disk import PORTS, SHORTAGES, SharedDisk
from hpt_orchestrator.backends.slurm import batch_request, commands, traces
from hpt_orchestrator.backends.slurm.settings import SlurmSettings
from hpt_orchestrator.backends.slurm.tracker import Tracker
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError, UnavailableError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Placement
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count

_SHARDS = "shards_per_gpu"
_CLUSTER = "cluster"


class SlurmBackend(SharedDisk):
    def __init__(self, study: Study, context: Context, backends: Backends) -> None:
        super().__init__(study, context)
        self._settings = SlurmSettings.of(study)
        # A study stays where its jobs are: on another cluster they would look lost, and their ids
        # would be those of other jobs.
        first = commands.exported_clusters().partition(",")[0]
        self._cluster = self._settings.cluster or context.pinned.get(
            _CLUSTER, "" if first == "all" else first
        )
        self._tracker = Tracker(study.dir, context.wake, self._cluster)
        self._shards = int(context.pinned.get(_SHARDS, 0))
        self._refused: dict[str, JobStatus] = {}

    def check(self) -> list[str]:
        study = self._study
        self._check_workdir()
        for command in ("sbatch", "squeue", "scancel"):
            if shutil.which(command) is None:
                raise InputError(
                    f"backend: slurm needs {command}, which is not on PATH. Run hpt on the "
                    "cluster's login node, or pass --backend local."
                )
        if "CUDA_VISIBLE_DEVICES" in study.env and study.resources.gpus:
            raise InputError("env.CUDA_VISIBLE_DEVICES would undo Slurm's choice. Remove it.")
        self._find_shards()
        warnings = self._try_out()
        exported = commands.exported_clusters()
        if exported not in ("", self._cluster) and not self._settings.cluster:
            used = self._cluster or "this machine's own"
            warnings.append(
                f"SLURM_CLUSTERS or SBATCH_CLUSTERS says {exported}, but a study keeps to one "
                f"cluster, and this one's is {used}. Set slurm.options.clusters to choose another."
            )
        if study.parallel is None and study.planned_trials > 1:
            warnings.append("Slurm gets one trial at a time. Set `parallel` to queue more.")
        return warnings

    def pin(self) -> dict[str, str]:
        return {_CLUSTER: self._cluster} | ({_SHARDS: str(self._shards)} if self._shards else {})

    def default_parallel(self) -> int:
        return 1

    def adopt(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if traces.is_prepared(job.folder):
                self._tracker.follow(job, self._render(job))

    def reserve(self, name: str) -> Placement:
        # The node is not known yet, so no port can be tried.
        return Placement(PORTS[zlib.crc32(name.encode()) % len(PORTS)])

    def describe(self, job: Job) -> str:
        request = self._render(job)
        return "\n".join(
            [
                f"{shlex.join(['sbatch', '--parsable', *request.options])} <<'SCRIPT'",
                f"{request.script}SCRIPT",
                "# That script starts the trial and records how it ends. On the node it runs:",
                f"cd {shlex.quote(job.attempt.launch.workdir)}",
                *(f"export {k}={shlex.quote(value)}" for k, value in request.variables.items()),
                request.argv[2] if self._settings.setup else shlex.join(request.argv),
            ]
        )

    def launch(self, job: Job) -> None:
        request = self._render(job)
        spec = {
            "argv": request.argv,
            "workdir": job.attempt.launch.workdir,
            "variables": {**request.variables, TOKEN_VARIABLE: job.token},
            "grace": self._study.stop_grace,
            "log_limit": self._study.max_log_size,
        }
        try:
            if not traces.is_prepared(job.folder):
                self._make_folders(job)
                traces.prepare(job.folder, spec)
        except OSError as error:
            if error.errno in SHORTAGES:
                raise UnavailableError(f"Job {job.name} cannot start yet: {error}.") from error
            refusal = Reason(Cause.LAUNCH_REJECTED, f"It could not start: {error}.")
            self._refused[job.name] = JobStatus(Phase.ENDED, refusal)
            self._context.wake()
        else:
            self._tracker.follow(job, request)

    def status(self, job: Job) -> JobStatus | None:
        status = self._tracker.status(job.name) or self._refused.get(job.name)
        if status and status.reason and status.reason.code is Cause.TIMEOUT:
            return replace(status, reason=self._after_time_limit(job, status, status.reason))
        return status

    def stop(self, job: Job, grace: float) -> None:
        try:
            traces.order_stop(job.folder, grace)
        except OSError as error:
            if self._tracker.status(job.name) is None:
                raise UnavailableError(f"Job {job.name} cannot be stopped yet: {error}.") from error
        self._tracker.stop(job.name, grace)  # If the keeper cannot be reached, scancel follows.

    def release(self, job: Job) -> None:
        with contextlib.suppress(OSError):
            traces.order_stop(job.folder, 0)  # If Slurm ever runs the job again, it exits at once.
        # Everything in the spool is in the store by now.
        shutil.rmtree(self.spool_dir(job.folder), ignore_errors=True)
        self._tracker.forget(job.name)
        self._refused.pop(job.name, None)

    def close(self) -> None:
        self._tracker.close()

    def _render(self, job: Job) -> batch_request.Request:
        if not self._shards:
            self._find_shards()
        return batch_request.render(self._study, job, self._shards)

    def _find_shards(self) -> None:
        if not batch_request.needs_shards(self._study):
            return
        try:
            found = commands.shards_per_gpu(self._settings.partition, self._cluster)
        except commands.SlurmError as error:
            if self._shards:
                return
            raise InputError(
                f"resources.gpus: a share of a GPU needs shards, and sinfo cannot list them: "
                f'{error}. State them, as in slurm: {{gres: "shard:1"}}.'
            ) from None
        if len(found) != 1:
            problem = "nodes here divide a GPU differently" if found else "sinfo shows none here"
            raise InputError(
                f"resources.gpus: Slurm gives {self._study.resources.gpus} of a GPU only as "
                f"shards, and {problem}. Take a whole one with slurm: {{resources: {{gpus: 1}}}}, "
                "name a slurm.partition that has shards, or run hpt itself in one GPU job with "
                "--backend local, which shares the card."
            )
        self._shards = found.pop()

    def _try_out(self) -> list[str]:
        options = batch_request.arguments(batch_request.job_options(self._study, self._shards))
        try:
            if not placeholders.names_in(options):
                commands.try_out(options, self._study.dir, self._cluster)
        except commands.LimitError:
            return []
        except commands.SilenceError as error:
            return [f"Slurm does not answer: {error}. Trials wait until it does."]
        except commands.RefusedError as error:
            where = f" on cluster {self._cluster}" if self._cluster else ""
            said = f"`sbatch {shlex.join(options)}`{where}: {error}."
            if isinstance(error, commands.MistakeError):
                raise InputError(
                    f"slurm: Slurm refuses {said} Mend the study's `slurm` or `resources`; "
                    "`sinfo` lists the partitions."
                ) from None
            return [f"Trials may never start. Slurm says of {said}"]
        return []

    def _after_time_limit(self, job: Job, status: JobStatus, reason: Reason) -> Reason:
        allowed, times = self._settings.resume_on_timeout, traces.count_timeouts(job.folder)
        if allowed is True:
            if traces.changed_since(job.values.checkpoint_dir, status.start_time or 0):
                return Reason(Cause.PREEMPTED, reason.message)
            advice = (
                "It saved nothing in its checkpoint folder in that time, so it would never end. "
                "Save there more often, or raise slurm.time."
            )
        elif times <= allowed:
            return Reason(Cause.PREEMPTED, reason.message)
        elif allowed:
            advice = f"It was resumed {count(allowed, 'time')}. Raise slurm.resume_on_timeout."
        else:
            advice = "Raise slurm.time, or save checkpoints and set slurm.resume_on_timeout: true."
        return Reason(Cause.TIMEOUT, f"{reason.message} {advice}")
