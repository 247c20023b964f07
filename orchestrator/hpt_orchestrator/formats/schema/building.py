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

from hpt_orchestrator.formats.native import algorithms
from hpt_orchestrator.formats.native.backends import BackendBlock, LocalBlock, ResourcesBlock
from hpt_orchestrator.formats.native.checkpoints import CheckpointsBlock
from hpt_orchestrator.formats.native.collect import CollectBlock
from hpt_orchestrator.formats.native.goals import MAX_OBJECTIVES, BudgetBlock, ObjectiveBlock
from hpt_orchestrator.formats.native.kubernetes import KubernetesBlock
from hpt_orchestrator.formats.native.parameters import AnyParameter
from hpt_orchestrator.formats.native.ray import RayBlock
from hpt_orchestrator.formats.native.reader import StudyBlock
from hpt_orchestrator.formats.native.slurm import SlurmBlock
from hpt_orchestrator.formats.schema.meanings import MEANINGS
from hpt_orchestrator.spec import fields
from hpt_orchestrator.spec.document import OPEN
from hpt_orchestrator.spec.fields import Block

Schema = dict[str, Any]


def _any_of(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _list(item: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": item, **limits}


def _mapping(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _matching(pattern: str, example: str) -> Schema:
    # The message is an extension that VS Code and the YAML language server show.
    return {"type": "string", "pattern": f"^({pattern})$", "patternErrorMessage": f"Try {example}."}


_SCALAR: Schema = {"type": ["string", "number", "boolean"]}
_WORDS = _any_of(_SCALAR, _list(_SCALAR))
_NUMBER = r"\d+(\.\d+)?"
_DURATION = _matching(f"{_NUMBER}|({_NUMBER} ?(ms|[smhd]) ?)+", "90s, 30m or 2h")
_SIZE = _matching(f"{_NUMBER} ?[KMGT]i?B?", "500Mi or 2Gi")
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
    meanings = {k: v for base in model.__mro__[::-1] for k, v in MEANINGS.get(base, {}).items()}
    if issubclass(model, BackendBlock):
        shapes |= {"resources": _resources(), "env": _mapping(_SCALAR)}
    properties = {}
    for name, field in model.model_fields.items():
        key = field.alias or name
        own = dict(derived["properties"][key])
        default = own.pop("default", None)
        if key in shapes:
            # A key with nothing after it means its default.
            own = _any_of(*shapes[key].get("anyOf", [shapes[key]]), {"type": "null"})
        own |= {"description": meanings[key]} if key in meanings else {}
        properties[key] = own if default is None else {**own, "default": default}
        if isinstance(field.validation_alias, AliasChoices):
            for alias in field.validation_alias.choices:
                properties.setdefault(str(alias), {**own, "description": f"The same as {key}."})
    required = {"required": derived["required"]} if "required" in derived else {}
    return {"type": "object", "properties": properties, "additionalProperties": False, **required}


def _resources() -> Schema:
    return _block(ResourcesBlock, memory=_matching(f"{_NUMBER}([KMGT]i|[kMGT])", "8Gi or 500Mi"))


def _parameter() -> Schema:
    block = _block(
        AnyParameter,
        log={"enum": [True, False, "reverse"]},
        expr=_SCALAR,
        arg=_any_of({"enum": ["flag", "spread", "none"]}, _matching("-[^=]+", "flag or --lr")),
    )
    block["dependencies"] = {"min": ["max"], "max": ["min"]}
    return _any_of(block, _list({}, minItems=1), _SCALAR)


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
    return _any_of({"enum": [*known, *off]}, named)


def _collect() -> Schema:
    block = _block(CollectBlock, pairs={"type": ["boolean", "string"]})
    ways = ({"enum": ["hypertune", "pairs", "json"]}, block)
    return _any_of(*ways, _list(_any_of(*ways)))


def _backends() -> dict[str, Schema]:
    words = ("partition", "gres", "account", "qos", "constraint", "setup")
    return {
        "local": _block(LocalBlock, devices=_WORDS),
        "kubernetes": _block(
            KubernetesBlock,
            template={"type": ["string", "object", "array"]},
            labels=_mapping(_SCALAR),
            annotations=_mapping(_SCALAR),
            env_from=_list({"type": "object"}),
        ),
        "slurm": _block(
            SlurmBlock,
            **dict.fromkeys(words, _WORDS),
            time={"type": "string"},
            srun_args=_list(_SCALAR),
            resume_on_timeout={"type": ["boolean", "integer"], "minimum": 0},
        ),
        "ray": _block(RayBlock),
    }


def study_schema() -> Schema:
    objective = _block(ObjectiveBlock, goal={"enum": list(fields.GOALS)})
    keep = _any_of({"const": "all"}, {"type": "integer", "minimum": 0})
    study = _block(
        StudyBlock,
        name=_SCALAR,
        command=_WORDS,
        resume_args=_WORDS,
        env=_mapping(_SCALAR),
        workdir=_SCALAR,
        parameters=_mapping(_parameter()),
        points=_list({"type": "object", "minProperties": 1}),
        require=_WORDS,
        repeats=_mapping(_list({}, minItems=1)),
        objective=_any_of(objective, _list(objective, maxItems=MAX_OBJECTIVES)),
        budget=_block(BudgetBlock),
        sampler=_algorithm(algorithms.SAMPLERS),
        pruner=_algorithm(algorithms.PRUNERS, "none", False),
        resources=_resources(),
        checkpoints=_block(CheckpointsBlock, keep=keep),
        collect=_collect(),
        **_backends(),
    )
    study["properties"]["trials"]["anyOf"].append({"const": OPEN})
    # Draft 7 is the one that editors have long supported. The address is a name, never fetched.
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "An hpt study", **study}
