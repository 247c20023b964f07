"""What can be checked of the Slurm back end without Slurm. Its own words are from 22.05."""

import itertools
import json
import os
import socket
import sqlite3
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from hpt import _spool
from hpt._environment import TrialEnvironment
from hpt._records import report_line
from hpt._spool_writer import open_spool
from hpt_orchestrator.backends.slurm import batch_request, commands, node, traces
from hpt_orchestrator.backends.slurm.rate_limits import Allowance
from hpt_orchestrator.backends.slurm.spool_copier import SpoolCopier
from hpt_orchestrator.engine import lease
from hpt_orchestrator.engine.reports.sources.spool import SpoolSource
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import Owner, Verdict
from hpt_orchestrator.store.database import Database
from tests.backends.contract import Bench
from tests.support.studies import make_study
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("block", "needs", "expected"),
    [
        ({"partition": ["a", "b, c"], "time": "1h30m"}, {}, "--partition=a,b,c --time=1:30:00"),
        (
            {"time": "2-12"},
            {"cpus": 1.5, "memory": "1G"},
            "--time=2-12 --cpus-per-task=2 --mem=954M",
        ),
        ({"gres": "scratch:9"}, {"gpus": 2}, "--gres=scratch:9,gpu:2"),
        ({"gres": "gpu:a100:1"}, {"gpus": 0.5}, "--gres=gpu:a100:1"),
        ({}, {"gpus": 0.3}, "--gres=shard:2"),
        ({}, {"nodes": 3}, "--nodes=3 --ntasks-per-node=1"),
        (
            {"options": {"mem_per_cpu": "2G", "exclusive": True, "hold": False}},
            {"memory": "8Gi"},
            "--mem-per-cpu=2G --exclusive",
        ),
    ],
)
def test_block_and_resources_become_options_of_sbatch(block, needs, expected):
    study = make_study(backend="slurm", slurm=block, resources=needs)
    options = batch_request.arguments(batch_request.job_options(study, shards_per_gpu=4))
    assert [one for one in options if one not in ("--nodes=1", "--export=ALL")] == expected.split()
    assert read_stored(study.long_form, study.dir).settings == study.settings


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"time": 30}, "slurm.time: needs a unit.*Try 30m"),
        ({"time": "2:30"}, "Write 2h30m or 2m30s"),
        ({"time": "soon"}, "must be a duration"),
        ({"gres": "gpu:0.5"}, "only as shards"),
        ({"mem_gb": 4}, "Did you mean resources"),
        ({"options": {"--hold": True}}, "no dashes in front"),
        ({"options": {"job_name": "x"}}, "finds a job by its name"),
        ({"options": {"qos": "x"}}, "Move it to slurm.qos"),
        ({"options": {"comment": ["x"]}}, "must be text"),
        ({"setup": ["echo {{nope}}"]}, r"setup\[0\]: {{nope}} is not a parameter"),
        ({"setup": ["cat <<END", "{{trial.number}}", "END"]}, "heredoc"),
        ({"resume_on_timeout": -1}, "a number of times, or true"),
    ],
)
def test_mistake_in_the_block_is_named_with_its_fix(block, message):
    with pytest.raises(InputError, match=message):
        make_study(backend="slurm", slurm=block)


POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy "
    "(job submit limit, user's size and/or time limits)"
)


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        (f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}", commands.LimitError),
        (f"sbatch: error: AssocGrpSubmitJobsLimit\n{POLICY}", commands.LimitError),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", commands.RefusedError),
        ("sbatch: error: invalid partition specified: x", commands.MistakeError),
        ("sbatch: error: Socket timed out on send/recv operation", commands.SilenceError),
        ("Unable to contact slurm controller (connect failure)", commands.SilenceError),
    ],
)
def test_only_a_refusal_that_will_stand_fails_a_trial(said, kind):
    assert type(commands.error_for(said)) is kind


