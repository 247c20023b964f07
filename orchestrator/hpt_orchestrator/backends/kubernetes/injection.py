"""`inject_sdk`: puts the SDK in a container through a ConfigMap."""

import functools

from hpt_orchestrator.backends.kubernetes.manifests import literal
from hpt_orchestrator.backends.sdk_files import sdk_files
from hpt_orchestrator.model.nested_data import Manifest

FOLDER = "/hpt/sdk"
# A variable in the manifest would replace the image's own PYTHONPATH. A shell can add to it, and
# adding last lets an image that has the SDK use its own.
_WRAPPER = f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}{FOLDER}"; exec "$@"'


@functools.cache
def _sources() -> dict[str, str]:
    return {name: file.read_text("utf-8") for name, file in sdk_files().items()}


def _key(path: str) -> str:
    return path.replace("/", ".")


def config_map(name: str) -> Manifest:
    data = {_key(path): text for path, text in _sources().items()}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def volume_source(name: str) -> Manifest:
    return {"configMap": {"name": name, "items": [{"key": _key(p), "path": p} for p in _sources()]}}


def wrap(command: list[str]) -> list[str]:
    return ["/bin/sh", "-c", literal(_WRAPPER), "hpt", *command]
