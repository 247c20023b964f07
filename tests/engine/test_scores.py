"""A trial's score is the one that the user meant, or the best says why it may not be."""

import pytest

from hpt._records import PLANNED_STEPS, NoteRecord, ReportRecord
from hpt_orchestrator.cli import documents, summary
from hpt_orchestrator.engine.reports.scaling import trainers_epoch
from hpt_orchestrator.model.step_scale import Scale, batch_names
from tests.support.project import OBJECTIVE, PRUNE_BELOW_ONE
from tests.support.stand_in_engine import resuming

ONE = {"parameters": {"x": [1]}}
COLLECTOR = "z" + "0" * 24
ASHA = {"name": "asha", "reduction_factor": 2}


def reporting(*reports):
    return lambda params, folder: reports


def test_folds_are_scored_on_the_last_and_the_best_says_so(engine):
    run = engine(**ONE).run(reporting((0, 0.9), (1, 0.8), (2, 0.7), (0, 0.3), (1, 0.2)))
    best = run.study.best
    assert (best.value, best.metrics["score"], best.last_step) == (0.2, 0.2, 1)
    assert "went back from step 2 to step 0" in run.study.best_warnings[0]
    assert [(m.step, m.value) for m in run.client.curves("s", 0, "score")] == [(0, 0.3), (1, 0.2)]


@pytest.mark.parametrize(
    ("reports", "said"),
    [
        ([(1, 1), (2, 2), (3, 3), (3, 9)], "for step 3 again, in place of 3"),
        ([(1, 1), (2, 2), (None, 9)], "none for its last report"),
        ([(9, 1), (19, 2), (29, 3), (30, 9)], "once more just after step 29"),
        ([(10, 1), (20, 2), (30, 3), (11, 4), (22, 5)], "its score is from step 30"),
    ],
)
def test_last_report_that_may_be_a_test_is_named_beside_the_best(engine, reports, said):
    (warning,) = engine(**ONE).run(reporting(*reports)).study.best_warnings
    assert said in warning


@pytest.mark.parametrize(
    "steps", [[1, 2, 3], [None] * 3, [0, 0, 1, 1, 2, 2], [500, 1000, 1200], [0, 1], [7, 7]]
)
def test_ordinary_curve_gets_no_warning(engine, steps):
    assert engine(**ONE).run(reporting(*zip(steps, range(9), strict=False))).warnings == []


def test_trial_with_nothing_but_a_placeholder_does_not_win(engine):
    def script(params, folder):
        return [(0, 0), (1, -0.5)][: params["x"]]

    run = engine(parameters={"x": [2, 1]}).run(script, writer=COLLECTOR)
    assert (run.study.best.number, run.trials[1].state) == (0, "failed")
    assert "placeholder" in run.trials[1].reason.message


def test_placeholder_that_is_logged_again_before_a_test_leaves_the_curve(engine):
    run = engine(**ONE).run(reporting((0, -1), (9, 0.5), (19, 0.7), (0, -1)), writer=COLLECTOR)
    assert (run.study.best.value, run.study.best.metrics, run.warnings) == (0.7, {"score": 0.7}, [])
    assert [report.value for report in run.client.curves("s", 0, "score")] == [-1, 0.5, 0.7]


@pytest.mark.parametrize("first", [(None, 0), (0, -1)])
def test_score_that_may_be_a_placeholder_is_named_beside_the_best(engine, first):
    run = engine(**ONE, objective={**OBJECTIVE, "goal": "minimize", "use": "best"})
    (warning,) = run.run(reporting(first, (2, 0.5), (3, 0.4))).study.best_warnings
    assert "placeholder" in warning


