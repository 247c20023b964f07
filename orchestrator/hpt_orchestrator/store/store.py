"""Writes to the store. Each write is a transaction that first checks that its lease is held."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from hpt_orchestrator.model.errors import AlreadyRunningError, DiskFullError, LeaseLostError
from hpt_orchestrator.model.records import (
    Attempt,
    Event,
    Lease,
    Owner,
    Point,
    Report,
    StoredStudy,
    StudyRecord,
    Trial,
)
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.store import tables
from hpt_orchestrator.store.database import Database
from hpt_orchestrator.store.encoding import encode
from hpt_orchestrator.store.rows import Rows, write_rows
from hpt_orchestrator.store.snapshot import AsSeen, Snapshot

_studies = tables.studies
_ROWS_PER_PIECE = 500
_BYTES_PER_ROW = 1 << 16
# Built once, since that costs more than running it. Its parameters name the other columns to set.
_RENEW = (
    _studies.update()
    .where(_studies.c.id == sa.bindparam("held_id"), _studies.c.epoch == sa.bindparam("held_epoch"))
    .where(_studies.c.owner.is_not(None))
    .values(revision=_studies.c.revision + sa.bindparam("step"))
    .returning(_studies.c.revision)
)


@dataclass
class Changes:
    """What one commit writes."""

    study: StudyRecord | None = None
    points: dict[int, Point] = field(default_factory=dict)
    trials: dict[int, Trial] = field(default_factory=dict)
    attempts: dict[tuple[int, int], Attempt] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    archive: Archive | None = None
    """Comes with `study`. The archives that are not among that record's uploads are removed."""
    release: bool = False
    """Give the lease up too, so that nobody sees an ended study that still has an owner."""

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Store:
    def __init__(self, url: str, as_seen: AsSeen = lambda study: study) -> None:
        self._as_seen = as_seen
        self._database = Database(url)
        server_time = self._database.server_time
        self._now = sa.bindparam("now", callable_=time.time) if server_time is None else server_time
        self._renew = _RENEW.values(owner_time=self._now)
        self.reports_committed = 0

    def raise_if_lost(self) -> None:
        self._database.raise_if_lost()

    def raise_if_read_only(self) -> None:
        self._database.raise_if_read_only()

    def seconds_since_failed_write(self) -> float:
        return time.monotonic() - self._database.failed_write_time

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._database.read() as connection:
            yield Snapshot(connection, self._database, self._as_seen)

    def create(
        self, record: StudyRecord, owner: Owner, address: str, archive: Archive | None = None
    ) -> Lease:
        if archive is not None:
            self._database.upgrade()
        row = {
            "name": record.name,
            "revision": 0,
            "epoch": 1,
            **_study_columns(record),
            **self._owner_columns(owner, address),
        }
        insert = self._database.insert(_studies).values(row).on_conflict_do_nothing()
        with self._database.write() as connection:
            study_id = connection.scalar(insert.returning(_studies.c.id))
            if study_id is not None and archive is not None:
                _keep(connection, study_id, record, archive)
        if study_id is None:
            raise AlreadyRunningError(f"Study {record.name} was started just now by someone else.")
        return Lease(study_id, 1)

    def take_over(self, seen: StoredStudy, owner: Owner, address: str) -> Lease:
        """Take the lease, if nothing has touched the study since it was seen."""
        update = (
            _studies.update()
            .where(_held(Lease(seen.id, seen.epoch)), _studies.c.revision == seen.revision)
            .values(epoch=seen.epoch + 1, **self._owner_columns(owner, address))
        )
        with self._database.write() as connection:
            if not connection.execute(update).rowcount:
                raise AlreadyRunningError(
                    f"Study {seen.record.name} was taken just now by someone else."
                )
        return Lease(seen.id, seen.epoch + 1)

    def commit(self, lease: Lease, changes: Changes) -> None:
        """Write everything or nothing, and renew the lease."""
        columns = _study_columns(changes.study) if changes.study else {}
        if changes.release:
            columns["owner"] = None
        held = {"held_id": lease.study_id, "held_epoch": lease.epoch, "step": int(bool(changes))}
        if changes.archive is not None:
            self._database.upgrade()
        with self._database.write() as connection:
            revision = connection.scalar(self._renew, {**held, **columns})
            if revision is None:
                raise LeaseLostError("Another orchestrator has taken this study over.")
            for table, names, rows in _rows(changes, revision):
                write_rows(connection, table, lease.study_id, names, rows)
            if changes.study is not None and changes.archive is not None:
                _keep(connection, lease.study_id, changes.study, changes.archive)
        self.reports_committed += len(changes.reports)

    def renew(self, leases: Collection[Lease]) -> set[Lease]:
        """Renew those of these leases that are still held, and return them."""
        keys = sa.tuple_(_studies.c.id, _studies.c.epoch)
        update = (
            _studies.update()
            .where(keys.in_([(one.study_id, one.epoch) for one in leases]))
            .where(_studies.c.owner.is_not(None))
            .returning(_studies.c.id, _studies.c.epoch)
        )
        with self._database.write() as connection:
            rows = connection.execute(update.values(owner_time=self._now))
            return {Lease(*row) for row in rows}

    def release(self, lease: Lease) -> None:
        with self._database.write() as connection:
            connection.execute(_studies.update().where(_held(lease)).values(owner=None))

    def delete(self, lease: Lease) -> None:
        with self._database.write() as connection:
            if not connection.execute(_studies.delete().where(_held(lease))).rowcount:
                raise LeaseLostError("Another orchestrator has taken this study over.")

    def delete_in_pieces(self, lease: Lease) -> None:
        """For a disk with little room: to delete rows at once takes as much log as they fill."""
        held = sa.select(_studies.c.id).where(_held(lease)).scalar_subquery()
        small = (tables.reports, tables.events, tables.attempts, tables.trials, tables.points)
        with self._database.read() as connection:
            large = {tables.uploads: 1} if sa.inspect(connection).has_table("uploads") else {}
        for table, rows in (large | dict.fromkeys(small, _ROWS_PER_PIECE)).items():
            key = list(table.primary_key)
            piece = sa.select(*key).where(table.c.study_id == held).limit(rows)
            delete, deleted = table.delete().where(sa.tuple_(*key).in_(piece.correlate(None))), 1
            while deleted:
                with suppress(DiskFullError):
                    self._database.reuse_log()
                with self._database.write() as connection:
                    deleted = connection.execute(delete).rowcount
        self.delete(lease)

    def close(self) -> None:
        self._database.close()

    def _owner_columns(self, owner: Owner, address: str) -> dict[str, Any]:
        owning = encode({**vars(owner), "inode": self._database.inode})
        return {"owner": owning, "owner_time": self._now, "address": address}


