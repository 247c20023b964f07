"""Which functions are taken, when two are the same, and what a return value means."""

import collections
import functools
import socket
import types

import numpy as np
import optuna
import pytest

import hpt
from hpt import _function
from hpt._returned import Reported
from hpt_orchestrator.client import InputError, create_study, own_modules
from hpt_orchestrator.client.functions.fingerprint import Fingerprint
from hpt_orchestrator.client.functions.signatures import check_signature
from tests.support.project import OBJECTIVE
from tests.support.studies import make_study

PLAIN = {"lr": [1, 2], "depth": [3, 4]}
BRANCHED = {"kind": ["a", "b"], "rate": {"choices": [1, 2], "when": {"kind": "a"}}}
DOTTED = {"optimizer.lr": [1, 2]}


@pytest.mark.parametrize(
    ("function", "parameters", "got"),
    [
        (lambda depth, lr, epochs=9: (lr, depth, epochs), PLAIN, (1, 3, 9)),
        (lambda *, lr, **others: (lr, others), PLAIN, (1, {"depth": 3})),
        (lambda params: params, PLAIN, {"lr": 1, "depth": 3}),
        (lambda config=None, verbose=True: config, PLAIN, {"lr": 1, "depth": 3}),
        (lambda params, **others: params, PLAIN, {"lr": 1, "depth": 3}),
        (lambda lr: lr, {"lr": [1, 2]}, 1),
        (functools.partial(lambda data, lr, depth: data + lr, 10), PLAIN, 11),
        (lambda kind, rate=None: (kind, rate), BRANCHED, ("a", 1)),
        (lambda optimizer: optimizer, DOTTED, {"lr": 1}),
        (lambda params: params, DOTTED, {"optimizer.lr": 1}),
    ],
)
def test_function_takes_the_parameters_by_name_or_as_a_dict(function, parameters, got):
    space = make_study(parameters=parameters).space
    check_signature(function, space)
    assert _function.call(function, next(space.grid())) == got


def test_function_may_ask_for_its_parameters_as_a_script_does():
    check_signature(lambda: hpt.params()["lr"], make_study(parameters=PLAIN).space)


def generator(lr, depth):
    yield 1


def connected():
    connection = socket.socket.__new__(socket.socket)
    return lambda lr, depth: connection


@pytest.mark.parametrize(
    ("function", "keys", "said"),
    [
        (lambda lr: 0, {}, r"<lambda>\(lr\) cannot take depth by name"),
        (lambda: 0, {}, "cannot take depth or lr"),
        (lambda lr, dept: 0, {}, "If depth is its dept"),
        (lambda dept: 0, {}, "has no argument depth"),
        (lambda data, lr, depth: 0, {}, "needs data, which the study does not give"),
        (lambda kind, rate: 0, {"parameters": BRANCHED}, "rate, which not every point has"),
        (lambda trial: trial.suggest_float("lr", 0, 1), {}, "asks an Optuna trial"),
        (lambda callbacks=None, **given: 0, {}, "as a dict in callbacks, or by name in given"),
        (0.5, {}, "without calling it"),
        (generator, {}, "async or a generator"),
        (connected(), {}, "uses connection, which cannot be sent"),
        (lambda p: 0, {"backend": "ray"}, "trials on ray cannot see this machine's files"),
    ],
)
def test_function_that_cannot_run_is_refused_before_any_trial(function, keys, said, tmp_path):
    spec = {"name": "s", "objective": OBJECTIVE, "parameters": PLAIN, **keys}
    with pytest.raises(InputError, match=said):
        create_study(spec, function=function, home=tmp_path / "state")
    assert not (tmp_path / "state").exists()


def test_optuna_study_as_a_warm_start_is_told_how_to_name_it(tmp_path):
    with pytest.raises(InputError, match=r"not optuna\.study\.study\.Study.*optuna\.db#name"):
        create_study({}, warm_start=optuna.create_study(), home=tmp_path)


