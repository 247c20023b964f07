"""What a confirmation runs and answers, with a stand-in for the store and for training."""

import itertools
import json
import random
from collections import Counter
from dataclasses import replace

import pytest

from hpt_orchestrator.cli import confirmation
from hpt_orchestrator.client import shipping
from hpt_orchestrator.client.confirming.answer import answer_of
from hpt_orchestrator.client.confirming.plan import make_plan
from hpt_orchestrator.client.confirming.request import Request
from hpt_orchestrator.client.views import AttemptView, StudyView, TrialView
from hpt_orchestrator.engine.attempts.code_version import CodeWatch
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.engine.uploads.packing import pack
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.errors import ConflictError, HptError, InputError, UnknownCallError
from tests.support.studies import argv, make_study, points

FRESH = [101, 102, 103, 104, 105]


def noisy(params):
    return params.get("x", 0) + random.Random(str(params)).random() / 10


class StandInClient:
    def __init__(self, folder):
        self.folder, self.views, self.ran = folder, {}, {}
        self._clock = itertools.count(1)
        self.edit("")

    def edit(self, script):
        (self.folder / "train.py").write_text(script)

    def study(self, name):
        return self.views[name]

    def studies(self):
        return list(self.views.values())

    def trials(self, name):
        return self.ran[name]

    def search(self, tried=None, reads=(), score=noisy, **keys):
        """`tried` are its points, which need not fit its space, as after a revision."""
        keys = {"command": "python train.py {{args}}", "parameters": {"x": [1, 2, 3, 4]}, **keys}
        self._store(make_study(self.folder, **keys), tried, score, reads)

    def plan(self, of="s", **request):
        return make_plan(self, Home(self.folder / ".hpt"), None, of, Request(**request))

    def confirm(self, score=noisy, **request):
        plan = self.plan(**request)
        name = plan.study.name
        self._store(plan.study, None, score, ())
        return answer_of(plan, self.views[name], self.ran[name])

    def _store(self, study, tried, score, reads):
        now, rows, trials = next(self._clock), study.space.repeats, []
        archive = pack(study, Home(self.folder / ".hpt"))
        code = (
            archive.upload.code if archive else CodeWatch(study, new_record(study)).look()
        ).digest
        attempt = AttemptView(1, "", "", "", "", now, now, 0, None, 0, now, "", code, tuple(reads))
        for point, params in enumerate(tried or points(study, study.planned_points)):
            for repeat, row in enumerate(rows):
                whole = {**params, **row}
                value = score(whole)
                values = () if value is None else value if isinstance(value, tuple) else (value,)
                state = "succeeded" if values else "failed"
                rest = ({}, 1, 1, 1, None, (attempt,), "", "", 0)
                trials.append(TrialView(len(trials), point, repeat, state, whole, values, *rest))
        order = ranking.ranked(study.objectives, ranking.results(trials, len(rows)))
        self.ran[study.name] = trials
        self.views[study.name] = StudyView(
            *(study.name, "succeeded", None, study.long_form, study.objectives, len(trials), 1),
            *(Counter(t.state for t in trials), order[0].trials[0] if order else None, ()),
            *(0, None, "", False, now, now),
            dir=study.dir,
        )


@pytest.fixture
def client(tmp_path):
    return StandInClient(tmp_path)


def runs(plan):
    return points(plan.study, 100)


def seeds_of(plan):
    return json.loads(plan.study.long_form).get("repeats")


def test_nothing_is_inherited_that_would_cut_a_training_short(client):
    client.search(
        objective={"metric": "score", "goal": "maximize", "target": 1},
        pruner={"name": "asha", "max_step": 9, "pause": True},
        budget={"patience": 1},
        checkpoints={"dir": "saved", "keep": 1},
        **dict.fromkeys(("trial_timeout", "study_timeout", "stall_timeout"), 60),
        max_failed_trials=1,
        warm_start="old",
    )
    study = client.plan(params={"epochs": 100}).study
    assert study.space.is_list and study.checkpoints_dir == "saved"
    limits = (study.pruner, study.budget.patience, study.objective.target, study.checkpoints_kept)
    limits += (study.trial_timeout, study.study_timeout, study.stall_timeout)
    assert not any((*limits, study.max_failed_trials, study.warm_start))


