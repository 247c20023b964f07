"""The benchmark on real training still runs against today's hpt. No saving is asserted."""

import pytest

from benchmarks.training import Run, main, summary


def test_each_study_gets_a_row_and_each_pruner_a_summary(capsys):
    tiny = ["--set=trials=1", "--set=parameters.rounds=10", "--set=pruner.max_step=10"]
    main(["--examples", "boosting", "--seeds", "1", "--pruners", "pause", *tiny])
    _, _, whole, paused, _, last = capsys.readouterr().out.splitlines()
    assert whole.startswith("| boosting | 1 | none |") and "| 10 | 100% | 1 |" in whole
    assert paused.startswith("| boosting | 1 | pause |")
    assert last.startswith("boosting, pause: mean best") and last.endswith(": no.")


@pytest.mark.parametrize(
    ("maximize", "best", "steps", "answer"),
    [
        (True, 2, 50, "yes"),
        (True, 2, 51, "no"),
        (True, 0, 50, "no"),
        (True, 4, 50, "yes"),
        (False, 0, 50, "yes"),
        (False, 4, 50, "no"),
    ],
)
def test_pruning_must_match_the_worst_unpruned_seed_in_half_the_steps(
    maximize, best, steps, answer
):
    whole = [Run(score, maximize, 100, 1, 1) for score in (1, 3)]
    assert summary(whole, [Run(best, maximize, steps, 1, 1)] * 2).endswith(f": {answer}.")
