"""A study as the native file that a person would write: short forms, and no defaults."""

import json
import re
from collections.abc import Container, Iterator
from typing import Any

from hpt_orchestrator.backends.registry import BACKENDS
from hpt_orchestrator.formats.native.reader import study_block
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.spec import yaml_values
from hpt_orchestrator.spec.document import OPEN

_WIDTH = 100
_PLAIN = re.compile(r"(?:[A-Za-z_/]|--?[A-Za-z])[\w./=-]*", re.ASCII)


def native_text(study: Study) -> str:
    form = json.loads(study.long_form)
    form["parameters"] = {name: _parameter(one) for name, one in form["parameters"].items()}
    if len(form["objective"]) == 1:
        form["objective"] = form["objective"][0]
    for key in ("sampler", "pruner", "checkpoints"):
        block = {k: v for k, v in (form[key] or {}).items() if v is not None}
        form[key] = block["name"] if list(block) == ["name"] else block
    if isinstance(form["collect"], list):
        form["collect"] = [_collector(one) for one in form["collect"]]
    else:
        form["collect"] = _collector(form["collect"])
    for key in study.needs.keys() & {"command", "trials"}:
        form[key] = form[key] or OPEN
    spread = ["parameters", "env", "config"]
    for name, row in BACKENDS.items():
        model = row.settings_type.block
        left_open = {key: OPEN for key in model.open_keys if f"{name}.{key}" in study.needs}
        if left_open or name in form:
            form[name] = model.short_form({**form.get(name, {}), **left_open})
        spread += [] if model.may_be_inline else [name]
    defaults = study_block().model_fields
    kept = {k: v for k, v in form.items() if v not in (None, [], {}, defaults[k].default)}
    return "".join(f"{line}\n" for line in _block(kept, 0, spread))


def _collector(form: Any) -> Any:
    return next(iter(form)) if form and list(form.values()) == [True] else form


def _parameter(long: dict[str, Any]) -> Any:
    form = dict(long)
    kind = form.pop("type")
    if kind in ("int", "float"):
        form = {k: v for k, v in form.items() if (k, v) not in (("log", False), ("step", None))}
        if kind == "int" and form["step"] == 1:
            del form["step"]
        return {"type": kind, **form} if kind == "int" else form
    if kind == "categorical" and {int, float} <= set(map(type, form["choices"])):
        return long
    if list(form) == ["choices"]:
        return form["choices"]
    if list(form) == ["value"] and isinstance(form["value"], str | int | float):
        return form["value"]
    return form


def _block(value: Any, indent: int, spread: Container[str] = ()) -> Iterator[str]:
    """The keys in `spread` are never written on one line."""
    is_list = isinstance(value, list)
    for key, item in enumerate(value) if is_list else value.items():
        head = " " * indent + ("-" if is_list else f"{_inline(key)}:")
        line = f"{head} {_inline(item)}"
        if isinstance(item, str) and _suits_literal_block(item):
            yield f"{head} |"
            yield from (row and " " * (indent + 2) + row for row in item.splitlines())
        elif not (item and isinstance(item, dict | list)) or (
            len(line) <= _WIDTH and key not in spread
        ):
            yield line
        elif is_list:
            first, *rest = _block(item, indent + 2)
            yield from (f"{head} {first.lstrip()}", *rest)
        else:
            yield from (head, *_block(item, indent + 2))


def _suits_literal_block(text: str) -> bool:
    ends_once = text.endswith("\n") and not text[-2:].isspace()
    return ends_once and not text[0].isspace() and text.replace("\n", "").isprintable()


def _inline(value: Any) -> str:
    return yaml_values.as_yaml(value, _text)


def _text(text: str) -> str:
    """A flag stays bare, and a pattern gets single quotes, in which a backslash is plain."""
    if not text.isprintable():
        return json.dumps(text)
    if _PLAIN.fullmatch(text) and not yaml_values.is_reserved(text):
        return text
    return (
        f"'{text}'" if "'" not in text and re.search(r'["\\]', text) else yaml_values.quoted(text)
    )
