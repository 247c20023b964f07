"""`parameters`: the space that they span, and when each is active."""

import re
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from hpt_orchestrator.formats.native import rules
from hpt_orchestrator.formats.native.points import read_points
from hpt_orchestrator.formats.native.values import (
    MAX_PARAMETERS,
    check_name,
    check_size,
    check_value,
    read_choices,
    read_member,
)
from hpt_orchestrator.model.space import Choices, Constant, Parameter, Range, Space, identity
from hpt_orchestrator.model.wording import did_you_mean, nearest
from hpt_orchestrator.spec.document import Document, Path, shown
from hpt_orchestrator.spec.fields import Block, Number, one_of

MAX_BRANCHES = 20_000
_LARGEST_EXACT = 2**53  # Optuna holds every value as a float.
_TAKE_SEVERAL = ("choices", "value", "values", "options", "range", "when")
_TYPES = ("float", "int", "categorical", "constant", "derived", "listed")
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

    type: Annotated[str, one_of(*_TYPES)] | None = Field(
        None, description="Inferred if left out. A range from 0 to 1 must say float or int."
    )
    min: Number | None = Field(None, description="The lowest value.")
    max: Number | None = Field(None, description="The highest value.")
    log: Any = Field(
        False, description="Draw on a log scale. With reverse, values are dense near max."
    )
    step: Number | None = Field(None, description="The distance between values, counted from min.")
    choices: list[Any] | None = Field(None, description="The values to choose from.")
    value: Any = Field(None, description="A constant, which may be a list.")
    expr: Any = Field(None, description="Arithmetic on other parameters, such as lr / 10.")
    arg: Any = Field(
        None, description="Its part of {{args}}: flag, spread, none, or a flag's name such as --lr."
    )
    when: dict[str, Any] = Field(
        default_factory=dict,
        description="It exists only when these parameters have these values, as in {optimizer: "
        "sgd}.",
    )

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
    for name, value in parameters.items():
        _refuse_bare_group(document, name, value)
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
    in_points = {
        name: _listed(document, name, b) for name, b in blocks.items() if b.type == "listed"
    }
    found = {
        name: _parameter(document, name, blocks.get(name, value))
        for name, value in parameters.items()
        if name not in derived and name not in in_points
    }
    shapes = {name: block.arg for name, block in blocks.items() if block.arg}
    ordered: dict[str, Parameter] = {}
    for name in found:
        _add_after_parents(document, found, ordered, (name,))
    space = Space(tuple(ordered.values()), arg_shapes=in_points | shapes)
    for name in () if replace(space, points=tuple(points)).is_list else in_points:
        raise document.error(
            ("parameters", name), "listed is for a study that has `points` and searches nothing."
        )
    if space.branch_count > MAX_BRANCHES:
        raise document.error(
            ("parameters",),
            f"the `when` conditions make more than {MAX_BRANCHES:,} cases. Split the study.",
        )
    choices = (p.domain.values for p in space.parameters if isinstance(p.domain, Choices))
    check_size(document, ("parameters",), sum(max(len(identity(v)) for v in vs) for vs in choices))
    listed = read_points(document, points, space, derived.keys())
    return rules.add_rules(document, replace(space, points=listed), derived, require)


def _refuse_bare_group(document: Document, name: str, value: Any) -> None:
    """A config file's own nesting, copied under `parameters`."""
    if not value or not isinstance(value, dict):
        return
    known = [*AnyParameter.model_fields, *AnyParameter.called_elsewhere]

    def is_own(key: str) -> bool:
        near = nearest(key, known)
        # `args: {lr: ...}` is no misspelt `arg`, which takes a single value.
        fits = near in _TAKE_SEVERAL or not isinstance(value[key], dict | list)
        return key in known or ":" in key or (near is not None and fits)

    if not any(map(is_own, value)):
        first = next(iter(value))
        raise document.error(
            ("parameters", name, first),
            f"unknown key. For a group of parameters, write {name}.{first}, or {name}: "
            f"{{parameters: {{{first}: ...}}}}. One parameter takes min and max, choices or value.",
        )


def _listed(document: Document, name: str, block: AnyParameter) -> str:
    """Only the points give its value. Return its `arg`."""
    check_name(document, ("parameters", name), name)
    for key in sorted(block.model_fields_set - {"arg", "type"}):
        raise document.error(("parameters", name, key), "does not go with listed. Remove it.")
    return str(block.arg or "")


def _derived(document: Document, name: str, block: AnyParameter) -> str:
    path = ("parameters", name)
    check_name(document, path, name)
    for key in sorted(block.model_fields_set - {"expr", "arg", "type"}):
        raise document.error((*path, key), "does not go with expr. Remove one of them.")
    text = document.text((*path, "expr"), block.expr)
    return f"{block.type}({text})" if block.type in ("int", "float") else text


def long_form(space: Space) -> dict[str, Any]:
    forms = {parameter.name: _long_form(parameter) for parameter in space.parameters}
    forms |= {name: {"type": "derived", "expr": rule.text} for name, rule in space.derived.items()}
    for name, shape in space.arg_shapes.items():
        forms.setdefault(name, {"type": "listed"}).update({"arg": shape} if shape else {})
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


def _parameter(document: Document, name: str, value: Any) -> Parameter:
    path = ("parameters", name)
    check_name(document, path, name)
    if isinstance(value, list):
        return Parameter(name, read_choices(document, path, value))
    if value is None:
        raise document.error(
            path, "has no value. Give a range, a list or a constant; for null, {value: null}."
        )
    if not isinstance(value, AnyParameter):
        return Parameter(name, Constant((check_value(document, path, value),)))

    block = value
    keys = block.model_fields_set - {"type", "when", "arg"}
    domain: Range | Choices
    if "value" in keys:
        domain, kinds = Constant((check_value(document, path, block.value),)), ["constant"]
        allowed = ["value"]
    elif block.choices is not None:
        as_written = block.type == "categorical"
        domain = read_choices(document, (*path, "choices"), block.choices, as_written)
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
        when[parent] = tuple(read_member(document, path, found[parent], value) for value in values)
    ordered[parameter.name] = replace(parameter, when=when)
