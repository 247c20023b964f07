"""The arguments that say which study is meant, shared by the commands that read one."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hpt_orchestrator.cli import options, output
from hpt_orchestrator.model.errors import InputError

if TYPE_CHECKING:
    from hpt_orchestrator.client.client import Client
    from hpt_orchestrator.engine.home import Home
    from hpt_orchestrator.model.study import Study

_Repeated = list[str] | None
_STUDY_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class StudyFlags:
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The study file. With -p, optional.")
    ] = None
    command: options.Command = None
    parameters: Annotated[
        _Repeated,
        typer.Option(
            "-p",
            "--parameter",
            metavar="NAME=VALUES",
            help="Values or a range: act=relu,tanh  drop=0.1..0.5  lr=1e-4..1e-1:log  n=8..64:8",
        ),
    ] = None
    repeats: Annotated[
        _Repeated,
        typer.Option("--repeat", metavar="NAME=VALUES", help="Score each point's mean: seed=0,1,2"),
    ] = None
    maximize: Annotated[_Repeated, typer.Option(metavar="METRIC", help="The objective.")] = None
    minimize: Annotated[_Repeated, typer.Option(metavar="METRIC", help="The objective.")] = None
    pruner: Annotated[
        str | None, typer.Option(metavar="NAME", help="Stop poor trials early. Start with auto.")
    ] = None
    gpus: Annotated[
        float | None, typer.Option(metavar="N", help="For each trial. 0.25 puts four on a card.")
    ] = None
    preload: Annotated[
        bool | None,
        typer.Option(
            "--preload/--no-preload",
            help="Import the script's packages once, not in each trial.",
            show_default=False,
        ),
    ] = None
    warm_start: Annotated[
        _Repeated,
        typer.Option(
            metavar="SOURCE",
            help="Learn from earlier results: old-study, results.csv, sqlite:///optuna.db#name",
        ),
    ] = None
    name: options.Name = None
    backend: options.Backend = None
    trials: options.Trials = None
    parallel: options.Parallel = None
    collect: options.Collect = None
    job_dir: options.JobDir = None
    settings: options.Settings = None

    def read(self, to_run: bool = True) -> "Study":
        from hpt_orchestrator.formats.overrides import Overrides
        from hpt_orchestrator.formats.study_reader import read_file, read_flags

        file, command = self.file_and_command()
        overrides = Overrides(
            self.name,
            self.backend,
            self.trials,
            self.settings or (),
            command,
            parallel=self.parallel,
            collect=self.collect or (),
            job_dir=self.job_dir,
            parameters=self.parameters or (),
            repeats=self.repeats or (),
            maximize=self.maximize or (),
            minimize=self.minimize or (),
            pruner=self.pruner,
            gpus=self.gpus,
            warm_start=self.warm_start or (),
            preload=self.preload,
        )
        study = read_flags(overrides) if file is None else read_file(file, overrides, to_run)
        print_notes(study)
        return study

    def file_and_command(self) -> tuple[Path | None, list[str]]:
        """The parser drops the --, and so takes a command's first word for the file."""
        file, command = self.file, self.command or []
        typed = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
        if file is None:
            raise InputError(
                "Name a study file, or give parameters and a command: "
                "-p lr=0.1,0.01 -- python train.py {{args}}"
            )
        if len(typed) > len(command) and file.suffix not in _STUDY_SUFFIXES:
            return None, typed
        if self.parameters and file.suffix not in _STUDY_SUFFIXES and not file.exists():
            raise InputError(
                f"{file}: is no study file. A command goes after --, "
                "and the values of -p have no spaces between them."
            )
        if len(command) > len(typed):
            raise InputError(f"{command[0]}: one study file is enough. A command goes after --.")
        return file, command


def print_notes(study: "Study") -> None:
    notes = [f"Note: {note}" for note in study.notes]
    for line in (*notes, *(f"Needed to run: {need}" for need in study.needs.values())):
        output.on_stderr(line)
    for warning in study.warnings:
        output.warning(warning)


def warm_started(
    study: "Study", home: "Home", service: "Client | None" = None, revise: bool = False
) -> "Study":
    """Return the study with the rows of its `warm_start`, and print how they were read."""
    from hpt_orchestrator.client.warm_start import with_priors

    warm = with_priors(replace(study, notes=(), warnings=(), needs={}), service, home, revise)
    print_notes(warm)
    return replace(study, priors=warm.priors)


def takes_study(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of StudyFlags in place of the command's first parameter."""

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        flags = StudyFlags(**{field.name: given.pop(field.name) for field in fields(StudyFlags)})
        command(flags, **given)

    shared = inspect.signature(StudyFlags).parameters.values()
    _, *own = inspect.signature(command).parameters.values()
    gathered.__signature__ = inspect.Signature([*shared, *own])  # type: ignore[attr-defined]
    gathered.__annotations__ = {one.name: one.annotation for one in (*shared, *own)}
    return gathered
