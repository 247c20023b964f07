"""What differs between two studies, by the keys of a study file."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hpt_orchestrator.model.space import identity
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count

_LONGEST_VALUE = 200
_MOST_POINTS = 5


def settings(study: Study) -> dict[str, str]:
    """Return each parameter and each key that has a value, but for the name and `points`."""
    form = json.loads(study.long_form)
    for key in ("name", "parameters", "points"):
        del form[key]
    form["objective"] = [
        f"{one}{'' if one.target is None else f' to {one.target}'}" for one in study.objectives
    ]
    form["objective"] = ", ".join(form["objective"]) or None
    parameters = {f"parameters.{name}": text for name, text in study.space.describe().items()}
    shapes = {f"parameters.{name}.arg": shape for name, shape in study.space.arg_shapes.items()}
    return parameters | shapes | dict(_flat(form))


def differences(before: Study, after: Study) -> list[str]:
    """Return a line for each change."""
    old, new = settings(before), settings(after)
    lines = []
    for key in {**old, **new}:
        was, now = old.get(key, "absent"), new.get(key, "absent")
        if was != now:
            is_long = max(len(was), len(now)) > _LONGEST_VALUE or "\n" in was + now
            change = "changed" if is_long else f"was {was}; now {now}"
            lines.append(f"{key.removeprefix('parameters.')}: {change}")
    listed = [[*map(identity, study.space.points)] for study in (before, after)]
    for verb, these, others in (("removed", *listed), ("added", *listed[::-1])):
        known = set(others)
        if found := [point for point in these if point not in known]:
            shown = count(len(found), "point") if found[_MOST_POINTS:] else ", ".join(found)
            lines.append(f"points: {verb} {shown}")
    return lines


def _flat(form: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in form.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield prefix + key, text
