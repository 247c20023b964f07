"""Separate hpt processes share a machine's cards. These are numbers only, with no driver."""

import itertools
import os
import pwd
import signal

import pytest

from hpt_orchestrator.backends.local.backend import LocalBackend
from hpt_orchestrator.backends.local.cards import claims
from hpt_orchestrator.backends.local.cards.claims import Kind
from hpt_orchestrator.backends.local.starter import Starter
from tests.backends import preloading
from tests.support import needs
from tests.support.waiting import wait_for

ME = pwd.getpwuid(os.geteuid()).pw_name
# Both projects' trials write one ledger, in the order in which things happen.
SCRIPT = """
def tell(word):
    with open(os.environ["LEDGER"], "a") as ledger:
        trial = hpt.trial()
        card = os.environ["CUDA_VISIBLE_DEVICES"]
        ledger.write(f"{word} {trial.study} {trial.number} {card} {os.getuid()}\\n")
tell("began")
while not (os.path.exists("go") or os.path.exists(f"go-{hpt.trial().number}")):
    time.sleep(0.02)
tell("ended")
"""


class Ledger:
    def __init__(self, path):
        self.path = path
        path.touch()
        path.chmod(0o666)

    def study(self, project, name, trials=1, devices=(0,), gpus=1, local=(), **keys):
        project.study(
            SCRIPT,
            name=name,
            objective=None,
            parameters={"x": list(range(trials))},
            env={"LEDGER": str(self.path)},
            resources={"gpus": gpus},
            local={"devices": list(devices), **dict(local)},
            **keys,
        )

    def lines(self):
        return [line.split() for line in self.path.read_text().splitlines()]

    def began(self):
        return [f"{study}{trial}" for word, study, trial, *_ in self.lines() if word == "began"]

    def wait_for(self, count):
        wait_for(lambda: len(self.began()) >= count)

    def most_on(self, card):
        steps = (1 if word == "began" else -1 for word, *_, on, _ in self.lines() if on == card)
        return max(itertools.accumulate(steps), default=0)


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger")


def studies(kind):
    return sorted({claim.by.study for claim in claims.read() if claim.kind is kind})


def wait_in_queue(*names):
    wait_for(lambda: studies(Kind.WANTED) == list(names))


def test_two_studies_take_turns_and_one_that_waits_says_who_has_the_card(project, other, ledger):
    ledger.study(project, "a", trials=2)
    ledger.study(other, "b", trials=2)
    first = project.start()
    ledger.wait_for(1)
    second = other.start()
    second.wait_for_output(rf"waits: It needs 1 GPU. GPU 0 is held by {ME}'s study a \(trial 0\)")
    (card,) = (one for one in project.json("gpus") if one["holders"])
    assert (card["device"], card["claimed"]) == ("0", 1)
    assert [(one["user"], one["study"]) for one in card["holders"]] == [(ME, "a")]
    assert [one["study"] for one in card["waiting"]] == ["b"]
    shown = project.hpt("gpus").stdout
    assert shown.index("holds GPU 0") < shown.index("waits for GPU 0")
    assert "CUDA_VISIBLE_DEVICES=0" in other.run("--dry-run").stdout

    project.release("go-0")
    ledger.wait_for(2)
    wait_in_queue("a")
    other.release()
    project.release()
    assert first.wait() == second.wait() == 0
    assert ledger.began() == ["a0", "b0", "a1", "b1"]
    assert ledger.most_on("0") == 1
    wait_for(lambda: not claims.read())


def test_frozen_orchestrators_keep_neither_a_card_nor_a_place_in_the_queue(
    project, other, ledger, service
):
    ledger.study(other, "a", trials=2, parallel=2)
    frozen = other.start()
    ledger.wait_for(1)
    wait_in_queue("a")
    frozen.process.send_signal(signal.SIGSTOP)
    service.submit("b", "hpt.report_metric('score', 1)", local={"devices": [0]})
    wait_in_queue("b")
    other.release()
    wait_for(lambda: project.states("b") == ["succeeded"])
    frozen.process.send_signal(signal.SIGCONT)
    assert frozen.wait() == 0


def test_claim_lasts_as_long_as_the_job_when_its_orchestrator_and_keeper_are_killed(
    project, ledger
):
    ledger.study(project, "a")
    run = project.start()
    ledger.wait_for(1)
    run.signal(signal.SIGKILL)
    project.process("keeper.py").kill()
    wait_for(lambda: not project.process("keeper.py"))
    assert studies(Kind.HELD) == ["a"]
    project.release()
    wait_for(lambda: not claims.read())
    assert ledger.lines()[-1][0] == "ended"


