"""The contract that every database passes."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from hpt_orchestrator.model import errors
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import (
    Event,
    Owner,
    Report,
    StudyRecord,
    Summary,
    Trial,
    TrialState,
)
from hpt_orchestrator.store import migrations, tables
from hpt_orchestrator.store.database import Database
from hpt_orchestrator.store.store import Changes, Store
from tests.support.studies import make_study
from tests.web.stores import MadeUp

OWNER = Owner("host", "space", 1, 0.0)
RECORD = StudyRecord("0" * 32, "it's; DROP TABLE %s", "{}", "/", 1.0, 1.0)


@pytest.fixture
def store(url):
    opened = Store(url)
    yield opened
    opened.close()


@pytest.fixture
def lease(store):
    return store.create(RECORD, OWNER, "127.0.0.1:1")


def report(sequence, value=0.0, step=1, name="loss"):
    return Report(0, 1, "w", sequence, name, step, value, 0.0, False)


def trial(number, value, state=TrialState.SUCCEEDED):
    return Trial(number, number, {}, state=state, summary=Summary(value))


def stored(store):
    with store.snapshot() as snapshot:
        return snapshot.study(RECORD.name)


def test_migrations_build_exactly_the_declared_schema(url):
    with Database(url).read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    config = Config()
    config.set_main_option("script_location", "hpt_orchestrator.store:migrations")
    scripts = ScriptDirectory.from_config(config).walk_revisions()
    assert tuple(reversed([script.revision for script in scripts])) == migrations.REVISIONS


def test_records_come_back_with_their_types(store, lease):
    params = {"int": 1, "float": 1.0, "bool": True, "none": None, "list": [1, "\0"], "big": 2**70}
    summary = Summary(math.inf, 3, 2, 4, {"loss": math.nan})
    record = Trial(0, 0, params, "/c", TrialState.FAILED, Reason(Cause.SIGNAL, "é"), summary)
    values = [math.nan, math.inf, -math.inf, 1e-300, 0.1]
    reports = [report(index + 1, value, step=2**62) for index, value in enumerate(values)]
    store.commit(lease, Changes(trials={0: record}, reports=reports))
    with store.snapshot() as snapshot:
        assert repr(snapshot.trials(lease.study_id)) == repr([record])
        assert repr(list(snapshot.reports(lease.study_id, 0))) == repr(reports)
    assert stored(store).record == RECORD


def test_commit_with_a_repeated_report_stores_nothing(store, lease):
    store.commit(lease, Changes(reports=[report(1)]))
    with pytest.raises(errors.UnavailableError):
        store.commit(lease, Changes(trials={0: trial(0, 1)}, reports=[report(2), report(1)]))
    with store.snapshot() as snapshot:
        assert snapshot.trials(lease.study_id) == []
        assert len(list(snapshot.reports(lease.study_id, 0))) == 1


def test_old_owner_can_commit_nothing(store, lease):
    new = store.take_over(stored(store), replace(OWNER, pid=2), "")
    with pytest.raises(errors.LeaseLostError):
        store.commit(lease, Changes(events=[Event(0, "info", "late")]))
    store.release(lease)
    assert stored(store).owner.pid == 2
    store.commit(new, Changes(release=True))
    assert stored(store).owner is None


def test_of_many_who_take_a_study_at_once_one_gets_it(store, lease):
    seen = stored(store)
    with ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(store.take_over, seen, OWNER, "") for _ in range(6)]
    assert [type(t.exception()) for t in tries].count(errors.AlreadyRunningError) == 5
    with pytest.raises(errors.AlreadyRunningError):
        store.create(RECORD, OWNER, "")


def test_extreme_scores_are_of_succeeded_trials_and_include_ties(store, lease):
    trials = [trial(0, 9, TrialState.PRUNED), trial(1, 2), trial(2, 2), trial(3, 1), trial(4, None)]
    store.commit(lease, Changes(trials=dict(enumerate(trials))))
    with store.snapshot() as snapshot:
        assert snapshot.extreme_scores(lease.study_id) == {1: 2, 2: 2, 3: 1}


def test_metrics_page_through_each_steps_latest_value(store, lease):
    reports = [report(1, 1), report(2, 2, step=2), report(3, 3), report(4, 4, name="accuracy")]
    store.commit(lease, Changes(reports=reports))
    with store.snapshot() as snapshot:
        first = snapshot.metrics(lease.study_id, None, "", [], 2)
        rest = snapshot.metrics(lease.study_id, None, "", first[-1][:4], 2)
    assert [metric[2:5] for metric in first + rest] == [
        ("accuracy", 1, 4),
        ("loss", 1, 3),
        ("loss", 2, 2),
    ]


@pytest.mark.parametrize("delete", [Store.delete, Store.delete_in_pieces])
def test_deleted_study_leaves_no_rows_and_its_lease_fits_no_successor(store, lease, url, delete):
    store.commit(lease, Changes(trials={0: trial(0, 1)}, reports=[report(1)]))
    delete(store, lease)
    with Database(url).read() as connection:
        assert not any(connection.execute(t.select()).all() for t in tables.metadata.sorted_tables)
    store.create(RECORD, OWNER, "")
    with pytest.raises(errors.LeaseLostError):
        store.commit(lease, Changes())


def test_deleting_in_pieces_spares_other_studies(store, lease):
    other = store.create(replace(RECORD, name="other"), OWNER, "")
    for one in (lease, other):
        store.commit(one, Changes(trials={0: trial(0, 1)}, reports=list(map(report, range(600)))))
    store.delete_in_pieces(lease)
    with store.snapshot() as snapshot:
        assert len(snapshot.trials(other.study_id)) == 1
        assert len(list(snapshot.reports(other.study_id, 0))) == 600


def test_newer_schema_is_refused_untouched(url):
    database = Database(url)
    with database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(errors.ConflictError, match="newer hpt"):
        Store(url)
    with database.read() as connection:
        assert connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == "9999"


@pytest.mark.parametrize(("last_step", "steps"), [(4, [2, 4]), (5, [2, 4, 6]), (9, [2, 4, 6, 8])])
def test_start_of_a_curve_ends_at_the_first_report_from_a_step_on(store, last_step, steps):
    made = MadeUp(make_study())
    made.report(made.add({}, [1.0], steps=8), "score", [(step, 1.0) for step in (2, 4, 6, 8)])
    study = made.write(store)
    with store.snapshot() as snapshot:
        assert list(snapshot.start_of_curve(study, 0, "score", last_step)) == steps
