import json
import random
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import replay

SCRIPT = Path(replay.__file__).with_name("search.py")


@pytest.fixture
def folder(tmp_path):
    """Made-up curves, in the tables' format."""
    chance = random.Random(0)
    points = [{"a": chance.random(), "b": chance.random()} for _ in range(200)]
    rows = [
        {"hp": hp, "valid": {"loss": [sum(hp.values()) + 0.9**step for step in range(10)]}}
        for hp in points
    ]
    (tmp_path / "table.json").write_text(json.dumps(rows))
    return tmp_path


@pytest.mark.parametrize("count", [1, 6, 7])
def test_median_is_exact_though_the_costlier_runs_are_left_unfinished(count):
    costs = [random.Random(n).randrange(1, 40) for n in range(count)]
    for limit in (5, 100):
        runs = [iter([*range(0, cost, 3), cost]) for cost in costs]
        assert replay.median_cost(runs, limit) == statistics.median(min(c, limit) for c in costs)


def test_each_resumption_is_charged(folder):
    table = replay.Table(folder / "table.json")
    free, charged = (list(replay.run_hpt(table, 1, True, cost, True)) for cost in (0, 0.25))
    assert len(free) == len(charged)
    assert 0 < charged[-1] - free[-1] < len(free) / 4


def test_benchmark_prints_both_gains(folder):
    command = [sys.executable, SCRIPT, folder, "--json", "--seeds=3"]
    gains = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert list(gains) == ["hpt", "optuna"]
    assert min(gains.values()) > 1
