"""`warm_start`: where earlier results are. Only the user's own machine opens these."""

from typing import Any

from hpt_orchestrator.spec.document import Document


def read_sources(document: Document, stated: Any) -> list[str]:
    if not isinstance(stated, list):
        return [] if stated is None else [document.text(("warm_start",), stated)]
    return [document.text(("warm_start", index), one) for index, one in enumerate(stated)]
