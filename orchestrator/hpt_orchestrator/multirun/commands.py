"""The command that runs one job: the line that the user typed, without its sweep."""

import os
import re
from collections.abc import Collection, Sequence

from hpt.hydra import OVERRIDES
from hpt_orchestrator.model.errors import InputError

_NOT_FOR_JOBS = re.compile(
    r"hydra\.(mode|sweeper|launcher\.(metric|direction|repeats|collect|study|study_name"
    r"|revise|detach|dry_run|listen|advertise|array_parallelism))\b"
)
_NOT_FOR_IMAGES = re.compile(r"hydra[./](mode|sweeper|launcher)\b")
_PYTHON_FLAGS_WITH_VALUE = ("-W", "-X", "--check-hash-based-pycs")


def job_command(
    typed: Sequence[str],
    python: str | None,
    task_overrides: Collection[str],
    hydra_overrides: Sequence[str],
    words: Sequence[str],
) -> list[str]:
    """`typed` is what followed `python`. With no `python`, the job runs away from our files."""
    program = _program(typed)
    rest = typed[len(program) :]
    if python is None and os.path.isabs(program[-1]):
        program[-1] = os.path.relpath(program[-1])
    if python is None and not program[-1].endswith(".py") and "-m" not in program:
        program = [os.path.basename(program[-1])]  # An installed command, on the image's PATH.
    else:
        program.insert(0, python or "python")
    overrides = {*task_overrides, *hydra_overrides}
    flags = [word for word in rest if word not in overrides and not _is_multirun(word)]
    # The app may read its launcher's settings, as in ${hydra:launcher.nodes}. But an image may
    # hold only the SDK, and then has no such launcher.
    unwanted = _NOT_FOR_JOBS if python else _NOT_FOR_IMAGES
    kept = [line for line in hydra_overrides if not unwanted.match(line.lstrip("+~"))]
    return [*program, *flags, *words, *kept, *OVERRIDES]


def _program(typed: Sequence[str]) -> list[str]:
    """Return Python's own flags, and the script or module."""
    for at, word in enumerate(typed):
        if word in ("-", "-c"):
            break
        is_value = at > 0 and typed[at - 1] in _PYTHON_FLAGS_WITH_VALUE
        if not (word.startswith("-") or is_value):
            return list(typed[: at + 1])
    raise InputError("Each job runs this command again, so start it as a script or with python -m.")


def _is_multirun(word: str) -> bool:
    return word == "-m" or (len(word) > 2 and "--multirun".startswith(word))