def test_job_that_a_frozen_orchestrator_had_asked_a_parent_for_frees_its_card(project):
    preloading.study(project, "import heavy; note(heavy.start())", trials=1)
    waits = "open('importing', 'w').close()\nwhile not os.path.exists('go'): pass"
    preloading.install(project, source=preloading.HEAVY + waits)
    run = project.start("run", "study.yaml", "--set", "local.devices=[0]")
    run.wait_for_output("packages are being imported")
    run.process.send_signal(signal.SIGSTOP)
    assert studies(Kind.HELD) == ["s"]
    project.release()
    wait_for(lambda: project.notes() == ["forked"] and not claims.read())


def test_trial_that_runs_hpt_does_not_wait_for_its_own_card(project):
    project.script("note(os.environ['CUDA_VISIBLE_DEVICES'])")
    inner = "HPT_HOME=inner hpt run -p x=1,2 --gpus 1 -- python train.py"
    project.study(command=inner, objective=None, local={"devices": [3]})
    project.run()
    assert project.notes() == ["3", "3"]


def test_stopped_trial_gives_up_its_place(project, other, ledger):
    ledger.study(other, "a")
    ledger.study(project, "b", trials=2, parallel=2)
    other.start()
    ledger.wait_for(1)
    project.start().wait_for_output("Trial 1 waits")
    project.hpt("stop", "b", 0)
    assert 0 not in {claim.by.trial for claim in claims.read() if claim.kind is Kind.WANTED}


def test_study_that_takes_no_turns_starts_at_once_but_counts_its_own_trials(project, other, ledger):
    ledger.study(project, "a")
    ledger.study(other, "b", trials=2, parallel=2, local={"take_turns": False})
    project.start()
    ledger.wait_for(1)
    other.start().wait_for_output(r"Trial 1 waits: .* study b \(trial 0\)\.\n")
    ledger.wait_for(2)
    assert ledger.began() == ["a0", "b0"]


@pytest.mark.parametrize("why", ["an earlier release started it", "the system has no such claims"])
def test_job_with_no_claim_of_its_own_keeps_its_card_through_a_restart(
    project, service, monkeypatch, why
):
    script = "note(hpt.trial().study); hold(); note('ended'); hpt.report_metric('score', 1)"
    if why == "an earlier release started it":
        real = Starter.start
        monkeypatch.setattr(Starter, "start", lambda self, job, env, _: real(self, job, env))
    else:
        monkeypatch.setattr(claims, "are_machine_wide", lambda: False)
    service.submit("holder", script, local={"devices": [0]})
    project.wait_for_notes(1)
    service.detach()
    service.orchestrator.site.backends.close()
    assert not claims.read()
    service.start()
    adoption = service.gate(LocalBackend, "adopt", lambda _, jobs: bool(jobs))
    service.orchestrator.resume_served()
    adoption.wait_until_reached()
    service.submit("waiter", script, local={"devices": [0]})
    reason = wait_for(lambda: next((trial.reason for trial in project.trials("waiter")), None))
    assert "study holder (trial 0)" in reason.message
    adoption.open()
    project.release()
    wait_for(lambda: project.states("waiter") == ["succeeded"])
    assert project.notes() == ["holder", "ended", "waiter", "ended"]


def test_two_users_use_both_cards_and_overbook_neither_through_kills(project, other, ledger):
    users = {project: 60001, other: 60002}
    for (one, uid), name in zip(users.items(), "ab", strict=True):
        ledger.study(one, name, trials=4, devices=(0, 1), parallel=1)
        one.prefix = needs.another_user(uid)
        one.env["HOME"] = str(one.folder)
        os.chown(one.folder, uid, uid)
    a, b = project.start(), other.start()
    ledger.wait_for(2)
    assert {line[3] for line in ledger.lines()} == {"0", "1"}

    # Each comes back wanting both cards, while the other's job has no orchestrator.
    a.signal(signal.SIGKILL)
    b.signal(signal.SIGKILL)
    a = project.start("run", "study.yaml", "--parallel", 2)
    a.wait_for_output(r"Trial 1 waits: .*60002's study b \(trial 0\)")
    a.signal(signal.SIGKILL)
    b = other.start("run", "study.yaml", "--parallel", 2)
    b.wait_for_output(r"Trial 1 waits: .*60001's study a \(trial 0\)")
    assert len(ledger.began()) == 2
    project.release()
    ledger.wait_for(3)
    assert ledger.began()[2] == "b1"

    a = project.start("run", "study.yaml", "--parallel", 2)
    wait_in_queue("a")
    other.release()
    assert a.wait() == b.wait() == 0
    assert sorted(ledger.began()) == [f"{name}{trial}" for name in "ab" for trial in range(4)]
    assert ledger.most_on("0") == ledger.most_on("1") == 1
    assert {(line[1], line[4]) for line in ledger.lines()} == {("a", "60001"), ("b", "60002")}
    wait_for(lambda: not claims.read())
