"""Checks the placeholders of a study before anything starts."""

import re
from collections.abc import Iterable, Mapping

from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import Command
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import Document, Path

MAX_PLACEHOLDERS = 1000
_DECORATED = re.compile(rf"\{{\{{ *({placeholders.NAME}) *[:!|][^{{}}]{{0,40}}\}}\}}")


def check_size(document: Document, path: Path, texts: Iterable[str]) -> None:
    if len(placeholders.names_in(texts)) > MAX_PLACEHOLDERS:
        raise document.error(
            path, f"holds more than {MAX_PLACEHOLDERS:,} placeholders. Use {{{{args}}}}."
        )


def check_names(document: Document, path: Path, texts: Iterable[str], space: Space) -> None:
    known = (*space.names, *placeholders.BUILT_IN)
    texts = list(texts)
    check_size(document, path, texts)
    for found in (found for text in texts for found in _DECORATED.finditer(text)):
        if found[1] in known:
            raise document.error(
                path,
                f"{found[0]} cannot take a format or a filter. Use {{{{{found[1]}}}}}.",
            )
    for name in placeholders.names_in(texts):
        if name not in known:
            raise document.error(
                path, f"{{{{{name}}}}} is not a parameter.{did_you_mean(name, known)}"
            )


def check_env(document: Document, path: Path, env: Mapping[str, str], space: Space) -> None:
    check_size(document, path, env.values())
    for variable, text in env.items():
        check_names(document, (*path, variable), [text], space)


def check_command(document: Document, path: Path, command: Command, space: Space) -> list[str]:
    """Raise if the command cannot be filled in; return warnings."""
    texts = [command] if isinstance(command, str) else command
    check_names(document, path, texts, space)
    values = placeholders.Values({})
    try:
        values.in_script(command) if isinstance(command, str) else values.in_arguments(command)
    except InputError as error:
        raise document.error(path, str(error)) from None
    return [
        document.describe(
            path,
            f"{{{{{name}}}}} is empty in trials that have no {name}. {{{{args}}}} leaves it out.",
        )
        for name in dict.fromkeys(placeholders.names_in(texts))
        if name in space.names and space.is_optional(name)
    ]
