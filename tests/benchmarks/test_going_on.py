"""The benchmark of revisions and warm starts, on the one table that is in this repository."""

import json
import shutil
import subprocess
import sys

import pytest

from benchmarks import going_on, judge
from benchmarks.going_on import Cost
from tests.support.needs import ROOT

TREES = ROOT / "tests/search/trees-shirt.json"
TABLE = judge.Table(TREES)
IS_GOOD = TABLE.ranks <= TABLE.good_rank


def test_revised_and_warm_studies_need_less_training_than_a_new_one():
    def costs(case):
        return [[going_on.run(case, "none", (TREES, seed)) for seed in range(8)]]

    anew = costs("new")
    for case, most in {"revised-hard": 1, "warm": 1, "shuffled": 1.3}.items():
        assert going_on.compare([TABLE], costs(case), anew)["share"] < most, case


def test_hard_revision_first_trains_only_in_a_half_without_the_goal():
    assert not any(IS_GOOD[inside].any() for *_, inside in going_on.halves(TABLE, hard=True))
    cost = going_on.revised(TABLE, "none", seed=0, hard=True)
    assert cost.before == going_on.EARLIER * TABLE.steps
    assert cost.steps >= TABLE.steps


def test_hard_warm_start_has_no_row_that_meets_the_goal(monkeypatch):
    monkeypatch.setattr(going_on, "new", lambda table, method, seed, priors: priors)

    def best(hard):
        runs = (going_on.warm(TABLE, "none", seed, hard) for seed in range(20))
        return min(prior.values[0] for priors in runs for prior in priors)

    assert best(hard=False) <= TABLE.curves[IS_GOOD, -1].max() < best(hard=True)


def test_run_that_had_arrived_before_its_revision_counts_only_in_the_total():
    found = going_on.compare([TABLE], [[Cost(0, 100), Cost(50, 350)]], [[Cost(100)]])
    assert [found[key] for key in ("share", "total", "left_out")] == pytest.approx([0.5, 2, 0.5])


def test_command_prints_a_line_for_each_case(tmp_path):
    shutil.copy(TREES, tmp_path)
    flags = ["--methods=pause", "--seeds=1", "--json", "--cases", "revised-hard", "reversed"]
    command = [sys.executable, "-m", "benchmarks.going_on", tmp_path, *flags]
    lines = [*map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())]
    assert [(line["case"], [*line["tables"]]) for line in lines] == [
        (case, [TABLE.name]) for case in ("revised-hard", "reversed")
    ]
