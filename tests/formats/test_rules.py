"""`arg`, `expr`, `require`, `resume_args` and `objective.target`."""

import subprocess

import pytest

from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.placeholders import Values, launch_for
from hpt_orchestrator.model.records import Point
from hpt_orchestrator.search.scheduler import Steps
from hpt_orchestrator.search.schedulers import build_scheduler
from tests.support import needs
from tests.support.studies import argv, make_study, points, propose


def test_arg_shapes_each_parameter_and_is_stored():
    parameters = {
        "amp": {"choices": [True, False], "arg": "flag"},
        "steps": {"value": [30, 60], "arg": "spread"},
        "hidden": {"value": 2, "arg": "none"},
        "batch": {"expr": "hidden ** 5", "arg": "-b"},
    }
    made = make_study(command=["t", "{{args}}"], parameters=parameters)
    study = read_stored(made.long_form, made.dir)
    assert study == made
    assert [" ".join(argv(study, point)) for point in points(study, 3)] == [
        "t --amp --steps 30 60 -b 32",
        "t --steps 30 60 -b 32",
    ]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("lr / 10", 0.0003),
        ("max(1, batch_size // 3) * -2", -20),
        ("optim.decay if kind in ['a', 'b'] and not 0 < lr < 0.001 else 0", 0.5),
        ("round(sqrt(later))", 6),
    ],
)
def test_expr_is_worked_out_from_the_point(text, value):
    given = {"lr": 0.003, "batch-size": 32, "optim.decay": 0.5, "kind": "a"}
    parameters = {"x": {"expr": text}, "later": {"expr": "batch_size + 4"}, **given}
    assert repr(points(make_study(parameters=parameters), 1)[0]["x"]) == repr(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('f')", "is not allowed"),
        ("[n for n in (1,)]", "is not allowed"),
        ("n.real", "is not a parameter"),
        ("n ** n ** n ** n", "has no value"),
        ("'a' * n", "is not a number"),
        ("1 / (n - 9)", "division by zero"),
        ("-" * 99 + "n", "nested"),
        ("n +", "not an expression"),
        ("x + 1", "in a circle"),
    ],
)
def test_expr_is_only_bounded_arithmetic(text, message):
    with pytest.raises(InputError, match=f"parameters.x.expr: .*{message}"):
        make_study(parameters={"n": 9, "x": {"expr": text}})


def test_require_takes_points_out_of_a_grid_and_its_count():
    study = make_study(parameters={"a": [1, 2, 3], "b": [1, 2]}, require=["a > b"])
    assert study.planned_trials == 3
    assert [tuple(p.values()) for p in points(study, 9)] == [(2, 1), (3, 1), (3, 2)]


def test_narrow_require_is_met_by_every_draw():
    parameters = {"a": {"min": 0.0, "max": 1.0}}
    drawn = points(make_study(parameters=parameters, require="a < 0.01", trials=8), 8)
    assert len(drawn) == 8 and all(point["a"] < 0.01 for point in drawn)


def test_rule_that_reads_an_inactive_parameter_does_not_apply():
    parameters = {"a": [1, 2], "b": {"choices": [1, 2], "when": {"a": 1}}, "c": {"expr": "b * 2"}}
    study = make_study(parameters=parameters, require=["c > 2"])
    assert points(study, 9) == [{"a": 1, "b": 2, "c": 4}, {"a": 2}]


def test_resumed_search_repeats_no_point_with_derived_values():
    study = make_study(points=[{"a": 1}, {"a": 2}], parameters={"b": {"expr": "a * 2"}})
    search = build_scheduler(study, 1, {})
    search.restore(Point(0, {"a": 1, "b": 2}, {}), {}, Steps())
    assert (propose(search).params, propose(search)) == ({"a": 2, "b": 4}, None)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"require": ["a > 5"]}, "leaves no point to try.*a > 5 does not hold"),
        ({"require": ["a > 1"], "points": [{"a": 1}]}, "would never run"),
        ({"require": ["a + 1"]}, "must be a condition"),
    ],
)
def test_require_that_cannot_work_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        make_study(parameters={"a": [1, 2]}, **keys)


@pytest.mark.parametrize("command", ["echo {{x}}", ["echo", "{{x}}"]])
def test_job_on_another_machine_looks_for_its_checkpoint_itself(tmp_path, command):
    study = make_study(command=command, parameters={"x": "it's"}, resume_args="--from {{x}}")
    launch = launch_for(study, Values({"x": "it's"}, checkpoint_dir=str(tmp_path)), None)
    assert subprocess.check_output(launch.argv, text=True) == "it's\n"
    (tmp_path / "model").touch()
    assert subprocess.check_output(launch.argv, text=True) == "it's --from it's\n"


def test_resume_args_come_only_once_there_is_a_checkpoint(project):
    script = """
    note(sys.argv[1:])
    if not sys.argv[1:]:
        open(os.path.join(hpt.trial().checkpoint_dir, "model"), "w").close()
        sys.exit(1)
    hpt.report_metric("score", 1)
    """
    project.study(script, resume_args=["--resume"], retries=1)
    project.run()
    assert project.notes() == ["[]", "['--resume']"]


def test_study_ends_when_a_trial_reaches_the_target(project):
    project.study(
        "hpt.report_metric('score', hpt.params()['x'])",
        parameters={"x": [1, 2, 3]},
        objective={"metric": "score", "goal": "maximize", "target": 2},
    )
    assert "Trial 1 reached the target" in project.run().stdout
    assert project.states() == ["succeeded"] * 2


def test_nanogpt_gets_the_types_that_its_configurator_insists_on():
    study = read_file(needs.ROOT / "examples/nanogpt/study.yaml")
    for point in points(study, 10):
        assert {type(point[key]) for key in ("learning_rate", "min_lr", "dropout")} == {float}
        assert (point["n_embd"] % point["n_head"], repr(point["lr_decay_iters"])) == (0, "5000")


def test_imagenet_gets_its_own_port_and_only_flags_that_it_knows():
    study = read_file(needs.ROOT / "examples/imagenet/study.yaml")
    script = argv(study, {**points(study, 1)[0], "pretrained": False})[-1]
    assert "tcp://127.0.0.1:4000" in script and "--lr=" in script
    assert "base_lr" not in script and "pretrained" not in script
