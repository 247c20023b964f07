import contextlib
import random
from dataclasses import replace

import pytest
import sqlalchemy as sa

from hpt_orchestrator.model.records import Owner, StudyRecord
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.store.database import migrate
from hpt_orchestrator.store.migrations import REVISIONS
from hpt_orchestrator.store.store import Changes, Store

OWNER = Owner("host", "space", 1, 0.0)
ONE, TWO, THREE = (Archive(random.Random(n).randbytes(200_000)) for n in range(3))


def record(*archives, name="s"):
    return StudyRecord("0" * 32, name, "{}", "/", 1, 1, uploads=tuple(a.upload for a in archives))


def held(store, lease):
    with store.snapshot() as snapshot:
        found = [snapshot.archive(lease.study_id, one.upload.digest) for one in (ONE, TWO, THREE)]
    return [Archive(data) for data in found if data]


@contextlib.contextmanager
def connection_to(url):
    engine = sa.create_engine(url.replace("postgresql://", "postgresql+psycopg://"))
    with engine.begin() as connection:
        yield connection
    engine.dispose()


@pytest.mark.parametrize("delete", [Store.delete, Store.delete_in_pieces])
def test_archives_are_kept_while_their_study_names_them(url, delete):
    with contextlib.closing(Store(url)) as store:
        lease = store.create(record(ONE), OWNER, "", ONE)
        other = store.create(record(ONE, name="other"), OWNER, "", ONE)
        for _ in range(2):  # As when the answer to a commit was lost.
            store.commit(lease, Changes(record(ONE, TWO), archive=TWO))
        assert held(store, lease) == [ONE, TWO]
        store.commit(lease, Changes(record(TWO, THREE), archive=THREE))
        assert held(store, lease) == [TWO, THREE]
        delete(store, lease)
        assert (held(store, lease), held(store, other)) == ([], [ONE])


def test_store_of_the_first_schema_is_upgraded_only_by_its_first_upload(url):
    def revision():
        with connection_to(url) as connection:
            return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))

    with connection_to(url) as connection:
        migrate(connection, "0001")
    with contextlib.closing(Store(url)) as store:
        lease = store.create(record(), OWNER, "")
        store.delete_in_pieces(store.create(replace(record(), name="other"), OWNER, ""))
        assert revision() == "0001"
        store.commit(lease, Changes(record(ONE), archive=ONE))
        assert (revision(), held(store, lease)) == (REVISIONS[-1], [ONE])
