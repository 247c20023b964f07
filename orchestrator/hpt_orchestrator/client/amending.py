"""Changes to a stored study, sent to whoever runs it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.client import connection
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView, Update, shown_state
from hpt_orchestrator.engine.attempts.retirement import why_left_behind
from hpt_orchestrator.engine.attempts.setups import template_of
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.uploads.packing import pack
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.formats.study_reader import read_again
from hpt_orchestrator.model.errors import ConflictError, UnavailableError
from hpt_orchestrator.model.study import Lineage, Study


def hand_over(study: Study, home: Home) -> Update | None:
    """Give a revision to the study's owner. Return None if it has none, and so is ours to run."""
    if not (address := _owner(study, home)):
        return None
    from hpt_orchestrator.client.remote import RemoteTransport

    archive = pack(study, home)
    try:
        return Client(RemoteTransport(address, Tokens.of(home).admin)).send(study, archive, True)
    except (ConflictError, UnavailableError):
        if _owner(study, home):
            raise
        return None  # It has just ended.


def _owner(study: Study, home: Home) -> str:
    view = connection.connect(home, None).stored_as(study)
    return view.address if view else ""


def corrected(view: StudyView, warn: Callable[[str], object]) -> Study | None:
    """Return the study as its file has it now, if that file is on this machine."""
    found = read_again(view.definition, view.source)
    if found is view.definition:
        if not view.dir:
            warn("This service is too old to take the study's file anew, so edits are not used.")
        elif view.source is not None and view.source.file:
            warn(f"{view.source.file} is gone, or is another study now. The stored one is used.")
        return None
    if view.state == "running" and view.definition.space.differences(found.space):
        warn(
            "The search space in its file has changed, so the file is not used. --revise takes it."
        )
        return None
    return found


def as_stored(view: StudyView) -> Study:
    return replace(read_stored(view.long_form, view.dir), source=view.source)


def failed_trials(view: StudyView, trials: Iterable[TrialView]) -> list[int]:
    """Return those that the engine will run again when it is asked to retry."""
    study = replace(as_stored(view), lineage=Lineage(view.version))
    failed = (trial for trial in trials if shown_state(trial) == "failed")
    return [trial.number for trial in failed if not why_left_behind(study, trial.params)]


def keeps_upload(view: StudyView, study: Study) -> bool:
    """A retry does not send the folder anew, unless the file names another by now."""
    return study.settings.frozen_folder == view.definition.settings.frozen_folder


def exclude(
    client: Client,
    view: StudyView,
    trials: Collection[int],
    outdated: bool,
    undo: bool,
    warn: Callable[[str], object],
) -> list[int]:
    """Return the trials that this has changed. `undo` with none named is for all of them."""
    if undo and not trials and not outdated:
        trials = [trial.number for trial in client.trials(view.name) if trial.excluded]
    mended = corrected(view, warn) if outdated else None
    if mended and view.state == "running" and template_of(mended) != template_of(as_stored(view)):
        # Its running trials would be stopped, only for others to start under the same command.
        raise ConflictError(
            f"Study {view.name} still runs with the former command, env or config file. "
            "Hand it the change with --revise first."
        )
    return client.exclude(view.name, trials, outdated, undo, mended)


def service_for(view: StudyView, client: Client, home: Home, server: str | None) -> Client | None:
    """Return a client of the orchestrator that runs the study or would resume it, if one does."""
    if server or view.address:
        return client
    if view.served and connection.service_address(home):
        return connection.connect_to_service(home, None)
    return None
