"""Holds a study's parameters against its config file, before anything runs."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any

from hpt_orchestrator.formats import config_file, config_names
from hpt_orchestrator.formats.config_names import Place
from hpt_orchestrator.formats.native.config import KEY
from hpt_orchestrator.model import function_file, placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.space import Range, Space, identity
from hpt_orchestrator.model.study import ConfigFile, Study
from hpt_orchestrator.model.wording import count
from hpt_orchestrator.spec import config_tree
from hpt_orchestrator.spec.config_tree import Node
from hpt_orchestrator.spec.document import Document, Path

_PLACEHOLDER = f"{{{{{placeholders.CONFIG}}}}}"
_MOST_WARNINGS = 20


def check(document: Document, study: Study) -> list[str]:
    """Raise if some trial's copy could not be written; return warnings."""
    config, is_passed = study.config, placeholders.CONFIG in study.placeholders
    if config is None:
        if is_passed:
            raise document.error(
                KEY, f"is missing, so there is no {_PLACEHOLDER}. Add config: base.yaml."
            )
        return []
    root, values = config_tree.parse(config), _values(study.space)
    places = {name: config_names.place_of(root, name) for name in values}
    written = {k: v for k, v in places.items() if v.exists or k not in config.optional}
    for name, place in written.items():
        _check_place(document, config, name, place)
    _check_overlaps(document, written, values)

    def about_names() -> Iterator[str]:
        for name, place in places.items():
            said = _about_name(config, root, name, place, values[name])
            yield from (document.describe(_path(document, name), one) for one in said)

    warnings = list(itertools.islice(about_names(), _MOST_WARNINGS))
    if not is_passed and "command" not in study.needs:
        advice = f"Pass {_PLACEHOLDER} in the command, where the script takes {config.name}."
        if function_file.file_of(study):
            advice = f'Add env: {{CONFIG: "{_PLACEHOLDER}"}}, and have the function read that file.'
        warnings.append(document.describe(KEY, f"no trial is told where its copy is. {advice}"))
    own = {name for name in placeholders.BUILT_IN if "." in name}
    warnings += _unfilled(document, KEY, config, config.text, own)
    in_values = (
        _unfilled(document, _path(document, name), config, identity(values[name]), {*own, *values})
        for name in written
    )
    return [*warnings, *itertools.islice(itertools.chain.from_iterable(in_values), _MOST_WARNINGS)]


def _unfilled(
    document: Document, path: Path, config: ConfigFile, text: str, known: Collection[str]
) -> Iterator[str]:
    """Values are data, so all trials would share one folder with braces in its name."""
    for name in dict.fromkeys(name for name in placeholders.names_in([text]) if name in known):
        said = f"{{{{{name}}}}} is not filled in inside {config.name}. Pass it in the command"
        if name == "trial.checkpoint_dir":
            said += f', or write a relative path here and set workdir: "{{{{{name}}}}}"'
        yield document.describe(path, f"{said}.")


def _values(space: Space) -> dict[str, list[Any]]:
    """Return each name's values, or one for all where they are numbers."""
    values: dict[str, list[Any]] = {name: [0] for name in space.names}
    for one in space.parameters:
        values[one.name] = [0] if isinstance(one.domain, Range) else list(one.domain.values)
    declared = {one.name for one in space.parameters}
    listed: dict[str, dict[str, Any]] = {}
    for point in (*space.points, *space.repeats):
        for name, value in point.items():
            listed.setdefault(name, {})[identity(value)] = value
    for name, some in listed.items():
        values[name] = [*(values[name] if name in declared else ()), *some.values()]
    return values


def _path(document: Document, name: str) -> Path:
    for section in ("parameters", "repeats"):
        if name in (document.data.get(section) or ()):
            return (section, name)
    points = enumerate(document.data.get("points") or ())
    return next((("points", at, name) for at, point in points if name in point), KEY)


def _check_place(document: Document, config: ConfigFile, name: str, place: Place) -> None:
    if place.is_blocked:
        holder, outer = place.nodes[-1], ".".join(place.keys[: len(place.nodes)])
        found = "is a single value, which it would replace"
        if holder.real.kind == "list":
            found = f"is a list of {count(len(holder.real.children), 'item')}, counted from 0"
        raise document.error(
            _path(document, name),
            f"has no place in {config.name}: {outer}, on line "
            f"{config_tree.line_of(config, holder)}, {found}. Rename it, or change the file.",
        )


def _check_overlaps(
    document: Document, places: dict[str, Place], values: dict[str, list[Any]]
) -> None:
    by_keys = {place.keys: name for name, place in places.items()}
    for inner, place in places.items():
        for outer in filter(None, (by_keys.get(place.keys[:at]) for at in range(len(place.keys)))):
            for value in values[outer]:
                try:
                    config_file.with_inner(value, place.keys[len(places[outer].keys) :], 0, inner)
                except InputError as error:
                    raise document.error(_path(document, inner), str(error)) from None


def _about_name(
    config: ConfigFile, root: Node, name: str, place: Place, values: list[Any]
) -> Iterator[str]:
    if not place.exists:
        near = config_names.nearest_key(root, name)
        hint = f" Did you mean {near}?" if near else ""
        if name not in config.optional:
            yield f"{config.name} has no such key, so it is added to each trial's copy.{hint}"
        elif near:
            yield f"{config.name} has no such key, so its copies do not get this value.{hint}"
        return
    lacking = (key for value in values for key in _lacking(place.nodes[-1].real, name, value))
    for key in dict.fromkeys(lacking):
        near = config_names.nearest_key(root, key)
        yield f"{config.name} has no key {key}, so it is added." + (
            f" Did you mean {near}?" if near else ""
        )
    if (node := place.nodes[-1]).anchor and config_tree.is_repeated(root, node):
        yield (
            f"{config.name} repeats it as *{node.anchor}, and there it keeps the file's value. "
            f"To change that key too, make it a parameter with {{expr: {name}}}."
        )


def _lacking(node: Node, name: str, value: Any) -> Iterator[str]:
    """A mapping is merged key by key."""
    if isinstance(value, dict) and node.entries and node.kind == "mapping":
        for key, inner in value.items():
            if key in node.entries:
                yield from _lacking(node.entries[key].real, f"{name}.{key}", inner)
            else:
                yield f"{name}.{key}"
