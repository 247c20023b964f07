import pytest

OBJECTIVES = [{"metric": "score", "goal": "maximize"}, {"metric": "size", "goal": "minimize"}]


@pytest.mark.parametrize("size_steps", ["(1, 2, 3)", "(1,)"])
def test_dominated_trial_is_pruned_and_the_others_make_the_front(project, size_steps):
    script = f"""
        score, size = [(9, 9), (1, 1), (0, 20)][hpt.params()["x"]]
        for step in (1, 2, 3):
            time.sleep(0.3 if step == 2 else 0)
            hpt.report_metric("score", score, step)
            if step in {size_steps}:
                hpt.report_metric("size", size, step)
    """
    pruner = {"name": "asha", "min_step": 2, "max_step": 3}
    project.study(script, parameters={"x": [0, 1, 2]}, objective=OBJECTIVES, pruner=pruner)
    said = project.run().stdout
    assert [(t["state"], t["values"], t["last_step"]) for t in project.json("trials")] == [
        ("succeeded", [9, 9], 3),
        ("succeeded", [1, 1], 3),
        ("pruned", [0, 20], 2),
    ]
    assert "Pareto front: 2 points" in said
    assert [point["trials"] for point in project.json("best")["pareto"]] == [[0], [1]]


def test_collector_that_lists_its_metrics_still_finds_every_objective(project):
    collect = {"pairs": True, "metrics": ["loss"]}
    project.study("print('score=1 size=2 loss=3 other=4')", objective=OBJECTIVES, collect=collect)
    project.run()
    assert project.trials()[0].metrics == {"score": 1, "size": 2, "loss": 3}


def test_misspelt_second_objective_is_explained_and_mended_without_training(project):
    script = "note('ran'); hpt.report_metrics({'score': 1, 'sizes': 2})"
    project.study(script, objective=OBJECTIVES)
    assert 'never reported "size"' in project.run(expect=1).output
    project.study(objective=[OBJECTIVES[0], {"metric": "sizes", "goal": "minimize"}])
    project.run()
    assert (project.trials()[0].values, project.notes()) == ((1, 2), ["ran"])
