"""Scripts that do not use the SDK, run by the real command."""

import signal
import textwrap

import pytest

from hpt_orchestrator.engine.messages.reasons import not_collected
from hpt_orchestrator.engine.reports.collection import check_paths
from tests.support import needs
from tests.support.project import PRELUDE, PRUNE_BELOW_ONE
from tests.support.studies import make_study
from tests.support.waiting import wait_for

BOTH = ["hypertune", {"tensorboard": "{{trial.checkpoint_dir}}"}]
HYPERTUNE = """
import hypertune
tuner = hypertune.HyperTune()
def report(value, step):
    tuner.report_hyperparameter_tuning_metric("score", value, step)
"""
# TensorBoard's own writer, which uses the tensor encoding.
TENSORBOARD = """
from tensorboard.summary import Writer
writer = Writer(os.environ["OUT"])
def report(value, step):
    writer.add_scalar("score", value, step)
    writer.flush()
"""


def study(project, script, **keys):
    (project.folder / "train.py").write_text(
        PRELUDE.replace("import hpt\n", "") + textwrap.dedent(script)
    )
    project.study(**{"env": {"OUT": "{{trial.checkpoint_dir}}"}, **keys})


def run_cmle_study(project, script, *flags, **options):
    """Run Google's file as it is. The script takes its flags, as it did there."""
    flags_read = """
import argparse
parser = argparse.ArgumentParser()
for flag in ("--dropout_rate", "--lr", "--job-dir"):
    parser.add_argument(flag, required=True)
args = parser.parse_args()
os.environ["OUT"] = args.job_dir
"""
    study(project, flags_read + script)
    file = needs.ROOT / "examples/cmle/hptuning.yaml"
    command = ["--job-dir", "runs", "--", "python", "train.py"]
    return project.hpt("run", file, "--name", "s", *flags, *command, **options).output


@pytest.mark.parametrize("script", [HYPERTUNE, TENSORBOARD], ids=["hypertune", "tensorboard"])
def test_eight_of_eight_cmle_trials_succeed_wherever_the_metric_is(project, script):
    script += "report(0, 1); report(float(args.dropout_rate), 2)"
    run_cmle_study(project, script.replace('"score"', '"test_accuracy"'))
    assert project.states() == ["succeeded"] * 8
    assert all(t.value == pytest.approx(t.params["dropout_rate"]) for t in project.trials())
    assert len(project.metrics()) == 16
    assert "global_step" not in project.log()


def test_wrong_tag_stops_the_study_early_and_lists_the_tags(project):
    script = TENSORBOARD.replace('"score"', '"test_acc"')
    script += "report(1, 1); writer.add_scalar('loss', 1, 1); writer.close()"
    output = run_cmle_study(project, script, expect=1)
    assert len(project.trials()) < 8
    assert 'It gave "test_acc" and "loss". Did you mean objective.metric: test_acc?' in output


def test_every_source_is_live_and_stores_once_across_a_restart(project):
    script = """
        def everywhere(step):
            print(f"regex: {step}\\npairs={step}\\n#hpt1 printed={step}")
            print('{"json": %d}' % step, file=open("metrics.jsonl", "a"), flush=True)
            tuner.report_hyperparameter_tuning_metric("hypertune", step, step)
            tuner.report_hyperparameter_tuning_metric("score", step, step)
            writer.add_scalar("tensorboard", step, step)
            report(step, step)
        everywhere(1); hold("down"); everywhere(2); note("wrote"); hold("up"); everywhere(3)
    """
    collect = [
        *BOTH,
        "pairs",
        {"regex": r"regex: (?P<regex>\d+)"},
        {"json": True, "file": "metrics.jsonl"},
    ]
    study(project, HYPERTUNE + TENSORBOARD + textwrap.dedent(script), collect=collect)
    names = ("regex", "pairs", "printed", "json", "hypertune", "tensorboard", "score")
    first = project.start()
    wait_for(lambda: project.trials() and len(project.metrics()) >= len(names))
    first.signal(signal.SIGKILL)
    project.release("down")
    project.wait_for_notes(1)
    second = project.start()
    wait_for(lambda: len(project.metrics()) >= 2 * len(names))
    project.release("up")
    assert second.wait() == 0, second.output
    stored = sorted((m.name, m.step, m.value) for m in project.metrics())
    assert stored == sorted((name, step, step) for name in names for step in (1, 2, 3))
    assert project.trials()[0].lost_reports == 0


