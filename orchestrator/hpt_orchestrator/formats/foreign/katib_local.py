"""A Katib trial's container as a plain process: what Kubernetes and Katib would have given it."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.nested_data import Manifest, dig, strings_in
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.spec.document import OPEN

_OWN_FOLDER = "{{trial.checkpoint_dir}}"
_REFERENCE = re.compile(r"\$\$|\$\(([^()]*)\)")
# Operators set these, and the master's port, which every back end does.
_RANKS = {"MASTER_ADDR": "127.0.0.1", "RANK": "0", "WORLD_SIZE": "1"}
_ONE_REPLICA = {
    "PyTorchJob": _RANKS,
    "XGBoostJob": _RANKS,
    "TrainJob": {"PET_NNODES": "1", "PET_NODE_RANK": "0", "PET_MASTER_ADDR": "127.0.0.1"},
}


def put_container(
    study: Translation, job: Entry, container: Manifest, beside: Sequence[Entry]
) -> None:
    env: dict[str, str] = {}
    unknown = []
    for name, value in _variables(study, container, beside, env):
        if value is None:
            unknown.append(name)
        else:
            env[name] = value
    kind = str(job["kind"].value)
    env = _ONE_REPLICA.get(kind, {}) | env
    if processes := container.get("numProcPerNode"):  # A TrainJob's `trainer` is its container.
        env["PET_NPROC_PER_NODE"] = str(processes)
    for name, value in env.items():
        study.native.set(["env", name], value, job.place)
    known = study.native.data["env"]
    command, args = (
        [_expanded(word, known) for word in container.get(key) or ()] for key in ("command", "args")
    )
    if study.overrides.typed_command is None:
        study.put("command", [*command, *args] if command else OPEN, job)
    elif args and not command:
        study.put("command", [OPEN, *args], job)  # What was typed stands for the entrypoint.

    study.note(job, "runs here as one process, without its image, volumes and resources.")
    if unknown:
        said = f"only a cluster has {listing(unknown)}. Trials get the variables of your shell."
        study.note(job, said)
    if folder := container.get("workingDir"):
        if os.path.isdir(str(folder)):
            study.put("workdir", folder, job)
        else:
            study.note(job, f"there is no {folder} here, so trials start beside this file.")


def _expanded(text: Any, variables: Mapping[str, str]) -> str:
    """As in Kubernetes, $$ is one $, and a $(NAME) that is not known stays."""
    return _REFERENCE.sub(
        lambda found: "$" if found[1] is None else variables.get(found[1], found[0]), str(text)
    )


def _variables(
    study: Translation, container: Manifest, beside: Sequence[Entry], earlier: Mapping[str, str]
) -> Iterator[tuple[str, str | None]]:
    """Yield each name and value; None for what the file does not hold."""
    maps = {
        other["metadata"]["name"].text(): {one.key: one.text() for one in other["data"].entries()}
        for other in beside
        if other["kind"].value == "ConfigMap"
    }
    trial = study.native.data["env"]["KATIB_TRIAL_NAME"]
    fields = {
        "metadata.name": trial,
        "metadata.labels['katib.kubeflow.org/trial']": trial,
        "metadata.namespace": dig(study.native.data, "kubernetes", "namespace") or "default",
    }
    for source in container.get("envFrom") or ():
        name = str(dig(source, "configMapRef", "name") or dig(source, "secretRef", "name"))
        if "configMapRef" in source and name in maps:
            yield from ((f"{source.get('prefix') or ''}{k}", v) for k, v in maps[name].items())
        else:
            yield f"the variables of {name}", None
    for variable in container.get("env") or ():
        name, source = variable.get("name"), variable.get("valueFrom")
        if not isinstance(name, str):
            continue
        if source is None:
            yield name, _expanded(variable.get("value") or "", earlier)
        elif key := dig(source, "configMapKeyRef"):
            yield name, maps.get(str(dig(key, "name")), {}).get(str(dig(key, "key")))
        else:
            yield name, fields.get(str(dig(source, "fieldRef", "fieldPath")))


def own_path(study: Translation, path: str, is_folder: bool, origin: Entry) -> str:
    """Return where a trial's metrics are here.

    Each Pod has an empty folder of its own for them. A process has its checkpoint folder, if the
    command or a variable tells the script where to write. If not, trials take turns at the path.
    """
    path = posixpath.normpath(path)
    parent, name = posixpath.split(path)
    moved = f"{_OWN_FOLDER}/{name}"
    if posixpath.isabs(path):
        # A folder that exists here may hold the script or its data.
        by_parent = not os.path.isdir(parent) and redirect(study, parent, _OWN_FOLDER)
        is_own = is_folder and not by_parent
        if redirect(study, path, _OWN_FOLDER if is_own else moved) or by_parent:
            study.note(origin, f"{path} is in each trial's checkpoint folder here.")
            return _OWN_FOLDER if is_own else moved
    if study.native.data["parallel"] > 1 and study.overrides.parallel is None:
        study.put("parallel", 1, origin)
        study.note(origin, f"trials run one at a time here, since all would write to {path}.")
    return path


def redirect(study: Translation, path: str, new: str) -> bool:
    """Replace the path in the command and the variables. Return whether any held it."""
    whole = re.compile(rf"(?<![\w./}}-]){re.escape(path)}(?=/?(?![\w./{{-]))")
    data, typed = study.native.data, study.overrides.command
    command = data["command"] if isinstance(data.get("command"), list) else []
    if not any(map(whole.search, strings_in([command, data["env"], list(typed)]))):
        return False
    command[:] = [whole.sub(lambda _: new, word) for word in command]
    data["env"] = {name: whole.sub(lambda _: new, text) for name, text in data["env"].items()}
    study.overrides = replace(study.overrides, command=[whole.sub(lambda _: new, w) for w in typed])
    return True
