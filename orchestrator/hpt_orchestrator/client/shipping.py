"""The best points of a study, and saving the best one's parameters, config and checkpoints."""

import contextlib
import json
import os
import shlex
import shutil
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from hpt_orchestrator.client.best_folder import CHECKPOINTS, PARAMS, RECORD, open_folder
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.folder_writer import FolderWriter
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.native.origin import origin_of
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.errors import ConflictError, HptError, InputError, UnknownCallError
from hpt_orchestrator.model.study import ConfigFile
from hpt_orchestrator.model.trial_files import Entry, Note
from hpt_orchestrator.model.wording import listing

Tell = Callable[[str], None]


@dataclass
class Saved:
    folder: Path
    trial: TrialView
    config: str = ""
    """The config's name in the folder, if it has one."""
    files: int = 0
    size: int = 0
    """These two count the checkpoints."""
    warnings: list[str] = field(default_factory=list)
    lack: Note | None = None
    """Why there are no checkpoints."""
    replaced: str = ""

    @property
    def error(self) -> str:
        """Set if the trial had checkpoints, or may have, and the folder lacks them."""
        if self.lack is None or self.lack.kind != "lost":
            return ""
        return f"{_no_checkpoints(self)} {self.lack.message}"


def top(view: StudyView, trials: Sequence[TrialView], most: int) -> list[ranking.Result[TrialView]]:
    if most < 1:
        raise InputError(f"Ask for at least 1 point, not {most}.")
    return ranking.ranked(view.objectives, view.results(trials))[:most] if view.objectives else []


def top_rows(view: StudyView, trials: Sequence[TrialView], most: int) -> list[dict[str, Any]]:
    """With repeats, `number` is a point's first trial that still has its checkpoints."""
    return [
        {
            "point": result.point,
            "number": min(result.succeeded, key=lambda trial: not trial.checkpoint_dir).number,
            "trials": [trial.number for trial in result.succeeded],
            "params": view.point_params(result.succeeded[0]),
            "value": result.values[0],
            "values": list(result.values),
        }
        for result in top(view, trials, most)
    ]


def score_step(view: StudyView, trial: TrialView) -> int | None:
    """Trials of an earlier release lack it, but for the usual ways of scoring it is known."""
    known = {"last": trial.last_step, "best": trial.best_step}
    return known.get(view.objectives[0].use) if trial.score_step is None else trial.score_step


def why_no_best(view: StudyView) -> str:
    if view.objective is None:
        return f"Study {view.name} has no objective"
    which = " that is not excluded" if view.trial_counts.get("succeeded") else ""
    return f"Study {view.name} has no succeeded trial{which}"


def best_of(view: StudyView) -> TrialView:
    if view.best is None:
        raise HptError(
            f"{why_no_best(view)}, so none is best. "
            f"`hpt trials {shlex.quote(view.name)}` shows them all."
        )
    return view.best


def save_or_raise(client: Client, view: StudyView, folder: "str | os.PathLike[str]") -> Path:
    """`save`, for a caller in Python, who gets its doubts as warnings."""
    saved = save(client, view, Path(folder))
    for message in (*view.best_warnings, *saved.warnings):
        warnings.warn(message, stacklevel=3)
    if saved.error:
        raise HptError(saved.error)
    return saved.folder


def save(client: Client, view: StudyView, path: Path, tell: Tell = lambda message: None) -> Saved:
    """`tell` hears what the copy waits for. If this raises, the folder is as it was."""
    saved = Saved(Path(os.path.expanduser(path)), best_of(view))
    source = saved.trial.checkpoint_dir
    if source and Path(os.path.realpath(saved.folder)).is_relative_to(os.path.realpath(source)):
        raise InputError(f"{path} is in the checkpoint folder that would be copied. Name another.")
    try:
        with open_folder(saved.folder) as folder:
            _receive(client, view, saved, folder.new, folder.check, tell)
            if saved.lack is not None and folder.has_checkpoints:
                raise ConflictError(
                    f"{path} is left as it was, with the checkpoints of {folder.holder}, since "
                    f"trial {saved.trial.number} has none to replace them. {saved.lack.message} "
                    "For its parameters alone, name another folder."
                )
            saved.warnings += [*_cautions(view, saved), *overtaken(view, client.studies())]
            params = json.dumps(view.point_params(saved.trial), indent=2)
            (folder.new / PARAMS).write_text(params + "\n")
            saved.replaced = folder.holder
            doubts = [*view.best_warnings, *saved.warnings, *filter(None, [saved.error])]
            folder.finish({"study": view.name, "trial": saved.trial.number, "warnings": doubts})
    except OSError as error:
        raise HptError(f"Cannot write {path}: {error.strerror}. Name another folder.") from None
    return saved


