import csv
import json

import pytest

from tests.support.project import PRUNE_BELOW_ONE

SEEDS = {"seed": [0, 1, 2]}


def test_point_scores_its_mean_and_more_seeds_can_be_added(project):
    script = """
        p = hpt.params(kind="", seed=0)
        scores = {"lucky": [9, 1, 2, 1], "steady": [5, 6, 7, 6], "poor": [1, 2, 3.1, 2]}
        hpt.report_metric("score", scores[p["kind"]][p["seed"]])
    """
    keys = {"parameters": {"kind": ["lucky", "steady", "poor"]}, "parallel": 3}
    project.study(script, repeats=SEEDS, **keys)
    said = project.run().stdout
    assert "3 points with 3 repeats, 9 trials" in said
    assert "Best: point 1, mean score=6.0 (95% interval 3.516 to 8.484) over 3 repeats" in said
    assert "Point 0 cannot be told apart from the best" in said
    best = project.json("best")
    assert (best["params"], best["value"], best["trials"]) == ({"kind": "steady"}, 6, [3, 4, 5])
    assert best["scores"]["score"]["interval"] == pytest.approx([3.516, 8.484], abs=1e-3)
    assert [tie["point"] for tie in best["ties"]] == [0]
    row = list(csv.DictReader(project.hpt("export").stdout.splitlines()))[4]
    assert (row["point"], row["value"], row["mean.score"], row["std.score"]) == (
        "1",
        "6.0",
        "6.0",
        "1.0",
    )
    assert [float(row[f"{end}.score"]) for end in ("low", "high")] == best["scores"]["score"][
        "interval"
    ]

    cmle = json.loads(project.hpt("export", "--format", "cmle").stdout)["trainingOutput"]
    assert cmle["trials"][0]["hyperparameters"]["kind"] == "steady"

    project.study(repeats={"seed": [0, 1, 2, 3]}, **keys)
    project.run()
    added = [(trial.point, trial.params["seed"]) for trial in project.trials()[9:]]
    assert added == [(0, 3), (1, 3), (2, 3)]
    project.study(repeats={"seed": [5, 6]}, **keys)
    assert "repeats: was" in project.run(expect=2).output


def test_first_repeat_is_judged_and_the_others_follow_unjudged_once_it_succeeds(project):
    script = """
        note(*sys.argv[1:], "starts")
        for step in (1, 2, 3):
            time.sleep(0.3 if step < 3 else 0)
            hpt.report_metric("score", 2 if sys.argv[1:] == ["--x=1", "--seed=0"] else 0, step)
        note(*sys.argv[1:], "ends")
    """
    project.study(
        script,
        command="python train.py {{args}}",
        parameters={"x": [0, 1]},
        repeats=SEEDS,
        pruner=PRUNE_BELOW_ONE,
        parallel=3,
    )
    assert "4 of 4 trials done" in project.run().stdout
    assert [(t.point, t.repeat, t.state) for t in project.trials()] == [
        (0, 0, "pruned"),
        *((1, repeat, "succeeded") for repeat in range(3)),
    ]
    notes = project.notes()
    assert notes.index("--x=1 --seed=0 ends") < notes.index("--x=1 --seed=1 starts")

    project.run("--set", "pruner=none")
    assert len(project.trials()) == 4
