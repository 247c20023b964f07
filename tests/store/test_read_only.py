"""A stand-in says that the store cannot be written, since root can write anywhere."""

import shutil

import pytest

from hpt_orchestrator.client import load_study
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.errors import InputError, UnavailableError
from hpt_orchestrator.store import read_only, shared_file
from hpt_orchestrator.store.store import Store
from tests.support.studies import make_study
from tests.web.stores import MadeUp


def add_study(store, name):
    made = MadeUp(make_study(name=name))
    made.add({"x": 1}, [7.0])
    made.write(store)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("left_over", [(), ("-wal",), ("-wal", "-shm"), ("-journal",)])
def test_read_only_store_shows_every_commit_and_is_left_untouched(tmp_path, monkeypatch, left_over):
    if "-journal" in left_over:
        monkeypatch.setattr(shared_file, "journal_mode", lambda file: "TRUNCATE")
    store, archive = Home(tmp_path / "live").open_store(), tmp_path / "50% of ?runs #1"
    add_study(store, "s")
    if not left_over:
        store.close()
    archive.mkdir()
    for suffix in ("", *left_over):
        shutil.copy(tmp_path / f"live/hpt.db{suffix}", archive)
    before = contents(archive)
    monkeypatch.setattr(read_only, "is_writable", lambda file: False)
    study = load_study("s", home=archive)
    assert study.best_value == 7
    with pytest.raises(InputError, match="is read-only"):
        study.delete()
    assert contents(archive) == before


def test_reader_with_no_locks_refuses_a_view_that_changed_and_then_sees_the_change(
    tmp_path, monkeypatch
):
    writer = Store(str(tmp_path / "hpt.db"))
    writer.close()
    monkeypatch.setattr(read_only, "is_writable", lambda file: False)
    reader = Store(str(tmp_path / "hpt.db"))

    def read_during_a_write():
        with reader.snapshot():
            add_study(writer, "s")
            writer.close()

    with pytest.raises(UnavailableError, match="changed as it was read"):
        read_during_a_write()
    with reader.snapshot() as snapshot:
        assert [study.record.name for study in snapshot.studies()] == ["s"]