def test_trials_of_one_length_with_different_epochs_teach_that_length(engine):
    def script(params, folder):
        return [(step, 1) for step in range(960 // params["size"], 61, 960 // params["size"])]

    assert engine(parameters={"size": [32, 96]}, pruner=ASHA).run(script).study.max_step == 60


def by_epoch(shift):
    """The smaller the batch, the better at every epoch, but the worse at any one step."""

    def script(params, folder):
        for epoch in range(1, 9):
            yield epoch * (960 // params["size"]) - shift, epoch + 8 / params["size"]

    return script


@pytest.mark.parametrize("parallel", [1, 3])
@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("pruner", [ASHA, "auto", {"name": "median", "n_startup_trials": 1}])
def test_trials_that_count_batches_are_judged_at_the_same_epoch(engine, pruner, shift, parallel):
    run = engine(parameters={"size": [96, 48, 16, 192]}, pruner=pruner, parallel=parallel)
    run.run(by_epoch(shift), turns=12)
    run.restart()
    run.run(by_epoch(shift))
    assert run.study.best.params == {"size": 16} and run.warnings == []
    assert run.trials[3].state == "pruned" or pruner == "auto"


def every_ten(length):
    def script(params, folder):
        whole = length(params)
        for step in range(10, whole + 1, 10):
            yield step, step / whole + 1 / params["batch_size"] - params["x"]

    return script


@pytest.mark.parametrize("pruner", [ASHA, {**ASHA, "max_step": 40}])
def test_length_that_follows_the_batch_size_is_learnt_from_one_more_full_trial(engine, pruner):
    points = [(64, 0), (32, 0), (16, 0), (16, 5)]
    points = [{"batch_size": size, "x": x} for size, x in points]
    run = engine(points=points, pruner=pruner).run(every_ten(lambda p: 2560 // p["batch_size"]))
    assert [trial.state for trial in run.trials] == [*["succeeded"] * 3, "pruned"]
    assert (run.study.best.number, run.trials[3].max_step, run.warnings) == (2, 160, [])


@pytest.mark.parametrize("pruner", [ASHA, "auto"])
def test_trial_that_says_its_length_is_judged_by_its_share_of_that(engine, pruner):
    def script(params, folder):
        yield [NoteRecord(PLANNED_STEPS, [str(params["n"])])]
        for step in range(1, params["n"] + 1):
            yield step, step / params["n"] + params["x"]

    points = [{"n": n, "x": x} for n, x in [(8, 0), (8, 0.01), (32, 0.05), (32, -1)]]
    run = engine(points=points, pruner=pruner).run(script)
    assert (run.study.best.number, run.warnings) == (2, [])
    assert run.trials[3].state == "pruned" and run.trials[3].last_step in (4, 8)


@pytest.mark.parametrize(
    ("metric", "logged", "epoch"),
    [
        ("eval_loss", "loss epoch eval_loss eval_runtime epoch", 4),
        ("eval/loss", "train/epoch eval/loss eval/runtime train/epoch", 3),
        ("eval_loss", "epoch eval_loss epoch eval_loss", None),
    ],
)
def test_epoch_is_taken_only_from_the_trainers_own_evaluation(metric, logged, epoch):
    records = [ReportRecord("z", 1, 0, name, None, at) for at, name in enumerate(logged.split())]
    assert trainers_epoch(records, metric) == epoch


def test_steps_of_trials_of_one_length_are_left_as_they_are(engine):
    points = [{"batch_size": size, "x": x} for size, x in [(64, 0), (32, 0), (16, 5)]]
    run = engine(points=points, pruner=ASHA).run(every_ten(lambda params: 40))
    assert (run.trials[2].state, run.trials[2].last_step, run.warnings) == ("pruned", 10, [])


def test_lengths_that_follow_no_rule_are_warned_of(engine):
    points = [{"batch_size": size, "x": 0} for size in (64, 32)]
    run = engine(points=points, pruner=ASHA).run(
        every_ten(lambda p: 200 - 2 * p["batch_size"] - 32)
    )
    assert "cannot tell what share of training" in run.study.best_warnings[0]


def test_only_names_of_a_training_batch_count_as_its_size():
    sizes = ["batch", "data.batch_size", "bs", "train_bsz", "gradient_accumulation_steps"]
    assert batch_names([*sizes, "batch_norm", "eval_batch_size", "jobs", "n_batches"]) == sizes


@pytest.mark.parametrize("shift", [0, 1])
def test_scale_takes_each_epoch_to_the_same_epoch_and_back(shift):
    scale = Scale(30 - shift, 100 - shift, by_report=True)
    for epoch in range(1, 20):
        assert scale.to_common(30 * epoch - shift) == 100 * epoch - shift
        assert scale.to_own(100 * epoch - shift) == 30 * epoch - shift


@pytest.mark.parametrize("pruner", ["auto", "asha", "hyperband"])
def test_first_trial_that_stops_early_does_not_set_the_length_for_good(engine, pruner):
    def script(params, folder):
        return [(step, -params["x"]) for step in range(1, 10 if params["x"] else 2)]

    run = engine(parameters={"x": [0, -1, *range(2, 12)]}, pruner=pruner).run(script)
    assert run.study.max_step == 9 and run.study.trial_counts["pruned"] >= 5


def rising(params, step):
    return params["x"] - 1 / step


def test_finished_trials_are_trained_on_when_max_step_is_raised(engine):
    pruner = {**ASHA, "pause": True, "max_step": 2}
    run = engine(parameters={"x": [0.3, 0.2, 0.1, 0.29]}, trials=3, sampler="grid", pruner=pruner)
    run.run(resuming(2, rising))
    run.run_again(trials=4, pruner={**pruner, "max_step": 8}).run(resuming(8, rising))
    assert (run.study.best.number, run.study.best.last_step) == (0, 8)


def test_scores_from_before_max_step_was_raised_are_said_not_to_compare(engine):
    run = engine(parameters={"x": [0.3, 0.29]}, trials=1, sampler="grid", pruner="auto")
    run.run(resuming(2, rising))
    run.run_again(trials=2, pruner={"name": "auto", "max_step": 8}, env={"EPOCHS": "8"})
    run.run(resuming(8, rising))
    assert any("from step 2 does not compare" in said for said in run.study.best_warnings)


def test_training_that_grew_longer_unannounced_is_said_not_to_compare(engine):
    run = engine(parameters={"x": [3, 2, 1]}, trials=2, sampler="grid").run(resuming(2, rising))
    run.run_again(trials=3).run(resuming(8, rising))
    assert "ended at step 2, but trial 2 trained to step 8" in run.study.best_warnings[0]


def test_study_that_goes_on_unchanged_is_not_said_to_have_grown_longer(engine):
    def script(params, folder):
        return [(step, params["x"]) for step in range(params["epochs"])]

    space = {"epochs": [3, 10], "x": [1, 2]}
    run = engine(parameters=space, trials=2, sampler="grid", pruner=PRUNE_BELOW_ONE).run(script)
    run.run_again(trials=4).run(script)
    assert run.study.best_warnings == ()
    run.run_again(pruner={**PRUNE_BELOW_ONE, "max_step": 10})
    assert not any("rose" in said for said in run.warnings)


def test_resumed_trial_is_found_short_once_another_shows_the_length(engine):
    run = engine(parameters={"x": [2, 1]}).run(resuming(3, rising), turns=2)
    run.requests.stop_study = True
    run.run(resuming(3, rising))
    next(run.folder.rglob("step")).write_text("3")
    (warning,) = run.run_again().run(resuming(3, rising)).study.best_warnings
    assert "Trial 0 was resumed and ended at step 2, short of step 3" in warning


@pytest.mark.parametrize(("saved", "warned"), [("3", True), ("2", False)])
def test_resumed_trial_that_ends_short_is_named_beside_the_best(engine, saved, warned):
    run = engine(**ONE, pruner={"name": "auto", "max_step": 3}).run(resuming(3, rising), turns=2)
    run.requests.stop_study = True
    run.run(resuming(3, rising))
    next(run.folder.rglob("step")).write_text(saved)
    run.run_again().run(resuming(3, rising))
    assert ["ended at step 2, short of step 3" in said for said in run.study.best_warnings] == (
        [True] if warned else []
    )


@pytest.mark.parametrize(
    ("use", "step", "lines"),
    [
        ("last", 3, ["Scored at: step 3, its last", "Best step: 2 (score=9.0)"]),
        ("best", 2, ["Scored at: step 2, its best", "Last step: 3 (score=5.0)"]),
        ("mean", None, ["Scored on: the mean of all its steps", "Best step: 2 (score=9.0)"]),
    ],
)
def test_best_says_which_step_its_score_is_from(engine, capsys, use, step, lines):
    run = engine(**ONE, objective={**OBJECTIVE, "use": use})
    run.run(reporting((1, 1), (2, 9), (3, 5)))
    summary.print_best(run.study, run.trials)
    printed = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert printed[2:4] == lines
    best = documents.best(run.study)
    assert (best["step"], best["best_step"], best["best_step_value"]) == (step, 2, 9)


def test_doubt_is_shown_wherever_the_best_is(project):
    script = "for step in (1, 2, 1): hpt.report_metric('score', 1, step)"
    project.study(script, command="python train.py {{x}}", **ONE)
    said = "went back from step 2"
    assert said in project.run().stdout.partition("Best:")[2]
    assert said in project.json("best")["warnings"][0]
    for command in ("best", "trials", "show"):
        assert project.hpt(command).stdout.count(said) == 1
    assert "1.0 (?)" in project.hpt("list").stdout
