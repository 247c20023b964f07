"""Groups of parameters: `optimizer: {parameters: {lr: ...}}` is the same as `optimizer.lr`.

They are turned into dotted names before anything else reads them, and each keeps its line.
"""

from collections.abc import Collection, Iterator
from typing import Any

from hpt_orchestrator.formats.native.parameters import AnyParameter
from hpt_orchestrator.spec.document import Document, Path, shown

GROUP = "parameters"
_SECTIONS = ("parameters", "repeats")


def flatten(document: Document) -> None:
    """Edit the document. A second call changes nothing."""
    data = document.data
    for section in _SECTIONS:
        if isinstance(data.get(section), dict):
            data[section] = _flat(document, (section,), data[section], None)
    parameters = data.get("parameters")
    names = parameters if isinstance(parameters, dict) else {}
    groups = _groups(names)
    for name, form in names.items():
        if isinstance(form, dict) and isinstance(form.get("when"), dict):
            form["when"] = _flat(document, ("parameters", name, "when"), form["when"], groups)
    for at, point in enumerate(data["points"] if isinstance(data.get("points"), list) else ()):
        if isinstance(point, dict):
            data["points"][at] = _flat(document, ("points", at), point, groups)


def make_room(document: Document, key: str) -> list[str] | None:
    """Return the path for `--set KEY` if it leads into a group. One that it replaces is removed."""
    flatten(document)
    section, *stated = key.split(".")
    names = document.data.get(section) or {}
    if section not in _SECTIONS or not stated or not isinstance(names, dict):
        return None
    if any(f"{key}.".startswith(f"{section}.{name}.") for name in names):
        return None
    parts, groups = [stated[0], *(part for part in stated[1:] if part != GROUP)], _groups(names)
    if parts == stated and parts[0] not in groups:
        return None
    whole = ".".join(parts)
    for name in names:
        if whole.startswith(f"{name}."):
            return [section, name, *whole.removeprefix(f"{name}.").split(".", 1)]
    if whole in groups or stated[-1] == GROUP:
        document.data[section] = {k: v for k, v in names.items() if not k.startswith(f"{whole}.")}
        return [section, whole, *([GROUP] if stated[-1] == GROUP else [])]
    if (
        whole not in names
        and parts[-1] in AnyParameter.model_fields
        and ".".join(parts[:-1]) not in groups
    ):
        return [section, ".".join(parts[:-1]), parts[-1]]
    return [section, whole]


def _groups(names: Collection[str]) -> set[str]:
    outer = {name[:at] for name in names for at, one in enumerate(name[:250]) if one == "."}
    return outer.difference(names)


def _flat(
    document: Document, path: Path, given: dict[str, Any], groups: set[str] | None
) -> dict[str, Any]:
    """`groups` is None where names are declared. Where they are used, `parameters` is optional."""
    flat: dict[str, Any] = {}
    moves: dict[Path, Path] = {}
    for name, old, value in _members(document, path, "", given, groups):
        if name in flat:
            raise document.error(
                old, f"{name} is given twice, in a group and with a dot. Remove one."
            )
        flat[name] = value
        if old != (*path, name):
            moves[old] = (*path, name)
    for old, new in moves.items():
        document.places[new] = document.place(old)
        for inner in _paths(flat[str(new[-1])]):
            for table in (document.places, document.spellings):
                if (*old, *inner) in table:
                    table[(*new, *inner)] = table[(*old, *inner)]
    return flat


def _members(
    document: Document, path: Path, prefix: str, given: dict[str, Any], groups: set[str] | None
) -> Iterator[tuple[str, Path, Any]]:
    for key, value in given.items():
        name, at = prefix + key, (*path, key)
        if not isinstance(value, dict):
            yield name, at, value
        elif GROUP in value and (groups is None or name in groups):
            yield from _members(
                document, (*at, GROUP), f"{name}.", _own(document, at, value), groups
            )
        elif value and groups and name in groups:
            yield from _members(document, at, f"{name}.", value, groups)
        else:
            yield name, at, value


def _own(document: Document, path: Path, group: dict[str, Any]) -> dict[str, Any]:
    members = group[GROUP]
    if not members or not isinstance(members, dict):
        raise document.error(
            (*path, GROUP),
            f"must list members, as in {{lr: [0.1, 0.01]}}, but it is {shown(members)}.",
        )
    for key in (key for key in group if key != GROUP):
        raise document.error(
            (*path, key), f"a group holds only `{GROUP}`. Move this under it, or to a member."
        )
    return members


def _paths(value: Any) -> Iterator[Path]:
    yield ()
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from ((key, *inner) for inner in _paths(item))
