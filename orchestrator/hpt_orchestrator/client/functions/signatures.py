"""Refuses a function that could not take the study's parameters, before any trial does."""

import inspect
from typing import Any

from hpt._function import keyword_of, takes_dict
from hpt_orchestrator.client.own_modules import codes_in
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.wording import is_near_miss, listing, nearest

_FOR_A_DICT = ("p", "params", "parameters", "hp", "hparams", "c", "cfg", "config", "args")
_WAYS = "Give it an argument for each parameter, or one for a dict of them all."


def name_of(function: Any) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__))


def check_callable(function: Any) -> None:
    if not callable(function):
        raise InputError(
            f"function must be a function, but it is {function!r:.60}. "
            "Pass it without calling it, as in function=train."
        )
    kinds = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(is_kind(function) for is_kind in kinds):
        raise InputError(
            f"function: {name_of(function)} is async or a generator, so a call would not run it. "
            "Return the score from a plain function, and report each step with hpt.report_metric."
        )


def check_signature(function: Any, space: Space) -> None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        raise InputError(
            f"function: {name_of(function)} does not say which arguments it takes. "
            "Call it from a function of your own."
        ) from None
    if fault := _fault(signature, _names_used(function), space):
        shown = ", ".join(signature.parameters)
        raise InputError(f"function: {name_of(function)}({shown}) {fault}")


def _names_used(function: Any) -> set[str]:
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    return {name for inner in codes_in(code) for name in inner.co_names} if code else set()


def _fault(signature: inspect.Signature, used: set[str], space: Space) -> str | None:
    arguments, names = list(signature.parameters.values()), space.names
    if not arguments and "params" in used:  # It calls hpt.params().
        return None
    needed = [
        one.name
        for one in arguments
        if one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]
    rest = next((one.name for one in arguments if one.kind is one.VAR_KEYWORD), None)
    if takes_dict(signature, names):
        first = arguments[0].name
        if used & {"suggest_float", "suggest_int", "suggest_categorical"}:
            return f"asks an Optuna trial for values. State them in the spec's parameters. {_WAYS}"
        near = [name for name in names if is_near_miss(first, name)]
        if near and first not in _FOR_A_DICT:
            return f"has no argument {near[0]}. If that is {first}, give both the same name."
        if rest and first not in _FOR_A_DICT:
            return (
                f"could take the parameters as a dict in {first}, or by name in {rest}. For a "
                f"dict, call it params. Otherwise give {first} a value with functools.partial."
            )
        if needed in ([], [first]):
            return None
    taken = {keyword_of(signature, name) for name in names}
    by_keyword = [one.name for one in arguments if one.kind is not one.POSITIONAL_ONLY]
    if unknown := [name for name in sorted(taken) if name not in by_keyword and not rest]:
        near_one = nearest(unknown[0], set(by_keyword) - taken)
        hint = f"If {unknown[0]} is its {near_one}, give both the same name." if near_one else _WAYS
        return f"cannot take {listing(unknown, 'or')} by name. {hint}"
    if missing := [name for name in needed if name not in taken or name not in by_keyword]:
        return (
            f"needs {listing(missing)}, which the study does not give it. "
            "Add that to parameters, or fix its value with a default or functools.partial."
        )
    certain = {keyword_of(signature, name) for name in names if not space.is_optional(name)}
    if optional := [name for name in needed if name not in certain]:
        return f"needs {optional[0]}, which not every point has. Give it a default."
    return None
