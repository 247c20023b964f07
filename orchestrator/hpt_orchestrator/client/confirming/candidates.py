"""A search's best points, with the values that they are to run with."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from hpt_orchestrator.client.confirming.request import Search
from hpt_orchestrator.client.views import TrialView
from hpt_orchestrator.model import placeholders, ranking
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.expressions import UndefinedError
from hpt_orchestrator.model.nested_data import strings_in
from hpt_orchestrator.model.space import Parameter, Params, Range, Space, identity
from hpt_orchestrator.model.wording import listing


@dataclass(frozen=True)
class Candidate:
    params: Params
    """Without derived values, unless one was given, and without those of the repeats."""
    searched: ranking.Result[TrialView]
    notes: tuple[str, ...] = ()
    left_out: bool = False

    @property
    def label(self) -> str:
        return self.searched.label


def best_first(search: Search, given: Params, repeated: Collection[str]) -> Iterator[Candidate]:
    """Yield each distinct point once. With several objectives the Pareto front comes first."""
    objectives, results = search.view.objectives, search.view.results(search.trials)
    front = ranking.front(objectives, results) if objectives[1:] else []
    order = {result.point: result for result in (*front, *ranking.ranked(objectives, results))}
    needed, seen = named_in_command(search), set()
    for result in order.values():
        found = _candidate(search.view.definition.space, result, given, repeated, needed)
        if identity(found.params) not in seen:
            seen.add(identity(found.params))
            yield found


def named_in_command(search: Search) -> set[str]:
    """Return the names that a placeholder passes, by itself or through a derived value."""
    form, space = search.view.spec, search.view.definition.space
    keys = ("command", "env", "workdir", form["backend"])
    named = set(placeholders.names_in(strings_in([form.get(key) for key in keys])))
    for name, rule in reversed(list(space.derived.items())):
        named |= rule.names if name in named else set()
    return named


def _candidate(
    space: Space,
    result: ranking.Result[TrialView],
    given: Params,
    repeated: Collection[str],
    needed: Collection[str],
) -> Candidate:
    ran, who = result.succeeded[0].params, result.label.capitalize()
    stated = {**ran, **given}
    params: dict[str, object] = {}
    lacking, notes = [], []
    for parameter in space.parameters:
        name = parameter.name
        if name in repeated or not parameter.is_active(params):
            continue
        if name in given:
            params[name] = _typed(parameter, given[name])
        elif name in ran:
            params[name] = ran[name]
            if not parameter.searched and ran[name] != (now := parameter.domain.value_at(0)):
                notes.append(f"{who} keeps its {name}={ran[name]}, though the study now has {now}.")
        elif not parameter.searched:
            params[name] = parameter.domain.value_at(0)
            notes.append(f"{who} ran without {name}, and now gets the study's {params[name]}.")
        else:
            lacking.append(name)
    declared = {parameter.name for parameter in space.parameters}
    listed = set(space.names) - declared - set(space.derived) - set(space.repeats[0])
    params |= {
        name: value
        for name, value in stated.items()
        if name not in declared and name not in repeated and (name in listed or name in given)
    }
    if gone := [name for name in ran if name not in (*space.names, *given, *repeated)]:
        notes.append(f"{who} runs without its {listing(gone)}, which the study no longer has.")
    if missed := [name for name in lacking if name in needed]:
        said = f"{who} is left out: it has no {listing(missed)}, which the command needs."
        return Candidate(
            params, result, (f"{said} -p {missed[0]}=VALUE gives every point one.",), True
        )
    if lacking:
        notes.append(f"{who} has no {listing(lacking)}, so the script's own default holds.")
    _check_rules(space, ran, params, who)
    return Candidate(params, result, tuple(notes))


def _typed(parameter: Parameter, value: object) -> object:
    """In -p lr=1 the value is a float, as every other value of lr was."""
    is_float = isinstance(parameter.domain, Range) and parameter.domain.type == "float"
    return float(value) if is_float and type(value) is int else value


def _check_rules(space: Space, ran: Params, params: Params, who: str) -> None:
    """A point may break a rule that came after it. But -p must not make it break one."""
    whole = dict(params)
    try:
        for name, rule in space.derived.items():
            if name not in params and rule.names <= whole.keys():
                whole[name] = rule.value(whole)
        broken = None if space.broken_rule(ran) else space.broken_rule(whole)
    except UndefinedError as error:
        raise InputError(f"{who} cannot run with these values: {error}.") from None
    if broken:
        raise InputError(
            f"With these values {who.lower()} breaks the study's `require`: {broken}. "
            "Give others with -p, or change the rule with `hpt run --revise`."
        )
