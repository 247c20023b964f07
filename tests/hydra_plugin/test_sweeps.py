"""Real apps, under the real Hydra."""

import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import yaml

from hpt._records import from_pieces, in_pieces
from tests.hydra_plugin import apps


def test_the_example_prints_mean_and_interval_for_each_activation(project):
    study, trials = apps.check_example(project, "hydra.launcher.array_parallelism=2")
    assert study.spec["backend"] == "local"
    (sweep,) = project.folder.glob("multirun/*/*")
    assert [trial.hydra_dir for trial in trials] == [str(sweep / str(at)) for at in range(6)]

    # Its command trains a point again, and leaves the job's own folder alone.
    logs = {log: log.read_text() for log in project.folder.glob("multirun/**/train.log")}
    env = {**project.env, "TMPDIR": str(project.folder)}
    again = subprocess.check_output(study.best.command, shell=True, env=env, text=True)
    assert f"{study.best.value:.4f}" in again
    assert logs == {log: log.read_text() for log in logs}


def test_advised_overrides_revise_the_sweep(project):
    apps.write(project, "return abs(cfg.net.width - 150)", config="net: {depth: 1}")
    project.env["HPT_DB"] = ""  # As for any command, that is the same as none.
    line = ["-m", "hydra/sweeper=hpt", "hydra.sweeper.n_jobs=3", "+net.width=32,64,128"]
    advised = re.search(r"in place of its own: `(.*)`", apps.run(project, *line))[1]
    assert "edge" not in apps.run(project, *line, *shlex.split(advised))
    study, trials = apps.only_study(project)
    assert not study.best_warnings
    assert (study.version, len(trials), trials[3].params) == (2, 4, {"net.width": 256})
    assert (project.folder / ".hpt/.gitignore").exists()


WITNESS = """
import json, os
from hydra.experimental.callback import Callback
def tell(*what):
    with open(os.environ["SEEN"], "a") as file:
        print(json.dumps(what, default=str), file=file)
class Witness(Callback):
    pass
for event in ("run_start", "run_end", "multirun_start", "job_start", "job_end"):
    setattr(Witness, f"on_{event}", lambda *_, event=event, **__: tell(event))
"""


def test_jobs_get_what_hydras_own_launcher_gives_them_and_a_failure_is_explained(project):
    body = """
        import logging, omegaconf, witness
        hydra = omegaconf.OmegaConf.to_container(HydraConfig.get())
        seen = omegaconf.OmegaConf.to_container(cfg, resolve=True)
        witness.tell("job", hydra, seen, os.getcwd(), os.environ["OF_JOB"])
        logging.info("trains %s", cfg.db.name)
        assert cfg.db.name != "b", "no such table"
    """
    config = """
        defaults: [{db: a}, _self_]
        gone: 1
        again: {a: 1}
        text: x
        hydra:
          callbacks: {witness: {_target_: witness.Witness}}
          job: {chdir: true, env_set: {OF_JOB: "${hydra.job.id}"}}
          job_logging: {formatters: {simple: {format: "%(message)s"}}}
          run: {dir: "out/${once:}"}
          sweep:
            dir: ${hydra.run.dir}/all
            subdir: ${hydra.job.num}-${db.name}
          sweeper: {params: {db: glob(*)}}
    """
    apps.write(project, body, other=config, db__a="name: a", db__b="name: b")
    (project.folder / "witness.py").write_text(WITNESS)
    once = "import omegaconf; omegaconf.OmegaConf.register_new_resolver('once', %s, use_cache=True)"
    app = project.folder / "train.py"
    app.write_text(once % "lambda: f'pid{os.getpid()}'" + "\n" + app.read_text())
    line = ["-m", "-cn", "other", "text='a,b $(c) {{lr}} \"d\"'", "+more=[1,null,'2']", "~gone"]
    line += ["~again", "+again.b=2", "++trial.rate=1e-5", "+copy=${text}", "+none=null"]
    # As inside a Slurm job, whose id is no job's own.
    project.env["SLURM_JOB_ID"] = "77"
    runs = {}
    for name, choice in (("basic", "launcher"), ("hpt", "launcher"), ("hpt", "sweeper")):
        seen = project.env["SEEN"] = str(project.folder / f"{name}-{choice}")
        one_by_one = ["hydra.sweeper.n_jobs=1"] * (choice == "sweeper")
        runs[seen] = apps.start(project, *line, f"hydra/{choice}={name}", *one_by_one)
    printed = [run.communicate()[0] for run in runs.values()]

    theirs, *ours = (_all_that_was_seen(project, seen, run.pid) for seen, run in runs.items())
    assert ours == [theirs, theirs]
    assert [event[0] for event in theirs["events"][:4]] == [
        *("multirun_start", "job_start", "job", "job_end")
    ]
    assert theirs["0-a/train.log"] == "trains a\n"
    assert "Trial 1 failed: It exited with code 1: AssertionError: no such table" in printed[1]
    assert [run.returncode for run in runs.values()] == [1, 1, 1]