def test_each_source_prunes_a_script_that_would_never_end(project):
    script = f"""
        source = sys.argv[1]
        if source in ("pairs", "#hpt1"):
            print(source, "score=0 step=1")
        else:
            exec({HYPERTUNE!r} if source == "hypertune" else {TENSORBOARD!r})
            report(0, 1)
        hold()
    """
    study(
        project,
        script,
        command="python train.py {{source}}",
        parameters={"source": ["pairs", "#hpt1", "hypertune", "tensorboard"]},
        collect=[*BOTH, "pairs"],
        pruner=PRUNE_BELOW_ONE,
        parallel=4,
    )
    project.run()
    assert project.states() == ["pruned"] * 4
    project.assert_nothing_left()


def test_trials_that_share_a_folder_in_turn_keep_their_own_values(project):
    script = TENSORBOARD + "report(int(sys.argv[1]), int(sys.argv[1]))"
    keys = {"env": {"OUT": "runs"}, "collect": {"tensorboard": "runs"}, "parameters": {"x": [2, 1]}}
    study(project, script, command="python train.py {{x}}", **keys)
    assert "could not be told apart" in project.run("--set", "parallel=2", expect=2).output
    project.run()
    assert [t.value for t in project.trials()] == [t.params["x"] for t in project.trials()]
    assert len(project.metrics()) == 2


def test_missing_objective_shows_the_nearest_line_and_the_missing_file(project):
    collect = ["pairs", {"json": True, "file": "absent"}]
    project.study(command="echo epoch=1; echo 'Score: 0.89'; echo bye", collect=collect)
    project.run(expect=1)
    reason = project.trials()[0].reason
    assert reason.code == "metric_missing"
    assert 'It gave "epoch"' in reason.message
    assert f"nothing to read at {project.folder}/absent" in reason.message
    assert reason.message.endswith("The nearest line is: Score: 0.89")


def test_drop_in_hypertune_raises_when_pruned_and_is_not_counted_twice(project):
    script = """
        from hpt import hypertune
        time.sleep(0.3)  # Only a slow step waits for its verdict.
        try:
            hypertune.HyperTune().report_hyperparameter_tuning_metric("score", "0.5", global_step=4)
            hold()
        finally:
            print("score=0.5")
            note("cleaned up")
    """
    project.study(script, collect=["hypertune", "pairs"], pruner=PRUNE_BELOW_ONE)
    project.run()
    assert project.states() == ["pruned"] and project.notes() == ["cleaned up"]
    assert [(m.step, m.value) for m in project.metrics()] == [(4, 0.5)]


def test_drop_in_hypertune_outside_a_study_writes_googles_file(tmp_path, monkeypatch):
    from hpt import hypertune

    monkeypatch.setenv("CLOUD_ML_HP_METRIC_FILE", str(tmp_path / "metrics"))
    hypertune.HyperTune().report_hyperparameter_tuning_metric("score", 0.5, 4)
    assert '"score": "0.5"' in (tmp_path / "metrics").read_text()


def test_path_inside_a_pod_is_warned_of_and_explained():
    on_cluster = {"backend": "kubernetes", "kubernetes": {"image": "train:1"}}
    pods = make_study(collect={"tensorboard": "/logs"}, **on_cluster)
    assert "mount at the same path" in check_paths(pods, 1)[0]
    reason = not_collected(pods, "score", {}, {"unseen": ["/logs"]})
    assert "nothing to read at /logs. A Pod's files are its own" in reason.message


def test_curves_that_are_woven_into_one_are_named_beside_the_best(project):
    lines = ["{'score': 1, 'epoch': 1}", "train score=2", "val score=3"]
    (project.folder / "lines").write_text("\n".join(lines))
    project.study(command="cat lines", collect=["json", "pairs"])
    project.run()
    dicts, splits = project.client.study("s").best_warnings
    assert '"score" first in Python dicts' in dicts
    assert '"score" on "train" and "val" lines' in splits and "regex" in splits


def test_name_that_is_twice_on_a_line_is_warned_of_once(project):
    project.study(command="echo score=1 score=2; echo score=3 score=4", collect="pairs")
    project.run()
    (warning,) = project.client.warnings("s")
    assert 'printed "score" twice on one line, as 1.0 and 2.0' in warning.message
    assert project.client.study("s").best_warnings == (warning.message,)
    assert [m.value for m in project.metrics()] == [2, 4]
