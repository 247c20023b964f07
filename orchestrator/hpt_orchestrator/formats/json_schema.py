"""Derives the schema from the reader's own blocks, so that it has their keys, types and limits.

Only the fields that a block leaves to code are shaped here. Rules between keys are left to
`hpt check`. Of the spellings that the reader forgives, such as Minimize, only ours is offered.
"""

import inspect
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import AliasChoices
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from hpt_orchestrator.backends.registry import BACKENDS
from hpt_orchestrator.backends.settings import BackendBlock
from hpt_orchestrator.formats.groups import GROUP
from hpt_orchestrator.formats.native.checkpoints import CheckpointsBlock
from hpt_orchestrator.formats.native.collect import BARE, CollectBlock
from hpt_orchestrator.formats.native.config import ConfigBlock
from hpt_orchestrator.formats.native.goals import MAX_OBJECTIVES, BudgetBlock, ObjectiveBlock
from hpt_orchestrator.formats.native.origin import Origin
from hpt_orchestrator.formats.native.parameters import AnyParameter
from hpt_orchestrator.formats.native.reader import study_block
from hpt_orchestrator.formats.native.warm_start import MOST_SOURCES
from hpt_orchestrator.search.samplers import SAMPLERS
from hpt_orchestrator.search.schedulers import SCHEDULERS
from hpt_orchestrator.spec import fields
from hpt_orchestrator.spec.document import OPEN
from hpt_orchestrator.spec.fields import Block
from hpt_orchestrator.spec.resources import MEMORY, ResourcesBlock
from hpt_orchestrator.spec.shapes import (
    SCALAR,
    WORDS,
    Schema,
    any_of,
    list_of,
    mapping_of,
    matching,
)

_NUMBER = r"\d+(\.\d+)?"
_DURATION = matching(f"{_NUMBER}|({_NUMBER} ?(ms|[smhd]) ?)+", "90s, 30m or 2h")
_SIZE = matching(fields.SIZE, "500Mi or 2Gi")
_LIMITS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_AS_TEXT = {
    get_args(kind)[-1].func: text
    for kind, text in ((fields.Duration, _DURATION), (fields.Size, _SIZE))
}