def _receive(
    client: Client,
    view: StudyView,
    saved: Saved,
    into: Path,
    check_name: Callable[[str], object],
    tell: Tell,
) -> None:
    trial, writer = saved.trial, FolderWriter(into / CHECKPOINTS)
    parts = client.trial_files(view.name, trial.number, trial.attempts[-1].number)
    try:
        with contextlib.closing(parts), contextlib.closing(writer):
            for part in parts:
                match part:
                    case bytes():
                        writer.write(part)
                    case Entry():
                        writer.add(part)
                    case ConfigFile(name, text):
                        saved.config = _config_name(name)
                        check_name(saved.config)
                        (into / saved.config).write_bytes(text.encode())
                    case Note("waiting", message):
                        tell(message)
                    case Note("absent" | "lost"):
                        saved.lack = part
                    case Note(_, message):
                        saved.warnings.append(message)
            writer.finish()
    except UnknownCallError:
        where = f", or copy {trial.checkpoint_dir} by hand" if trial.checkpoint_dir else ""
        saved.lack = Note("lost", f"This service is too old to send them. Have it upgraded{where}.")
    except ConflictError:
        raise
    except HptError as error:
        raise type(error)(f"The copy failed, and {saved.folder} is as it was. {error}") from None
    saved.files, saved.size = writer.files, writer.size
    left_out = listing(writer.left_out, most=5)
    if writer.files and left_out:
        saved.warnings.append(
            f"The copy lacks {left_out}. It takes only files, and links to them, from inside the "
            "checkpoint folder."
        )
    elif left_out:
        saved.lack = Note("lost", f"Its folder holds only {left_out}. Copy what you need by hand.")
    elif not writer.files and saved.lack is None:
        saved.lack = Note(
            "absent",
            "Its checkpoint folder is empty. A script saves there by "
            "`hpt.trial().checkpoint_dir`, or is given `{{trial.checkpoint_dir}}`.",
        )
    if not writer.files:
        shutil.rmtree(into / CHECKPOINTS)


def _config_name(stated: str) -> str:
    name = PureWindowsPath(stated).name  # This splits at either slash.
    is_taken = name.lower() in ("", "..", PARAMS, CHECKPOINTS, RECORD)
    return f"config{PureWindowsPath(name).suffix}" if is_taken else name


def _no_checkpoints(saved: Saved) -> str:
    return f"{saved.folder} has no checkpoints of trial {saved.trial.number}."


def overtaken(view: StudyView, studies: Sequence[StudyView]) -> list[str]:
    """Warn if the latest confirmation of the same search has something else to ship."""

    def search_of(study: StudyView) -> str | None:
        origin = origin_of(study.long_form)
        return origin.study if origin else None

    def started(study: StudyView) -> float:
        return study.create_time or 0

    search = search_of(view) or view.own_name
    later = [
        one
        for one in studies
        if one.best
        and one.is_beside(view)
        and search_of(one) == search
        and started(one) > started(view)
    ]
    last = max(later, key=started, default=None)
    if last is None or last.best is None or view.best is None:
        return []
    command = f"`hpt best {shlex.quote(last.name)}` has its best."
    if search != view.own_name:
        return [f"{last.name} is a later confirmation of {search}. {command}"]
    ours, theirs = view.best.params, last.point_params(last.best)
    if all(ours.get(name) == theirs.get(name) for name in view.definition.space.searched_names):
        return []
    return [f"{last.name} ran the best points again, and put another first. {command}"]


def _cautions(view: StudyView, saved: Saved) -> list[str]:
    """Say where the saved files may not be what the user takes them for."""
    trial, found = saved.trial, []
    if saved.lack is not None and not saved.error:
        found.append(f"{_no_checkpoints(saved)} {saved.lack.message}")
    if view.state in ("running", "interrupted"):
        found.append(
            f"Study {view.name} has not ended, so trial {trial.number} is the best so far."
        )
    step = score_step(view, trial)
    if saved.files and step is not None and step != trial.last_step:
        found.append(
            f"Its score is from step {step}, but it trained on to step {trial.last_step}. Unless "
            f"the script kept step {step}'s weights, the checkpoints are not the ones that scored."
        )
    if trial.hydra_dir and not f"{trial.hydra_dir}/".startswith(f"{trial.checkpoint_dir or '.'}/"):
        found.append(
            f"Hydra's folder is not copied. Its config, and what the app saved there, are in "
            f"{trial.hydra_dir}, where the trial ran."
        )
    return found
