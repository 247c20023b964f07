"""Which cards a study finds, and what its trials are told of them."""

import os

import pytest

from hpt_orchestrator.backends.local import environment
from hpt_orchestrator.backends.local.cards import devices
from hpt_orchestrator.backends.local.cards.devices import CUDA, HIP, ORDER, ROCR
from hpt_orchestrator.backends.local.cards.driver import Card
from hpt_orchestrator.model.records import Placement
from hpt_orchestrator.model.study import Resources
from tests.support.stand_in_driver import GIB, Gpu

SLICES = tuple(Card("2", f"MIG-{letter}", "1g", None) for letter in "xy")
CARDS = [
    Card("0", "GPU-aaaa1111-2222", "A", None),
    Card("1", "GPU-aaaa3333-4444", "B", None),
    Card("2", "GPU-cccc", "A", None, SLICES),
]
JAX, TENSORFLOW = "XLA_PYTHON_CLIENT_PREALLOCATE", "TF_FORCE_GPU_ALLOW_GROWTH"


def found(stated=None, cards=CARDS, several=False, **env):
    return {one.name: one.key for one in devices.usable(stated, cards, env, several)}


def test_card_is_the_same_by_number_by_uuid_and_when_inherited():
    key = found()["1"]
    assert found(["GPU-aaaa3"]) == {"GPU-aaaa3": key}
    assert found(["01", "GPU-AAAA3333-4444"]) == {"01": key}
    assert found(**{CUDA: "1"}) == {"1": key}
    assert key != found()["0"]


def test_card_in_mig_mode_stands_for_its_slices_which_no_trial_can_combine():
    assert list(found()) == ["0", "1", "MIG-x", "MIG-y"]
    assert found(["2"]) == found(["MIG-x", "MIG-y"])
    assert list(found(several=True)) == ["0", "1"]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({HIP: "2,3", CUDA: "0"}, {"2": "2", "3": "3"}),
        ({HIP: "", CUDA: "1"}, {"1": "1"}),
        ({ROCR: "4,6"}, {"0": "4", "1": "6"}),
        ({ROCR: "4,6", HIP: "1"}, {"1": "6"}),
        ({HIP: "-1"}, {}),
    ],
)
def test_amds_variables_name_the_cards_as_its_runtime_reads_them(env, expected):
    assert found(cards=[], **env) == expected


def test_amds_variables_mean_nothing_on_nvidias_cards():
    assert found(**{HIP: "1", ROCR: "1"}) == found()


@pytest.mark.parametrize(
    ("env", "doubtful"),
    [({}, False), ({CUDA: "0"}, True), ({CUDA: "0", ORDER: "PCI_BUS_ID"}, False)],
)
def test_inherited_numbers_are_doubted_among_different_models(env, doubtful):
    usable = devices.usable(None, CARDS, env, several=False)
    assert devices.numbers_may_mislead(usable, CARDS, env) == doubtful
    assert not devices.numbers_may_mislead(usable, CARDS[:1], env)


@pytest.mark.parametrize("where", ["inherited", "study"])
@pytest.mark.parametrize(
    ("gpus", "given", "expected"),
    [
        (1, {}, {}),
        (0.5, {}, {JAX: "false", TENSORFLOW: "true"}),
        (0.5, {"XLA_CLIENT_MEM_FRACTION": ".4"}, {TENSORFLOW: "true"}),
        (0.5, {JAX: "true", TENSORFLOW: "false"}, {JAX: "true", TENSORFLOW: "false"}),
        (1, {ROCR: "4,6"}, {HIP: "1"}),
        (0, {ROCR: "4,6"}, {HIP: "-1"}),
    ],
)
def test_trial_gets_the_variables_for_its_share(monkeypatch, where, gpus, given, expected):
    inherited, chosen = (given, {}) if where == "inherited" else ({}, given)
    monkeypatch.setattr(os, "environ", inherited)
    placement = Placement(1, ("1",), gpus) if gpus else Placement(1)
    got = inherited | environment.for_job(Resources(gpus=gpus), 1, placement, chosen)
    assert {name: got[name] for name in got.keys() & {JAX, TENSORFLOW, HIP}} == expected


def test_inherited_hip_devices_are_dealt_out_and_a_studys_own_are_refused(project, driver):
    driver()  # So that no real card of NVIDIA's shows.
    script = f"note(os.environ['{HIP}'], os.environ['{CUDA}']); hold()"
    project.study(script, parameters={"x": [1, 2]}, resources={"gpus": 1}, objective=None)
    run = project.start(env={HIP: "2,3"})
    project.wait_for_notes(2)
    assert sorted(project.notes()) == ["2 2", "3 3"]
    project.release()
    assert run.wait() == 0
    refused = project.run("--name", "t", "--set", f"env.{HIP}='2,3'", expect=2)
    assert f"env.{HIP} would give every trial the same GPUs" in refused.output


def test_stand_in_driver_lists_cards_and_slices_and_a_busy_one_is_used_last(project, driver):
    driver(
        Gpu("GPU-a", percent=97, used=10 * GIB),
        Gpu("GPU-lost", total=0),
        Gpu("GPU-c", percent=-1),
        Gpu("MIG-x", parent=2, percent=-1, total=5 * GIB),
    )
    project.study(f"note(os.environ['{CUDA}'])", resources={"gpus": 1}, objective=None)
    output = project.run().output
    assert "GPU 0 is already in use (10,240 MiB, 97% busy)" in output
    assert output.count("already in use") == 1
    assert project.notes() == ["MIG-x"]
    assert project.trials()[0].gpu is None
    assert [(one["device"], one["utilization"]) for one in project.json("gpus")] == [
        ("0", 97),
        ("MIG-x", None),
    ]
    assert "10 GiB of 16 GiB  97%  no, but another program uses it" in project.hpt("gpus").stdout


def test_driver_that_does_not_answer_is_named(project, driver):
    driver()
    project.study("", resources={"gpus": 1})
    assert "NVIDIA's driver does not answer: Driver Not Loaded." in project.run(expect=2).output
