"""What the launcher and the sweeper do: build the study, run it as `hpt run` does, tell Hydra."""

import contextlib
import logging
import os
import shlex
import signal
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import CompactHydraException
from omegaconf import DictConfig, OmegaConf

from hpt.hydra import RETURN_VALUE, SWEEP_VARIABLE
from hpt_orchestrator.api.endpoint import Listening
from hpt_orchestrator.cli import hydra_keys, options, output
from hpt_orchestrator.cli.background import Background
from hpt_orchestrator.cli.commands.run import exit_code, exit_code_after, run_here
from hpt_orchestrator.cli.live_view import Followed
from hpt_orchestrator.cli.study_flags import print_notes, warm_started
from hpt_orchestrator.client.connection import connect, find_home
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.engine.dry_run import preview
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model import errors
from hpt_orchestrator.model.space import identity
from hpt_orchestrator.multirun import folders, optuna_config, spaces, studies
from hpt_orchestrator.multirun.settings import Settings

_BACKENDS_OF_LAUNCHERS = {
    "HptLauncher": None,
    "BasicLauncher": None,
    "LocalLauncher": "local",  # These two are submitit's.
    "SlurmLauncher": "slurm",
}


class _Opened(NamedTuple):
    background: Background | None
    home: Home
    stored: Mapping[str, StudyView]


def launch(
    config: DictConfig, loader: ConfigLoader, jobs: Sequence[Sequence[str]], first: int
) -> list[JobReturn]:
    with _as_command(sweeper=False):
        settings = Settings(_plain(config.hydra.launcher))
        found, rows = spaces.of_jobs(jobs, settings["repeats"])
        if doubled := len(rows) - len({identity(row) for row in rows}):
            output.warning(
                f"Equal jobs run once, which leaves out {doubled} of {len(rows)}. To run them all, "
                "sweep a key that tells them apart, as in +run=0,1,2."
            )
        followed = _run(config, loader, settings, found, first, _open(settings, first))
    trials = {identity(dict(trial.params)): trial for trial in followed.trials}
    return [
        _job_return(followed.study.name, job, trials.get(identity(row)))
        for job, row in zip(jobs, rows, strict=True)
    ]


def sweep(config: DictConfig, loader: ConfigLoader, arguments: Sequence[str]) -> None:
    with _as_command(sweeper=True):
        given = Settings(_launcher_settings(config), _plain(config.hydra.sweeper))
        settings, notes = optuna_config.translate(given, optuna_config.is_replaced(config, loader))
        for note in notes:
            output.say(f"Note: {note}")
        lines = [f"{key}={value}" for key, value in (settings["params"] or {}).items()]
        overrides = OverridesParser.create(loader).parse_overrides([*lines, *arguments])
        found = spaces.of_arguments(overrides, settings["repeats"], settings.with_ends)
        for job in spaces.example_jobs(found)[: spaces.MOST_COMPOSED]:
            loader.load_sweep_config(config, job)
        opened = _open(settings, 0)
        if older := _as_begun(config, given, settings, overrides, opened.stored):
            settings, found = older
        followed = _run(config, loader, settings, found, 0, opened)
        if results := optuna_config.results(followed.study, followed.trials, found):
            _save(config, "optimization_results.yaml", results)
    tolerated = followed.study.definition.max_failed_trials is not None
    failed = any(trial.state == "failed" and not trial.excluded for trial in followed.trials)
    if exit_code(followed) or (failed and not tolerated):
        raise SystemExit(1)


def _plain(node: DictConfig) -> dict[str, Any]:
    plain: Any = OmegaConf.to_container(node, resolve=True)
    return dict(plain)


def _launcher_settings(config: DictConfig) -> dict[str, Any]:
    """The sweeper starts jobs itself, since a launcher's batch waits for its slowest job."""
    settings = _plain(config.hydra.launcher)
    kind = settings["_target_"].rpartition(".")[2]
    if kind not in _BACKENDS_OF_LAUNCHERS:
        raise errors.InputError(
            f"hydra/sweeper=hpt starts its own jobs, and cannot use {kind}. Add hydra/launcher=hpt."
        )
    return {"backend": _BACKENDS_OF_LAUNCHERS[kind], **settings}


