"""The command that trains a trial's point again, outside the study and away from its folders."""

import json
import posixpath
import re
import shlex

from hpt import _records
from hpt._types import CHECKPOINT_VARIABLE
from hpt_orchestrator.backends import registry
from hpt_orchestrator.engine.attempts import config_copy
from hpt_orchestrator.model import shell
from hpt_orchestrator.model.placeholders import CONFIG, TRIAL_NUMBER, Values, names_in
from hpt_orchestrator.model.records import Attempt, Launch, Template, Trial
from hpt_orchestrator.model.study import Command, Study

_FOLDER = "{{trial.checkpoint_dir}}"
_FRESH = shell.expansion(f"{CHECKPOINT_VARIABLE}:?")
_SUFFIX = shell.expansion(f"{CHECKPOINT_VARIABLE}##*.")
# A trial's number in a name, or after a flag for a path, names its own files. A seed does not.
_NUMBER_IN_PATH = re.compile(
    rf"(?:[^\W\d]|[/.]|[\w}}][-_]|(?i:dir|path|folder|out|output|name)[= ]['\"]?)"
    rf"\d*{TRIAL_NUMBER}|{TRIAL_NUMBER}(?=[/._-]|[^\W\d])"
)
_FLAG = re.compile(r"-[\w.-]+")
_AGAIN = "trial.again"
_OF_A_PLACE = {"trial.checkpoint_dir", "study.dir", CONFIG, _AGAIN}


def _marked(text: str) -> str:
    if not re.search(TRIAL_NUMBER, text):
        return text
    return _NUMBER_IN_PATH.sub(rf"\g<0>-{{{{{_AGAIN}}}}}", text)


def _is_script(launch: Launch) -> bool:
    return len(launch.argv) > 1 and launch.argv[-1] == launch.display


def _recovered(study: Study, trial: Trial, launch: Launch) -> Template:
    """An attempt of an earlier release has only its filled-in command."""
    folder = trial.former_dir or trial.checkpoint_dir or _FOLDER

    forms = dict.fromkeys([folder, *shell.quoted_forms(folder)])

    def unfilled(text: str) -> str:
        for form in forms:
            text = text.replace(form, _FOLDER)
        return text

    words = [] if _is_script(launch) else shlex.split(launch.display)
    has_moved = trial.former_dir and not names_in([study.workdir])
    return Template(
        tuple(map(unfilled, words)) or unfilled(launch.display),
        {name: unfilled(text) for name, text in launch.env.items()},
        study.workdir if has_moved else unfilled(launch.workdir),
    )


def command_to_reproduce(study: Study, trial: Trial, attempt: Attempt) -> str:
    """Return one line for a shell. Each run of it makes a new checkpoint folder."""
    template = attempt.template or _recovered(study, trial, attempt.launch)
    values = Values(
        trial.params,
        trial.number,
        _FRESH,
        attempt.placement.port,
        study.dir,
        study.space.names if attempt.template else (),
        arg_shapes=study.space.arg_shapes,
        extras={_AGAIN: _SUFFIX},
        config=config_copy.kept_path(trial, attempt),
    )
    env = values.in_env({name: _marked(text) for name, text in template.env.items()})
    if _records.READS_PARAMS in attempt.notes:
        env["HPT_PARAMS"] = json.dumps(trial.params)
    settings = [f"{name}={shell.word(value)}" for name, value in env.items()]
    if not all(name.isidentifier() for name in env):
        settings.insert(0, "env")
    line = " ".join([*settings, _command(template.command, values, attempt.launch)])
    workdir = values.in_text(template.workdir)
    is_per_trial = any(name.startswith("trial.") for name in names_in([template.workdir]))
    if is_per_trial and not attempt.code.upload:
        own = values.in_text(_marked(template.workdir))
        own = shell.word(own if CHECKPOINT_VARIABLE in own else _FRESH)
        made = "" if workdir == _FRESH else f"mkdir -p {own} && "
        line, workdir = f"{made}cd {own} && {line}", "."
    if (is_named := CHECKPOINT_VARIABLE in line) or _records.READS_TRIAL in attempt.notes:
        fresh = f'{CHECKPOINT_VARIABLE}="$(mktemp -d "$PWD/trial-{trial.number}-again.XXXXXX")"'
        line = f"{fresh} sh -c {shlex.quote(line)}" if is_named else f"{fresh} {line}"
    if registry.row(attempt.backend).shares_files:
        workdir = posixpath.normpath(posixpath.join(study.dir, workdir))
        line = f"cd {shlex.quote(workdir)} && {line}"
    elif attempt.code.upload and study.upload_folder is not None:
        inside = values.in_text(study.settings.workdir_in_upload)
        workdir = posixpath.normpath(posixpath.join(study.upload_folder, inside))
        line = f"cd {shlex.quote(workdir)} && {line}"
    return line


def _command(command: Command, values: Values, launch: Launch) -> str:
    is_script = isinstance(command, str)
    words = [command] if isinstance(command, str) else list(command)
    for at, word in enumerate(words):
        flag = f"{words[at - 1]} " if at and _FLAG.fullmatch(words[at - 1]) else ""
        words[at] = _marked(flag + word).removeprefix(flag)
    # Most commands name no folder, and a listing makes thousands of these.
    if _OF_A_PLACE.isdisjoint(names_in(words)):
        line = launch.display
    elif is_script:
        line = values.in_script(words[0].strip())
    else:
        line = " ".join(map(shell.word, values.in_arguments(words)))
    # The variables before it must reach all of it.
    if is_script and re.search(r"[;&|\n$`(]", launch.display):
        line = shlex.join(["sh", "-c", line])
    return line
