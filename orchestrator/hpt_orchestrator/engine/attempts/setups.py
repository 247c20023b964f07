"""The code and the command that a trial's score came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from hpt_orchestrator.formats import config_file
from hpt_orchestrator.model.placeholders import Values, launch_for
from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.records import Attempt, StoredStudy, Template, Trial
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.store.snapshot import Snapshot


@dataclass(frozen=True)
class Setup:
    digest: str
    """Of the code. A commit that changes no source file leaves it as it was."""
    template: Template | None
    """None for an attempt of the first release that ran another command than the study's."""

    def difference(self, other: "Setup") -> str | None:
        if self.template != other.template:
            configs = {one.template and one.template.config for one in (self, other)}
            return "another command" if len(configs - {None}) < 2 else "another config file"
        return None if self.digest == other.digest else "other code"


def template_of(study: Study) -> Template:
    return Template(study.command, study.env, study.workdir, config_file.digest(study.config))


def setup_of(study: Study, trial: Trial, attempt: Attempt) -> Setup:
    template = attempt.template
    if template is None:  # The first release stored only the filled-in command.
        folder, port = trial.former_dir or trial.checkpoint_dir, attempt.placement.port
        names, shapes = study.space.names, study.space.arg_shapes
        values = Values(
            trial.params, trial.number, folder, port, study.dir, names, arg_shapes=shapes
        )
        now, then = launch_for(study, values), attempt.launch
        if (now.display, now.env) == (then.display, then.env):
            template = template_of(study)
    return Setup(attempt.code.digest, template)


def setups(
    snapshot: Snapshot, study_id: int, study: Study, trial: Trial, attempts: Sequence[Attempt]
) -> list[Setup]:
    """Return the setups of its last attempt, and of earlier ones whose steps that carried on."""
    found = {a.number: setup_of(study, trial, a) for a in trial.counted(attempts)}
    if not found:
        return []
    last = found[max(found)]
    if study.objective is None or all(setup == last for setup in found.values()):
        return [last]
    curve = snapshot.curve(study_id, trial.number, study.objective.metric)
    return [last, *(found[n] for n in set(curve.attempts) if found.get(n, last) != last)]


def against_latest(
    snapshot: Snapshot, stored: StoredStudy, study: Study, best: Result[Trial]
) -> tuple[str, int] | None:
    """If the best ran otherwise than the latest trial, return how, and that trial's number."""
    number = stored.record.latest_trial
    if number is None:  # An earlier release did not store it.
        number = snapshot.trial_counts(stored.id).total() - 1
    latest = snapshot.trial(stored, number)
    attempts = snapshot.attempts(
        stored.id, [*{t.number: t for t in (latest, *best.succeeded)}.values()]
    )
    for last in attempts[number][-1:]:
        present = setup_of(study, latest, last)
        for trial in best.succeeded:
            for setup in setups(snapshot, stored.id, study, trial, attempts[trial.number]):
                if difference := setup.difference(present):
                    return difference, number
    return None
