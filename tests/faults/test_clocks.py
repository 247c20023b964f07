import contextlib
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hpt_orchestrator.engine import lease
from hpt_orchestrator.model.records import Owner, StudyRecord
from hpt_orchestrator.store.store import Store


@pytest.mark.parametrize("step", [-3600, -5, 5, 3600])
@pytest.mark.parametrize("renewed_since", [True, False])
def test_owner_of_an_earlier_release_is_alive_after_a_step_of_the_clock(step, renewed_since):
    owner = replace(lease.this_process(), ticks=None)
    before_step = replace(owner, started=owner.started - step)
    renewed = time.time() - (0 if renewed_since else step)
    assert lease.has_live_owner(SimpleNamespace(owner=before_step, owner_time=renewed))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux dates a process from the boot.")
def test_frozen_owner_is_alive_after_a_step_of_the_clock():
    before_step = replace(lease.this_process(), started=0.0)
    assert lease.has_live_owner(SimpleNamespace(owner=before_step, owner_time=1e6))


@pytest.mark.parametrize("ticks", [None, 1])
def test_later_process_with_the_owners_pid_is_not_the_owner(ticks):
    owner = lease.this_process()
    earlier = replace(owner, started=owner.started - 90_000, ticks=ticks)
    assert not lease.has_live_owner(SimpleNamespace(owner=earlier, owner_time=time.time() - 3000))


def test_owner_on_a_machine_whose_clock_is_behind_is_alive_with_postgresql(postgres, monkeypatch):
    with contextlib.closing(Store(postgres.new_database())) as store:
        record = StudyRecord("0" * 32, "s", "{}", "/", 1.0, 1.0)
        store.create(record, Owner("another host", "another space", 1, 0.0), "")
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3600)
        with store.snapshot() as snapshot:
            assert lease.has_live_owner(snapshot.study("s"))