def test_squeue_is_called_six_times_a_minute_however_much_is_asked():
    allowance = Allowance()
    assert 360 <= sum(allowance.take(1000 + tick / 10) for tick in range(36_000)) <= 366


def test_reports_and_verdicts_are_copied_across_a_requeue(tmp_path):
    traces.prepare(tmp_path, {})
    source, sequence = SpoolSource(tmp_path / "spool"), itertools.count(1)
    trial = TrialEnvironment("s", 0, 1, "job", {}, "", [], True, ferried=True)
    for verdict, code in ((Verdict.CONTINUE, _spool.CONTINUE), (Verdict.PAUSE, _spool.PAUSE)):
        copier = SpoolCopier(str(tmp_path / node.SPOOL))
        copier.start()
        text = trial._replace(spool_dir=copier.spool_dir).encode()
        spool = open_spool(TrialEnvironment.decode(text))
        first, last = next(sequence), next(sequence)
        spool.append(report_line("w", first, 1.0, "score", 1, 1.0))
        assert [record.sequence for record in wait_for(lambda: source.read(False))] == [first]
        assert not spool.wait_until_acknowledged(spool.size(), 0.05)
        source.answer(verdict, 9)
        assert spool.wait_until_acknowledged(spool.size(), 60)
        assert spool.control[_spool.VERDICT] == code
        spool.append(report_line("w", last, 1.0, "score", 2, 1.0))
        copier.finish()
        assert [record.sequence for record in source.read(True)] == [last]
        # Where that folder is missing, as on another node, reports are printed instead.
        assert TrialEnvironment.decode(text).spool_dir is None


@pytest.mark.parametrize(("address", "kept"), [("127.0.0.1:9", None), ("login1:9", "login1:9")])
def test_node_is_never_told_to_dial_a_loopback_address(tmp_path, address, kept):
    job = Bench(tmp_path, {"backend": "slurm"}, "true", {}).job
    trial = TrialEnvironment.decode(job.trial_variable)._replace(address=address)
    study = make_study(backend="slurm")
    request = batch_request.render(study, replace(job, trial_variable=trial.encode()), 0)
    assert json.loads(request.variables["HPT_TRIAL"])["address"] == kept


@pytest.mark.parametrize(("listens", "dial"), [("127.0.0.1:9", ""), ("0.0.0.0:9", "login2:9")])
def test_owner_on_another_login_node_is_not_looked_for_on_this_ones_loopback(listens, dial):
    study = SimpleNamespace(owner=Owner("login2", "there", 1, 0), owner_time=1e12, address=listens)
    assert lease.owner_address(study) == dial


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """A stand-in for the mount table, which puts the test's folder on another file system."""

    def mount(kind, options):
        rows = [("/", "ext4", "rw"), (tmp_path, "autofs", "rw"), (tmp_path, kind, options)]
        table = [SimpleNamespace(mountpoint=str(at), fstype=k, opts=o) for at, k, o in rows]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
        return str(tmp_path / "hpt.db")

    return mount


def test_store_on_nfs_gives_up_its_write_ahead_log(mount):
    for kind, mode in (("ext4", "wal"), ("nfs4", "delete")):
        path = mount(kind, "rw,local_lock=none")
        Database(path).close()
        connection = sqlite3.connect(path)
        assert connection.execute("PRAGMA journal_mode").fetchone() == (mode,)
        connection.close()


def test_store_with_no_shared_locks_is_kept_to_one_machine(mount, monkeypatch):
    path, first = mount("nfs", "rw,nolock"), socket.gethostname()
    Database(path).close()
    monkeypatch.setattr(socket, "gethostname", lambda: "login2")
    with pytest.raises(InputError, match=f"Run hpt on {first}; or, if no hpt runs there, delete"):
        Database(path)
    os.remove(f"{path}.host")
    Database(path).close()
    with pytest.raises(InputError, match="Lustre with no locks"):
        Database(mount("lustre", "rw,noflock"))
