import contextlib
import json
import math
import random
from pathlib import Path

import pytest

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model import pruning_risk
from hpt_orchestrator.model.curve import Curve, Series
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.web.mirror import Mirror
from tests.support.studies import make_study
from tests.web.stores import MadeUp

LOSS = {"metric": "loss", "goal": "minimize"}
TREES = Path(__file__).parents[1] / "search" / "trees-shirt.json"


def study_of(pruner="asha", max_step=30, **keys):
    keys = {"objective": LOSS, "parameters": {"x": {"min": 0.0, "max": 1.0}}, "trials": 9, **keys}
    return make_study(pruner={"name": pruner, "max_step": max_step}, **keys)


def score(study, curve):
    scored = Curve(study.objective)
    for step, value in curve.items():
        scored.add(1, "", step, value)
    return scored.score()


def assess(study, curves, repeats=(), asked=None):
    """A curve that ends before step 30 was pruned. `repeats` has later repeats, by point."""

    def trial(number, point, curve, repeat):
        state = TrialState.SUCCEEDED if max(curve) >= 30 else TrialState.PRUNED
        summary = Summary(score(study, curve), max(curve))
        return Trial(number, point, {}, state=state, summary=summary, repeat=repeat)

    def read(number, _step):
        if asked is not None:
            asked.append(number)
        series = Series()
        for step, value in curves[number].items():
            series.add(1, "", step, value)
        return series

    trials = [trial(number, number, curve, 0) for number, curve in enumerate(curves)]
    trials += [trial(len(curves) + at, at, curve, 1) for at, curve in enumerate(repeats)]
    return pruning_risk.assess(study, trials, read)


def curves_of(*finals, sign=1):
    """The finished trials rank 1, 2, ... at step 1, and three worse ones are pruned there."""
    finished = [{1: sign * (10 + at), 30: sign * final} for at, final in enumerate(finals)]
    return [*finished, *({1: sign * value} for value in (20, 21, 22))]


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_order_that_holds_is_stated_with_its_count_and_gives_no_warning(goal, sign):
    study = study_of(objective={**LOSS, "goal": goal})
    risk = assess(study, curves_of(2, 1, 3, 4, 5, sign=sign))
    assert pruning_risk.describe(study, risk).splitlines() == [
        "3 of 3 pruned trials went no further than step 1. "
        "There the winner ranked 2 of 8, and the runners-up 1 and 3.",
        "Among the 5 fully trained trials, the order at step 1 held to the end in 90% of pairs "
        "(chance gives 50%).",
    ]
    assert pruning_risk.warning("asha", risk) == ""


def test_reversed_order_gives_a_warning_with_the_fix():
    risk = assess(study_of(), curves_of(5, 4, 3, 2, 1))
    assert (risk.ranks, risk.final.share) == ((5, 4, 3), 0)
    assert pruning_risk.warning("asha", risk) == (
        "asha may be dropping winners: the winner started slowly, and ranks at step 1 say little "
        "about later ones. In the next study, use `pruner: auto`, or set `pruner.min_step: 10`."
    )


@pytest.mark.parametrize(
    ("step", "fix"),
    [(12, "`pruner: auto`, or set `pruner.min_step: 24`."), (15, "`pruner: auto`.")],
)
def test_offered_min_step_is_later_than_the_stops_and_before_the_end(step, fix):
    curves = [{step if at == 1 else at: v for at, v in c.items()} for c in curves_of(5, 4, 3, 2, 1)]
    assert pruning_risk.warning("asha", assess(study_of(), curves)).endswith(fix)


@pytest.mark.parametrize(
    ("finals", "said"),
    [
        ((), "No trial was fully trained, so there is no way"),
        ((1,), "Only 1 trial was fully trained, too few"),
        ((1, 2, 3, 4), "Only 4 trials were fully trained, too few"),
        ((1, 1, 1, 1, 1), "The 5 fully trained trials ended too level or too soon"),
    ],
)
def test_lack_of_evidence_is_said(finals, said):
    risk = assess(study_of(), curves_of(*finals))
    assert pruning_risk.describe(study_of(), risk).endswith(
        f"{said} to tell whether early ranks predict final ones. A pruned trial might have won."
    )
    assert pruning_risk.warning("asha", risk) == ""


def test_next_rung_shows_a_broken_order_when_one_trial_finished():
    second_rung = [{1: 10 + at, 3: 9 - at} for at in range(1, 5)]
    curves = [{1: 10, 3: 9, 30: 1}, *second_rung, *({1: 20 + at} for at in range(5))]
    risk = assess(study_of(), curves)
    assert pruning_risk.describe(study_of(), risk).splitlines()[-1] == (
        "Among the 5 trials that reached step 3, the order at step 1 held until then in 0% of "
        "pairs (chance gives 50%)."
    )
    assert ": ranks at step 1 say little about later ones." in pruning_risk.warning("asha", risk)


