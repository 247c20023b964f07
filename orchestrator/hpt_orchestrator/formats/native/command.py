"""`command` and `resume_args`."""

import re
import shlex
from typing import Any

from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import Command
from hpt_orchestrator.spec import templates
from hpt_orchestrator.spec.document import Document


def read_command(document: Document, value: Any) -> Command:
    if not value or (isinstance(value, str) and value.isspace()):
        raise document.error(
            ("command",),
            "is missing. Add one, such as `command: python train.py {{args}}`, "
            "or give it after -- on the command line.",
        )
    if isinstance(value, list):
        return tuple(document.text(("command", at), item) for at, item in enumerate(value))
    return document.text(("command",), value)


def read_resume_args(
    document: Document, value: Any, space: Space, in_template: bool
) -> tuple[str, ...]:
    path = ("resume_args",)
    if not value:
        return ()
    if in_template:
        raise document.error(path, "is added to `command`. State the command in the study.")
    if isinstance(value, list):
        words = tuple(document.text((*path, at), item) for at, item in enumerate(value))
    else:
        text = re.sub(r"\{\{\s*(\S+?)\s*\}\}", r"{{\1}}", document.text(path, value))
        try:
            words = tuple(shlex.split(text))
        except ValueError:
            raise document.error(path, "has a quote that is not closed. Close it.") from None
    templates.check_command(document, path, words, space)
    return words
