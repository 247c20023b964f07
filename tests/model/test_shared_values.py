import random

import pytest

from hpt_orchestrator.model.failures.endings import Ending, worth_a_look
from hpt_orchestrator.model.failures.shared_values import findings
from tests.support.studies import make_study

PARAMETERS = {
    "x": {"min": 0.0, "max": 1.0},
    "batch": [32, 64, 128, 256, 512],
    "opt": list("abcde"),
    "amp": [False, True],
    "beta": {"min": 0.0, "max": 1.0, "when": {"opt": "a"}},
}
SPACE = make_study(trials=60, parameters=PARAMETERS).space
NONE_SUCCEEDED = "and no trial with that has succeeded."


def drawn(count, seed=0):
    draw = random.Random(seed)
    for _ in range(count):
        params = {name: draw.choice(PARAMETERS[name]) for name in ("batch", "opt", "amp")}
        beta = {"beta": draw.random()} if params["opt"] == "a" else {}
        yield {**params, **beta, "x": draw.random()}


def ended(points, crashes, cause="exit_code"):
    return [
        Ending(n, p, "failed", cause) if crashes(n, p) else Ending(n, p, "succeeded")
        for n, p in enumerate(points)
    ]


def said(trials, space=SPACE):
    return [str(finding) for finding in findings(space, trials)]


@pytest.mark.parametrize("cause", ["exit_code", "timeout", "out_of_memory", "not_finite"])
@pytest.mark.parametrize(
    ("crashes", "conditions"),
    [
        (lambda p: p["opt"] == "e", {"opt=e"}),
        (lambda p: p["opt"] in "be", {"opt in {b, e}"}),
        (lambda p: p["opt"] != "a", {"opt in {b, c, d, e}"}),
        (lambda p: p["batch"] > 200, {"batch >= 256"}),
        (lambda p: p["batch"] == 128, {"batch=128"}),
        (lambda p: p["amp"] and p["batch"] < 100, {"amp=True", "batch <= 64"}),
    ],
)
def test_values_that_crash_are_named(crashes, conditions, cause):
    trials = ended(drawn(60), lambda _, params: crashes(params), cause)
    (finding,) = findings(SPACE, trials)
    assert set(map(str, finding.region.conditions)) == conditions
    failed = sum(trial.state == "failed" for trial in trials)
    assert str(finding) == f"All {failed} failed trials have {finding.region}, {NONE_SUCCEEDED}"


@pytest.mark.parametrize("cause", ["lost", "launch_rejected", "image_pull"])
def test_failure_of_the_cluster_is_never_put_down_to_a_value(cause):
    assert not said(ended(drawn(60), lambda _, params: params["opt"] == "e", cause))


@pytest.mark.parametrize("size", [20, 60])
def test_outages_flakes_and_bugs_name_nothing(size):
    for seed in range(30):
        flaky = set(random.Random(-seed - 1).sample(range(size), size // 8))
        for numbers in (range(5, 14), range(9), range(9, size), range(size), flaky):
            assert not said(ended(drawn(size, seed), lambda n, _, hit=numbers: n in hit))


def test_outage_that_hits_only_one_corner_names_nothing():
    points = [
        {**p, "x": p["x"] / 9 + 0.9 if 30 <= n < 40 else p["x"]} for n, p in enumerate(drawn(50))
    ]
    assert not said(ended(points, lambda n, _: 30 <= n < 40))


def test_nothing_is_named_while_two_parameters_fit_the_crashes_alike():
    points = [{**p, "x": p["x"] / 2 + (p["batch"] > 200) / 2} for p in drawn(30)]
    assert not said(ended(points, lambda _, p: p["batch"] > 200))
    points += drawn(30, seed=1)
    assert "have batch >= 256," in said(ended(points, lambda _, p: p["batch"] > 200))[0]


def test_sentence_counts_the_failures_that_it_does_not_explain_and_the_successes_against_it():
    points = [{**p, "opt": "abcde"[n % 5]} for n, p in enumerate(drawn(60))]
    with_outage = ended(points, lambda n, p: p["opt"] == "e" or 20 <= n < 28)
    assert said(with_outage) == [f"12 of the 19 failed trials have opt=e, {NONE_SUCCEEDED}"]
    assert said(ended(points, lambda n, p: p["opt"] == "e" and n != 24)) == [
        "All 11 failed trials have opt=e, though 1 trial with that succeeded."
    ]


def test_bound_is_not_moved_by_crashes_that_another_value_explains():
    trials = ended(drawn(80), lambda _, p: p["opt"] == "e" or p["x"] > 0.6)
    bound = next(f.region.conditions[0] for f in findings(SPACE, trials) if "x" in str(f.region))
    least = min(t.params["x"] for t in trials if t.params["x"] > 0.6 and t.params["opt"] != "e")
    assert least - 0.01 < bound.value <= least


def test_bug_in_the_last_epoch_is_not_put_down_to_the_points_that_were_good_enough_to_meet_it():
    def trials(pruned_at):
        return [
            Ending(n, p, "failed", "exit_code", 9)
            if p["x"] < 0.3
            else Ending(n, p, "pruned", "pruned", pruned_at)
            for n, p in enumerate(drawn(60))
        ]

    assert not said(trials(pruned_at=3))
    assert "have x <= 0." in said(trials(pruned_at=12))[0]


@pytest.mark.parametrize("order", ["abcde", "eabcd", "abecd"])
def test_bad_value_of_a_small_grid_is_named_though_its_trials_ran_in_a_row(order):
    space = make_study(parameters={"opt": list(order), "x": [1, 2, 3]}).space
    assert said(ended(space.grid(), lambda _, p: p["opt"] == "e"), space) == [
        f"All 3 failed trials have opt=e, {NONE_SUCCEEDED}"
    ]


@pytest.mark.parametrize("outage", [range(12, 22), range(20, 40), range(36, 40)])
def test_outage_during_a_grid_names_nothing(outage):
    space = make_study(parameters={"x": list(range(40))}).space
    assert not said(ended(space.grid(), lambda n, _: n in outage), space)


def test_repeats_of_one_point_are_one_piece_of_evidence_and_a_bad_seed_is_named():
    space = make_study(trials=60, parameters=PARAMETERS, repeats={"seed": [0, 1, 2]}).space

    def trials(crashes):
        each = ({**p, "seed": seed} for p in drawn(12) for seed in range(3))
        return [one._replace(point=one.point // 3) for one in ended(each, crashes)]

    assert not said(trials(lambda n, _: n // 3 == 4), space)
    assert said(trials(lambda _, p: p["seed"] == 2), space) == [
        f"All 12 failed trials have seed=2, {NONE_SUCCEEDED}"
    ]


def test_large_study_is_judged_from_a_few_hundred_points_and_counted_in_full():
    assert len(worth_a_look(range(0, 20_000, 7), 20_000)) < 420
    trials = ended(drawn(3000), lambda _, p: p["x"] > 0.7)
    failed = sum(trial.state == "failed" for trial in trials)
    assert said(trials) == [f"All {failed} failed trials have x >= 0.7, {NONE_SUCCEEDED}"]