CONFIG = {"name": "base.yaml", "text": "x: 1\ntrain: {seed: 0, epochs: 3}\n"}
WITH_CONFIG = {"config": CONFIG, "command": "python train.py {{trial.config}}"}


@pytest.mark.parametrize(
    ("keys", "request_", "expected"),
    [
        ({}, {}, {"seed": FRESH}),
        ({"repeats": {"seed": [101, 103]}}, {}, {"seed": [102, 104, 105, 106, 107]}),
        ({"parameters": {"x": [1, 2], "random_state": 7}}, {}, {"random_state": FRESH}),
        ({"repeats": {"fold": [0, 1]}}, {}, {"seed": FRESH, "fold": [0, 1]}),
        (WITH_CONFIG, {}, {"train.seed": FRESH}),
        ({"command": "python train.py", "reads": ["x", "rng_seed"]}, {}, {"rng_seed": FRESH}),
        ({}, {"params": {"epochs": 9}}, None),
        ({"repeats": {"seed": [0, 1]}}, {"params": {"epochs": 9}}, {"seed": [101, 102]}),
        ({"repeats": {"seed": [0, 1]}}, {"params": {"seed": 9}}, None),
    ],
)
def test_seeds_are_fresh_and_folds_stay(client, keys, request_, expected):
    client.search(**keys)
    plan = client.plan(**request_)
    assert list((seeds_of(plan) or {}).items()) == list((expected or {}).items())
    assert not plan.warnings


@pytest.mark.parametrize("passed", ["--x={{x}}", "{{args}}"])
def test_script_that_takes_no_seed_can_just_be_run_again(client, passed):
    client.search(command=f"python train.py {passed}")
    plan = client.plan(repeats={"rerun": range(1, 6)})
    assert argv(plan.study, {"x": 4, "rerun": 1})[-1] == "python train.py --x=4"
    answer = client.confirm(lambda params: noisy({**params, "x": 0}), repeats={"rerun": [1, 2]})
    assert (answer.outcome, answer.warnings) == ("tie", ())
    assert "--repeat rerun=1..7" in str(answer)


@pytest.mark.parametrize(
    ("keys", "request_", "message"),
    [
        ({"command": "python train.py {{x}}"}, {}, "seed cannot reach the script"),
        ({"command": "python train.py {{x}}"}, {"params": {"n": 1}}, "n cannot reach"),
        ({"command": "python train.py {{args}} --seed 0"}, {}, "own --seed comes after"),
        ({"parameters": {"x": [1, 2], "seed": {"value": 0, "arg": "none"}}}, {}, "cannot reach"),
        ({"command": "t", "reads": ["x", "epochs"]}, {"params": {"epoch": 9}}, "mean epochs"),
        (WITH_CONFIG, {"params": {"epochs": 9}}, "Did you mean train.epochs"),
        ({"command": ["python", "-m", "hpt._function", "f"], "reads": ["x"]}, {}, "no argument"),
        ({"require": "x < 5"}, {"params": {"x": 9}}, "breaks the study's `require`: x < 5"),
        ({"parameters": {"x": [1, 2], "seed": 0, "y": {"expr": "seed + 1"}}}, {}, "y depends"),
        ({"repeats": {"seed": ["a", "b"]}}, {}, "cannot make up"),
        ({}, {"repeats": {"seed": []}}, "no values"),
        ({}, {"repeats": dict.fromkeys("abc", range(9999))}, "the limit is 1,000"),
        ({}, {"top": 0}, "top must be"),
        ({}, {"repeats": {"seed": [1, 1]}}, "listed twice"),
    ],
)
def test_request_that_cannot_work_is_refused(client, keys, request_, message):
    client.search(**keys)
    with pytest.raises(InputError, match=message):
        client.plan(**request_)


