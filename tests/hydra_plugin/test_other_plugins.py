"""Configs for Hydra's Optuna sweeper and for submitit, composed in this process."""

import json
import sys
from types import SimpleNamespace

import hydra
import pytest
import yaml
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from hpt_orchestrator.cli import output
from hpt_orchestrator.model.errors import InputError, StateLostError
from hpt_orchestrator.multirun import folders, optuna_config, spaces, studies, sweep
from hpt_orchestrator.multirun.settings import Settings

OPTUNA = "hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper"
SUBMITIT = "hydra_plugins.hydra_submitit_launcher.submitit_launcher.SlurmLauncher"


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "orig_argv", ["python", "train.py", "-m"])

    def built(*typed, stored=None, launcher=None, folder=None, **sweeper):
        sweeper = {"_target_": OPTUNA, "params": {"x": "range(1,9,4)"}, **sweeper}
        blocks = {"sweeper": sweeper, "launcher": launcher or {}, "sweep": folder or {}}
        (tmp_path / "c.yaml").write_text(yaml.safe_dump({"x": 0, "y": 0, "hydra": blocks}))
        lines = ["hydra/launcher=hpt", "hydra/sweeper=hpt", *typed]
        with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
            config = hydra.compose("c", lines, return_hydra_config=True)
            Callbacks(config).on_multirun_start(config)
            blocks = (config.hydra.launcher, config.hydra.sweeper)
            given = Settings(*(OmegaConf.to_container(block, resolve=True) for block in blocks))
            settings, notes = optuna_config.translate(given)
            lines = [f"{key}={value}" for key, value in settings["params"].items()]
            overrides = OverridesParser.create().parse_overrides(lines)
            found = spaces.of_arguments(overrides, None, settings.with_ends)
            shared = folders.sharing(config, GlobalHydra.instance().config_loader(), found, 0)
            study = studies.build(config, settings, found, 0, stored or {})
        space = {p.name: p.describe() for p in study.space.parameters}
        spec = json.loads(study.long_form)
        return SimpleNamespace(study=study, spec=spec, notes=notes, space=space, shared=shared)

    return built


@pytest.mark.parametrize(
    ("given", "sampler"),
    [
        (None, {"name": "tpe"}),
        ({"n_startup_trials": 2, "prior_weight": 1.0}, {"name": "tpe", "n_startup_trials": 2}),
        (
            {"_target_": "optuna.samplers.MOTPESampler", "n_ehvi_candidates": 5},
            {"name": "tpe", "n_ei_candidates": 5},
        ),
        (
            {"_target_": "optuna.samplers.NSGAIISampler", "constraints_func": None},
            {"name": "nsga2"},
        ),
        ({"_target_": "optuna.samplers.GridSampler", "_partial_": True}, {"name": "grid"}),
    ],
)
def test_optunas_sampler_becomes_ours(build, given, sampler):
    built = build(sampler=given)
    assert (built.spec["sampler"], built.notes) == (sampler, [])
    last = 5 if sampler["name"] == "grid" else 9
    assert built.space == {"x": f"int from 1 to {last} in steps of 4"}


def test_sampler_may_be_chosen_as_a_group(build):
    spec = build("hydra/sweeper/sampler=cmaes", "hydra.sweeper.sampler.seed=7").spec
    assert (spec["sampler"], spec["seed"]) == ({"name": "cmaes"}, 7)


def test_search_space_becomes_parameters(build):
    space = {
        "a": {"type": "float", "low": 1e-5, "high": 1, "log": True},
        "b": {"type": "float", "low": 0, "high": 1, "step": 0.25},
        "c": {"type": "int", "low": 1, "high": 8},
        "d": {"type": "categorical", "choices": ["adam", 2, None, True]},
    }
    assert build(search_space=space, params=None).space == {
        "a": "float from 1e-05 to 1.0, log scale",
        "b": "float from 0.0 to 1.0 in steps of 0.25",
        "c": "int from 1 to 8",
        "d": 'one of "adam", 2, "null", true',
    }


@pytest.mark.parametrize(("rate", "fatal"), [(0.0, 1), (0.29, 30), (1.0, 101)])
def test_failure_rate_is_a_share_of_all_trials(build, rate, fatal):
    built = build(max_failure_rate=rate, n_trials=100, params={"x": "interval(0,1)"})
    assert built.study.max_failed_trials == fatal


def test_study_with_no_storage_starts_anew_under_its_name(build):
    stored = {"s": SimpleNamespace(state="succeeded", definition=SimpleNamespace(env={}))}
    assert build(study_name="s", stored=stored).study.name == "s-2"
    resumed = build(study_name="s", storage="mysql://me:secret@db", stored=stored)
    assert resumed.study.name == "s"
    assert resumed.notes[0].startswith("hydra.sweeper.storage is neither read nor written")
    assert "secret" not in resumed.notes[0]
    # A study that was stored with less in its variable keeps it so, and is not called changed.
    assert json.loads(resumed.study.env["HPT_HYDRA"]).keys() == {"now"}


