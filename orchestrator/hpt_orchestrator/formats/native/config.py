"""`config`: the script's own file. Only the user's machine opens it, and the study has its text."""

import os
from pathlib import Path as File
from typing import Any

from pydantic import Field

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import ConfigFile
from hpt_orchestrator.model.wording import size
from hpt_orchestrator.spec import config_tree, yaml_loader
from hpt_orchestrator.spec.document import Document, shown
from hpt_orchestrator.spec.fields import Block

MAX_BYTES = 128 << 10
KEY = ("config",)
_OTHER_FORMATS = (".toml", ".ini", ".py", ".gin", ".jsonnet", ".xml")


class ConfigBlock(Block):
    name: str = Field(description="What each trial's copy is called, such as base.yaml.")
    text: str = Field(description="The file itself.")


def read_config(document: Document, value: Any, folder: str | None) -> ConfigFile | None:
    """`folder` is None where a study may name no file."""
    if value is None:
        return None
    if isinstance(value, dict):
        if value.keys().isdisjoint(ConfigBlock.model_fields):
            raise document.error(KEY, "must name a YAML or JSON file, as in config: base.yaml.")
        block = document.parse(ConfigBlock, KEY, value)
        config = ConfigFile(block.name, block.text)
    else:
        config = _read_file(document, document.text(KEY, value), folder)
    name = config.name
    if (
        "/" in name
        or name[:2] in ("", ".", "..")
        or not name.isprintable()
        or len(name.encode()) > 255
    ):
        raise document.error((*KEY, "name"), f"must be a file's name, but it is {shown(name)}.")
    if name.lower().endswith(_OTHER_FORMATS):
        raise document.error(KEY, f"{name} is not YAML or JSON. Pass the values as {{{{args}}}}.")
    try:
        _check_size(document, name, len(config.text.encode()))
    except UnicodeError:
        raise document.error((*KEY, "text"), "holds half of a surrogate pair.") from None
    try:
        config_tree.parse(config)
    except InputError as error:
        raise document.error(KEY, str(error)) from None
    return config


def _read_file(document: Document, stated: str, folder: str | None) -> ConfigFile:
    if folder is None:
        raise document.error(
            KEY, "cannot name a file here. Give the file itself, as {name: base.yaml, text: ...}."
        )
    file = File(folder, os.path.expanduser(stated))
    if not os.path.isfile(file):
        raise document.error(KEY, f"there is no file {file}. Paths start from the study file.")
    _check_size(document, file.name, file.stat().st_size)
    return ConfigFile(file.name, yaml_loader.read_text(file, document.notes))


def _check_size(document: Document, name: str, length: int) -> None:
    if length > MAX_BYTES:
        raise document.error(
            KEY,
            f"{name} is larger than {size(MAX_BYTES)}, the limit. Move its data to another file.",
        )
