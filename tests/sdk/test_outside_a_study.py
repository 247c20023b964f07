import decimal
import os
import subprocess
import sys

import numpy as np
import pytest

import hpt
from hpt._arguments import as_step, as_value


def test_script_runs_as_if_hpt_were_not_there(tmp_path):
    script = """
import os, sys, threading, psutil, hpt
assert hpt.params(lr=0.1) == {"lr": 0.1}
hpt.report_metric("loss", 1.0)
hpt.report_metrics({"loss": 1, "accuracy": 0.5}, step=2)
assert hpt.trial() is None and hpt.should_stop() is False
assert threading.active_count() == 1 and not psutil.Process().children()
assert not {"grpc", "google.protobuf", "torch", "numpy"} & set(sys.modules)
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "error", "advice"),
    [
        (lambda: hpt.report_metric("loss", "0.5"), TypeError, "float()"),
        (lambda: hpt.report_metric("loss", np.str_("0.5")), TypeError, "float()"),
        (lambda: hpt.report_metric("loss", None), TypeError, "not NoneType"),
        (lambda: hpt.report_metric("loss", [0.5]), TypeError, "not list"),
        (lambda: hpt.report_metric("loss", 1j), TypeError, "not complex"),
        (lambda: hpt.report_metric("loss", np.ones((2, 3))), TypeError, "shape (2, 3)"),
        (lambda: hpt.report_metric(0.5, "loss"), TypeError, "The name comes first"),
        (lambda: hpt.report_metric("", 1), ValueError, "printable"),
        (lambda: hpt.report_metric("a\nb", 1), ValueError, "printable"),
        (lambda: hpt.report_metric("loss", 1, step=-1), ValueError, "from 0"),
        (lambda: hpt.report_metric("loss", 1, step=1.5), TypeError, "whole number"),
        (lambda: hpt.report_metrics([("loss", 1)]), TypeError, "takes a dict"),
        (lambda: hpt.report_metrics({"a": 1, "b": "x"}), TypeError, "'b'"),
    ],
)
def test_misuse_raises_at_the_call(call, error, advice):
    with pytest.raises(error) as raised:
        call()
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    "value", [2, 2.0, np.float32(2), np.int64(2), np.array(2.0), np.array([2]), decimal.Decimal(2)]
)
def test_any_single_number_becomes_a_float(value):
    assert repr(as_value("loss", value)) == "2.0"


@pytest.mark.parametrize("step", [3, 3.0, np.int32(3)])
def test_any_whole_number_is_a_step(step):
    assert repr(as_step(step)) == "3"


def test_params_come_from_hpt_params_when_a_point_is_reproduced(monkeypatch):
    monkeypatch.setenv("HPT_PARAMS", '{"lr": 0.5}')
    assert hpt.params(lr=0.1, epochs=3) == {"lr": 0.5, "epochs": 3}


def test_except_exception_does_not_swallow_pruning():
    assert issubclass(hpt.TrialPruned, SystemExit)
