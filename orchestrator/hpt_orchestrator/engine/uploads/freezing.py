"""Decides, as a study is opened, which archive its new attempts run and which others are kept."""

from dataclasses import replace

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import Event, StoredStudy, Upload
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.model.wording import size
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes

FROZEN = "Trials run the folder as it was last sent. `hpt run` or `hpt submit` sends it anew."


def _last(stored: StoredStudy | None) -> Upload | None:
    return stored.record.uploads[-1] if stored and stored.record.uploads else None


def is_other_code(stored: StoredStudy, archive: Archive | None) -> bool:
    last = _last(stored)
    return bool(last and archive and last.code.digest != archive.upload.code.digest)


def freeze(
    snapshot: Snapshot,
    stored: StoredStudy | None,
    study: Study,
    archive: Archive | None,
    changes: Changes,
    now: float,
) -> None:
    """Add the archive to `changes`. With none, the study goes on with the one that it has."""
    last = _last(stored)
    if study.upload_folder is None:
        return
    if archive is None:
        if last is None:
            raise InputError(
                f"{study.backend}.upload: the folder did not come with the study, and a service "
                "does not read its own disk. Send it with `hpt submit`, or remove this key."
            )
        changes.events.append(Event(now, "notice", FROZEN))
        return
    upload, sent = archive.upload, f"{study.upload_folder} ({size(len(archive.data))} packed)"
    if last is None:
        said = f"Sent {sent}. Trials run this copy until it is sent again."
    elif last.code.digest == upload.code.digest:
        said = f"Sent {sent} again. Its code has not changed."
        # To commit what was already sent changes no result.
        upload = replace(upload, code=replace(upload.code, commit=last.code.commit))
    else:
        said = f"Sent {sent} anew. Jobs that have started keep the earlier code."
    kept = [one for one in _in_use(snapshot, stored) if one.digest != upload.digest]
    assert changes.study is not None
    changes.study, changes.archive = replace(changes.study, uploads=(*kept, upload)), archive
    changes.events.append(Event(now, "notice", said))
    changes.events += [Event(now, "notice", warning) for warning in archive.warnings]


def _in_use(snapshot: Snapshot, stored: StoredStudy | None) -> list[Upload]:
    if stored is None:
        return []
    live = snapshot.live_attempts(stored.id, snapshot.trials(stored.id))
    digests = {attempt.code.upload for attempt in live}
    return [upload for upload in stored.record.uploads if upload.digest in digests]
