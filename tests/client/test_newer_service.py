"""A client shows the results of a service that knows keys and names that it does not."""

import contextlib
import json

import pytest

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.cli import exports, summary
from hpt_orchestrator.client import Study
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.web import documents
from tests.support.studies import make_study
from tests.web.stores import MadeUp

PARAMETERS = {
    "opt": ["sgd", "adam"],
    "lr": {"min": 1e-4, "max": 1.0, "log": True, "when": {"opt": "sgd"}},
    "epochs": 3,
    "half": {"expr": "lr / 2"},
}


class NewerService:
    """A stand-in: today's service, with changes made to each long form that it sends."""

    def __init__(self, transport, change):
        self._transport, self._change, self.stream = transport, change, transport.stream

    def call(self, method, request):
        response = self._transport.call(method, request)
        if isinstance(response, pb.GetStudyResponse):
            form = json.loads(response.study.spec_json)
            self._change(form)
            response.study.spec_json = json.dumps(form)
        return response


@pytest.fixture
def transport(tmp_path):
    keys = {"repeats": {"seed": [0, 1]}, "checkpoints": {"dir": "/saved"}, "pruner": "median"}
    made = MadeUp(make_study(parameters=PARAMETERS, trials=2, **keys))
    for lr in (0.1, 0.5):
        for seed in (0, 1):
            params = {"opt": "sgd", "lr": lr, "epochs": 3, "half": lr / 2, "seed": seed}
            made.add(params, [lr + seed], repeat=seed)
    home = Home(tmp_path)
    with contextlib.closing(home.open_store()) as store:
        made.write(store)
        yield LocalTransport(home, store)


def shown(client, capsys):
    view, trials = client.study("s"), client.trials("s")
    summary.print_result(view, trials, client.pruning_risk("s"))
    copy = Study(client, "s").to_optuna()
    return {
        **documents.study(view),
        "summary": capsys.readouterr().out,
        "csv": exports.as_csv(view, trials),
        "optuna": [(trial.params, trial.distributions, trial.user_attrs) for trial in copy.trials],
        "folder": view.definition.checkpoints_dir,
    }


NEWER = {
    "key": (lambda form: form.update(warm_start=["old"]), {}),
    "setting": (lambda form: form.update(local={"preload": True}), {}),
    "inner key": (lambda form: form["checkpoints"].update(upload=True), {}),
    "parameter's key": (lambda form: form["parameters"]["lr"].update(prior=0.1), {}),
    "type": (lambda form: form["parameters"].update(w={"type": "normal", "mu": 0}), {}),
    "function": (lambda form: form["parameters"].update(w={"type": "derived", "expr": "f()"}), {}),
    "rule": (lambda form: form.update(require=["f(lr)"]), {}),
    "collector": (lambda form: form.update(collect={"mlflow": True}), {}),
    "back end": (lambda form: form.update(backend="lsf", lsf={}, command=None), {"backend": "lsf"}),
    "job kind": (
        lambda form: form.update(
            backend="kubernetes", command=None, kubernetes={"kind": "NewJob", "template": [{}]}
        ),
        {"backend": "kubernetes"},
    ),
    "sampler": (lambda form: form.update(sampler={"name": "new", "depth": 2}), {"sampler": "new"}),
    "pruner": (lambda form: form.update(pruner={"name": "new", "every": 2}), {"pruner": "new"}),
}


@pytest.mark.parametrize(("change", "differences"), NEWER.values(), ids=NEWER)
def test_what_a_client_does_not_know_changes_nothing_else(transport, capsys, change, differences):
    newer = Client(NewerService(transport, change))
    assert shown(newer, capsys) == shown(Client(transport), capsys) | differences
    sent = Study(Client(transport), "s").spec
    change(sent)
    assert Study(newer, "s").spec == sent
