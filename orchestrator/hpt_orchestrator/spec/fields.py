"""The kinds of value that a study file's keys take."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import shown
from hpt_orchestrator.spec.shapes import Schema

GOALS = {
    **dict.fromkeys(("minimize", "min", "minimise"), "minimize"),
    **dict.fromkeys(("maximize", "max", "maximise"), "maximize"),
}
SIZE = r"\d+(\.\d+)? ?[KMGT]i?B?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?) ?(ms|[smhd]) ?"


class Block(BaseModel):
    """A mapping with known keys. An editor shows each field's description."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    called_elsewhere: ClassVar[dict[str, str]] = {}
    """Other tuners' names for our keys, to suggest ours."""
    when_missing: ClassVar[dict[str, str]] = {}
    """By required key, how to supply it."""
    shapes: ClassVar[dict[str, Schema]] = {}
    """The schemas of keys that are validated by code rather than by their type."""


def _not_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, but it is {shown(value)}.")
    return value


def _number(value: Any) -> Any:
    """Read a number, quoted or not, keeping whole ones whole."""
    if isinstance(value, str):
        whole = re.fullmatch(r"\s*[+-]?\d{1,18}\s*", value)
        if whole or re.fullmatch(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", value):
            value = int(value) if whole else float(value)
    if type(value) not in (int, float) or abs(value) > 1e300 or math.isnan(value):
        raise ValueError(f"must be a finite number, but it is {shown(value)}.")
    return value


def _seconds(value: Any) -> Any:
    if not isinstance(value, str) or re.fullmatch(r"\d+(\.\d+)?", value):
        return _not_bool(value)
    if not re.fullmatch(f"(?:{_DURATION_PART})+", value):
        raise ValueError(f"must be a duration such as 90s, 30m or 2h, but it is {shown(value)}.")
    return sum(float(size) * _SECONDS[unit] for size, unit in re.findall(_DURATION_PART, value))


def bytes_in(size: str) -> float:
    """Read a size that has been checked, such as 500Mi, 1.5 GB or 64k."""
    number, unit, is_binary = re.findall(r"([\d.]+) ?([kKMGT])(i?)", size)[0]
    base, power = 1024 if is_binary else 1000, "KMGT".index(unit.upper()) + 1
    return min(float(number), 1e18) * float(base**power)


def _bytes(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(SIZE, value):
        return int(bytes_in(value))
    if not str(value).isdecimal():
        raise ValueError(f"must be a size such as 500Mi or 2Gi, but it is {shown(value)}.")
    return value


def one_of(*names: str, also: Mapping[str, str] | None = None) -> BeforeValidator:
    """Accept these words in any case, and other spellings of them."""

    def check(value: Any) -> str:
        word = str(value).lower()
        word = {**{name.lower(): name for name in names}, **(also or {})}.get(word, word)
        if word not in names:
            raise ValueError(f"{shown(value)} is not known.{did_you_mean(word, names)}")
        return word

    return BeforeValidator(check)


Whole = Annotated[int, Field(ge=0, le=2**62), BeforeValidator(_not_bool)]
Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_not_bool)]
Real = Annotated[float, BeforeValidator(_not_bool)]
Number = Annotated[int | float, BeforeValidator(_number)]
Duration = Annotated[float, Field(ge=0, le=10**9), BeforeValidator(_seconds)]
Timeout = Annotated[float, Field(gt=0, le=10**9), BeforeValidator(_seconds)]
Size = Annotated[int, Field(ge=1 << 16, le=2**60), BeforeValidator(_bytes)]
Parallel = Annotated[int, Field(ge=1, le=10_000), BeforeValidator(_not_bool)]
