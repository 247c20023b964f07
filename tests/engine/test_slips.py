"""Two easy slips, and what the engine says of them."""

from hpt_orchestrator.engine.submission import Submission, changes_for
from tests.support.project import OBJECTIVE
from tests.support.studies import make_study

KEYS = {"parameters": {"x": [1]}, "objective": OBJECTIVE}


def test_resuming_without_the_warm_start_says_so(engine):
    made = engine(warm_start="old", **KEYS)
    asked = Submission(make_study(made.folder, command="true {{args}}", **KEYS))
    with made.store.snapshot() as snapshot:
        changes = changes_for(snapshot, snapshot.study("s"), asked, made.home.path, False)
    assert any("without its warm start from old" in event.message for event in changes.events)


def test_function_with_no_score_is_told_to_return_it(engine):
    made = engine(command=["python", "-m", "hpt._function", "f.pickle"], **KEYS)
    made.run(lambda params, folder: iter(()))
    assert "The function returned nothing" in made.trials[0].reason.message
