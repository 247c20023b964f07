"""Hydra's overrides as a study's parameters, and the words that hand them back to a trial.

A number or a truth value keeps its type. Any other value is kept as Hydra's own text for it, such
as null, [1,2] or 'a,b', so that it reaches the app exactly as it would under Hydra's launcher.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep

from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.space import distinct
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import Document

Form = dict[str, Any]

MOST_COMPOSED = 20
"""How many jobs' configs a check composes before anything runs."""


@dataclass
class Sweep:
    """A sweep's search space, keyed by parameter name."""

    keys: dict[str, str] = field(default_factory=dict)
    """Hydra's key, with its + or ++."""
    forms: dict[str, Form] = field(default_factory=dict)
    points: list[dict[str, Any]] = field(default_factory=list)
    """Only used if the jobs do not form a grid."""
    repeats: dict[str, list[Any]] = field(default_factory=dict)
    deletions: dict[str, int] = field(default_factory=dict)
    """Each ~key, and how many keys come before it. Hydra applies overrides in order."""
    typed_deletions: dict[str, None] = field(default_factory=dict)

    def name(self, override: Override) -> str:
        key = override.get_key_element()
        known = next((name for name, other in self.keys.items() if other == key), None)
        if known is not None:
            return known
        name = re.sub(r"[^\w./-]", "_", key.lstrip("+"))
        while (
            name in (*self.keys, placeholders.ARGS)
            or name.startswith(("trial.", "study."))
            or not re.fullmatch(placeholders.NAME, name)
        ):
            name = f"_{name}"
        self.keys[name] = key
        return name

    def repeated(self, given: Any) -> list[str]:
        """Return the parameters that the `repeats` setting names."""
        if not isinstance(given, str | list | None):
            raise InputError(
                "repeats: must list swept keys, as in [seed]. Their values go in the sweep, "
                "as in seed=0,1,2."
            )
        names = {key.lstrip("+"): name for name, key in self.keys.items()}
        wanted = [
            str(key).lstrip("+") for key in ([given] if isinstance(given, str) else given or ())
        ]
        for key in (key for key in wanted if key not in names):
            raise InputError(
                f"repeats: {key} is not swept. Add {key}=0,1,2 to the command, or repeat "
                f"another key.{did_you_mean(key, names)}"
            )
        return [names[key] for key in dict.fromkeys(wanted)]

    def words(self) -> list[str]:
        words = [f"{key}={{{{{name}}}}}" for name, key in self.keys.items()]
        for word, place in reversed(self.deletions.items()):
            words.insert(place, word)
        return words

    def older_words(self) -> list[str]:
        """Return them as older studies have them stored: each ~key last, and with no =null."""
        return [*(w for w in self.words() if w not in self.deletions), *self.typed_deletions]

    def examples(self) -> dict[str, list[Any]]:
        """Return each parameter's listed values, or the ends of its range."""
        return {name: _examples(form) for name, form in self.forms.items()} | self.repeats

    def job(self, values: Mapping[str, Any]) -> list[str]:
        return placeholders.Values(values).in_arguments(self.words())

    def put(self, document: Document) -> None:
        for name, form in self.forms.items():
            document.set(["parameters", name], form, self.keys[name])
        for name, values in self.repeats.items():
            document.set(["repeats", name], values, self.keys[name])
        if self.points:
            document.set(["points"], self.points, "The sweep")


def of_arguments(overrides: Sequence[Override], repeats: Any, with_ends: bool = False) -> Sweep:
    """Read sweep expressions. Of two for one key the later counts, as in Hydra.

    `with_ends` reads a range as Hydra's Optuna sweeper does.
    """
    sweep = Sweep()
    latest = {sweep.name(one): one for one in _settings(sweep, overrides)}
    for name in sweep.repeated(repeats):
        override = latest.pop(name)
        if override.is_interval_sweep():
            raise InputError(f"{override.input_line}: a repeat takes a list or a range(...).")
        sweep.repeats[name] = _values(override)
    sweep.forms = {name: _form(override, with_ends) for name, override in latest.items()}
    return sweep