class _Generator(GenerateJsonSchema):
    """Pydantic describes what a validator returns. An editor needs what it takes."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        validator = schema["function"]["function"]
        if names := inspect.getclosurevars(validator).nonlocals.get("names"):  # fields.one_of
            return {"enum": list(names)}
        value = super().function_before_schema(schema)
        if validator not in _AS_TEXT:
            return value
        # Not anyOf, where an editor would say of "10 minutes" that it expected a number.
        return {**value, **_AS_TEXT[validator], "type": [value["type"], "string"]}

    def generate_inner(self, schema: Any) -> Schema:
        # A limit that follows a validator is left under pydantic's own name, which no editor knows.
        return {
            _LIMITS.get(key, key): value for key, value in super().generate_inner(schema).items()
        }

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _block(model: type[Block], **shapes: Schema) -> Schema:
    derived = model.model_json_schema(schema_generator=_Generator)
    shapes |= model.shapes
    if issubclass(model, BackendBlock):
        shapes |= {"resources": _resources(), "env": mapping_of(SCALAR)}
    properties = {}
    for name, field in model.model_fields.items():
        key = field.alias or name
        own = dict(derived["properties"][key])
        default = own.pop("default", None)
        meaning = field.description
        if not field.is_required():
            # An optional key's description is printed next to its default.
            own.pop("description", None)
        if key in shapes:
            # A key with nothing after it means its default.
            own = any_of(*shapes[key].get("anyOf", [shapes[key]]), {"type": "null"})
        own |= {"description": meaning} if meaning else {}
        properties[key] = own if default is None else {**own, "default": default}
        if isinstance(field.validation_alias, AliasChoices):
            for alias in field.validation_alias.choices:
                properties.setdefault(str(alias), {**own, "description": f"The same as {key}."})
    required = {"required": derived["required"]} if "required" in derived else {}
    return {"type": "object", "properties": properties, "additionalProperties": False, **required}


def _resources() -> Schema:
    return _block(ResourcesBlock, memory=matching(MEMORY, "8Gi or 500Mi"))


def _parameter() -> Schema:
    block = _block(
        AnyParameter,
        log={"enum": [True, False, "reverse"]},
        expr=SCALAR,
        arg=any_of({"enum": ["flag", "spread", "none"]}, matching("-[^=]+", "flag or --lr")),
    )
    block["dependencies"] = {"min": ["max"], "max": ["min"]}
    return any_of(_or_group(block, "parameters"), list_of({}, minItems=1), SCALAR)


def _or_group(block: Schema, section: str) -> Schema:
    """One block for both, since of two an editor could not tell which was meant."""
    members = {"$ref": f"#/definitions/{section}"}
    group = {"description": "Makes this a group. Its members are called GROUP.NAME.", **members}
    return {
        **block,
        "properties": {**block.get("properties", {}), GROUP: group},
        "dependencies": {**block.get("dependencies", {}), GROUP: {"maxProperties": 1}},
    }


def _repeat() -> Schema:
    block = {"type": "object", "required": [GROUP]}
    return any_of(list_of({}, minItems=1), _or_group(block, "repeats"))


def _algorithm(known: Mapping[str, type[Block]], *off: Any) -> Schema:
    """A bare name, or a name with the options that go with it."""
    name = {"enum": list(known), "description": "Which one. It decides the other keys."}
    cases = []
    for word, model in known.items():
        options = _block(model)
        options["properties"]["name"] = name
        chosen = {"properties": {"name": {"const": word}}, "required": ["name"]}
        cases.append({"if": chosen, "then": options})
    named = {"type": "object", "properties": {"name": name}, "required": ["name"], "allOf": cases}
    return any_of({"enum": [*known, *off]}, named)


def _collect() -> Schema:
    block = _block(CollectBlock, pairs={"type": ["boolean", "string"]})
    ways = ({"enum": list(BARE)}, block)
    return any_of(*ways, list_of(any_of(*ways)))


def study_schema() -> Schema:
    objective = _block(ObjectiveBlock, goal={"enum": list(fields.GOALS)})
    keep = any_of({"const": "all"}, {"type": "integer", "minimum": 0})
    study = _block(
        study_block(),
        name=SCALAR,
        command=WORDS,
        resume_args=WORDS,
        env=mapping_of(SCALAR),
        workdir=SCALAR,
        config=any_of({"type": "string"}, _block(ConfigBlock)),
        parameters=mapping_of(_parameter()),
        points=list_of({"type": "object", "minProperties": 1}),
        warm_start=any_of({"type": "string"}, list_of({"type": "string"}, maxItems=MOST_SOURCES)),
        require=WORDS,
        repeats=mapping_of(_repeat()),
        objective=any_of(objective, list_of(objective, maxItems=MAX_OBJECTIVES)),
        budget=_block(BudgetBlock),
        sampler=_algorithm({name: kind.options for name, kind in SAMPLERS.items()}),
        pruner=_algorithm({name: one.options for name, one in SCHEDULERS.items()}, "none", False),
        resources=_resources(),
        checkpoints=_block(CheckpointsBlock, keep=keep),
        collect=_collect(),
        confirms=_block(Origin),
        **{name: _block(row.settings_type.block) for name, row in BACKENDS.items()},
    )
    study["properties"]["trials"]["anyOf"].append({"const": OPEN})
    study["definitions"] = {
        "parameters": {**mapping_of(_parameter()), "minProperties": 1},
        "repeats": {**mapping_of(_repeat()), "minProperties": 1},
    }
    # Draft 7 is the one that editors have long supported. The address is a name, never fetched.
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "An hpt study", **study}
