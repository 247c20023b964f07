"""The search benchmark, on the one table that is in this repository."""

import shutil
import subprocess
import sys
from contextlib import suppress
from statistics import geometric_mean

import pytest

from benchmarks import judge, parallel, tuners
from tests.support.needs import ROOT

TREES = ROOT / "tests/search/trees-shirt.json"
TABLE = judge.Table(TREES)


class Recording(judge.Bench):
    def __init__(self, trials):
        super().__init__(TABLE, trials, 0)
        self.points, self.log = [], []

    def start(self, params):
        self.points.append(params)
        return super().start(params)

    def step(self, trial):
        self.log.append((trial, self._done[trial] + 1))
        return super().step(trial)

    def curve(self, trial):
        return TABLE.curves[self._rows[trial]]


def study(tuner, trials, seed):
    bench = Recording(trials)
    with suppress(judge.Over):
        tuner(bench, seed)
    return bench


@pytest.mark.parametrize("tuner", [tuners.hpt, tuners.hpt_without_pause], ids=["pause", "prune"])
def test_auto_keeps_slow_starters_that_halving_loses(tuner):
    """This table's best rows have a low learning rate, and are in the middle of the field early."""

    def winners(tuner):
        return [study(tuner, 40, seed)._rank / TABLE.rows for seed in range(20)]

    first = TABLE.curves[:, 0]
    starts = [(first < value).mean() for value in first[TABLE.ranks <= 0.05 * TABLE.rows]]
    assert geometric_mean(starts) > 0.3
    assert geometric_mean(winners(tuner)) < 0.025
    assert geometric_mean(winners(tuners.tpe_asha)) > 0.05


@pytest.mark.parametrize("pause", [True, False])
def test_real_run_makes_the_choices_of_the_benchmark(project, pause):
    pruner = {"name": "auto", "pause": pause}
    bench = study(lambda *given: [*tuners.replay(pruner, *given)], 12, seed=3)
    curves = [bench.curve(trial).tolist() for trial in range(12)]
    script = f"""
        from hpt import _reporter
        # Every report waits for its verdict, as it does when a step takes time.
        assert _reporter._SLOW_STEP_SECONDS and _reporter._VERDICT_WAIT_SECONDS
        _reporter._SLOW_STEP_SECONDS, _reporter._VERDICT_WAIT_SECONDS = 0, 60
        # With no time between its reports, hpt measures no restart cost: the benchmark's is 0.
        now = time.time()
        time.time = lambda: now

        number, saved = hpt.trial().number, hpt.trial().checkpoint_dir / "step"
        curve = {curves}[number]
        for step in range(int(saved.read_text()) + 1 if saved.exists() else 1, len(curve) + 1):
            saved.write_text(str(step))
            note(number, step)
            hpt.report_metric("loss", curve[step - 1], step)
    """
    keys = {"name": "s", "command": "python train.py", "seed": 3, "parallel": 1}
    project.study(script, **tuners.study_file(bench, pruner) | keys)
    project.run()
    assert [trial.params for trial in project.trials()] == bench.points
    assert project.notes() == [f"{trial} {step}" for trial, step in bench.log]
    assert len(bench.log) < 12 * TABLE.steps
    assert (bench.log != sorted(bench.log)) == pause


def test_judge_prints_a_gain_for_each_tuner(tmp_path):
    shutil.copy(TREES, tmp_path)
    names = [f"benchmarks.tuners:{name}" for name in ("hpt", "random", "tpe_hyperband")]
    command = [
        sys.executable,
        "-m",
        "benchmarks.judge",
        tmp_path,
        *names,
        "--trials=9",
        "--seeds=1",
    ]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert [line.split(": ")[0] for line in lines] == names
    assert all("x (trees " in line for line in lines)


def test_clock_of_one_slot_is_the_judges_and_eight_are_sooner():
    alone = [parallel.time_to_arrive(TREES, 1, seed) for seed in range(3)]
    assert alone[0] == study(tuners.hpt, None, 0).spent
    together = [parallel.time_to_arrive(TREES, 8, seed) for seed in range(3)]
    assert geometric_mean(together) < geometric_mean(alone)
