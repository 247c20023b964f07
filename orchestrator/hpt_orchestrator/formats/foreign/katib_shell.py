"""Katib joins a command's words and gives them to sh, and some files rely on that.

Others hold arguments that a shell would spoil. So the words are joined only if they can mean
nothing else.
"""

import os
import re
from collections.abc import Sequence

from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.nested_data import Manifest, dig

COLLECTORS = ("StdOut", "File", "TensorFlowEvent")
"""With any other, Katib leaves the command alone."""

_OPERATOR = re.compile(r"\||;|[12]?>>?")
_FLAG_AND_VALUE = re.compile(r"--?\w[\w.-]* \S")
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
_PLAIN = re.compile(r"(?:[\w@%+=:,./-]|\{\{[^{}]*\}\})+")
_ALWAYS_SET = (
    "HOME PWD HOSTNAME KATIB_TRIAL_NAME RANK WORLD_SIZE MASTER_ADDR MASTER_PORT "
    "PET_NNODES PET_NPROC_PER_NODE PET_NODE_RANK PET_MASTER_ADDR PET_MASTER_PORT"
)


def put_shell(study: Translation, job: Entry, container: Manifest) -> None:
    words = [*(container.get("command") or ()), *(container.get("args") or ())]
    if not container.get("command") or not all(isinstance(word, str) for word in words):
        return
    if words[:2] in (["sh", "-c"], ["bash", "-c"]):
        # Katib keeps this shell. Unjoined, further words would only be the script's $0, $1...
        if len(words) > 3 and not re.search(r"\$\{?[\d@*]", words[2]):
            _join(container, words[0], words[2:])
    elif os.path.basename(words[0]) in ("sh", "bash") and re.match(r"-\w*c", "".join(words[1:2])):
        return
    elif _is_shell_text(words) or _uses_variables(words, container):
        _join(container, "sh", words)
    elif doubtful := [w for w in words if _VARIABLE.search(w) or _FLAG_AND_VALUE.match(w)]:
        study.note(
            job,
            f"{doubtful[0]!r} is passed as it stands, where Katib would give it to a shell. "
            "For that, write the command as one text after sh, -c.",
        )


def _join(container: Manifest, shell: str, words: Sequence[str]) -> None:
    container["command"] = [shell, "-c", " ".join(words)]
    container.pop("args", None)


def _is_shell_text(words: Sequence[str]) -> bool:
    if " " in words[0] and not os.path.isfile(words[0]):
        return True
    for before, word, after in zip(words, words[1:], [*words[2:], "-"], strict=False):
        # What follows an option may be its value, as in --sep "|" or --extra "--fast 1".
        may_be_value = re.fullmatch(r"-[\w.-]+", before)
        if (
            word in ("&&", "||", "2>&1")
            or (_OPERATOR.fullmatch(word) and not after.startswith("-"))
            or (_FLAG_AND_VALUE.match(word) and not may_be_value)
        ):
            return True
    return False


def _uses_variables(words: Sequence[str], container: Manifest) -> bool:
    """Return whether a shell would fill in variables that the Pod has, and change nothing else."""
    known = {*_ALWAYS_SET.split(), *(str(dig(one, "name")) for one in container.get("env") or ())}
    named = {found[1] or found[2] for word in words for found in _VARIABLE.finditer(word)}
    is_plain = all(_PLAIN.fullmatch(_VARIABLE.sub("_", word)) for word in words)
    return bool(named) and named <= known and is_plain
