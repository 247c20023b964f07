"""A Weights & Biases sweep."""

import math
import os
import re
from typing import Any

from hpt_orchestrator.formats.foreign import wandb_parameters
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.spec.document import OPEN
from hpt_orchestrator.spec.fields import GOALS

NATIVE_ONLY = frozenset(("objective", "trials", "sampler", "parallel", "pruner"))
_USED = "method parameters metric program command early_terminate run_cap name"
_METHODS = {method: method for method in ("grid", "random", "bayes", "custom")}
_DEFAULT_COMMAND = ["${env}", "${interpreter}", "${program}", "${args}"]
_PREFIXES = {"args_no_hyphens": "", "args_append_hydra": "+", "args_override_hydra": "++"}
_JSON_FILE = "{{trial.checkpoint_dir}}/params.json"
_WRITE_JSON = ["sh", "-c", 'printf %s "$1" > "$0" && shift && exec "$@"', _JSON_FILE]


def recognises(root: Entry) -> bool:
    """A native study that says `method` for `sampler` should get the native error, not W&B's."""
    keys = set(root.value)
    native = keys & NATIVE_ONLY
    return not native and ("method" in keys or {"program", "parameters"} <= keys)


def translate(root: Entry, study: Translation) -> None:
    method = root["method"].word(_METHODS)
    if method == "custom":
        raise root["method"].error("hpt cannot run a custom scheduler. Use bayes, random or grid.")
    study.tolerate(root, _USED, misplaced=f"goal target min_iter max_iter {wandb_parameters.KEYS}")
    for other in root.others(_USED):
        if isinstance(other.value, dict) and other.value.keys() & {"value", "values", "min"}:
            raise other.error("looks like a parameter. Indent it under parameters.")
    if root["name"].value:
        study.put("name", root["name"].text(), root["name"])
    names = wandb_parameters.add_all(study, root["parameters"].needed(), method == "grid")
    if method == "bayes":
        root["metric"].needed("A bayes sweep learns from one.")
        study.use_bayesian(root["method"])
    else:
        study.put("sampler", method, root["method"])
    study.put_count("trials", root["run_cap"], None if method == "grid" else OPEN)
    if metric := root["metric"]:
        metric.only("name goal target impute impute_while_running")
        study.put("objective.metric", metric["name"].needed().text(), metric["name"])
        study.put("objective.goal", metric["goal"].word(GOALS, "minimize"))
        study.put("objective.use", "best")
        if metric["target"]:
            study.put("objective.target", metric["target"].number(), metric["target"])
        for impute in filter(None, (metric["impute"], metric["impute_while_running"])):
            study.note(impute, "is not used: hpt gives a failed or running trial no value.")
    if root["early_terminate"]:
        root["metric"].needed("early_terminate judges runs by it.")
        _put_pruner(study, root["early_terminate"])
    _put_command(study, root, names)
    if not study.overrides.collect:
        study.notes.append(
            f"{root.document.source}: hpt does not see wandb.config or wandb.log. In the script, "
            "pass config=hpt.params() to wandb.init, and call hpt.report_metrics beside wandb.log."
        )


def _put_pruner(study: Translation, rule: Entry) -> None:
    """W&B's hyperband is one asynchronous bracket, which is ASHA."""
    rule.only("type min_iter max_iter s eta strict")["type"].word({"hyperband": True})
    eta = rule["eta"].whole() if rule["eta"] else 3
    if eta < 2:
        raise rule["eta"].error(f"must be 2 or more, but it is {eta}.")
    last = rule["max_iter"].whole() if rule["max_iter"] else None
    if last is not None and rule["s"]:
        depth = min(rule["s"].whole(), math.ceil(math.log2(max(last, 1))))
        bands = [band for k in range(depth, 0, -1) if (band := last // eta**k) >= 1]
        if not bands:
            raise rule.error("leaves no iteration to judge. Raise max_iter or s.")
        first = bands[0]
        ours = [step for k in range(64) if (step := first * eta**k) < last]
        if ours != bands:
            study.note(rule, f"hpt judges at steps {listing(ours)}, and W&B at {listing(bands)}.")
    else:
        first = rule["min_iter"].needed("Give it, or max_iter and s.").whole()
        if last is not None:
            study.note(rule, "has max_iter but no s, so the bands start at min_iter.")
    if rule["strict"] and not rule["strict"].truth():
        study.note(rule["strict"], "hpt compares the value at the band, not the best so far.")
    pruner = {"name": "asha", "min_step": first, "max_step": last, "reduction_factor": eta}
    study.put("pruner", pruner, rule)


def _put_command(study: Translation, root: Entry, names: dict[str, str]) -> None:
    command, program = root["command"], root["program"]
    if command and not isinstance(command.value, list):
        raise command.error("must be a list, with one argument in each item.")
    items = command.texts() or _DEFAULT_COMMAND
    words: list[str] = []
    passing: list[str] = []
    for index, item in enumerate(items):
        macro = re.fullmatch(r"\$\{(\w+)\}", item)
        if macro is None:
            words.append(_with_variables(study, command, item))
        elif macro[1] == "env":
            # `env` is only needed if variables or options follow it.
            following = "".join(items[index + 1 : index + 2])
            words += ["env"] if "=" in following or following.startswith("-") else []
        elif macro[1] in ("interpreter", "program"):
            words.append("python" if macro[1] == "interpreter" else str(program.value))
        else:
            arguments = _arguments(study, root, macro[1], names)
            words += arguments
            passing += arguments
    if study.overrides.command or ("${program}" in items and not program):
        # The macros say how the script takes its values, whoever starts it.
        words = [OPEN, *passing]
    if _JSON_FILE in words:
        words = [*_WRITE_JSON, "{{trial.params}}", *words]
    study.put("command", words, command or program)


def _with_variables(study: Translation, command: Entry, item: str) -> str:
    def value(found: re.Match[str]) -> str:
        study.note(command, f"{found[0]} is filled in now, and stored with the study.")
        return os.environ.get(found[1], found[1])

    return re.sub(r"\$\{envvar:([A-Z0-9_]+)\}", value, item)


def _arguments(study: Translation, root: Entry, macro: str, names: dict[str, str]) -> list[str]:
    command = root["command"]
    values = {theirs: f"{{{{{ours}}}}}" for theirs, ours in names.items()}
    if macro in _PREFIXES:
        return [f"{_PREFIXES[macro]}{name}={value}" for name, value in values.items()]
    if macro == "args_no_equals":
        return [word for name, value in values.items() for word in (f"--{name}", value)]
    if macro in ("args_json", "args_json_file"):
        if any(entry["parameters"] for entry in root["parameters"].entries()):
            raise command.error(
                f"${{{macro}}} would hold dotted names, not nested groups. Use hpt.params()."
            )
        if len(study.parameters) > len(names):
            study.note(command, f"${{{macro}}} also holds the parameters that hpt has added.")
        return ["{{trial.params}}" if macro == "args_json" else _JSON_FILE]
    if macro == "args_no_boolean_flags":
        for form in study.parameters.values():
            listed: list[Any] = form.get("choices") or [form.get("value")]
            if any(isinstance(value, bool) for value in listed):
                form.setdefault("arg", "flag")
    elif macro != "args":
        study.note(command, f"${{{macro}}} is not a macro, so it is left out, as W&B does.")
        return []
    return ["{{args}}"]