def _all_that_was_seen(project, file, pid):
    """Return the events and the sweep's files, but for the plugins' own settings."""

    def comparable(hydra):
        for plugin in ("launcher", "sweeper"):
            del hydra[plugin], hydra["runtime"]["choices"][f"hydra/{plugin}"]
        hydra["runtime"]["choices"].pop("hydra/sweeper/sampler", None)
        typed = hydra["overrides"]["hydra"]
        typed[:] = [line for line in typed if not re.match("hydra.(launcher|sweeper)", line)]

    def read(path):
        return Path(path).read_text().replace(f"pid{pid}", "pid")

    found = {"events": [json.loads(row) for row in read(file).splitlines()]}
    for event in found["events"]:
        if event[0] == "job":
            comparable(event[1])
    root = project.folder / f"out/pid{pid}/all"
    for path in root.rglob("*.*"):
        if path.is_file() and path.name != "optimization_results.yaml":
            found[str(path.relative_to(root))] = content = read(path)
            if path.name in ("hydra.yaml", "multirun.yaml"):
                found[str(path.relative_to(root))] = content = yaml.safe_load(content)
                comparable(content["hydra"])
    return found


def test_optuna_sweepers_config_runs_and_reproducing_spares_the_trials_folder(project):
    body = """
        folder = HydraConfig.get().runtime.output_dir
        with open(f"{folder}/model", "a") as model:
            print(cfg.x, HydraConfig.get().job.num, file=model)
        return cfg.x
    """
    config = """
        defaults:
          - override hydra/sweeper: optuna
          - override hydra/sweeper/sampler: random
          - _self_
        x: 0
        hydra:
          run: {dir: runs}
          sweep: {dir: runs, subdir: .}
          sweeper:
            _target_: hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper
            sampler: {seed: 3}
            direction: maximize
            storage: null
            params: {x: "range(1, 2)"}
    """
    apps.write(project, body, config=config)
    printed = apps.run(project, "-m", "hydra/sweeper=hpt")
    assert "Trials that differ only in x share one Hydra folder, such as runs," in printed
    assert f"Trials 0 and 1 share the Hydra folder {project.folder}/runs," in printed
    assert f"Hydra dir:   {project.folder}/runs (trials 0 and 1 share" in project.hpt("best").output
    results = yaml.safe_load((project.folder / "runs/optimization_results.yaml").read_text())
    assert results == {"name": "optuna", "best_params": {"x": 2}, "best_value": 2}

    best, before = apps.only_study(project)[0].best, (project.folder / "runs/model").read_text()
    env = {**project.env, "TMPDIR": str(project.folder)}
    for _ in range(2):
        subprocess.run(best.command, shell=True, env=env, check=True)
    assert (project.folder / "runs/model").read_text() == before
    models = project.folder.glob("hpt-hydra-*/model")
    assert [model.read_text() for model in models] == [f"2 {best.number}\n"] * 2


def test_long_folder_arrives_whole_and_a_later_one_does_not_spoil_it():
    folder = "/a:b" * 120
    assert from_pieces([*in_pieces(folder), *in_pieces("/other" * 200)]) == folder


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
    refused = apps.run(project, *line[:3], "hydra.launcher.nodes=2", expect=2)
    assert "hydra.launcher.nodes: the local back end has one node" in refused

    scan = "import sys, hydra.core.plugins as p; p.Plugins.instance(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", scan], text=True).split()
    assert "hydra_plugins.hpt_plugin.plugins" in modules
    assert not {"hpt", "hpt_orchestrator"} & set(modules)
