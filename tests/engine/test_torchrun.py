"""Two real ranks over gloo."""

import pytest

from tests.support.project import PRUNE_BELOW_ONE

TORCHRUN = "torchrun --nproc_per_node=2 --max-restarts=1 train.py"
TRAIN = """
import torch, torch.distributed as dist
dist.init_process_group("gloo")
rank, params = dist.get_rank(), hpt.params()
note("params", params)
for step in range(1, {steps}):
    dist.all_reduce(torch.ones(1))
    time.sleep(0.3)
    hpt.report_metric("score", params["quality"] + 100 * rank, step)
    if {stop}:
        break
note("left at", step)
dist.destroy_process_group()
"""


def test_ranks_share_parameters_and_a_step_has_rank_zeros_value(project):
    script = TRAIN.format(steps=3, stop="hpt.should_stop()")
    project.study(script, command=TORCHRUN, points=[{"quality": 1}, {"quality": 2}], parallel=2)
    project.run()
    assert [(m.trial, m.step, m.value) for m in project.metrics()] == [
        (0, 1, 1),
        (0, 2, 1),
        (1, 1, 2),
        (1, 2, 2),
    ]
    assert project.notes().count("params {'quality': 1}") == 2


@pytest.mark.parametrize("stop", ["hpt.should_stop()", "False"])
def test_two_rank_trial_is_pruned_and_leaves_no_process(project, stop):
    script = TRAIN.format(steps=10_000, stop=stop)
    project.study(script, command=TORCHRUN, parameters={"quality": 0}, pruner=PRUNE_BELOW_ONE)
    project.run()
    (trial,) = project.trials()
    assert (trial.state, len(trial.attempts), trial.last_step) == ("pruned", 1, 1)
    project.assert_nothing_left()
    started = ["params {'quality': 0}"] * 2
    if stop == "False":
        assert project.notes() == started
    else:
        assert project.notes() == [*started, "left at 1", "left at 1"]
        assert trial.attempts[0].exit_code == 0


def test_crash_of_one_rank_shows_its_own_exception(project):
    script = TRAIN.format(steps=5, stop="rank == 1 and {}['missing']")
    project.study(script, command="torchrun --nproc_per_node=2 train.py", parameters={"quality": 0})
    project.run(expect=1)
    assert project.trials()[0].reason.message == "It exited with code 1: KeyError: 'missing'"