def test_script_that_was_edited_since_may_take_the_seed(client):
    client.search(command="python train.py {{x}}")
    client.edit("hpt.params(seed=0)")
    assert "only from hpt.params()" in client.plan().warnings[0]


def test_hydra_app_gets_new_names_as_overrides(client):
    client.search(command=["python", "train.py", "x={{x}}", "hydra.mode=RUN"])
    study = client.plan(params={"steps": 9}, repeats={"seed": [1, 2]}).study
    assert study.command[2:] == ("x={{x}}", "steps={{steps}}", "seed={{seed}}", "hydra.mode=RUN")


def test_upload_is_sent_anew_and_any_edit_of_it_is_other_code(client):
    client.search(backend="kubernetes", kubernetes={"image": "train:1", "upload": "."})
    client.confirm()
    assert client.plan().is_done
    (client.folder / "vocabulary.txt").write_text("new")
    plan = client.plan()
    assert plan.study.name == "s-confirm-2" and plan.archive is not None


def test_older_service_is_told_apart(client):
    client.search()
    client.views["s"] = replace(client.views["s"], dir="")
    with pytest.raises(UnknownCallError, match="too old"):
        client.plan()


BRANCHES = {
    "x": [1, 2],
    "opt": ["adam", "sgd"],
    "nesterov": {"choices": [True, False], "arg": "flag", "when": {"opt": "sgd"}},
    "decay": {"value": 0.5, "when": {"opt": "sgd"}},
    "epochs": {"value": 4, "arg": "-e"},
    "warmup": {"expr": "epochs * x"},
    "seed": {"value": 0, "arg": "--rng"},
}


def test_conditions_derived_values_and_flags_stay_right(client):
    def score(params):
        return params["x"] + params.get("nesterov", 0.5) / 10

    client.search(parameters=BRANCHES, score=score)
    plan = client.plan(top=2, params={"epochs": 10, "decay": 0.1}, repeats={"seed": [7]})
    assert [sorted(argv(plan.study, {**run, "seed": 7})[2].split()[2:]) for run in runs(plan)] == [
        ["--decay=0.1", "--nesterov", "--opt=sgd", "--rng=7", "--warmup=20", "--x=2", "-e", "10"],
        ["--opt=adam", "--rng=7", "--warmup=20", "--x=2", "-e", "10"],
    ]


def test_points_that_coincide_run_once_and_lose_what_is_inactive(client):
    client.search(parameters=BRANCHES, command="python train.py {{args}} {{nesterov}}")
    plan = client.plan(params={"opt": "adam", "warmup": 1})
    assert runs(plan) == [
        {"x": x, "opt": "adam", "epochs": 4, "warmup": 1, "seed": 0} for x in (2, 1)
    ]
    assert "only 2 distinct finished points" in plan.notes[0]


def test_study_with_nothing_left_to_vary_is_confirmed_too(client):
    client.search()
    assert client.confirm(params={"x": 9}, repeats={"seed": [1, 2]}).outcome == "only_point"
    assert client.plan(params={"x": 9}, repeats={"seed": [1, 2]}).is_done


def test_points_from_before_a_revision_run_as_they_did(client):
    tried = [{"x": 9, "old": 1}, {"x": 3, "wd": 0.2, "n": 5}, {"x": 1, "wd": 0.1, "n": 2}]
    space = {"x": [1, 2], "wd": [0.1, 0.2], "n": 2}
    client.search(tried, parameters=space)
    plan = client.plan()
    assert runs(plan) == [{"x": 9, "n": 2}, *tried[1:]]
    assert len([note for note in plan.notes if note.startswith("Trial 0")]) == 3
    assert "Trial 1 keeps its n=5, though the study now has 2." in plan.notes

    client.search(tried, parameters=space, command="python train.py {{args}} {{wd}}")
    assert runs(client.plan()) == tried[1:]
    assert "Trial 0 is left out" in client.plan().notes[0]
    assert len(runs(client.plan(params={"wd": 0.1}))) == 3


