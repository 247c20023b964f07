"""The parts of a trial's files as messages, and back."""

import os
from typing import Any

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.model.study import ConfigFile
from hpt_orchestrator.model.trial_files import Entry, Note, Part


def message(part: Part) -> pb.ReadTrialFilesResponse:
    match part:
        case ConfigFile(name, text):
            return pb.ReadTrialFilesResponse(config=pb.TrialConfig(name=name, text=text))
        case Note(kind, text):
            valid = text.encode(errors="replace").decode()
            return pb.ReadTrialFilesResponse(note=pb.FolderNote(kind=kind, message=valid))
        case Entry():
            entry = pb.FolderEntry(
                path=os.fsencode(part.path),
                kind=part.kind,
                size=part.size,
                executable=part.executable,
                target=os.fsencode(part.target),
            )
            return pb.ReadTrialFilesResponse(entry=entry)
    return pb.ReadTrialFilesResponse(data=part)


def part_of(response: Any) -> Part:
    match response.WhichOneof("part"):
        case "config":
            return ConfigFile(response.config.name, response.config.text)
        case "note":
            return Note(response.note.kind, response.note.message)
        case "entry":
            one = response.entry
            path, target = os.fsdecode(one.path), os.fsdecode(one.target)
            return Entry(path, one.kind, one.size, one.executable, target)
    return bytes(response.data)
