"""`collect`."""

from typing import Any, get_args

from pydantic import Field

from hpt_orchestrator.formats.document import Document, Path
from hpt_orchestrator.formats.native.fields import Block
from hpt_orchestrator.model import patterns
from hpt_orchestrator.model.collecting import Collector, Kind
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Objective
from hpt_orchestrator.model.wording import listing


class CollectBlock(Block):
    regex: str | None = None
    pairs: Any = None
    as_json: bool | None = Field(None, alias="json")
    tensorboard: str | None = None
    hypertune: bool | None = None
    file: str | None = None
    metrics: list[str] | None = None


def read_collect(
    document: Document, value: Any, objective: Objective | None
) -> tuple[tuple[Collector, ...], Any]:
    """Return the collectors, and the key in long form."""
    if value is None:
        return (), None
    given = dict(enumerate(value)) if isinstance(value, list) else {None: value}
    collectors, forms = [], []
    for index, item in given.items():
        path: Path = ("collect",) if index is None else ("collect", index)
        block = document.parse(CollectBlock, path, {item: True} if isinstance(item, str) else item)
        form = block.model_dump(exclude_none=True, by_alias=True)
        kinds = [kind for kind in get_args(Kind) if form.get(kind)]
        if len(kinds) != 1:
            raise document.error(path, f"needs one of {listing(get_args(Kind), 'or')}.")
        if block.regex:
            _check_regex(document, (*path, "regex"), block.regex, objective)
        pattern = block.regex or (block.pairs if isinstance(block.pairs, str) else None)
        where = block.tensorboard or block.file
        collectors.append(Collector(kinds[0], pattern, where, tuple(block.metrics or ())))
        forms.append(form)
    return tuple(collectors), forms[0] if len(forms) == 1 else forms


def _check_regex(document: Document, path: Path, regex: str, objective: Objective | None) -> None:
    try:
        named = patterns.group_names(patterns.compile_pattern(regex)).keys() - {patterns.STEP}
    except InputError as error:
        raise document.error(path, str(error)) from None
    if named and objective is not None and objective.metric not in named:
        raise document.error(
            path, f"has no group for the objective. Name one (?P<{objective.metric}>...)."
        )
