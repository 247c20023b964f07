"""`parameters`, `points` and `repeats`."""

import itertools
import math
import re
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from hpt_orchestrator.formats.document import Document, Path, shown
from hpt_orchestrator.formats.native import rules
from hpt_orchestrator.formats.native.fields import Block, Number, one_of
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.space import (
    Choices,
    Constant,
    Parameter,
    Params,
    Range,
    Space,
    identity,
)
from hpt_orchestrator.model.wording import did_you_mean

MAX_PARAMETERS = 250
MAX_POINTS = 10_000
MAX_POINT_BYTES = 1 << 16
MAX_BRANCHES = 20_000
MAX_REPEATS = 1000
_LARGEST_EXACT = 2**53  # Optuna holds every value as a float.
_SCALES = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
    "reverse": "reverse",
}


class AnyParameter(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {
        "low": "min",
        "lower": "min",
        "high": "max",
        "upper": "max",
        "range": "min and max",
        "values": "choices",
        "options": "choices",
        "scale": "log",
        "distribution": "log",
        "q": "step",
    }

    type: Annotated[str, one_of("float", "int", "categorical", "constant", "derived")] | None = None
    min: Number | None = None
    max: Number | None = None
    log: Any = False
    step: Number | None = None
    choices: list[Any] | None = None
    value: Any = None
    expr: Any = None
    arg: Any = None
    when: dict[str, Any] = Field(default_factory=dict)

    @field_validator("log")
    @classmethod
    def _scale(cls, value: Any) -> Any:
        word = str(value).lower()
        if word not in _SCALES:
            raise ValueError(f"must be true, false or reverse, but it is {shown(value)}.")
        return _SCALES[word]

    @field_validator("arg")
    @classmethod
    def _shape(cls, value: Any) -> Any:
        if value in (None, "flag", "spread", "none") or re.fullmatch(r"-[^=\0]+", str(value)):
            return value and str(value)
        raise ValueError(
            f"must be flag, spread, none or a flag's name such as --lr, but it is {shown(value)}."
        )


def read_space(
    document: Document, parameters: dict[str, Any], points: list[Any], require: Any
) -> Space:
    if len(parameters) > MAX_PARAMETERS:
        raise document.error(
            ("parameters",), f"has {len(parameters):,} entries; the limit is {MAX_PARAMETERS}."
        )
    blocks = {
        name: document.parse(AnyParameter, ("parameters", name), value)
        for name, value in parameters.items()
        if isinstance(value, dict)
    }
    derived = {
        name: _derived(document, name, block)
        for name, block in blocks.items()
        if "expr" in block.model_fields_set
    }
    found = {
        name: _parameter(document, name, blocks.get(name, value))
        for name, value in parameters.items()
        if name not in derived
    }
    shapes = {name: block.arg for name, block in blocks.items() if block.arg}
    ordered: dict[str, Parameter] = {}
    for name in found:
        _add_after_parents(document, found, ordered, (name,))
    space = Space(tuple(ordered.values()), arg_shapes=shapes)
    if space.branch_count > MAX_BRANCHES:
        raise document.error(
            ("parameters",),
            f"the `when` conditions make more than {MAX_BRANCHES:,} cases. Split the study.",
        )
    choices = (p.domain.values for p in space.parameters if isinstance(p.domain, Choices))
    _check_size(document, ("parameters",), sum(max(len(identity(v)) for v in vs) for vs in choices))
    if len(points) > MAX_POINTS:
        raise document.error(
            ("points",), f"has {len(points):,} entries; the limit is {MAX_POINTS:,}."
        )
    only_constants = all(isinstance(parameter.domain, Constant) for parameter in space.parameters)
    listed: dict[str, Params] = {}
    for index, given in enumerate(points):
        for name in derived.keys() & (given if isinstance(given, dict) else ()):
            raise document.error(("points", index, name), "comes from its expr. Remove it here.")
        point = _point(document, ("points", index), given, space)
        whole = identity(next(space.grid(point)) if only_constants else point)
        _check_size(document, ("points", index), len(whole))
        if whole in listed:
            raise document.error(("points", index), "repeats an earlier point. Remove it.")
        listed[whole] = point
    return rules.add_rules(
        document, replace(space, points=tuple(listed.values())), derived, require
    )


def add_repeats(document: Document, space: Space, given: dict[str, Any]) -> Space:
    """Several names, such as seed and fold, make a trial for each combination."""
    columns = {}
    for name, values in given.items():
        path = ("repeats", name)
        _check_name(document, path, name)
        if name in space.names:
            raise document.error(path, "is a parameter too. Keep it in one of the two places.")
        if not isinstance(values, list):
            raise document.error(
                path, f"must list its values, as in [0, 1, 2], but it is {shown(values)}."
            )
        columns[name] = _choices(document, path, values).values
    if (size := math.prod(map(len, columns.values()))) > MAX_REPEATS:
        raise document.error(
            ("repeats",), f"makes {size:,} trials of each point; the limit is {MAX_REPEATS:,}."
        )
    rows = itertools.product(*columns.values())
    return replace(space, repeats=tuple(dict(zip(columns, row, strict=True)) for row in rows))


def repeats_form(space: Space) -> dict[str, list[Any]]:
    return {
        name: list({identity(row[name]): row[name] for row in space.repeats}.values())
        for name in space.repeats[0]
    }


def _derived(document: Document, name: str, block: AnyParameter) -> str:
    path = ("parameters", name)
    _check_name(document, path, name)
    for key in sorted(block.model_fields_set - {"expr", "arg", "type"}):
        raise document.error((*path, key), "does not go with expr. Remove one of them.")
    text = document.text((*path, "expr"), block.expr)
    return f"{block.type}({text})" if block.type in ("int", "float") else text


def _check_size(document: Document, path: Path, size: int) -> None:
    # A point travels in one environment variable, and Linux allows those 128 KiB.
    if size > MAX_POINT_BYTES:
        raise document.error(path, "one point's values exceed 64 KiB. Pass a file's name instead.")


def long_form(space: Space) -> dict[str, Any]:
    forms = {parameter.name: _long_form(parameter) for parameter in space.parameters}
    forms |= {name: {"type": "derived", "expr": rule.text} for name, rule in space.derived.items()}
    for name, shape in space.arg_shapes.items():
        forms[name]["arg"] = shape
    return forms


def _long_form(parameter: Parameter) -> dict[str, Any]:
    domain = parameter.domain
    form: dict[str, Any]
    if isinstance(domain, Range):
        form = {key: getattr(domain, key) for key in ("type", "min", "max", "log", "step")}
    elif isinstance(domain, Constant):
        form = {"type": "constant", "value": domain.values[0]}
    else:
        form = {"type": "categorical", "choices": domain.values}
    return {**form, "when": parameter.when} if parameter.when else form


def _check_name(document: Document, path: Path, name: str) -> None:
    if not re.fullmatch(placeholders.NAME, name) or len(name) > 200:
        raise document.error(
            path, "a name starts with a letter and holds letters, digits and _ . / - only."
        )
    if name == placeholders.ARGS or name.startswith(("trial.", "study.")):
        raise document.error(path, "this name is kept for a placeholder of hpt's. Choose another.")


def _check_value(document: Document, path: Path, value: Any) -> Any:
    if isinstance(value, str):
        return document.text(path, value)
    return value


def _parameter(document: Document, name: str, value: Any) -> Parameter:
    path = ("parameters", name)
    _check_name(document, path, name)
    if isinstance(value, list):
        return Parameter(name, _choices(document, path, value))
    if value is None:
        raise document.error(
            path, "has no value. Give a range, a list or a constant; for null, {value: null}."
        )
    if not isinstance(value, AnyParameter):
        return Parameter(name, Constant((_check_value(document, path, value),)))

    block = value
    keys = block.model_fields_set - {"type", "when", "arg"}
    domain: Range | Choices
    if "value" in keys:
        domain, kinds = Constant((_check_value(document, path, block.value),)), ["constant"]
        allowed = ["value"]
    elif block.choices is not None:
        as_written = block.type == "categorical"
        domain = _choices(document, (*path, "choices"), block.choices, as_written)
        kinds = ["categorical"]
        allowed = ["choices"]
    else:
        domain, kinds = _range(document, path, block), ["float", "int"]
        allowed = ["min", "max", "log", "step"]
    for key in sorted(keys - set(allowed)):
        raise document.error((*path, key), f"does not go with {allowed[0]}. Remove one of them.")
    if block.type not in (None, *kinds):
        raise document.error(
            (*path, "type"), f"{block.type} does not go with {allowed[0]}. Remove it."
        )
    switches = isinstance(domain, Choices) and any(isinstance(v, bool) for v in domain.values)
    if block.arg == "flag" and not switches:
        raise document.error(
            (*path, "arg"), "flag is for true and false, as in {choices: [true, false], arg: flag}."
        )
    when = {key: tuple(v) if isinstance(v, list) else (v,) for key, v in block.when.items()}
    return Parameter(name, domain, when)


def _choices(
    document: Document, path: Path, values: list[Any], as_written: bool = False
) -> Choices:
    if not values:
        raise document.error(path, "has no choices. List at least one.")
    if not as_written and any(type(value) is float for value in values):
        values = [float(v) if type(v) is int and abs(v) < 1e300 else v for v in values]
    seen = set()
    for index, value in enumerate(values):
        if identity(_check_value(document, (*path, index), value)) in seen:
            raise document.error((*path, index), f"{shown(value)} is listed twice. Remove one.")
        seen.add(identity(value))
    return Choices(tuple(values))


def _range(document: Document, path: Path, block: AnyParameter) -> Range:
    low, high, step = block.min, block.max, block.step
    if low is None or high is None:
        raise document.error(
            path, "needs min and max, or choices, or value. For example {min: 0.1, max: 0.9}."
        )
    if low > high:
        raise document.error(path, f"min {low} is above max {high}. Swap them.")
    if step is not None and step <= 0:
        raise document.error((*path, "step"), f"must be above 0, but it is {step}.")
    numbers = (low, high, step or 1)
    if (
        block.type is None
        and all(type(n) is int for n in numbers)
        and (low, high, step) == (0, 1, None)
    ):
        raise document.error(
            path, "0 to 1 could mean two values or all between. Add type: float or type: int."
        )
    whole = block.type == "int" or (block.type is None and all(type(n) is int for n in numbers))
    kind: Literal["int", "float"] = "int" if whole else "float"
    if block.log and low <= 0:
        raise document.error(
            path, f"log needs a min above 0, but min is {low}. Try min: {1 if whole else '1e-6'}."
        )
    if block.log and step is not None and not (whole and step == 1):
        raise document.error(path, "log and step exclude each other. Remove one, or list choices.")
    if step is not None and not (high - low) / _LARGEST_EXACT <= step <= (high - low or step):
        raise document.error((*path, "step"), f"{step} does not fit between {low} and {high}.")
    if not whole:
        return Range(kind, float(low), float(high), block.log, step and float(step))
    for key, number in zip(("min", "max", "step"), numbers, strict=True):
        if number != int(number) or abs(number) > _LARGEST_EXACT:
            raise document.error(
                (*path, key), f"{number} is not a whole number up to 2**53. Use type: float."
            )
    return Range(kind, int(low), int(high), block.log, int(step or 1))


def _add_after_parents(
    document: Document,
    found: dict[str, Parameter],
    ordered: dict[str, Parameter],
    chain: tuple[str, ...],
) -> None:
    parameter = found[chain[-1]]
    if parameter.name in ordered:
        return
    when = {}
    for parent, values in parameter.when.items():
        path = ("parameters", parameter.name, "when", parent)
        if parent in chain:
            raise document.error(path, f"goes in a circle: {' needs '.join((*chain, parent))}.")
        if parent not in found:
            raise document.error(path, f"there is no such parameter.{did_you_mean(parent, found)}")
        if found[parent].domain.size is None:
            raise document.error(path, f"{parent} is continuous. Depend on choices or an int.")
        if not values:
            raise document.error(path, "lists no value, so it would never hold.")
        _add_after_parents(document, found, ordered, (*chain, parent))
        when[parent] = tuple(_member(document, path, found[parent], value) for value in values)
    ordered[parameter.name] = replace(parameter, when=when)


def _member(document: Document, path: Path, parameter: Parameter, value: Any) -> Any:
    try:
        return parameter.domain.find(value)
    except (LookupError, OverflowError):
        raise document.error(
            path,
            f"{shown(value)} is not a value of {parameter.name}, which is {parameter.domain}. "
            "Change one of them.",
        ) from None


def _point(document: Document, path: Path, given: Any, space: Space) -> Params:
    if not isinstance(given, dict) or not given:
        raise document.error(
            path, f"must be values such as {{lr: 0.01}}, but it is {shown(given)}."
        )
    if all(isinstance(parameter.domain, Constant) for parameter in space.parameters):
        if len(given) > MAX_PARAMETERS:
            raise document.error(path, f"has {len(given):,} values; the limit is {MAX_PARAMETERS}.")
        for name, value in given.items():
            _check_name(document, (*path, name), name)
            _check_value(document, (*path, name), value)
        return given
    for name in given.keys() - set(space.names):
        raise document.error(
            (*path, name), f"there is no such parameter.{did_you_mean(name, space.names)}"
        )
    point: dict[str, Any] = {}
    known: dict[str, Any] = {}
    for parameter in space.parameters:
        name = parameter.name
        if name in given:
            if not parameter.is_active(known):
                raise document.error(
                    (*path, name),
                    f"is {parameter.describe()}, and this point does not say so. "
                    "Add that to the point, or remove this value.",
                )
            known[name] = point[name] = _member(document, (*path, name), parameter, given[name])
        elif not parameter.searched and parameter.is_active(known):
            known[name] = parameter.domain.value_at(0)
    return point
