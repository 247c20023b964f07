"""Gets a folder out of a Pod as a tar stream, which must match a checksum made in the Pod."""

import contextlib
import hashlib
import io
import json
import secrets
import tarfile
from collections.abc import Iterable, Iterator
from typing import Any

from hpt_orchestrator.backends.folder_reader import Parts, linked_folder
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, Channels
from hpt_orchestrator.model.errors import NotFoundError
from hpt_orchestrator.model.nested_data import dig
from hpt_orchestrator.model.trial_files import PIECE_BYTES, Entry, Part

_SILENCE_SECONDS = 120.0
_LONGEST_COMPLAINT = 1000
# Any user may write in /dev/shm, also in a container whose root is read-only.
IDLE = ("sh", "-c", "sleep 120; while rm /dev/shm/alive; do sleep 120; done")
"""Keeps the Pod while hpt shows signs of life. If hpt is killed, tar may block for ever."""
# Output that is still on its way when a command ends may be cut off. So this one ends with a
# mark, and then waits for us to hang up.
_SEND = """\
fail() { printf '%s' "$1" >&2; exit 1; }
if [ -L "$1" ]; then fail "link:$(readlink "$1")"; fi
if [ ! -e "$1" ] && [ -x "${1%/*}" -o ! -e "${1%/*}" ]; then fail missing:; fi
for tool in tar tee mkfifo sha256sum; do
  command -v $tool >/dev/null || fail "The image lacks $tool"
done
cd "$1" && mkfifo /dev/shm/pipe || exit
exec 3<&0
while read -r line; do : >/dev/shm/alive; done <&3 >/dev/null 2>&1 &
sha256sum </dev/shm/pipe >/dev/shm/sum &
{ tar -cf - . && : >/dev/shm/whole; } | tee /dev/shm/pipe || exit
wait $! && [ -e /dev/shm/whole ] || exit
read -r sum rest </dev/shm/sum
printf '%s%s' "$2" "$sum"
wait
"""


def read(api: Api, pod: str, container: str, folder: str) -> Parts:
    mark = secrets.token_hex(16)
    command = ["sh", "-c", _SEND, "hpt", folder, mark]
    with contextlib.closing(api.execute(pod, container, command, _SILENCE_SECONDS)) as channels:
        yield from unpack(channels, mark, folder)


def unpack(frames: Iterable[tuple[int, bytes]], mark: str, folder: str) -> Iterator[Part]:
    """It raises at the end if what it has yielded is not what the Pod read."""
    stream = io.BufferedReader(_Pieces(_verified(frames, mark.encode(), folder)), PIECE_BYTES)
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=PIECE_BYTES) as archive:
            for member in archive:
                if member.name == ".":
                    continue
                yield _entry(member)
                if member.isreg() and (file := archive.extractfile(member)):
                    while piece := file.read(PIECE_BYTES):
                        yield piece
    except tarfile.TarError as error:
        raise ApiError(0, f"The archive is damaged: {error}") from None
    while stream.read(PIECE_BYTES):  # The checksum comes after tar's padding.
        pass


def _entry(member: tarfile.TarInfo) -> Entry:
    path, executable = member.name.removeprefix("./"), bool(member.mode & 0o100)
    if member.isdir():
        return Entry(path, "folder")
    if member.isreg():
        return Entry(path, "file", member.size, executable)
    if member.issym():
        return Entry(path, "link", target=member.linkname)
    if member.islnk():
        return Entry(path, "copy", executable=executable, target=member.linkname.removeprefix("./"))
    return Entry(path, "special")


def _verified(frames: Iterable[tuple[int, bytes]], mark: bytes, folder: str) -> Iterator[bytes]:
    digest, held, complaint, ending = hashlib.sha256(), b"", b"", b""
    length = len(mark) + 2 * digest.digest_size
    for channel, data in frames:
        if channel == Channels.ERRORS:
            complaint = (complaint + data)[:_LONGEST_COMPLAINT]
        elif channel == Channels.STATUS:
            ending = data
        elif channel == Channels.OUT:
            data = held + data
            data, held = data[:-length], data[-length:]
            digest.update(data)
            yield data
            if held.startswith(mark) and len(held) == length:
                if held[len(mark) :] != digest.hexdigest().encode():
                    raise ApiError(0, "What arrived does not match its checksum. Try again")
                return
    said = complaint.decode(errors="replace").strip()
    if said == "missing:":
        raise NotFoundError(f"{folder} is no longer on its volume.")
    if said.startswith("link:"):
        raise linked_folder(folder, said.removeprefix("link:"))
    with contextlib.suppress(ValueError):
        said = said or dig(json.loads(ending), "message")
    raise ApiError(0, f"The Pod did not send all of it: {said or 'it hung up'}")


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = filter(None, pieces), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._pieces, b"")
        taken, self._rest = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(taken)] = taken
        return len(taken)
