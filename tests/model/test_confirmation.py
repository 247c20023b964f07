import random
from types import SimpleNamespace

import pytest
from scipy import stats

from hpt_orchestrator.model import confirmation, ranking
from tests.support.studies import make_study

TWO_GOALS = [{"metric": "score", "goal": "maximize"}, {"metric": "cost", "goal": "minimize"}]


def study_of(seeds, folds=1, **keys):
    repeats = {"seed": [*range(seeds)], "fold": [*range(folds)]}
    return make_study(repeats=repeats, **keys)


def results(points, folds=1):
    """A point is a list of runs. A run is its scores, or None if it failed."""
    trials = [
        SimpleNamespace(
            point=point,
            repeat=repeat,
            state="failed" if run is None else "succeeded",
            excluded=False,
            params={"seed": repeat // folds, "fold": repeat % folds},
            values=run if isinstance(run, tuple) else (run,),
        )
        for point, runs in enumerate(points)
        for repeat, run in enumerate(runs)
    ]
    return ranking.results(trials, len(points[0]))


NOISES = {
    "normal": lambda draw, point: draw.gauss(0, 1),
    "in steps": lambda draw, point: round(draw.gauss(0, 0.8)) / 360,
    "uneven": lambda draw, point: draw.gauss(0, 0.05 if point else 1),
    "diverging": lambda draw, point: draw.gauss(0, 1) - 20 * (draw.random() < 0.1),
}


def share_of_winners(noise, points, seeds, folds=1, rounds=600):
    """Also check, in each round, that `hpt best` would say the same."""
    study, draw, winners = study_of(seeds, folds), random.Random(1), 0
    for _ in range(rounds):
        luck = [[noise(draw, point) for _ in range(seeds)] for point in range(points)]
        runs = [
            [one + (draw.gauss(0, 0.5) if folds > 1 else 0) for one in own for _ in range(folds)]
            for own in luck
        ]
        found = results(runs, folds)
        has_winner = confirmation.judge(study, found).outcome == "winner"
        assert has_winner != bool(confirmation.doubts(study, found))
        assert not (has_winner and ranking.ties(study.objectives, found))
        winners += has_winner
    return winners / rounds


@pytest.mark.parametrize(
    ("noise", "points", "seeds", "folds", "most"),
    [
        ("normal", 2, 5, 1, 0.07),
        ("normal", 3, 5, 1, 0.025),
        ("normal", 6, 3, 1, 0.01),
        ("in steps", 2, 2, 1, 0.02),
        ("uneven", 3, 3, 1, 0.045),
        ("diverging", 2, 3, 1, 0.05),
        ("normal", 2, 3, 4, 0.07),
    ],
)
def test_equal_points_seldom_get_a_winner(noise, points, seeds, folds, most):
    assert share_of_winners(NOISES[noise], points, seeds, folds) <= most


def test_point_that_is_really_better_mostly_wins():
    def noise(draw, point):
        return draw.gauss(3 * (point == 1), 1)

    assert share_of_winners(noise, 3, 5, rounds=200) > 0.8


@pytest.mark.parametrize(
    ("points", "outcome", "rivals"),
    [
        ([[1.1, 5.1, 9.1], [1.0, 5.0, 9.0]], "winner", ()),
        ([[1.0, 1.0, 1.0], [0.90, 0.91, 0.92]], "winner", ()),
        ([[5, 6, 7], [6, 5, 6.5], [0, 1.1, 2]], "tie", (1,)),
        ([[5, 5, 5], [1, 1, 1]], "same_scores", (1,)),
        ([[5, 5, 5]], "same_scores", ()),
        ([[5], [1]], "one_run", (1,)),
        ([[5, 6, 7]], "only_point", ()),
        ([[5, 6, 7, 8], [1, 2.1, 3, None]], "winner", ()),
        ([[5, 6, 7, 8], [11, 12.1, 13, None]], "incomplete", (1,)),
        ([[5, 6, 7], [1, None, None]], "incomplete", (1,)),
        ([[5, 6, 7], [None, None, None]], "incomplete", (1,)),
        ([[None, None]], "no_result", ()),
    ],
)
def test_outcome_follows_from_the_runs(points, outcome, rivals):
    found = confirmation.judge(study_of(len(points[0])), results(points))
    assert (found.outcome, found.rivals) == (outcome, rivals)


def test_gap_has_the_interval_of_a_paired_t_test():
    ours, theirs = [0.91, 0.95, 0.89, 0.97], [0.90, 0.91, 0.895, 0.93]
    (gap,) = confirmation.judge(study_of(4), results([ours, theirs])).gaps[1]
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert gap.interval == pytest.approx(tuple(expected), rel=1e-4)


def test_search_counts_the_folds_of_one_seed_as_one_run():
    ours = [luck + fold / 100 for luck in (0.1, 1, 2) for fold in range(5)]
    assert stats.ttest_1samp(ours, 0).pvalue < 0.05 < stats.ttest_1samp(ours[::5], 0).pvalue
    assert ranking.within_noise(*results([ours, [0] * 15], folds=5))


def test_ignored_seed_is_seen_through_folds_that_differ():
    found = confirmation.judge(study_of(3, 2), results([[5, 6] * 3, [1, 2] * 3], 2))
    assert found.outcome == "same_scores"


@pytest.mark.parametrize(
    ("costs", "outcome"), [((9, 9.1, 9), "winner"), ((1, 1.1, 1), "trade_off"), ((1, 5, 9), "tie")]
)
def test_winner_of_several_objectives_wins_each(costs, outcome):
    points = [[(7, 5), (8, 5), (9, 5)], [*zip((1, 2.1, 3), costs, strict=True)]]
    assert confirmation.judge(study_of(3, objective=TWO_GOALS), results(points)).outcome == outcome


@pytest.mark.parametrize(
    ("names", "seed"),
    [
        (["fold", "split", "speed", "seeded"], None),
        (["data_seed", "train.seed"], "train.seed"),
        (["fold", "random_state"], "random_state"),
    ],
)
def test_seed_is_known_by_its_name(names, seed):
    assert ranking.seed_among(names) == seed
