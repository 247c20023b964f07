"""How a trial's copy of the config file reaches its job, without a cluster."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.attempts.reproduction import command_to_reproduce
from hpt_orchestrator.engine.dry_run import preview
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.model.nested_data import strings_in
from hpt_orchestrator.model.records import Code, Placement, Trial
from tests.support.kube import job_set, pod
from tests.support.studies import make_study
from tests.support.waiting import wait_for

BASE, MERGED = "lr: 0 # ${a} $(B) {{lr}}\n", "lr: 2 # ${a} $(B) {{lr}}\n"
KEYS = {
    "command": ["cat", "{{trial.config}}"],
    "config": {"name": "base.yaml", "text": BASE},
    "parameters": {"lr": 2},
}


def containers_in(value):
    if isinstance(value, dict) and "volumeMounts" in value:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers_in(item)


def readers(job):
    mount = {"name": "hpt-config", "mountPath": "/hpt/config"}
    return [one["name"] for one in containers_in(job) if mount in one["volumeMounts"]]


@pytest.mark.parametrize("kind", ["Job", "PyTorchJob", "RayJob", "TrainJob"])
def test_each_kind_mounts_a_config_map_of_its_own(dry_run, kind):
    *others, job = dry_run(kubernetes={"kind": kind, "image": "a"}, **KEYS)
    (config_map,) = [one for one in others if one["kind"] == "ConfigMap"]
    assert list(config_map["data"].values()) == [MERGED]
    assert config_map["metadata"]["name"] in strings_in(job)
    assert "/hpt/config/base.yaml" in json.dumps(job)
    assert len(readers(job)) == 1


def test_another_container_gets_the_copy_if_it_names_it(dry_run):
    template = pod(None, "train", "a")
    template["spec"]["initContainers"] = [
        {"name": "check", "image": "a", "args": ["{{trial.config}}"]},
        {"name": "fetch", "image": "a"},
    ]
    *_, job = dry_run(kubernetes={"template": job_set(train=template)}, **KEYS)
    assert sorted(readers(job)) == ["check", "train"]


def test_ray_job_unpacks_a_copy_of_the_largest_size(tmp_path):
    rest = "".join(f"# {os.urandom(30).hex()}\n" for _ in range(2000))
    keys = {**KEYS, "config": {"name": "base.yaml", "text": BASE + rest}}
    study = make_study(tmp_path, backend="ray", checkpoints={"dir": "runs"}, **keys)
    request, _ = json.JSONDecoder().raw_decode(preview(study, Home(tmp_path / ".hpt"), None))
    env = os.environ | request["runtime_env"]["env_vars"]
    printed = subprocess.check_output(request["entrypoint"], shell=True, env=env, text=True)
    assert printed == MERGED + rest


@pytest.mark.parametrize("backend", ["local", "slurm"])
def test_dry_run_shows_the_copy_and_writes_nothing(tmp_path, backend):
    shown = preview(make_study(tmp_path, backend=backend, **KEYS), Home(tmp_path / ".hpt"), None)
    assert shown.endswith(f"/config/base.yaml would hold:\n#   {MERGED.strip()}")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def planned(tmp_path):
    """An attempt that is stored, and not yet launched."""
    study, home = make_study(tmp_path, **KEYS), Home(tmp_path / ".hpt")
    record, backends = new_record(study), Backends()
    jobs = Jobs(study, record, home, Contact(), backends.build(study, home.context(record)))
    trial = Trial(0, 0, {"lr": 2}, jobs.backend.checkpoint_dir(0))
    yield jobs, trial, jobs.attempt(trial, 1, Placement(0), Code(), 0)
    jobs.backend.close()
    backends.close()


@pytest.mark.parametrize("meanwhile", ["edited", "lost"])
def test_job_launched_after_a_crash_reads_what_its_attempt_records(planned, tmp_path, meanwhile):
    jobs, trial, attempt = planned
    if meanwhile == "lost":
        shutil.rmtree(jobs.home.path)
    else:
        edited = make_study(tmp_path, **{**KEYS, "config": {"name": "b.yaml", "text": "lr: 1"}})
        jobs = replace(jobs, study=edited)
        later = jobs.attempt(trial, 2, Placement(0), Code(), 0)
        assert "" != attempt.template.config != later.template.config
    job = jobs.job(trial, attempt)
    jobs.backend.launch(job)
    wait_for(lambda: jobs.backend.status(job).exit_code is not None)
    assert (job.folder / "log").read_text() == MERGED
    assert not os.listdir(trial.checkpoint_dir)


def test_command_to_reproduce_finds_the_copy_in_a_state_folder_that_moved(planned, tmp_path):
    jobs, trial, attempt = planned
    jobs.home.path.rename(tmp_path / "moved")
    trial = replace(trial, checkpoint_dir=trial.checkpoint_dir.replace("/.hpt/", "/moved/"))
    assert subprocess.getoutput(command_to_reproduce(jobs.study, trial, attempt)) == MERGED.strip()
