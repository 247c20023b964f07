"""Reads a warm start in the test's own process, as `hpt run` does for a new study."""

import pytest

from hpt_orchestrator.client.warm_start import with_priors
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.errors import InputError
from tests.support.studies import make_study

SPACE = {
    "lr": {"min": 1e-4, "max": 1e-1, "log": True},
    "batch_size": {"min": 16, "max": 2048},
    "act": ["relu", "gélu"],
}
ACCURACY = {"metric": "val_acc", "goal": "maximize"}


def read(folder, source, **keys):
    keys = {"name": "new", "parameters": SPACE, "objective": ACCURACY, "trials": 1, **keys}
    return with_priors(make_study(folder, warm_start=source, **keys), None, Home(folder / ".hpt"))


def refusal(folder, source, **keys):
    with pytest.raises(InputError) as raised:
        read(folder, source, **keys)
    return str(raised.value)


def rows(study):
    return [(dict(prior.params), *prior.values) for prior in study.priors]


def report(study):
    return "\n".join([*study.notes, *study.warnings])
