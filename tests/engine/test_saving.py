"""A verdict's signal waits for a save, and a resumed script gets no false alarm."""

from pathlib import Path

import pytest

from hpt._records import READS_PARAMS, NoteRecord, ReportRecord, report_line
from hpt_orchestrator.engine.reports.intake import Batch
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.stand_in_engine import resuming

ONE = {"parameters": {"x": [1]}}
PODS = {"backend": "kubernetes", "kubernetes": {"image": "train:1", "checkpoint_claim": "runs"}}


class Pruned:
    """A job that has been pruned and does not leave by itself."""

    def __init__(self, engine, **keys):
        self.run = engine(**ONE, pruner=PRUNE_BELOW_ONE, **keys).run(None, turns=0)
        while self.run.control.step():
            pass
        (self.job,) = self.run.backend.running()
        self.folder = Path(self.job.job.values.checkpoint_dir)
        self.run.intake.take(Batch(0, 1, [ReportRecord("a", 1, 0, "score", 1, 0)]))

    def seconds_to_signal(self, act=lambda tick: None):
        for tick in range(1000):
            act(tick)
            self.run.control.step()
            if self.job.told_to_stop:
                return tick / 4
            self.run.wait(0.25)
        return None


def writing(file, ticks):
    return lambda tick: tick < ticks and file.write_text("x" * tick)


def test_signal_waits_until_the_folder_has_been_still_for_a_second(engine):
    pruned = Pruned(engine)
    assert pruned.seconds_to_signal(writing(pruned.folder / "model.pt", 21)) == 6


def test_signal_comes_between_the_saves_of_a_script_with_short_steps(engine):
    pruned = Pruned(engine)

    def step_of_a_second(tick):
        if tick % 4 == 0:
            report = ReportRecord("a", 2 + tick // 4, 0, "score", 2 + tick // 4, 0)
            pruned.run.intake.take(Batch(0, 1, [report]))
        if tick % 4 < 2:
            (pruned.folder / f"shard-{tick % 4}").write_text("x" * tick)

    assert pruned.seconds_to_signal(step_of_a_second) == 2.5


def test_signal_waits_for_a_save_that_stalls_with_its_file_open(engine):
    pruned = Pruned(engine)
    with (pruned.folder / "model.pt").open("w") as file:
        assert pruned.seconds_to_signal(lambda tick: tick == 12 and file.close()) == 3


@pytest.mark.parametrize("log", ["train.log", "metrics.csv", "log.txt", "events.out.tfevents.1"])
def test_signal_does_not_wait_for_a_log(engine, log):
    pruned = Pruned(engine)
    assert pruned.seconds_to_signal(writing(pruned.folder / log, 999)) == 0.5


@pytest.mark.parametrize(("keys", "limit"), [({}, 30), ({"stop_grace": "40s"}, 40)])
def test_signal_waits_no_longer_than_its_limit_and_then_says_so(engine, keys, limit):
    pruned = Pruned(engine, **keys)
    assert pruned.seconds_to_signal(writing(pruned.folder / "model.pt", 999)) == limit
    assert "A save may have been cut short" in pruned.run.warnings[0]


@pytest.mark.parametrize(("collect", "seconds"), [("pairs", 10), (None, 0.5)])
def test_script_without_the_sdk_gets_stop_grace_where_its_folder_is_out_of_sight(
    engine, collect, seconds
):
    assert Pruned(engine, **PODS, collect=collect).seconds_to_signal() == seconds


def test_real_script_that_prints_and_then_saves_is_pruned_with_a_whole_checkpoint(project):
    script = """
        print("score=0")
        with open(sys.argv[1] + "/model", "w") as model:
            time.sleep(2)
            model.write("whole")
        hold()
    """
    command = "python train.py {{trial.checkpoint_dir}} {{x}}"
    project.study(script, command=command, collect="pairs", pruner=PRUNE_BELOW_ONE, **ONE)
    project.run()
    (trial,) = project.trials()
    assert (trial.state, Path(trial.checkpoint_dir, "model").read_text()) == ("pruned", "whole")


def test_script_that_evaluates_its_checkpoint_once_is_not_told_that_it_ignores_it(engine):
    def script(params, folder):
        if (saved := folder / "step").exists():
            yield int(saved.read_text()), params["x"]
        yield from resuming(4, lambda params, step: params["x"])(params, folder)

    pruner = {"name": "asha", "reduction_factor": 2, "pause": True, "max_step": 4}
    run = engine(parameters={"x": [4, 3, 2, 1]}, pruner=pruner).run(script)
    assert len(run.study.best.attempts) == 3 and run.warnings == []


@pytest.mark.parametrize("read", ["x", "y"])
def test_parameter_is_called_unused_only_once_its_note_has_had_time_to_come(engine, read):
    run = engine(parameters={"x": [1, 2]}, command="true")
    while run.control.step():
        pass
    (one,), (live,) = run.backend.running(), run.ledger.live.values()
    (one.job.folder / "log").write_bytes(report_line("a", 1, 0, "score", 1, 1.0))
    run.intake.read(live)
    run.intake.take(Batch(0, 1, [NoteRecord(READS_PARAMS, [read])]))
    run.ledger.commit()
    assert run.warnings == []
    run.wait(15)
    assert run.intake.has_news(live)
    run.intake.read(live)
    run.ledger.commit()
    assert len(run.warnings) == (read != "x")
