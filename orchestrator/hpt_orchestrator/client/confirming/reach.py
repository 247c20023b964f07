"""Whether a seed or a value of -p gets to the script. One that does not makes the runs useless."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hpt_orchestrator.client.confirming.candidates import named_in_command
from hpt_orchestrator.client.confirming.definition import is_hydra_sweep
from hpt_orchestrator.client.confirming.request import Search
from hpt_orchestrator.client.views import AttemptView
from hpt_orchestrator.engine.messages.warnings import ALL_PARAMS
from hpt_orchestrator.formats import config_names
from hpt_orchestrator.model import function_file, placeholders
from hpt_orchestrator.model.nested_data import strings_in
from hpt_orchestrator.model.ranking import RERUN
from hpt_orchestrator.model.wording import is_near_miss
from hpt_orchestrator.spec import config_tree


@dataclass(frozen=True)
class Obstacle:
    message: str
    is_certain: bool


def obstacle(search: Search, name: str, code: str = "") -> Obstacle | None:
    """Judge by the study's definition and by what its latest trial's script read.

    `code` is the digest of the script as it is now, if that is known.
    """
    definition, named = search.view.definition, named_in_command(search)
    space = definition.space
    latest = _latest_attempts(search)
    read = {one for attempt in latest for one in attempt.params_read}
    carriers = {name}
    for derived, rule in space.derived.items():
        carriers |= {derived} if rule.names & carriers else set()
    if name == RERUN or carriers & (named | read) or ALL_PARAMS in read or is_hydra_sweep(search):
        return None
    if read and function_file.file_of(definition) is not None:
        if name.partition(".")[0] in read or not _same(latest, code):
            return None
        said = f"The function has no argument {name}. Add one, and call create_study with it again."
        return Obstacle(said, is_certain=True)
    root = definition.config and config_tree.parse(definition.config)
    if root and any(config_names.place_of(root, one).exists for one in carriers):
        return None
    flagged = [one for one in carriers if space.arg_shapes.get(one) != "none"]
    if placeholders.ARGS in named and flagged:
        return _overridden(search, name)
    # With a misspelt name, the parameter that is meant would keep its old value.
    if near := next((other for other in sorted(read) if is_near_miss(name, other)), None):
        said = f"The script reads {near}, not {name}. Did you mean {near}?"
        return Obstacle(said, _same(latest, code))
    if root:
        said, key = f"The config has no key {name}", config_names.nearest_key(root, name) or ""
        if name not in space.names and is_near_miss(*(n.rpartition(".")[2] for n in (name, key))):
            return Obstacle(f"{said}. Did you mean {key}?", is_certain=True)
        return Obstacle(f"{said}, so the script may ignore it.", is_certain=False)
    if placeholders.PARAMS in named:
        return None
    if read:
        said = f"The script does not name {name} in hpt.params(), so it may ignore it."
        return Obstacle(said, is_certain=False)
    # If nothing that hpt sees has passed the searched values, the script reads HPT_TRIAL itself.
    has_own_way = placeholders.ARGS not in named and not named & set(space.names)
    if not _same(latest, code) or (has_own_way and _scores_vary(search)):
        said = f"No placeholder passes {name}, so the script gets it only from hpt.params()."
        return Obstacle(said, is_certain=False)
    said = (
        f"{name} cannot reach the script: the command has no {{{{{name}}}}}"
        f"{'' if placeholders.ARGS in named else ' or {{args}}'}, and the script does not call "
        f"hpt.params(). Have the script take it from hpt.params({name}=...), or pass it in the "
        "study's command and store that with `hpt run --revise`."
    )
    return Obstacle(said, is_certain=True)


def _latest_attempts(search: Search) -> list[AttemptView]:
    """Return the attempts that succeeded under the code that ran last."""
    done = [t.attempts[-1] for t in search.trials if t.state == "succeeded" and t.attempts]
    last = max(done, key=lambda attempt: attempt.create_time or 0, default=None)
    return [attempt for attempt in done if last and attempt.code_digest == last.code_digest]


def _same(latest: Sequence[AttemptView], code: str) -> bool:
    """A script that was edited since may read anything."""
    return not (code and latest) or latest[0].code_digest in ("", code)


def _scores_vary(search: Search) -> bool:
    return len({trial.values for trial in search.trials if trial.state == "succeeded"}) > 1


def _overridden(search: Search, name: str) -> Obstacle | None:
    """Of a flag that is given twice, argparse and its like take the last."""
    shape = search.view.definition.space.arg_shapes.get(name, "")
    flag = shape if shape.startswith("-") else f"--{name}"
    command = " ".join(strings_in(search.view.definition.command))
    # The rest of the last command that takes the values, without those after it in a script.
    rest = re.split(r"[;&|]|(?<!\\)\n", re.split(r"\{\{\s*args\s*\}\}", command)[-1])[0]
    spellings = flag[:2] + re.sub(r"\\?[_-]", "[_-]", re.escape(flag[2:]))
    if not re.search(rf"\s{spellings}(=|\s|$)", rest):
        return None
    said = f"{name} cannot reach the script: the command's own {flag} comes after {{{{args}}}}."
    fix = "Put it before, and store that with `hpt run --revise`."
    return Obstacle(f"{said} {fix}", is_certain=True)