@pytest.fixture
def swept(tmp_path, monkeypatch):
    """Return the study of a sweep. A stand-in for the store holds `stored`, and nothing runs."""
    monkeypatch.setattr(sys, "orig_argv", ["python", "train.py", "-m"])
    monkeypatch.chdir(tmp_path)

    class BuiltError(Exception):
        pass

    def stop(study):
        raise BuiltError(study)

    def study(*typed, chosen=None, stored=(), **sweeper):
        defaults = ["_self_", *([{"override hydra/sweeper": chosen}] if chosen else [])]
        config = {"defaults": defaults, "x": 0, "y": 0, "hydra": {"sweeper": sweeper}}
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
        monkeypatch.setattr(sweep, "print_notes", stop)
        monkeypatch.setattr(sweep, "connect", lambda *_: SimpleNamespace(studies=lambda: stored))
        with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
            config = hydra.compose("c", ["hydra/sweeper=hpt"], return_hydra_config=True)
            with pytest.raises(BuiltError) as built:
                sweep.sweep(config, GlobalHydra.instance().config_loader(), typed)
        return built.value.args[0]

    yield study
    output.rewording.clear()


def as_older(study):
    """An older hpt told its jobs only the time."""
    definition = SimpleNamespace(env={"HPT_HYDRA": '{"now":{}}'})
    return [SimpleNamespace(name=study.name, state="interrupted", definition=definition)]


@pytest.mark.parametrize(
    ("chosen", "stated", "last"), [("optuna", None, 3), ("optuna", False, 2), ("hpt", None, 2)]
)
def test_defaults_list_tells_that_a_config_is_for_optuna(swept, chosen, stated, last):
    (x,) = swept("x=range(1,3)", chosen=chosen, optuna=stated).space.parameters
    assert x.domain.max == last


@pytest.mark.parametrize("name", [None, "s"])
def test_older_study_of_such_a_config_resumes_as_it_began(swept, name, capsys):
    begun = swept("x=range(1,3)", study_name=name)
    resumed = swept("x=range(1,3)", chosen="optuna", study_name=name, stored=as_older(begun))
    assert (resumed.name, resumed.space) == (begun.name, begun.space)
    assert "leave out their ends" in capsys.readouterr().out


@pytest.mark.parametrize("name", [None, "s"])
def test_older_study_that_deletes_a_key_resumes_with_its_command(swept, monkeypatch, name):
    with monkeypatch.context() as older:
        older.setattr(spaces.Sweep, "words", lambda _: ["x={{x}}", "~y"])
        older.setattr(spaces.Sweep, "older_words", lambda _: ["x={{x}}", "~y"])
        begun = swept("~y", "x=1,2", study_name=name)
    resumed = swept("~y", "x=1,2", study_name=name, stored=as_older(begun))
    assert (resumed.name, resumed.command) == (begun.name, begun.command)
    assert "~y=null" in swept("~y", "x=1,2", study_name=name).command


@pytest.mark.parametrize(("error", "code"), [(InputError, 2), (StateLostError, 1)])
def test_only_a_refusal_exits_2(swept, monkeypatch, error, code):
    def fail(*_):
        raise error("It went wrong.")

    monkeypatch.setattr(studies, "build", fail)
    with pytest.raises(SystemExit, match=f"^{code}$"):
        swept("x=1,2")


def test_option_with_no_effect_is_named(build):
    (note,) = build(sampler={"prior_weight": 2}).notes
    assert note.startswith("hydra.sweeper.sampler.prior_weight has no effect")


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ({"custom_search_space": "app.configure"}, "custom_search_space"),
        ({"sampler": {"_target_": "mine.TPESampler"}}, "sampler._target_"),
        ({"sampler": {"constraints_func": {"_target_": "a.b"}}}, "sampler.constraints_func"),
        ({"max_failure_rate": 2}, "max_failure_rate"),
        ({"params": None, "search_space": {"a": {"type": "int", "low": 1}}}, "search_space.a"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_its_key(build, given, key):
    with pytest.raises(InputError, match=f"^hydra.sweeper.{key}: "):
        build(**given)


def test_config_that_names_submitits_class_runs_on_slurm(build):
    assert build(launcher={"_target_": SUBMITIT}).study.backend == "slurm"


@pytest.mark.parametrize(
    ("subdir", "keys"),
    [("${x}", "y"), ("${hydra.job.override_dirname}", None), ("job${hydra:job.id}", None)],
)
def test_keys_that_a_folders_name_lacks_are_named(build, subdir, keys):
    shared = build(params={"x": "1,2", "y": "interval(0,1)"}, folder={"subdir": subdir}).shared
    assert f"differ only in {keys} share" in shared if keys else shared is None