def test_runs_that_all_fail_on_a_new_seed_are_told_the_other_ways(client):
    client.search()
    assert "The search never passed seed" in client.confirm(lambda params: None).message


def test_shipping_warns_of_a_later_confirmation_with_something_else_to_ship(client):
    def said(name):
        return " ".join(shipping.overtaken(client.study(name), client.studies()))

    client.search()
    client.confirm()
    assert said("s") == said("s-confirm") == ""
    client.edit("fixed")
    client.confirm(lambda params: -noisy(params))
    assert client.confirm(lambda params: None, params={"n": 1}).outcome == "no_result"
    assert said("s").startswith("s-confirm-2 ran the best points again, and put another first")
    assert said("s-confirm").startswith("s-confirm-2 is a later confirmation of s")
    assert said("s-confirm-2") == ""


def test_trial_numbers_in_paths_are_never_the_searchs(client):
    client.search(
        command="python train.py {{args}} runs/{{trial.number}}",
        collect={"tensorboard": "runs/{{ trial.number }}"},
        env={"HPT_HYDRA": '{"trial":"{{trial.number}}"}'},
    )
    client.confirm()
    plans = [client.plan(), client.plan(params={"n": 1}), client.plan(of="s-confirm")]
    folders = [argv(plan.study, {})[2].split()[-1] for plan in plans]
    assert folders[0] not in folders[1:] and plans[0].is_done
    assert all(100_000 <= int(folder.removeprefix("runs/")) < 1_000_000 for folder in folders)
    assert plans[0].study.collectors[0].path == folders[0][:-1] + "{{ trial.number }}"
    assert json.loads(plans[0].study.env["HPT_HYDRA"])["first"] >= 1_000_000


@pytest.mark.parametrize(
    ("request_", "name", "trials"),
    [
        ({}, "s-confirm", 15),
        ({"top": 2}, "s-confirm", 15),
        ({"repeats": {"seed": FRESH[:3]}}, "s-confirm", 15),
        ({"top": 4}, "s-confirm", 20),
        ({"repeats": {"seed": [*range(100, 107)]}}, "s-confirm", 21),
        ({"repeats": {"seed": [1, 2]}}, "s-confirm-2", 6),
        ({"repeats": {"seed": FRESH, "fold": [0]}}, "s-confirm-2", 15),
        ({"repeats": {"seed": FRESH}, "params": {"epochs": 9}}, "s-confirm-2", 15),
        ({"name": "mine"}, "mine", 15),
    ],
)
def test_second_request_goes_on_only_with_scores_that_belong(client, request_, name, trials):
    client.search()
    client.confirm()
    plan = client.plan(**request_)
    assert (plan.study.name, plan.study.planned_trials) == (name, trials)
    assert plan.is_done == ((name, trials) == ("s-confirm", 15))
    if name == "s-confirm":
        assert not client.views[name].definition.space.differences(plan.study.space)


def exclude_best(client):
    client.ran["s"][3] = replace(client.ran["s"][3], excluded=True)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (exclude_best, "has other points"),
        (lambda client: client.search(parameters={"x": [1, 2, 3, 4, 5]}), "has other points"),
        (lambda client: client.search(env={"A": "1"}), "differs in its env"),
        (lambda client: client.edit("fixed = True"), "ran other code"),
        (lambda client: client.search(name="s-confirm"), "is no confirmation of s"),
    ],
)
def test_change_since_the_last_confirmation_takes_the_next_name(client, change, why):
    client.search()
    client.confirm()
    change(client)
    plan = client.plan()
    assert plan.study.name == "s-confirm-2" and plan.notes[0].startswith(f"s-confirm {why}.")
    assert ({"x": 4} in runs(plan)) == (change is not exclude_best)
    with pytest.raises(ConflictError, match=why):
        client.plan(name="s-confirm")


