"""The speed benchmark still runs against today's hpt. Sizes are tiny, and no speed is asserted."""

import sys

import pytest

from benchmarks.speed import (
    draw,
    growth,
    load,
    made_up,
    preload,
    ranking,
    reading,
    service,
    side_by_side,
)
from benchmarks.speed.table import Figure, Line, markdown


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmark needs Linux.")
def test_hpt_side_of_the_benchmark_gives_figures():
    (sweep,) = side_by_side.sweep(None, trials=2, turns=1)
    assert sweep.ours.median > 0
    assert sweep.met is None
    assert len(load.flood(trials=2, steps=250).rates) == 5
    (verdicts,) = growth.growth(None, sizes=(12, 24))
    assert verdicts.ratio > 0
    assert all(line.ratio > 0 for line in draw.draw(None, sizes=(12, 24)))
    (idle,) = service.idle_studies(None, studies=2, seconds=0.2)
    assert idle.context[0].median > 2


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmark needs Linux.")
def test_made_up_study_can_be_resumed_and_printed():
    with made_up.project(trials=3, steps=5) as folder:
        assert ranking.milliseconds_per_trial(folder, done=3, more=2, warm_up=1) >= 0
        assert reading.peak_megabytes(folder, ("metrics", "--json"), reports=15) > 0


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmark needs Linux.")
def test_short_trials_are_timed_with_and_without_preload():
    against_itself, against_ray = preload.short(None, trials=1, turns=1)
    assert against_itself.ratio > 0
    assert against_ray.met is None


def test_table_holds_medians_to_their_targets():
    ours, peer = Figure("hpt", [1, 4, 90], "s"), Figure("Peer", [10], "s")
    lines = [Line("Time", ours, peer, 1 / 3), Line("Rate", peer, ours, 2, at_least=True)]
    assert markdown(lines).splitlines()[2:] == [
        "| Time | 4 s (1 to 90) | Peer 10 s | 1/2.5 | at most 1/3: **missed** |  |",
        "| Rate | Peer 10 s | hpt 4 s (1 to 90) | 2.5 | at least 2: met |  |",
    ]
