"""The parts in which a trial's config and checkpoint folder travel, whatever they are read from."""

from dataclasses import dataclass
from typing import Literal

from hpt_orchestrator.model.study import ConfigFile

PIECE_BYTES = 1 << 20


@dataclass(frozen=True)
class Entry:
    """Something in the checkpoint folder. A file's bytes follow it."""

    path: str
    """From the checkpoint folder, with slashes. Its parent came before it."""
    kind: Literal["folder", "file", "link", "copy", "special"]
    """A copy has the bytes of an earlier file. A special file is a pipe, a socket or a device."""
    size: int = 0
    executable: bool = False
    target: str = ""
    """What a link holds, or the path of the file that a copy repeats."""


@dataclass(frozen=True)
class Note:
    kind: Literal["waiting", "warning", "absent", "lost"]
    """No entry follows the last two. Absent: the study keeps no folders. Lost: it does."""
    message: str


Part = ConfigFile | Entry | bytes | Note
