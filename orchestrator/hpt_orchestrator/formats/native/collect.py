"""`collect`."""

from typing import Any, get_args

from pydantic import Field

from hpt_orchestrator.formats import stored
from hpt_orchestrator.model import patterns
from hpt_orchestrator.model.collector import Collector, Kind
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import Objective
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.spec import templates
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.fields import Block

BARE = ("hypertune", "pairs", "json")
"""The collectors that need no more than their name."""


class CollectBlock(Block):
    regex: str | None = Field(
        None,
        description="An RE2 pattern for lines. Its one group is the objective, or else named "
        "groups are metrics.",
    )
    pairs: Any = Field(
        None,
        description="Read name=value pairs; with ':', name: value; or a pattern with a group for "
        "each of the two.",
    )
    as_json: bool | None = Field(
        None, alias="json", description="Read one JSON object or Python dict from each line."
    )
    tensorboard: str | None = Field(
        None, description="Read the scalars in the event files below this folder."
    )
    hypertune: bool | None = Field(
        None, description="Read what the cloudml-hypertune package reports."
    )
    file: str | None = Field(None, description="Read this file in place of the log.")
    metrics: list[str] | None = Field(None, description="Keep only these names, and the objective.")


def read_collect(document: Document, value: Any, objective: Objective | None, space: Space) -> Any:
    """Return the key in long form."""
    if value is None:
        return None
    given = dict(enumerate(value)) if isinstance(value, list) else {None: value}
    forms = []
    for index, item in given.items():
        path: Path = ("collect",) if index is None else ("collect", index)
        if isinstance(item, str) and item not in BARE:
            raise document.error(
                path,
                f"{item!r} is no collector. Write {', '.join(BARE)}, "
                "{regex: PATTERN} or {tensorboard: FOLDER}.",
            )
        block = document.parse(CollectBlock, path, {item: True} if isinstance(item, str) else item)
        form = block.model_dump(exclude_none=True, by_alias=True)
        kinds = [kind for kind in get_args(Kind) if form.get(kind)]
        if len(kinds) != 1:
            raise document.error(path, f"needs one of {listing(get_args(Kind), 'or')}.")
        _check(document, path, block, space)
        forms.append(form)
    if objective is not None:
        collectors = [stored.collector(form) for form in forms]
        _check_objective(document, collectors, objective, isinstance(value, list))
    return forms[0] if len(forms) == 1 else forms


def _check(document: Document, path: Path, block: CollectBlock, space: Space) -> None:
    if not isinstance(block.pairs, str | bool | None):
        raise document.error((*path, "pairs"), "takes true, or a pattern with two groups, or ':'.")
    for key, pattern, compile_it in (
        ("regex", block.regex, patterns.compile_pattern),
        ("pairs", block.pairs != patterns.COLON and block.pairs, patterns.compile_pairs),
    ):
        try:
            if isinstance(pattern, str) and pattern:
                compile_it(pattern)
        except InputError as error:
            raise document.error((*path, key), str(error)) from None
    if block.file is not None and (block.hypertune or block.tensorboard):
        raise document.error(
            (*path, "file"), "goes with regex, pairs and json, which read lines. Remove it here."
        )
    for key, text in (("file", block.file), ("tensorboard", block.tensorboard)):
        if text is not None and (not text or "\0" in text or "://" in text):
            raise document.error(
                (*path, key), "must be a path on a disk. Mount a bucket to read from one."
            )
        templates.check_names(document, (*path, key), [text or ""], space)


def _check_objective(
    document: Document, collectors: list[Collector], objective: Objective, listed: bool
) -> None:
    """Refuse patterns of which none could ever give the objective."""
    for collector in collectors:
        if collector.kind != "regex" or collector.pattern is None:
            return
        groups = patterns.group_names(patterns.compile_pattern(collector.pattern))
        named = groups.keys() - {patterns.STEP}
        if not named or objective.metric in named:
            return
    if collectors:
        advice = (
            f"Name one (?P<{objective.metric}>...)."
            if objective.metric.isidentifier()
            else f"No group can be named {objective.metric}, so list a pattern with one unnamed "
            "group for it."
        )
        raise document.error(
            ("collect", 0, "regex") if listed else ("collect", "regex"),
            f"has no group for the objective. {advice}",
        )