CELL = """
import dataclasses, enum, numpy, pydantic, typing
from random import random
random()
class Settings(pydantic.BaseModel, typing.Generic[typing.TypeVar("T")]):
    depth: int = 2
DATA, EPOCHS, UNUSED = numpy.arange(6).reshape(2, 3).T, 3, 0
class Kind(enum.Enum):
    A = 1
@dataclasses.dataclass
class Model:
    size: int = 1
    def fit(self):
        return [train for _ in DATA] and Kind.A
def scaled(by):
    return lambda x: x * by
double = scaled(2)
def train(x, rate=0.5):
    return Model().fit() and Settings and random and double(x) + EPOCHS
"""


def digest(source, file="<cell 1>"):
    names = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), names)
    return Fingerprint().of(names["train"])


@pytest.mark.parametrize(
    "edit",
    [
        ("+ EPOCHS", "- EPOCHS"),
        (", 3, 0", ", 4, 0"),
        ("arange(6)", "arange(1, 7)"),
        ("A = 1", "A = 2"),
        ("size: int = 1", "size: int = 2"),
        ("depth: int = 2", "depth: int = 3"),
        ("] and", "] or"),
        ("scaled(2)", "scaled(3)"),
        ("rate=0.5", "rate=0.6"),
    ],
    ids=str,
)
def test_digest_follows_all_that_the_function_uses_and_nothing_else(edit):
    moved = "\n\n# Moved.\n" + CELL.replace(", 3, 0", ", 3, 1")
    assert digest(CELL) == digest(moved, "<cell 7>") != digest(CELL.replace(*edit))


def test_modules_that_a_function_imports_are_found_without_running_them(tmp_path, monkeypatch):
    files = {
        "mine/__init__.py": "raise SystemExit",
        "mine/nets.py": "import numpy\ndef build():\n    from .parts import layers",
        "mine/parts/layers.py": "",
        "mine/unused.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    code = compile("def train():\n    from mine import nets", "cell", "exec")
    found = own_modules.sources(own_modules.imports_of(code, None))
    assert found == [str(tmp_path / name) for name in list(files)[:3]]


class StandInReporter:
    def __init__(self, **uses):
        self.environment = types.SimpleNamespace(objectives=[*uses], uses=[*uses.values()])
        self.reports, self.notes = [], []

    def report(self, metrics, step, polled=False):
        self.reports += [(name, step, value) for name, value in metrics]

    def _note(self, *note):
        self.notes.append(note)

    def _pruned(self):
        return False


def conclude(returned, curve=(), **uses):
    reported = Reported(reporter := StandInReporter(**(uses or {"a": "last"})))
    for value in curve:
        reporter.report([("a", value)], None)
    reported.conclude(returned)
    return reporter.reports[len(curve) :], reporter.notes


TWO = {"a": "last", "b": "last"}


@pytest.mark.parametrize(
    ("returned", "curve", "uses", "added"),
    [
        (np.array(2), (), {}, [("a", None, 2)]),
        ((1, np.float64(2)), (), TWO, [("a", None, 1), ("b", None, 2)]),
        (collections.namedtuple("R", "b a")(1, 2), (), TWO, [("b", None, 1), ("a", None, 2)]),
        ({"a": 3, "b": 4, "model": object()}, (5, 3), {}, [("b", 2, 4)]),
        (np.float32(0.1), (5, 0.1), {}, []),
        (None, (5, 3), {}, []),
        (True, (5, 3), {}, []),
        ((object(), [5, 3]), (5, 3), {}, []),
        (5, (5, 3), {"a": "best"}, []),
        (4, (5, 3), {"a": "mean"}, []),
    ],
)
def test_return_value_is_reported_unless_the_reports_already_say_it(returned, curve, uses, added):
    assert conclude(returned, curve, **uses) == (added, [])


def test_other_return_value_takes_the_last_steps_place_and_is_noted():
    assert conclude(5, (5, 3)) == ([("a", 2, 5)], [("returned", "a")])


@pytest.mark.parametrize(
    ("returned", "curve", "uses", "said"),
    [
        ((1, 2), (), {}, r"returned \(1, 2\), which is no score for a"),
        ("0.5", (), {}, "Return a number"),
        (1, (), TWO, "Return a tuple"),
        (9, (5, 3), {"a": "best"}, "scores a by the best of its reports"),
    ],
)
def test_return_value_that_leaves_the_score_in_doubt_fails_the_trial(returned, curve, uses, said):
    with pytest.raises(SystemExit, match=said):
        conclude(returned, curve, **uses)
