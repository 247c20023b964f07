"""Manifests as YAML that every parser reads alike."""

import io
import re
from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.spec.yaml_values import is_reserved

_PLAIN = re.compile(r"[A-Za-z/][\w./-]*", re.ASCII)


def _quoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {_quoted(key): _quoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_quoted(item) for item in value]
    if isinstance(value, str) and (not _PLAIN.fullmatch(value) or is_reserved(value)):
        return DoubleQuotedScalarString(value)
    return value


def as_yaml(manifests: Iterable[Manifest]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 2**30
    yaml.dump_all([_quoted(manifest) for manifest in manifests], text)
    return text.getvalue().rstrip("\n")