def test_early_values_that_are_all_equal_agree_only_by_chance():
    curves = [{**curve, 1: 7} for curve in curves_of(1, 2, 3, 4, 5)]
    risk = assess(study_of(), curves)
    assert (risk.ranks, risk.final.share) == ((4, 4, 4), 0.5)


@pytest.mark.parametrize(("use", "rank"), [("last", 4), ("best", 1)])
def test_early_rank_is_by_the_score_so_far(use, rank):
    curves = [{1: 2, 2: 9, 30: 1}, *({1: 8, 2: value} for value in (5, 6, 7))]
    assert assess(study_of(objective={**LOSS, "use": use}), curves).ranks == (rank,)


def test_uneven_steps_are_compared_at_the_next_report():
    curves = [{2: 9, 7: 4.5, 30: 1}, {4: 3}, {5: 4}, {3: 9, 6: 5}]
    risk = assess(study_of(), curves)
    assert (risk.step, risk.pruned_by_step, risk.ranks, risk.ranked) == (5, 2, (2,), 3)


def test_early_value_that_is_not_finite_ranks_last():
    assert assess(study_of(), [{1: math.nan, 30: 1}, {1: 3}, {1: 4}]).ranks == (3,)


def test_repeats_end_by_their_mean():
    study = study_of(repeats={"seed": [0, 1]})
    seconds = [{30: value} for value in (50, 40, 30, 20, 10)]
    risk = assess(study, curves_of(1, 2, 3, 4, 5), seconds)
    assert (risk.ranks, risk.ranked, risk.final.share) == ((5, 4, 3), 8, 0)
    assert "Among the 5 fully trained points" in pruning_risk.describe(study, risk)


def test_nothing_is_said_without_a_trial_cut_short_or_with_several_objectives():
    assert assess(study_of(), curves_of(1, 2)[:2]) is None
    assert assess(study_of(max_step=1), curves_of(1, 2)) is None
    several = study_of(objective=[LOSS, {"metric": "size", "goal": "minimize"}])
    assert assess(several, curves_of(1, 2)) is None


def test_large_study_is_sampled():
    curves = [{1: at, 30: at} if at < 1000 else {1: at} for at in range(20_000)]
    asked = []
    risk = assess(study_of(), curves, asked=asked)
    assert len(asked) <= 400
    text = pruning_risk.describe(study_of(), risk)
    assert "ranked 1 in a sample of 200" in text
    assert "Among 200 of the 1,000 fully trained trials" in text


def halved(curves):
    """Cut curves as synchronous halving would: a third go on at steps 1 and 3."""
    lengths, going = {}, range(len(curves))
    for step in (1, 3):
        lengths |= dict.fromkeys(going, step)
        going = sorted(going, key=lambda at: curves[at][step - 1])[: len(going) // 3]
    return [
        dict(enumerate(curve if at in going else curve[: lengths[at]], 1))
        for at, curve in enumerate(curves)
    ]


@pytest.fixture
def stored(tmp_path):
    home = Home(tmp_path)

    def write(study, curves, state="succeeded"):
        made, full = MadeUp(study), max(map(max, curves))
        for curve in curves:
            ended = "succeeded" if max(curve) == full else "pruned"
            number = made.add({"x": 0.5}, [score(study, curve)], max(curve), ended)
            made.report(number, "loss", curve.items())
        made.write(store, state)
        return Client(LocalTransport(home, store))

    with contextlib.closing(home.open_store()) as store:
        yield write


@pytest.mark.parametrize("pruner", ["asha", "median", "hyperband", "auto"])
def test_boosting_curves_warn_only_of_pruners_that_trust_early_ranks(stored, pruner):
    rows = random.Random(0).sample(json.loads(TREES.read_text())["rows"], 100)
    curves = [row["curve"] for row in rows]
    risk = stored(study_of(pruner, len(curves[0])), halved(curves)).pruning_risk("s")
    assert (risk.step, risk.finished, risk.ranked) == (1, 11, 100)
    assert risk.agreement < 0.55
    assert (risk.warning is not None) == (pruner in ("asha", "median"))


def test_store_gives_the_report_after_a_step_that_a_trial_skipped(stored):
    curves = [{2: 9, 7: 4.5, 8: 0, 30: 1}, {4: 3}, {5: 4}, {3: 9, 6: 5}]
    risk = stored(study_of(), curves).pruning_risk("s")
    assert (risk.step, risk.winner_rank, risk.ranked, risk.agreement) == (5, 2, 3, None)


@pytest.mark.parametrize(
    ("finals", "title", "words"),
    [
        ((1, 2, 3, 4, 5), "What pruning risked", "100% of pairs"),
        ((5, 4, 3, 2, 1), "Pruning may have lost the best point", "`pruner.min_step: 10`"),
    ],
)
def test_dashboard_gives_it_as_advice(stored, finals, title, words):
    first = Mirror("s").insights(stored(study_of(), curves_of(*finals)))["advice"][0]
    assert (first["kind"], first["title"]) == ("pruning", title)
    assert words in first["text"]
