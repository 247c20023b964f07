"""What a study's first trial would run. Nothing is stored or started."""

import time
from dataclasses import replace

from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.engine.uploads.packing import pack
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.reasons import Reason
from hpt_orchestrator.model.records import Code, Trial
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.samplers import check_installed
from hpt_orchestrator.search.scheduler import Slot, Start
from hpt_orchestrator.search.schedulers import build_scheduler


def preview(study: Study, home: Home, address: str | None) -> str:
    check_installed(study.sampler)
    archive = pack(study, home)
    record = replace(new_record(study), uploads=(archive.upload,) if archive else ())
    backend = Backends().build(study, replace(home.context(record), is_dry_run=True))
    contact = Contact(address, mint=lambda *_: "<the attempt's token>")
    jobs = Jobs(study, record, home, contact, backend, is_dry_run=True)
    first = build_scheduler(study, record.seed(study.seed), {}).suggest(Slot(study.planned_points))
    assert isinstance(first, Start), "Every space has a first point."
    placement = backend.reserve(jobs.name(0, 1))
    if isinstance(placement, Reason):
        backend.check()
        raise InputError(placement.message)
    trial = Trial(0, 0, {**first.point.params, **study.space.repeats[0]}, backend.checkpoint_dir(0))
    code = archive.upload.code if archive else Code()
    attempt = jobs.attempt(trial, 1, placement, code, time.time())
    job = jobs.job(trial, attempt)
    lines = [backend.describe(job)]
    if job.config is not None:
        lines.append(f"# {job.values.config} would hold:")
        lines += [f"#   {line}".rstrip() for line in job.config.text.splitlines()]
    return "\n".join(lines)
