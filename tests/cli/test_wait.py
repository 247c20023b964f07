"""`hpt wait`."""

import signal

HELD = "note('started'); hold(); hpt.report_metric('score', 1)"


def test_wait_outlasts_a_restart_and_neither_ctrl_c_nor_a_timeout_ends_the_study(project):
    project.study(HELD, parameters={"x": [1]})
    service = project.serve()
    project.hpt("submit", "study.yaml")
    project.wait_for_notes(1)
    remote, local = project.start("wait", "--server", service.address), project.start("wait")
    late = project.hpt("wait", "--timeout", "1s", expect=124)
    assert "has not ended after 1s" in late.stderr
    # One that has never reached the service would take its address for a mistake.
    remote.wait_for_output("Waiting for study s: 0 of 1 trial done")
    service.signal(signal.SIGKILL)
    for waiting in (remote, local):
        waiting.wait_for_output("hpt keeps waiting")
    assert local.signal(signal.SIGINT) == 130
    assert "`hpt serve` resumes it" in project.hpt("show").stdout
    project.start("serve", "--listen", service.address)
    project.release()
    assert remote.wait() == 0
    assert "Study s succeeded" in remote.output
    assert "Best: trial 0" in remote.output


def test_wait_returns_at_once_with_the_code_of_a_study_that_nothing_runs(project):
    project.study("note('started'); hold(); sys.exit(3)", parameters={"x": [1]}, retries=0)
    run = project.start()
    project.wait_for_notes(1)
    assert run.signal(signal.SIGINT) == 130
    assert "`hpt run` resumes it" in project.hpt("wait", expect=130).stdout
    project.release()
    project.run(expect=1)
    assert "Study s failed" in project.hpt("wait", "s", expect=1).stdout
