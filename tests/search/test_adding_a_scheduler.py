"""A scheduler is one module and one row. toy.py is the module, and it may be slow."""

import json

import pytest

from hpt_orchestrator.backends.registry import BACKENDS
from hpt_orchestrator.engine.study_loop import Leave
from hpt_orchestrator.formats.json_schema import study_schema
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import Verdict
from hpt_orchestrator.search.scheduler import Slot
from hpt_orchestrator.search.schedulers import SCHEDULERS, build_scheduler
from hpt_orchestrator.search.schedulers.threshold import Threshold
from tests.backends.toy import ROW
from tests.search.toy import Audition
from tests.support.project import OBJECTIVE, PRUNE_BELOW_ONE
from tests.support.studies import make_study
from tests.support.waiting import wait_for

RESUMES = """
    saved = os.path.join(hpt.trial().checkpoint_dir, "step")
    for step in range(int(open(saved).read()) + 1 if os.path.exists(saved) else 1, 4):
        with open(saved, "w") as file:
            file.write(str(step))
        time.sleep(0.3)
        hpt.report_metric("score", hpt.params()["x"] * step, step)
"""
# It never hears its verdict, so only the engine can end it.
DEAF = """
    hold("go" if hpt.params()["x"] == 0 else "first")
    print("#hpt1 score=%d step=1" % hpt.params()["x"], flush=True)
    hold("end")
"""


@pytest.fixture
def listed(monkeypatch):
    monkeypatch.setitem(SCHEDULERS, "audition", Audition)


def test_study_runs_on_a_toy_scheduler_and_a_toy_back_end(project, service, listed, monkeypatch):
    monkeypatch.setitem(BACKENDS, "toy", ROW)
    keys = {
        "parameters": {"x": [2, 4, 1, 3]},
        "pruner": {"name": "audition", "finalists": 2, "max_step": 3},
        "backend": "toy",
    }
    assert service.submit(script=RESUMES, parallel=2, **keys).wait(60)
    trials = project.trials()
    assert [(t.params["x"], t.value) for t in trials if t.state == "succeeded"] == [(4, 12), (3, 9)]
    assert [t.state for t in trials[::2]] == ["pruned"] * 2
    paused = trials[1].attempts[0].reason.message
    assert paused == "score was 4 at step 1, and the others have yet to audition."


def test_its_state_survives_a_restart(project, service, listed):
    keys = {"parameters": {"x": [2, 4, 1]}, "pruner": {"name": "audition", "max_step": 3}}
    gate = service.gate(Audition, "suggest", lambda _, slot: slot.points_left == 1)
    service.submit(script=RESUMES, **keys)
    gate.wait_until_reached()
    service.orchestrator.leave(Leave.DETACH)
    gate.open()
    service.detach()
    service.start()
    service.orchestrator.resume_served()
    wait_for(lambda: service.stored().record.state == "succeeded")
    assert project.states() == ["pruned", "succeeded", "pruned"]


def test_schema_and_errors_know_it(listed):
    names, block = study_schema()["properties"]["pruner"]["anyOf"][:2]
    assert "audition" in names["enum"]
    finalists = block["allOf"][-1]["then"]["properties"]["finalists"]
    assert finalists["description"] == "How many trials go on."
    keys = {"parameters": {"x": [1]}}
    with pytest.raises(InputError, match=r"pruner.finalist: unknown key. Did you mean finalists\?"):
        make_study(pruner={"name": "audition", "finalist": 1}, **keys)
    with pytest.raises(InputError, match="audition takes one objective"):
        make_study(pruner="audition", objective=[OBJECTIVE, {**OBJECTIVE, "metric": "b"}], **keys)


@pytest.mark.parametrize("key", ["pruner", "sampler"])
def test_unlisted_name_in_a_stored_study_is_an_error(key):
    stored = json.loads(make_study(parameters={"x": [1, 2]}, pruner=PRUNE_BELOW_ONE).long_form)
    stored[key]["name"] = "audition"
    with pytest.raises(InputError, match=f"{key}: this hpt has no audition. Upgrade it"):
        build_scheduler(read_stored(json.dumps(stored), "/"), 1, {}).suggest(Slot(1))


@pytest.mark.parametrize("method", ["suggest", "on_report", "on_end"])
def test_thinking_holds_up_no_other_report_verdict_or_lease(project, service, method):
    when = {
        "suggest": lambda _, slot: slot.running == 2,
        "on_report": lambda _, point, *rest: point == 1,
        "on_end": lambda _, trial: True,
    }
    gate = service.gate(Threshold, method, when[method])
    keys = {"parameters": {"x": [0, 5, 6]}, "pruner": PRUNE_BELOW_ONE, "parallel": 3}
    service.submit(script=DEAF, **keys)
    wait_for(lambda: project.states()[:2] == ["running"] * 2)
    project.release("first")
    if method == "on_end":
        service.in_thread(service.orchestrator.stop_trial, "s", 1)
    gate.wait_until_reached()
    project.release()
    wait_for(lambda: project.states()[0] == "pruned", seconds=20)
    service.wait_for_renewal()
    gate.open()
    project.release("end")
    wait_for(lambda: project.states()[2:] == ["succeeded"])
    assert method == "on_end" or project.trials()[1].value == 5


def test_trial_at_max_step_is_not_stopped_whatever_it_says(project, service, monkeypatch):
    monkeypatch.setattr(
        Threshold, "on_report", lambda _, point, step, *rest: Verdict.PRUNE if step == 3 else None
    )
    pruner = {**PRUNE_BELOW_ONE, "max_step": 3}
    assert service.submit(script=RESUMES, parameters={"x": [1]}, pruner=pruner).wait(60)
    assert project.states() == ["succeeded"]


def test_state_is_stored_only_with_the_report_behind_it(project, service, listed):
    gate = service.gate(Audition, "explain", lambda *_: True)
    runner = service.submit(script=RESUMES, parameters={"x": [1]}, pruner="audition")
    gate.wait_until_reached()
    service.in_thread(service.orchestrator.stop_trial, "s", 0)  # This makes a commit.
    wait_for(lambda: not project.process("s.py"))
    with service.store.snapshot() as snapshot:
        assert snapshot.points(runner.lease.study_id)[0].search_state == {}
    assert project.metrics() == []


@pytest.mark.parametrize("method", ["suggest", "on_report", "on_end"])
@pytest.mark.parametrize("fault", [ValueError("broken"), SystemExit("broken")], ids=repr)
def test_its_fault_ends_the_study_aloud(service, monkeypatch, caplog, method, fault):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr(Threshold, method, fail)
    script = "hpt.report_metric('score', hpt.params()['x'])"
    runner = service.submit(script=script, parameters={"x": [1, 2]}, pruner=PRUNE_BELOW_ONE)
    assert runner.wait(60)
    assert runner.error is fault
    assert "The study was left: broken" in caplog.text
