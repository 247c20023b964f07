"""Where a study was read from, as a message and back. A service keeps it and never opens it."""

import json
from typing import Any

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Source


def file_of(source: Source | None) -> pb.StudyFile | None:
    if source is None:
        return None
    return pb.StudyFile(
        path=source.file.encode(errors="replace").decode(),
        overrides_json=json.dumps(source.overrides),
        names_itself=source.names_itself,
    )


def source_of(message: Any) -> Source | None:
    """`message` is one with a `file`."""
    if not message.HasField("file"):
        return None
    try:
        overrides = dict(json.loads(message.file.overrides_json or "{}"))
    except (TypeError, ValueError):
        raise InputError("file.overrides_json: must be a JSON object.") from None
    return Source(message.file.path, overrides, message.file.names_itself)