def test_searchs_own_score_is_shown_and_not_counted(client):
    client.search(score=lambda params: 100 - params["x"])
    answer = client.confirm()
    assert (answer.outcome, answer.winner) == ("winner", {"x": 3})
    score = answer.points[0].scores["score"]
    assert score.in_search == 97 and 2.9 < score.interval[0] < score.mean < score.interval[1] < 3.2
    assert answer.next_steps == (("Ship it", "hpt best s-confirm -o best"),)


def test_tie_offers_the_command_that_extends_it(client):
    client.search()
    answer = client.confirm(lambda params: noisy(params) - params["x"])
    assert answer.winner is None and "cannot be told apart" in answer.message
    assert answer.next_steps[-1][1] == "hpt confirm s --top 3 --repeat seed=101..110"


@pytest.mark.parametrize(
    ("score", "is_seen"),
    [
        (lambda params: noisy({"x": params["x"], "seed": params.get("seed", 2)}), True),
        (noisy, False),
    ],
)
def test_seed_that_is_the_scripts_default_is_not_taken_for_fresh(client, score, is_seen):
    client.search(score=score)
    answer = client.confirm(score, repeats={"seed": range(5)})
    assert [said.startswith("With seed 2 every point") for said in answer.warnings] == [
        True
    ] * is_seen


@pytest.mark.parametrize(("seeds", "outcome"), [([0, 1, 2], "not_fresh"), ([2, 3, 4], "winner")])
def test_seeds_that_the_search_used_are_named(client, seeds, outcome):
    client.search(repeats={"seed": [0, 1, 2]})
    answer = client.confirm(repeats={"seed": seeds})
    assert answer.outcome == outcome and "already used seed" in answer.warnings[0]


def test_ignored_seed_gives_no_interval_and_no_winner(client):
    client.search()
    answer = client.confirm(lambda params: params["x"])
    assert (answer.outcome, answer.winner) == ("same_scores", None)
    assert answer.points[0].scores["score"].interval is None


def test_ignored_value_is_noticed(client):
    client.search(score=lambda params: params["x"])
    answer = client.confirm(lambda params: params["x"], params={"epochs": 9})
    assert answer.outcome == "one_run" and "seems to ignore epochs" in answer.warnings[0]


def test_failed_runs_are_not_hidden(client):
    client.search()
    answer = client.confirm(lambda p: None if (p["x"], p["seed"]) == (4, 103) else noisy(p))
    assert (answer.outcome, answer.winner) == ("incomplete", None)
    assert answer.warnings == ("Point 0 has 4 of its 5 runs.",)
    assert answer.next_steps[0][1] == "hpt retry s-confirm"


def test_excluded_trials_are_not_said_to_have_succeeded_or_failed(client, capsys):
    client.search()
    client.confirm()
    plan, view, trials = client.plan(), client.views["s-confirm"], client.ran["s-confirm"]
    trials[0] = replace(trials[0], excluded=True)
    confirmation.print_answer(answer_of(plan, view, trials), view, trials)
    assert "(14 succeeded, 1 excluded)" in capsys.readouterr().out
    client.views["s"] = replace(client.views["s"], best=None)
    with pytest.raises(HptError, match="no succeeded trial that is not excluded"):
        client.plan()


def test_code_that_changed_between_runs_gives_no_answer_and_is_not_resumed(client):
    client.search()
    client.confirm()
    plan, trials = client.plan(), client.ran["s-confirm"]
    trials[0] = replace(trials[0], attempts=(replace(trials[0].attempts[0], code_digest="b"),))
    assert answer_of(plan, client.views["s-confirm"], trials).outcome == "mixed_code"
    assert client.plan().study.name == "s-confirm-2"


def test_pareto_front_is_confirmed_first(client):
    def score(params):
        return noisy(params), {4: 5, 3: 6, 2: 7, 1: 1}[params["x"]] + noisy(params) % 1

    goals = [{"metric": "score", "goal": "maximize"}, {"metric": "cost", "goal": "minimize"}]
    client.search(objective=goals, score=score)
    answer = client.confirm(score, top=2)
    assert [point.params["x"] for point in answer.points] == [4, 1]
    assert answer.outcome == "trade_off" and "loses to point 1 in cost" in answer.message
