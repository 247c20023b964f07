"""What someone asks of a study's definition, and the changes to the store that carry it out."""

import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hpt_orchestrator.engine import budgets, resume, revision
from hpt_orchestrator.engine.uploads import freezing
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import ClusterObject, Event, StoredStudy, StudyRecord
from hpt_orchestrator.model.study import Lineage, Study
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.model.wording import RESUMES, listing
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes


@dataclass(frozen=True)
class Submission:
    study: Study
    archive: Archive | None = None
    """Its upload, if that is sent anew."""
    revise: bool = False
    retry: bool = False
    """Its failed trials are to run again."""
    again: Collection[int] = ()
    """These trials are to run again from nothing."""
    as_stored: bool = False
    """`study` was only read from the store, which may have a newer one by the commit."""
    key: str = ""
    """The stored study that is meant, if it was asked for by name and not sent anew."""
    caller: Caller = Caller()
    asked_by: ClusterObject | None = None


@dataclass(frozen=True)
class Checked:
    """What a back end has made of a study."""

    parallel: int
    pinned: Mapping[str, str]
    warnings: Sequence[str]

    def add_to(self, changes: Changes) -> None:
        assert changes.study is not None
        changes.study = replace(changes.study, parallel=self.parallel, pinned=self.pinned)
        changes.events += [Event(time.time(), "warning", message) for message in self.warnings]


def new_record(study: Study) -> StudyRecord:
    now, lineage = time.time(), revision.lineage_of(study, Lineage(), (), False)
    record = StudyRecord(uuid.uuid4().hex, study.name, study.long_form, study.dir, now, now)
    return replace(record, source=study.source, lineage=lineage)


def study_as_stored(stored: StoredStudy) -> Study:
    return replace(read_record(stored.record), source=stored.record.source)


def _note_sender(stored: StoredStudy | None, asked: Submission, changes: Changes) -> None:
    assert changes.study is not None
    record, namespaces = changes.study, asked.caller.namespaces
    # Only the Study resource itself can keep up a claim to own the jobs.
    former = None if record.asked_by and record.asked_by.owns_jobs else record.asked_by
    record = replace(record, confined=bool(namespaces), asked_by=asked.asked_by or former)
    if namespaces and stored is None:
        record = replace(record, pinned={"namespace": namespaces[0]})  # Unless it states another.
    changes.study = record
    changes.is_new_format |= record.confined


def says_it_resumes(stored: StoredStudy) -> Event:
    """On a service, somebody else may have taken the name."""
    record = stored.record
    where = f" in {record.namespace}" if record.namespace else ""
    whose = f", owned by {record.user}" if record.user else ""
    said = f"Study {record.name} exists{where}{whose}, {RESUMES}."
    return Event(time.time(), "notice", f"{said} Another name would start a new one.")


def changes_for(
    snapshot: Snapshot, stored: StoredStudy | None, asked: Submission, home: Path, is_running: bool
) -> Changes:
    """Return one commit, so that a death leaves the study as it was or as it is to be."""
    study, archive, now = asked.study, asked.archive, time.time()
    if stored is None:
        changes = Changes(replace(new_record(study), home=str(home)))
        if asked.revise:
            said = f"There was no study named {study.name} to revise, so this one is new."
            changes.events.append(Event(now, "notice", said))
    else:
        if asked.as_stored:
            study = study_as_stored(stored)
        if asked.retry:
            budgets.refuse_rerun(study, resume.why_no_retry(snapshot, stored, study))
        # A trial that failed under other code says nothing about its point.
        retry = asked.retry or freezing.is_other_code(stored, archive)
        changes = resume.reopen(
            snapshot, stored, study, retry, now, asked.revise, asked.again, is_running
        )
        if not is_running:
            resume.take_up(snapshot, stored, study, home, changes, now)
    if not asked.as_stored:
        _note_sender(stored, asked, changes)
    freezing.freeze(snapshot, stored, study, archive, changes, now)
    sources = read_record(stored.record).warm_start if stored else ()
    if sources and not study.warm_start:
        said = (
            f"It goes on without its warm start from {listing(sources)}. "
            "To keep that, pass --warm-start again, or add warm_start to the file."
        )
        changes.events.append(Event(now, "notice", said))
    if study.warm_start and study.priors is not None:
        changes.priors = study.priors
    elif study.warm_start and study.warm_start != sources:
        raise InputError(
            "warm_start: its rows did not come with the study, and a service does not read its "
            "own disk. Send it with `hpt submit`, or remove this key."
        )
    return changes
