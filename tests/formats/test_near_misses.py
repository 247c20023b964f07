"""A file that is nearly another tool's is told so."""

import textwrap

import pytest

from hpt_orchestrator.model.errors import InputError
from tests.formats.test_foreign import CMLE, KATIB, SAMPLES, VERTEX, WANDB

ZENITH = SAMPLES[-1]
SWEEP = WANDB.replace("program: train.py\n", "")
NATIVE = "command: train\nobjective: {metric: a, goal: min}\nparameters: {x: [1, 2]}\n"


def inside(text, key):
    return "\n".join(line[2:] for line in text.partition(f"{key}:\n")[2].splitlines())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KATIB.replace("kind: Experiment", "kind: Experimnt"), ":2: kind: .*Katib.*Write Experi"),
        (KATIB.replace("kind: Experiment", "kind: Study"), ":2: kind: .*Katib"),
        (KATIB.replace("kind: Experiment", "Kind: Experiment"), ":2: .*Katib.*Did you mean kind"),
        (KATIB.replace("kind: Experiment\n", ""), "Katib.*Add kind: Experiment"),
        (KATIB.partition("\n")[2], "Katib.*Add apiVersion: kubeflow.org/v1beta1"),
        (KATIB.replace("apiVersion", "apiVerison", 1), ":1: .*Katib.*Did you mean apiVersion"),
        (inside(KATIB, "\nspec"), "Katib.*under spec"),
        (VERTEX.replace("studySpec", "studySpecs"), "Vertex.*Did you mean studySpec"),
        (VERTEX.replace("studySpec", "tuning"), "Vertex.*under a top-level studySpec"),
        ("studySpec:\nmaxTrialCount: 3", "studySpec: is empty.*Vertex"),
        (CMLE.replace("trainingInput", "trainingInputs"), ":1: .*Cloud ML.*mean trainingInput"),
        (inside(CMLE, "trainingInput").replace("hyperparameters", "hyperparams"), "Cloud ML"),
        (SWEEP.replace("method", "methd"), ":1: .*W&B.*Did you mean method"),
        (SWEEP.replace("method", "Method"), ":1: .*W&B.*Did you mean method"),
        (SWEEP.replace("method: grid\n", ""), "W&B.*Add method"),
        (WANDB + "parallel: 2", ":10: parallel: .*W&B.*--set"),
        ("sweep:\n" + textwrap.indent(WANDB, "  "), ":1: sweep: .*W&B.*to the top level"),
        (ZENITH.replace("optimization-", "optimisation-"), "mean zenith-tune/optimization-config"),
        (ZENITH.replace("  annotations:", "  annotation:"), "its own metadata.annotations"),
        (ZENITH.replace("kind: PyTorchJob\n", ""), "Kubernetes object, but it has no kind"),
        ("variables: [{name: a, target_env: A}]\nobjective: {regex: a}", "ZenithTune"),
        ("defaults: [_self_]\nhydra: {sweeper: {params: {x: '1,2'}}}", "Hydra config"),
    ],
    ids=lambda value: value[:30],
)
def test_nearly_known_file_is_told_what_it_lacks(check, text, message):
    with pytest.raises(InputError, match=message):
        check(text)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("method: random", "Did you mean sampler"),
        ("n_trials: 3", "Did you mean trials"),
        ("kind: Job", "kind: unknown key"),
        ("paralel: 2\nenv: {variables: a, selector: b}", "Did you mean parallel"),
    ],
)
def test_native_file_with_a_slip_is_still_offered_a_native_key(check, extra, message):
    with pytest.raises(InputError, match=message):
        check(NATIVE + extra)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("command: train\nsmapler: random", "Did you mean sampler"),
        ("command: train {{x}}\nlauncher: slurm\ndefaults: {}", "launcher: unknown key"),
        ("command: train {{x}}\nsearch: random", "search: unknown key"),
    ],
)
def test_native_file_that_lists_values_is_no_sweep(check, text, message):
    with pytest.raises(InputError, match=message):
        check(text + "\nparameters: {x: {values: [1, 2]}}")
