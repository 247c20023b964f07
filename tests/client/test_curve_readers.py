"""Every reader of a metric's curve sees the one that the trial's score comes from."""

import contextlib
import itertools
from dataclasses import replace

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpt_orchestrator.api.statuses import error_of
from hpt_orchestrator.api.study_service import StudyService
from hpt_orchestrator.cli.sparklines import Sketch
from hpt_orchestrator.client import Study
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.reports.progress import Progress
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Stop, Summary, TrialState
from tests.support.studies import make_study
from tests.web.stores import MadeUp

SCRIPT, FORKED, COLLECTOR = "a1", "b2", "z" + "0" * 24
_names = (f"s{number}" for number in itertools.count())


def steps(attempt, *numbers, writer=SCRIPT, hidden=False):
    return [(attempt, writer, step, hidden) for step in numbers]


# Each report's value is its place in the list, so a curve shows which reports it is made of.
CASES = {
    "repeated step": (steps(1, 1, 2, 3) + steps(2, 3, 4), {1: 0, 2: 1, 3: 3, 4: 4}),
    "abandoned steps": (steps(1, 1, 2, 3, 4) + steps(2, 2), {1: 0, 2: 4}),
    "abandoned between": (steps(1, 1, 2, 3) + steps(2, 2, 4), {1: 0, 2: 3, 4: 4}),
    "hidden": (steps(1, 1, 2) + steps(1, 2, 3, hidden=True), {1: 0, 2: 1}),
    "out of order": (steps(1, 1, 2, 3) + steps(2, 4, 1), {1: 4, 2: 1, 3: 2, 4: 3}),
    "script after collector": (steps(1, 1, 2, 3, writer=COLLECTOR) + steps(1, 1), {1: 3}),
    "forked": (steps(1, 2, 3) + steps(1, 1, writer=FORKED), {1: 2, 2: 0, 3: 1}),
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Home(tmp_path_factory.mktemp("curves"))


@pytest.fixture(scope="module")
def store(home):
    with contextlib.closing(home.open_store()) as opened:
        yield opened


def made_up(reports):
    """Return a study of one trial with these reports, and the curve that the engine scores."""
    made = MadeUp(make_study(name=next(_names)))
    made.add({})
    for value, (attempt, writer, step, hidden) in enumerate(reports):
        made.report(0, "score", [(step, value)], attempt, hidden, writer)
    progress = Progress(made.study.objectives, made.changes.reports)
    made.changes.trials[0] = replace(made.changes.trials[0], summary=progress.summary())
    return made, dict(progress.curves["score"].values)


def drawn(client, name, first_step=0):
    (curve,) = client.thinned_curves(name, "score", [[0]], first_steps=[first_step])
    return dict(zip(curve.steps, curve.values, strict=True))


def drawn_in_two_parts(client, name):
    return {s: v for s, v in drawn(client, name).items() if s < 3} | drawn(client, name, 3)


def in_frame(client, name):
    frame = Study(client, name).curves_dataframe()
    return dict(zip(frame["step"], frame["value"], strict=True))


def in_optuna(client, name):
    return Study(client, name).to_optuna().trials[0].intermediate_values


READERS = (drawn, drawn_in_two_parts, in_frame, in_optuna)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("case", CASES)
def test_reader_sees_the_curve_that_is_scored(home, store, case, read):
    reports, expected = CASES[case]
    made, scored = made_up(reports)
    made.write(store)
    assert read(Client(LocalTransport(home, store)), made.study.name) == scored == expected


def attempt_of(number):
    """A collector's reports, then the script's from two processes, then those after a verdict."""
    step = st.integers(0, 6)
    own = st.tuples(st.sampled_from([SCRIPT, FORKED]), step)
    return st.builds(
        lambda collected, reported, late: (
            steps(number, *collected, writer=COLLECTOR)
            + [(number, writer, step, False) for writer, step in reported]
            + steps(number, *late, hidden=True)
        ),
        st.lists(step, max_size=3),
        st.lists(own, max_size=6),
        st.lists(step, max_size=2),
    )


@given(st.tuples(*map(attempt_of, (1, 2, 3))), st.integers(0, 7))
def test_readers_agree_with_the_score_whatever_was_reported(home, store, attempts, first_step):
    made, scored = made_up(list(itertools.chain(*attempts)))
    made.write(store)
    client, name = Client(LocalTransport(home, store)), made.study.name
    assert [read(client, name) for read in READERS] == [scored] * len(READERS)
    assert drawn(client, name, first_step) == {s: v for s, v in scored.items() if s >= first_step}
    assert client.trial(name, 0).value == scored.get(max(scored, default=None))
    reported = {(attempt, step) for attempt, _, step, _ in itertools.chain(*attempts)}
    assert {(report.attempt, report.step) for report in client.metrics(name)} == reported


@pytest.mark.parametrize(("later", "expected"), [([], {1: 0, 2: 1}), ([3], {1: 0, 2: 1, 3: 2})])
def test_spared_trial_shows_the_hidden_reports_that_it_is_scored_on(home, store, later, expected):
    made, _ = made_up(steps(1, 1) + steps(1, 2, hidden=True) + steps(2, *later))
    trials, attempts = made.changes.trials, made.changes.attempts
    trials[0] = replace(trials[0], spared=True, summary=Summary(1, max(expected)))
    verdict = Stop(TrialState.PRUNED, Reason(Cause.PRUNED, ""), time=0, step=1)
    attempts[0, 1] = replace(attempts[0, 1], stop=verdict)
    made.write(store)
    client = Client(LocalTransport(home, store))
    assert [read(client, made.study.name) for read in READERS] == [expected] * len(READERS)


def test_long_curve_comes_whole_with_the_attempt_of_each_step(url, tmp_path):
    made, scored = made_up(steps(1, *range(6000)) + steps(2, *range(5500, 10_001)))
    home = Home(tmp_path, url)
    with contextlib.closing(home.open_store()) as store:
        made.write(store)
        found = list(Client(LocalTransport(home, store)).curves(made.study.name))
    assert {report.step: report.value for report in found} == scored
    assert [report.attempt for report in found] == [1] * 5500 + [2] * 4501


def test_curves_of_an_older_service_are_made_from_its_listing(home, store, monkeypatch):
    def lacking(service, request):
        raise error_of(grpc.StatusCode.UNIMPLEMENTED, "Method not found!")

    monkeypatch.setattr(StudyService, "ReadCurves", lacking)
    made, scored = made_up(CASES["abandoned between"][0])
    made.write(store)
    assert in_frame(Client(LocalTransport(home, store)), made.study.name) == scored


def test_sparkline_forgets_the_steps_that_a_resumed_trial_abandons():
    sketch = Sketch()
    for step, value in [(1, 0), (2, 1), (3, 2), (2, 3), (4, 4)]:
        sketch.add(step, value)
    assert dict(sketch.points) == CASES["abandoned between"][1]