def of_jobs(jobs: Sequence[Sequence[str]], repeats: Any) -> tuple[Sweep, list[dict[str, Any]]]:
    """Read the jobs that a sweeper has spelt out. Return each one's values too."""
    sweep, parser = Sweep(), OverridesParser.create()
    parsed = {line: parser.parse_override(line) for line in {line for job in jobs for line in job}}
    rows = [
        {sweep.name(one): _value(one) for one in _settings(sweep, [parsed[line] for line in job])}
        for job in jobs
    ]
    if any(row.keys() != sweep.keys.keys() for row in rows):
        raise InputError("These jobs do not all set the same keys, so they cannot be one study.")
    columns = {name: distinct(row[name] for row in rows) for name in sweep.keys}
    sweep.repeats = {name: columns.pop(name) for name in sweep.repeated(repeats)}
    varied = [name for name, values in columns.items() if values[1:]]
    points = distinct({name: row[name] for name in varied} for row in rows)
    if len(points) * math.prod(map(len, sweep.repeats.values())) != len(distinct(rows)):
        raise InputError(
            "repeats: this batch lacks some repeats of a point. Remove "
            "hydra.sweeper.max_batch_size; hydra.launcher.array_parallelism limits the jobs."
        )
    if len(points) != math.prod(map(len, columns.values())):
        sweep.points = points
        columns = {name: values for name, values in columns.items() if name not in varied}
    sweep.forms = {name: _listed(values) for name, values in columns.items()}
    return sweep, rows


def example_jobs(sweep: Sweep) -> list[list[str]]:
    """Return overrides in which each listed value occurs, to be composed before anything runs."""
    columns = sweep.examples()
    count = max(map(len, columns.values()), default=1)
    rows = ({name: vs[min(at, len(vs) - 1)] for name, vs in columns.items()} for at in range(count))
    return [sweep.job(row) for row in rows]


def _examples(form: Mapping[str, Any]) -> list[Any]:
    return form.get("choices") or [form[key] for key in ("value", "min", "max") if key in form]


def _settings(sweep: Sweep, overrides: Sequence[Override]) -> Iterable[Override]:
    for override in overrides:
        if not override.is_delete():
            yield override
        else:
            # Hydra's own sweeper spells ~key as ~key=null, which shows in a folder's name.
            word = f"{override.get_key_element()}={override.get_value_element_as_str()}"
            sweep.deletions.setdefault(word, len(sweep.keys))
            sweep.typed_deletions[str(override.input_line).removesuffix("=null")] = None


def _kept(value: Any, text: str) -> Any:
    plain = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if plain else text


def _value(override: Override) -> Any:
    return _kept(override.value(), override.get_value_element_as_str())


def _values(override: Override) -> list[Any]:
    if not override.is_sweep_override():
        return [_value(override)]
    values = override.sweep_iterator(
        lambda one: _kept(one, Override._get_value_element_as_str(one))
    )
    return distinct(values)


def _listed(values: list[Any]) -> Form:
    return {"value": values[0]} if len(values) == 1 else {"type": "categorical", "choices": values}


def _form(override: Override, with_ends: bool) -> Form:
    sweep = override.value()
    if isinstance(sweep, IntervalSweep):
        kind = "int" if isinstance(sweep.start, int) and isinstance(sweep.end, int) else "float"
        return {"type": kind, "min": sweep.start, "max": sweep.end, "log": "log" in sweep.tags}
    if not isinstance(sweep, RangeSweep) or sweep.shuffle:
        return _listed(_values(override))
    numbers = (sweep.start, sweep.stop, sweep.step)
    start, stop, step = (Decimal(str(number)) for number in numbers)
    if (
        not step
        or not all(n.is_finite() for n in (start, stop, step))
        or (steps := (stop - start) / step) < 0
        or not (steps or with_ends)
    ):
        raise InputError(f"{override.input_line}: this range is empty or has no end.")
    number = int if all(isinstance(one, int) for one in numbers) else float
    last = start + (math.floor(steps) if with_ends else math.ceil(steps) - 1) * step
    low, high = sorted([number(start), number(last)])
    form = {"type": number.__name__, "min": low, "max": high, "step": number(abs(step))}
    return form | {"log": "log" in sweep.tags and not with_ends}
