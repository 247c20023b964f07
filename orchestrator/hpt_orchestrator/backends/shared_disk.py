"""The folders of jobs that see the orchestrator's own files."""

import errno
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from hpt_orchestrator.backends.interface import Context, Job
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Study

SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EAGAIN, errno.ENOMEM, errno.EMFILE)
"""Transient errors, which are not the fault of the trial that gets them."""
PORTS = range(20000, 32000)
"""Below the ports that the kernel hands to outgoing connections, so that a free one stays free."""


class SharedDisk:
    """The part of a back end that only deals in folders."""

    def __init__(self, study: Study, context: Context) -> None:
        self._study = study
        self._context = context

    def checkpoint_dir(self, trial: int) -> str:
        if self._study.checkpoints_dir is None:
            return str(self._context.folder / f"trial-{trial}" / "checkpoints")
        root = Path(self._study.dir, os.path.expanduser(self._study.checkpoints_dir))
        return os.path.abspath(root / self._context.slug / f"trial-{trial}")

    def spool_dir(self, folder: Path) -> Path:
        return folder / "spool"

    def discard(self, folders: Sequence[str]) -> None:
        for path in folders:
            shutil.rmtree(path, ignore_errors=True)

    def remove_all(self) -> None:
        """Everything of a job is in the study's folder."""

    def _check_workdir(self) -> None:
        workdir = Path(self._study.dir, self._study.workdir)
        if not placeholders.names_in([self._study.workdir]) and not workdir.is_dir():
            raise InputError(f"workdir: there is no folder {workdir}. Create it, or name another.")

    def _make_folders(self, job: Job) -> None:
        job.folder.mkdir(parents=True, exist_ok=True)
        os.makedirs(job.values.checkpoint_dir, exist_ok=True)
        if placeholders.names_in([self._study.workdir]):
            os.makedirs(job.attempt.launch.workdir, exist_ok=True)
        if job.config and not job.config.file.exists():
            job.config.write()
