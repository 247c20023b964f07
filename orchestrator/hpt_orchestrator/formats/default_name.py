"""The default name of a study that has no file: its program, and a digest of what it tries."""

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any

# The other keys say how much to run and with what, and a study may be resumed with other ones.
# Adding a key would rename stored studies. So another `config` resumes too, with a warning.
_DEFINING = (
    "command",
    "env",
    "workdir",
    "parameters",
    "points",
    "require",
    "repeats",
    "objective",
    "collect",
    "seed",
    "sampler",
    "pruner",
    "backend",
)


def digest(data: Mapping[str, Any], *more: Any) -> str:
    defining = {key: data[key] for key in _DEFINING if data.get(key) is not None}
    text = json.dumps([defining, *more], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def default_name(data: Mapping[str, Any]) -> str:
    """The same command line gets the same name, and so resumes. Another gets its own."""
    command = data.get("command") or ""
    words = " ".join(map(str, command) if isinstance(command, list) else [str(command)]).split()
    scripts = [word for word in words if re.fullmatch(r"[^=]+\.(py|sh|R|jl)", word)]
    modules = [words[at + 1] for at, word in enumerate(words[:-1]) if word == "-m"]
    program = posixpath.splitext(scripts[0])[0] if scripts else [*modules, *words, ""][0]
    stem = re.sub(r"[^\w.-]", "", posixpath.basename(program)).lstrip("-")[:40]
    return f"{stem or 'study'}-{digest(data)}"
