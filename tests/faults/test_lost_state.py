import shutil

import pytest

from hpt_orchestrator.client import load_study
from hpt_orchestrator.model.errors import StateLostError
from tests.support.waiting import wait_for

HELD = "note('started'); hold(); hpt.report_metric('score', 7)"


def start(service, project):
    runner = service.submit(script=HELD, parameters={"x": [1, 2]})
    wait_for(lambda: project.notes() and project.states() == ["running"])
    return runner


def replace_with_a_copy(home):
    shutil.copytree(home.rename(home.with_name("old")), home)


LOSSES = {
    "deleted": shutil.rmtree,
    "only the store": lambda home: (home / "hpt.db").unlink(),
    "moved": lambda home: home.rename(home.with_name("moved")),
    "replaced": replace_with_a_copy,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_study_that_loses_its_store_ends_its_jobs_and_says_why(service, project, loss):
    runner, home = start(service, project), project.home.path
    LOSSES[loss](home)
    runner.wake()
    runner.wait()
    assert isinstance(runner.error, StateLostError)
    assert "was deleted, moved or replaced" in str(runner.error)
    project.assert_nothing_left()
    assert (project.notes(), home.exists()) == (["started"], loss in ("only the store", "replaced"))


def test_study_that_loses_only_its_folder_fails_and_can_be_resumed(service, project):
    runner = start(service, project)
    shutil.rmtree(project.home.study_folder(runner.record))
    runner.wake()
    runner.wait()
    project.assert_nothing_left()
    study = project.client.study("s")
    assert (study.state, study.reason.code, project.states()) == ("failed", "lost", ["stopped"])
    project.release()
    service.submit(parameters={"x": [1, 2]}).wait()
    assert project.states() == ["succeeded"] * 2
    assert "logs and checkpoints" in project.client.warnings("s")[0].message


def test_job_with_no_orchestrator_ends_when_its_folder_is_deleted(service, project):
    start(service, project)
    service.detach()
    shutil.rmtree(project.home.path)
    wait_for(lambda: not project.processes())


def test_deleting_a_copy_of_a_running_study_leaves_the_original_running(service, project):
    runner = start(service, project)
    copy = shutil.copytree(project.home.path, project.folder / "copy")
    load_study("s", home=copy).delete()
    project.release()
    runner.wait()
    assert [(trial.state, len(trial.attempts)) for trial in project.trials()] == [
        ("succeeded", 1)
    ] * 2