def _held(lease: Lease) -> sa.ColumnElement[bool]:
    return sa.and_(_studies.c.id == lease.study_id, _studies.c.epoch == lease.epoch)


def _study_columns(record: StudyRecord) -> dict[str, Any]:
    return {"state": record.state.value, "record": encode(record)}


def _keep(connection: sa.Connection, study_id: int, record: StudyRecord, archive: Archive) -> None:
    table, digest, data = tables.uploads, archive.upload.digest, archive.data
    earlier = [upload.digest for upload in record.uploads if upload.digest != digest]
    connection.execute(
        table.delete().where(table.c.study_id == study_id, table.c.digest.not_in(earlier))
    )
    starts = enumerate(range(0, len(data), _BYTES_PER_ROW))
    rows = [(digest, number, data[at : at + _BYTES_PER_ROW]) for number, at in starts]
    write_rows(connection, table, study_id, ("digest", "number", "data"), rows)


def _not_nan(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else value


def _rows(changes: Changes, revision: int) -> Iterator[tuple[sa.Table, tuple[str, ...], Rows]]:
    points = [(number, encode(point)) for number, point in changes.points.items()]
    yield tables.points, ("number", "record"), points
    trials = [
        (number, trial.state.value, _not_nan(trial.summary.value), revision, encode(trial))
        for number, trial in changes.trials.items()
    ]
    yield tables.trials, ("number", "state", "value", "revision", "record"), trials
    attempts = [(one.trial, one.number, encode(one)) for one in changes.attempts.values()]
    yield tables.attempts, ("trial", "number", "record"), attempts
    reports = [_without_nan(r) if math.isnan(r.value) else r for r in changes.reports]
    yield tables.reports, Report._fields, reports
    events = [(revision, e.time, e.level, e.message, e.key) for e in changes.events]
    yield tables.events, ("revision", "time", "level", "message", "key"), events


def _without_nan(report: Report) -> tuple[object, ...]:
    return tuple({**report._asdict(), "value": None}.values())
