import math
import random
from dataclasses import replace

import pytest

from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.study import Source
from hpt_orchestrator.web.mirror import Mirror
from hpt_orchestrator.web.report import report
from tests.support.project import OBJECTIVE
from tests.support.studies import make_study
from tests.web.stores import SECRET, MadeUp

LR = {"min": 1e-5, "max": 1e-1, "log": True}
SHARE = {"min": 0.0, "max": 1.0}


@pytest.fixture
def insights(store, client):
    def of(made):
        made.write(store)
        found = Mirror("s").insights(client)
        return {one["kind"]: one for one in found["advice"]}, dict(found["importances"])

    return of


def searched(score, trials=80, **keys):
    draw = random.Random(1)
    made = MadeUp(make_study(parameters={"lr": LR, "x": SHARE}, trials=trials, **keys))
    for _ in range(trials):
        params = {"lr": 10 ** draw.uniform(-5, -1), "x": draw.random()}
        value = score(math.log10(params["lr"]), params["x"])
        if value is None:
            made.add(params, [0], state="pruned", cause=Cause.PRUNED)
        else:
            made.add(params, [value])
    return made


@pytest.mark.parametrize(("goal", "edge"), [("maximize", "upper"), ("minimize", "lower")])
def test_edge_and_idle_parameter_are_named(insights, goal, edge):
    advice, shares = insights(
        searched(lambda lr, x: lr, 200, objective={**OBJECTIVE, "goal": goal})
    )
    assert advice["edge"]["title"] == f"The best values of lr are at the {edge} edge of its range"
    assert advice["unimportant"]["title"] == "x does not seem to matter"
    assert shares["lr"] > 0.9 and sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "score",
    [
        lambda lr, x: -((lr + 3) ** 2) - 16 * (x - 0.5) ** 2,
        lambda lr, x: -((lr + 3) ** 2) - 4 * x,
        lambda lr, x: 0.5,
    ],
    ids=["inside", "at a rate of zero", "all alike"],
)
def test_nothing_is_said_where_nothing_is_to_be_done(insights, score):
    assert insights(searched(score))[0] == {}


def test_report_leaves_out_the_line_that_revises_since_flags_may_hold_secrets(store, client):
    made = searched(lambda lr, x: lr, 20)
    source = Source("/code/study.yaml", {"settings": [f"env.KEY={SECRET}"]}, True)
    made.record = replace(made.record, source=source)
    made.write(store)
    public, private = (report(client, "s", private) for private in (False, True))
    assert "upper edge" in public and SECRET not in public
    assert f"--set env.KEY={SECRET} --revise" in private


def test_parameter_that_gets_trials_pruned_matters(insights):
    _, shares = insights(searched(lambda lr, x: 1 + x % 0.01 if abs(lr + 3) < 0.3 else None))
    assert shares["lr"] > 0.8


def test_three_trials_are_too_few_to_judge(insights):
    assert insights(searched(lambda lr, x: lr, trials=3)) == ({}, {})


@pytest.mark.parametrize(("scores", "said"), [([1, 2, 3], True), ([1, 3, 3], False)])
def test_largest_of_a_grid_is_an_edge_unless_it_is_on_a_plateau(insights, scores, said):
    made = MadeUp(make_study(parameters={"width": [256, 64, 128]}))
    for width, score in zip([64, 128, 256], scores, strict=True):
        made.add({"width": width}, [score])
    assert ("edge" in insights(made)[0]) == said


@pytest.mark.parametrize(("rival", "tied"), [([0.89, 0.93, 0.90], True), ([0.5, 0.5, 0.5], False)])
def test_winner_is_within_noise_if_repeats_cannot_tell_it_apart(insights, rival, tied):
    made = MadeUp(make_study(parameters={"o": ["a", "b"]}, repeats={"seed": [0, 1, 2]}))
    for choice, values in (("a", [0.92, 0.90, 0.93]), ("b", rival)):
        for seed, value in enumerate(values):
            made.add({"o": choice, "seed": seed}, [value], repeat=seed)
    advice, _ = insights(made)
    assert ("noise" in advice) == tied
    assert not tied or "Point 1 cannot be told apart" in advice["noise"]["text"]


@pytest.mark.parametrize(("noise", "tied"), [(0.02, True), (0, False)])
def test_with_no_repeats_the_noise_is_read_off_the_winners_curve(insights, noise, tied):
    made, draw = MadeUp(make_study(parameters={"o": ["a", "b"]})), random.Random(0)
    best = made.add({"o": "a"}, [0.901])
    made.add({"o": "b"}, [0.9])
    made.report(best, "score", [(s, 0.015 * s + draw.gauss(0, noise)) for s in range(60)])
    assert ("noise" in insights(made)[0]) == tied


def test_pruned_points_are_enough_to_weigh_parameters(insights):
    made, draw = MadeUp(make_study(parameters={"lr": LR, "x": SHARE}, trials=60)), random.Random(0)
    for _ in range(60):
        power = draw.uniform(-5, -1)
        steps = 9 if abs(power + 3) < 0.3 else 1
        score = (1 - abs(power + 3) / 2 + draw.gauss(0, 0.02)) * (1 if steps == 9 else 0.5)
        made.add({"lr": 10**power, "x": draw.random()}, [score], steps, "pruned", Cause.PRUNED)
    assert insights(made)[1]["lr"] > 0.7
