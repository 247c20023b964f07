"""A W&B sweep's `parameters`: groups and distributions."""

import math
import re
from decimal import Decimal
from typing import Any

from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation

KEYS = "distribution value values probabilities min max q mu sigma a b"
_LACKING = ("beta", "q_beta")
_DISTRIBUTIONS = (
    *("constant", "categorical", "categorical_w_probabilities", "int_uniform"),
    *("uniform", "q_uniform", "log_uniform", "q_log_uniform", "inv_log_uniform"),
    *("log_uniform_values", "q_log_uniform_values", "inv_log_uniform_values"),
    *("normal", "q_normal", "log_normal", "q_log_normal"),
    *_LACKING,
)
_LARGEST_EXPONENT = 690
_QUANTILES = {"min": 0.0001, "max": 0.9999}


def add_all(study: Translation, group: Entry, is_grid: bool, prefix: str = "") -> dict[str, str]:
    """Return our name for each of W&B's. A group's members get dotted names."""
    names: dict[str, str] = {}
    for entry in group.entries():
        theirs = prefix + entry.key
        if not isinstance(entry.value, dict):
            raise entry.error("needs value, values, or min and max, as in {values: [1, 2]}.")
        if entry["parameters"]:
            added = add_all(study, entry.only("parameters")["parameters"], is_grid, f"{theirs}.")
        else:
            form = _form(study, study.tolerate(entry, KEYS), theirs, is_grid)
            added = {theirs: study.add_parameter(theirs, form, entry)}
            if added[theirs] != theirs:
                form["arg"] = f"--{theirs}"
                study.note(entry, f"is called {added[theirs]} here, and in hpt.params().")
        for name in added.keys() & names.keys():
            raise entry.error(f"{name} is given twice, in a group and with a dot. Remove one.")
        names |= added
    return names


def _distribution(entry: Entry) -> str:
    if entry["distribution"]:
        return entry["distribution"].word({name: name for name in _DISTRIBUTIONS})
    if entry["values"]:
        return "categorical"
    if "value" in entry.value:
        return "constant"
    bounds = (entry["min"].needed("Give value, values, or min and max."), entry["max"])
    return "int_uniform" if all(isinstance(b.number(), int) for b in bounds) else "uniform"


def _form(study: Translation, entry: Entry, name: str, is_grid: bool) -> dict[str, Any]:
    kind = _distribution(entry)
    if kind in _LACKING:
        raise entry["distribution"].error(
            f"hpt has no {kind} distribution. Use uniform or log_uniform_values with min and max."
        )
    if entry["values"] and not kind.startswith("categorical"):
        raise entry["values"].error(f"does not go with the {kind} distribution. Remove one.")
    if kind == "constant" or kind.startswith("categorical"):
        for other in filter(None, (entry["min"], entry["max"], entry["values"] and entry["value"])):
            raise other.error("does not go with value or values. Remove one of them.")
    if kind == "constant":
        if "value" not in entry.value:
            entry["value"].needed()
        return {"value": entry["value"].value}
    if kind.startswith("categorical"):
        if len({weight.number() for weight in entry["probabilities"].items()}) > 1 and not is_grid:
            raise entry["probabilities"].error("hpt cannot weight choices. Remove this key.")
        values = entry["values"].needed("List the choices.").items()
        return {"type": "categorical", "choices": [item.value for item in values]}
    if entry["q"] and not kind.startswith("q_"):
        study.note(entry["q"], f"is not used by {kind}, here or in W&B.")
    if kind == "int_uniform":
        return {"type": "int", "min": entry["min"].whole(), "max": entry["max"].whole()}
    q = entry["q"].number() if entry["q"] else 1.0
    if q <= 0:
        raise entry["q"].error(f"must be above 0, but it is {q}.")
    rounded = f"round({{}} / {q}) * {q}" if kind.startswith("q_") else "{}"
    if kind.endswith("normal"):
        return {"expr": rounded.format(_normal(study, entry, name, "log" in kind))}
    low, high = entry["min"].number(), entry["max"].number()
    if low > high:
        raise entry.error(f"min {low} is above max {high}. Swap them.")
    if kind == "q_uniform":
        return _multiples(low, high, q, is_grid)
    if "log" in kind and not kind.endswith("_values"):
        if max(abs(low), abs(high)) > _LARGEST_EXPONENT:
            raise entry.error(f"min and max of {kind} are exponents. Use {kind}_values for values.")
        ends = (-high, -low) if kind.startswith("inv") else (low, high)
        low, high = map(math.exp, ends)
        study.note(entry, f"min and max of {kind} are exponents: {low:.4g} to {high:.4g}.")
    form = {"type": "float", "min": low, "max": high, "log": "log" in kind}
    if not kind.startswith("q_"):
        return form
    return {"expr": rounded.format(_add_hidden(study, f"{name}_unrounded", form, entry))}


def _add_hidden(study: Translation, name: str, form: dict[str, Any], entry: Entry) -> str:
    """Add the searched parameter, from which an expression derives the script's value."""
    plain = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return study.add_parameter(plain, {**form, "arg": "none"}, entry)


def _normal(study: Translation, entry: Entry, name: str, of_logs: bool) -> str:
    mu = entry["mu"].number() if entry["mu"] else 0
    sigma = entry["sigma"].number() if entry["sigma"] else 1
    if sigma <= 0:
        raise entry["sigma"].error(f"must be above 0, but it is {sigma}.")
    study.pass_over(entry["min"], entry["max"])
    study.note(entry, "is drawn within 3.7 sigma of mu.")
    drawn = (
        f"({mu} + {sigma} * probit({_add_hidden(study, f'{name}_quantile', _QUANTILES, entry)}))"
    )
    return f"exp{drawn}" if of_logs else drawn


def _multiples(low: float, high: float, q: float, is_grid: bool) -> dict[str, Any]:
    start, end, step = (Decimal(str(number)) for number in (low, high, q))
    if is_grid:  # It counts from min, and leaves out max.
        end = start + max(math.ceil((end - start) / step) - 1, 0) * step
    else:  # It rounds to multiples of q counted from 0, which may lie outside the bounds.
        half = Decimal("0.5")
        first = math.floor(start / step + half)
        start, end = first * step, max(math.ceil(end / step - half), first) * step
    kind = int if isinstance(q, int) and start == int(start) else float
    return {"type": kind.__name__, "min": kind(start), "max": kind(end), "step": q}