def _as_begun(
    config: DictConfig,
    given: Settings,
    settings: Settings,
    overrides: Sequence[Override],
    stored: Mapping[str, StudyView],
) -> tuple[Settings, spaces.Sweep] | None:
    """A study that an older hpt began from a config for the Optuna sweeper goes on as it began."""
    own, _ = optuna_config.translate(given)
    if own == settings:
        return None
    try:
        found = spaces.of_arguments(overrides, own["repeats"])
        if not studies.resumes_older(config, own, found, stored):
            return None
    except errors.InputError:
        return None  # So read, it could not have begun.
    if found != spaces.of_arguments(overrides, own["repeats"], settings.with_ends):
        output.say(
            "Note: This study began with ranges that leave out their ends, and goes on so. To "
            "include them as the Optuna sweeper does, start anew with another "
            "hydra.sweeper.study_name."
        )
    return own, found


def _open(settings: Settings, first: int) -> _Opened:
    options.require_posix("run")
    if SWEEP_VARIABLE in os.environ:
        raise errors.InputError(
            "A job of this sweep began a sweep itself. Ask for the multirun with -m or "
            "hydra.mode, not by changing sys.argv in the app."
        )
    # Before the store is opened, since a connection must not cross a fork. A later batch is
    # in the background already.
    background = Background() if settings["detach"] and not first else None
    home = find_home()
    return _Opened(background, home, {study.name: study for study in connect(home, None).studies()})


def _run(
    config: DictConfig,
    loader: ConfigLoader,
    settings: Settings,
    found: spaces.Sweep,
    first: int,
    opened: _Opened,
) -> Followed:
    background, home, stored = opened
    study = studies.build(config, settings, found, first, stored)
    hydra_keys.advise(bool(settings.sweeper), study.backend)
    print_notes(study)
    if study.shares_files and (sharing := folders.sharing(config, loader, found, first)):
        output.warning(sharing)
    if settings["dry_run"]:
        warm_started(study, home, revise=True)
        output.rewording.clear()  # It shows a command or a manifest, word for word.
        output.say(preview(study, home, settings["advertise"] or settings["listen"]))
        raise SystemExit(0)
    if settings.sweeper:
        _save(config, "multirun.yaml", config)  # As Hydra's own sweeper does.
    if study.shares_files:
        output.say(f"Hydra's folders for these jobs are in {config.hydra.sweep.dir}.")
    if settings["metric"] and not settings["direction"]:
        output.say(f"Lower counts as better. {settings.flag('direction')}=maximize says otherwise.")
    listening = Listening(settings["listen"], settings["advertise"])
    revise = bool(settings["revise"])
    study = warm_started(study, home, revise=revise)
    followed = run_here(study, home, listening, background=background, revise=revise)
    if followed is None or followed.study.state == "interrupted":
        raise SystemExit(exit_code(followed))
    return followed


def _save(config: DictConfig, name: str, content: Any) -> None:
    folder = Path(config.hydra.sweep.dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        OmegaConf.save(content, folder / name)
    except OSError as error:
        raise errors.InputError(
            f"hydra.sweep.dir: cannot write to {folder}: {error.strerror}."
        ) from None


@contextlib.contextmanager
def _as_command(sweeper: bool) -> Iterator[None]:
    """Keep our libraries out of the app's log, and restore its signal handlers afterwards."""
    root = logging.getLogger()
    level = root.level
    root.setLevel(logging.WARNING)
    logging.getLogger("hpt_events").disabled = True  # They are printed in any case.
    numbers = [number for number in signal.Signals if number.name[3:] in ("INT", "TERM", "HUP")]
    handlers = {number: signal.getsignal(number) for number in numbers}
    hydra_keys.advise(sweeper)
    try:
        yield
    except errors.HptError as error:
        output.error(str(error))
        raise SystemExit(exit_code_after(error)) from None
    finally:
        root.setLevel(level)
        for number, handler in handlers.items():
            if handler is not None:
                signal.signal(number, handler)


def _job_return(study: str, overrides: Sequence[str], trial: TrialView | None) -> JobReturn:
    returned = JobReturn(overrides=list(overrides), status=JobStatus.FAILED)
    if trial is None or not trial.attempts:
        returned.return_value = CompactHydraException(f"Study {study} ended before this job ran.")
    elif trial.excluded:
        again = f"hpt retry {shlex.quote(study)} {trial.number}"
        returned.return_value = CompactHydraException(
            f"Trial {trial.number} is excluded, so it has no result. `{again}` runs it again."
        )
    elif trial.state in ("succeeded", "pruned"):
        returned.status = JobStatus.COMPLETED
        values = trial.values or (trial.metrics.get(RETURN_VALUE),)
        returned.return_value = list(values) if values[1:] else values[0]
    else:
        why = f": {output.reworded(trial.reason.message)}" if trial.reason else "."
        returned.return_value = CompactHydraException(
            output.text(
                f"Trial {trial.number} {trial.state}{why}\n"
                f"Log: hpt logs {shlex.quote(study)} {trial.number}"
            ).plain
        )
    return returned
