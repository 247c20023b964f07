"""Real apps, under the real Hydra."""

import json
import signal
import subprocess
import sys

from tests.hydra_plugin import apps


def test_the_example_prints_mean_and_interval_for_each_activation(project):
    study, _ = apps.check_example(project, "hydra.launcher.array_parallelism=2")
    assert study.spec["backend"] == "local"

    # Its command trains a point again, and leaves the job's own folder alone.
    logs = {log: log.read_text() for log in project.folder.glob("multirun/**/train.log")}
    again = subprocess.check_output(study.best.command, shell=True, env=project.env, text=True)
    assert f"{study.best.value:.4f}" in again
    assert logs == {log: log.read_text() for log in logs}


def test_jobs_get_what_hydras_own_launcher_gives_them_and_a_failure_is_explained(project):
    body = """
        import json, omegaconf
        job = HydraConfig.get().job
        seen = omegaconf.OmegaConf.to_container(cfg, resolve=True)
        print(json.dumps([seen, job.num, os.getcwd().split("/")[-1]]), file=open("../seen", "a"))
        assert cfg.db.name != "b", "no such table"
    """
    config = """
        defaults: [{db: a}, _self_]
        gone: 1
        text: x
        hydra:
          mode: MULTIRUN
          job: {chdir: true}
          sweep:
            dir: ${hydra.runtime.choices.hydra/launcher}
            subdir: ${hydra.job.num}-${db.name}
          sweeper: {params: {db: glob(*)}}
    """
    apps.write(project, body, other=config, db__a="name: a", db__b="name: b")
    line = ["-cn", "other", "text='a,b $(c) {{lr}} \"d\"'", "+more=[1,null,'2']", "~gone"]
    line += ["++trial.rate=1e-5", "+copy=${text}", "+none=null"]
    stock = apps.start(project, *line)
    printed = apps.run(project, *line, "hydra/launcher=hpt", expect=1)
    stock.communicate()

    ours, theirs = ((project.folder / name / "seen").read_text() for name in ("hpt", "basic"))
    assert ours == theirs
    assert [json.loads(row)[2] for row in ours.splitlines()] == ["0-a", "1-b"]
    assert "Trial 1 failed: It exited with code 1: AssertionError: no such table" in printed


def test_the_sweeper_prunes_and_refills_a_slot_while_another_job_runs(project):
    body = """
        if hpt.trial().number == 0:
            hold()
        if hpt.trial().number == 2:
            open("go", "w").close()
        hpt.report_metric("loss", 9 if hpt.trial().number == 1 else cfg.lr, step=1)
        while hpt.trial().number == 1:
            time.sleep(0.02)
        return 7
    """
    config = """
        lr: 1
        hydra:
          sweeper:
            params: {lr: "tag(log, interval(1e-4, 1e-1))"}
            metric: loss
            pruner: {name: threshold, upper: 5, max_step: 2}
            n_trials: 3
    """
    apps.write(project, body, config=config)
    apps.run(project, "-m", "hydra/sweeper=hpt")
    _, trials = apps.only_study(project)
    assert [trial.state for trial in trials] == ["succeeded", "pruned", "succeeded"]
    assert 1e-4 <= trials[0].value == trials[0].params["lr"] <= 1e-1
    assert trials[0].metrics["return_value"] == 7


def test_the_same_line_resumes_an_interrupted_sweep_in_the_same_folders(project):
    body = """
        note(HydraConfig.get().runtime.output_dir)
        hold()
        return cfg.x + 0.5
    """
    apps.write(project, body, config="x: 2")
    line = ("-m", "hydra/sweeper=hpt", "x=3", "hydra.sweep.dir='${now:%s%f}'")
    first = apps.start(project, *line)
    project.wait_for_notes(1)
    first.send_signal(signal.SIGINT)
    apps.finish(first, expect=130)

    project.release()
    assert "Resuming" in apps.run(project, *line)
    before, after = project.notes()
    assert before == after
    assert apps.only_study(project)[0].best.metrics == {"return_value": 3.5}


def test_bad_input_exits_2_and_an_app_that_sweeps_nothing_never_imports_hpt(project):
    apps.write(project, "pass", config="x: 2")
    line = ("-m", "hydra/launcher=hpt", "x=1,2", "hydra.launcher.repeats=[seed]")
    assert "repeats: seed is not swept" in apps.run(project, *line, expect=2)

    scan = "import sys, hydra.core.plugins as p; p.Plugins.instance(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", scan], text=True).split()
    assert "hydra_plugins.hpt_plugin.plugins" in modules
    assert not {"hpt", "hpt_orchestrator"} & set(modules)


def test_name_flag_is_translated_only_where_an_error_suggests_it(project):
    apps.write(project, "return 1", config="x: 1")
    named = ["-m", "hydra/launcher=hpt", "hydra.launcher.study_name=s"]
    apps.run(project, *named, "x=1,2")
    assert "Under Hydra" in apps.run(project, *named, "x=3,4", expect=2)
    unrelated = apps.run(project, *named, "hydra.launcher.backend='--name'", expect=2)
    assert "is not known" in unrelated
    assert "Under Hydra" not in unrelated
