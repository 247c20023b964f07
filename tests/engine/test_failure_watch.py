from types import SimpleNamespace

from hpt_orchestrator.engine import failure_watch
from hpt_orchestrator.model.records import Trial, TrialState
from tests.support.studies import make_study


def test_value_that_crashes_is_named_while_the_study_runs_and_at_its_end(project):
    project.study(
        "",
        command='test {{opt}} = e && exit 1; echo "#hpt1 score={{x}}"',
        parameters={"x": [1, 2, 3, 4, 5, 6], "opt": ["a", "e"]},
    )
    output = project.run().output
    assert output.count("Warning") == 1
    assert (
        "Failures seem to follow opt=e: when hpt noticed, 3 trials with that had failed" in output
    )
    sentence = "All 6 failed trials have opt=e, and no trial with that has succeeded."
    assert sentence in output and sentence in project.hpt("show", "s").output


def test_endings_read_no_more_trials_in_a_large_study_than_in_a_small_one(monkeypatch):
    """The ledger is a stand-in, and so are the looks, which only count what they are given."""

    def read_per_ending(size):
        read = []
        monkeypatch.setattr(failure_watch, "findings", lambda space, trials: [])
        monkeypatch.setattr(
            failure_watch, "too_many_failures", lambda _, trials, since: read.append(len(trials))
        )
        record = SimpleNamespace(open_time=0)
        ledger = SimpleNamespace(study=study, record=record, trials={}, failed=set(), open=set())
        watch = failure_watch.FailureWatch(ledger)
        for number in range(size):
            ledger.trials[number] = Trial(number, number, {}, state=TrialState.SUCCEEDED)
            if number % 2:
                ledger.failed.add(number)
            watch.review()
        return sum(read) / size

    study = make_study(parameters={"x": [1, 2]})
    assert read_per_ending(10_000) < 1.3 * read_per_ending(500)
