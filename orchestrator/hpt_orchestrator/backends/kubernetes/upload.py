"""`upload`: the archive reaches a Pod in ConfigMaps, and is unpacked there into an emptyDir."""

import base64
import posixpath

from hpt_orchestrator.backends.interface import JobUpload
from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.manifests import literal
from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.model.upload import SDK, WORK

PACKED = "/hpt/archive"
UNPACKED = "/hpt/upload"
SDK_FOLDER = f"{UNPACKED}/{SDK}"
_PART_BYTES = 1_000_000  # A ConfigMap holds 1 MiB.
_KEY = "part"
# It unpacks over what is there, so a container that restarts has the frozen files again. Nothing
# is removed first, since a volume of the user's may be mounted below the working folder.
_UNPACK = (
    f"cat {PACKED}/* | if command -v tar >/dev/null && command -v gzip >/dev/null; "
    f"then tar -xozf - -C {UNPACKED}; else python3 -W ignore -c 'import sys, tarfile; "
    'tar = tarfile.open(fileobj=sys.stdin.buffer, mode="r|gz"); '
    f'tar.extraction_filter = lambda member, _: member; tar.extractall("{UNPACKED}")\'; fi || '
    "{ echo 'Error: hpt cannot unpack the upload. The image needs tar and gzip, or python3.' >&2; "
    "exit 1; }"
)
# The SDK comes after the image's own PYTHONPATH, but before its installed packages.
_ENTER = (
    f'cd "$1" || exit; shift; export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}{SDK_FOLDER}"; '
    'exec "$@"'
)


def workdir(inside: str | None) -> str:
    return posixpath.normpath(posixpath.join(UNPACKED, WORK, inside or ""))


def wrap(command: list[str], folder: str) -> list[str]:
    return ["/bin/sh", "-c", literal(f"{_UNPACK}; {_ENTER}"), "hpt", literal(folder), *command]


def unpack_command() -> list[str]:
    """For an init container, where there is no command to wrap."""
    return ["/bin/sh", "-c", literal(_UNPACK)]


def _names(slug: str, upload: JobUpload) -> list[str]:
    parts = range(-(-upload.size // _PART_BYTES))
    return [f"{slug}-upload-{upload.digest}-{number}" for number in parts]


def volume_source(slug: str, upload: JobUpload) -> Manifest:
    sources = [
        {"configMap": {"name": name, "items": [{"key": _KEY, "path": f"{number:03}"}]}}
        for number, name in enumerate(_names(slug, upload))
    ]
    return {"projected": {"sources": sources}}


def config_maps(slug: str, upload: JobUpload) -> list[Manifest]:
    """Return them without their data, which is read only for one that the cluster lacks."""
    return [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": name,
                "labels": {labels.STUDY: slug, labels.UPLOAD: upload.digest},
                "annotations": {
                    labels.HOLDS: f"Part {number} of an upload of {upload.size} bytes. "
                    "A dry run leaves its binaryData out."
                },
            },
            "immutable": True,
        }
        for number, name in enumerate(_names(slug, upload))
    ]


def with_data(config_map: Manifest, number: int, archive: bytes) -> Manifest:
    part = archive[number * _PART_BYTES : (number + 1) * _PART_BYTES]
    return {**config_map, "binaryData": {_KEY: base64.b64encode(part).decode()}}
