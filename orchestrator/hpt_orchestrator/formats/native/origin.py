"""`confirms`: what `hpt confirm` notes in a study that it makes, so that it knows it again."""

import functools
import json
from typing import Any

from pydantic import Field

from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.fields import Block, Whole

KEY = "confirms"


class Origin(Block):
    study: str = Field(description="The study whose best points these are.")
    code: str = Field("", description="A digest of the source files, if the command saw them.")
    prefix: Whole = Field(0, description="The digits that it put before {{trial.number}}.")
    used: list[Whole] = Field([], description="The repeats that the search had run, from 0.")
    scores: list[list[float]] = Field([], description="What each point scored in the search.")


def long_form(document: Document, value: Any) -> dict[str, Any]:
    return {} if value is None else {KEY: document.parse(Origin, (KEY,), value).model_dump()}


@functools.lru_cache(maxsize=512)
def origin_of(long_form: str) -> Origin | None:
    stated = json.loads(long_form).get(KEY)
    return None if stated is None else Origin.model_construct(**stated)
