"""The `slurm` block."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import Field, TypeAdapter, ValidationError

from hpt_orchestrator.backends.settings import BackendBlock, Form, Reading, Settings
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec import templates
from hpt_orchestrator.spec.document import Document, Path, shown
from hpt_orchestrator.spec.fields import Timeout
from hpt_orchestrator.spec.shapes import SCALAR, WORDS, Schema, list_of

KEY = ("slurm",)
_TEXTS = ("gres", "account", "qos", "constraint")
_SLURM_TIME = r"\d{1,6}-\d{1,3}(:\d\d?){0,2}|\d{1,6}:\d\d?:\d\d?|UNLIMITED|INFINITE"
_LOGS = "hpt keeps each trial's output, and `hpt logs` shows it. Remove it."
_OURS = {
    **{key: f"has a key of its own. Move it to slurm.{key}." for key in ("partition", "time")},
    **{key: f"has a key of its own. Move it to slurm.{key}." for key in _TEXTS},
    **dict.fromkeys(("output", "error", "open-mode"), _LOGS),
    **dict.fromkeys(
        ("wrap", "wait", "parsable", "test-only", "quiet", "help", "usage", "version"),
        "would keep hpt from following the job. Remove it.",
    ),
    "job-name": "hpt finds a job by its name, which starts with the study's. Remove it.",
    "array": "each trial is a job of its own. Set `parallel` instead.",
    "chdir": "Set the study's `workdir` instead.",
}
_CLUSTER_OPTIONS = ("clusters", "cluster")  # sbatch takes both.


class SlurmBlock(BackendBlock):
    summary = "Settings for trials on Slurm."
    shapes: ClassVar[dict[str, Schema]] = {
        **dict.fromkeys(("partition", *_TEXTS, "setup"), WORDS),
        "time": {"type": "string"},
        "srun_args": list_of(SCALAR),
        "resume_on_timeout": {"type": ["boolean", "integer"], "minimum": 0},
    }
    called_elsewhere: ClassVar[dict[str, str]] = {
        **BackendBlock.called_elsewhere,
        **dict.fromkeys(("cpus", "cpus_per_task", "cpus-per-task"), "resources: {cpus: ...}"),
        **dict.fromkeys(("mem", "mem_gb", "memory"), "resources: {memory: ...}"),
        **dict.fromkeys(("gpus_per_node", "gpus-per-node"), "resources: {gpus: ...}"),
        **{
            key: f"options: {{{key}: ...}}"
            for key in ("exclude", "exclusive", "nodelist", "reservation", "comment", "signal")
        },
        "nodes": "resources: {nodes: ...}",
        "timeout_min": "time",
        "additional_parameters": "options",
        "max_num_timeout": "resume_on_timeout",
        "array_parallelism": "parallel",
    }

    partition: Any = Field(None, description="One partition, or several.")
    time: Any = Field(None, description="Each job's time limit, such as 30m or 1-12:00:00.")
    gres: Any = Field(None, description="sbatch's --gres, such as gpu:1.")
    account: Any = Field(None, description="sbatch's --account.")
    qos: Any = Field(None, description="sbatch's --qos.")
    constraint: Any = Field(None, description="sbatch's --constraint.")
    options: dict[str, Any] | None = Field(
        None, description="Other long options of sbatch, with no dashes in front."
    )
    setup: Any = Field(
        None, description="Shell lines that run before the command, such as module load cuda."
    )
    srun_args: list[Any] | None = Field(None, description="Further arguments for srun.")
    resume_on_timeout: Any = Field(
        None, description="How often a trial that meets the time limit is submitted again, or true."
    )

    def long_form(self, reading: Reading) -> Form:
        document, space = reading.document, reading.space

        def texts(key: str) -> tuple[str, ...]:
            given = getattr(self, key)
            if not isinstance(given, list):
                return () if given is None else (_text(document, (*KEY, key), given, space),)
            return tuple(
                _text(document, (*KEY, key, at), one, space) for at, one in enumerate(given)
            )

        partitions = (name.strip() for text in texts("partition") for name in text.split(","))
        stated: dict[str, Any] = {
            "partition": ",".join(filter(None, partitions)),
            "time": _time(document, self.time),
            **{key: ("&" if key == "constraint" else ",").join(texts(key)) for key in _TEXTS},
            "options": _options(document, self.options or {}, space),
            "setup": texts("setup"),
            "srun_args": texts("srun_args"),
            "resume_on_timeout": _resumptions(document, self.resume_on_timeout),
        }
        if stated["setup"]:
            templates.check_command(document, (*KEY, "setup"), "\n".join(stated["setup"]), space)
        stated = {key: value for key, value in stated.items() if value}
        return {**self.overrides(reading), **stated}


@dataclass(frozen=True)
class SlurmSettings(Settings):
    """docs/slurm.md explains each of these."""

    block = SlurmBlock

    partition: str | None = None
    """Several are joined by commas."""
    time: str | None = None
    """As sbatch takes it."""
    gres: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    options: Mapping[str, str | bool] = field(default_factory=dict)
    """Other long options of sbatch. True stands for one that takes no value."""
    setup: tuple[str, ...] = ()
    srun_args: tuple[str, ...] = ()
    resume_on_timeout: int | bool = 0
    """How many times. True means as long as the trial keeps saving checkpoints."""

    @property
    def cluster(self) -> str | None:
        return next((str(self.options[k]) for k in _CLUSTER_OPTIONS if k in self.options), None)

    @property
    def site(self) -> tuple[str | None, ...]:
        return (self.cluster,)

    def check_runnable(self, document: Document, resources: Resources) -> None:
        for key in self.options.keys() & _CLUSTER_OPTIONS:
            name = self.options[key]
            if name in (True, "all") or name != self.cluster or re.search("[,{]", str(name)):
                raise document.error(
                    (*KEY, "options", key),
                    "must name one cluster, since job ids mean something only within one.",
                )
        if "nodes" in self.options and resources.nodes:
            raise document.error(
                (*KEY, "options", "nodes"), "is also in resources. Keep one of them."
            )
        if re.search(r"(^|,)gpu(:[^,]*)?:\d*\.\d+(,|$)", self.gres or ""):
            raise document.error(
                (*KEY, "gres"),
                "Slurm shares a GPU only as shards. Remove this and set resources: {gpus: 0.5}, "
                "or ask for shard:N.",
            )


def _text(document: Document, path: Path, value: Any, space: Space) -> str:
    text = document.text(path, value)
    templates.check_names(document, path, [text], space)
    return text


def _time(document: Document, value: Any) -> str | None:
    if value is None:
        return None
    path = (*KEY, "time")
    text = document.text(path, value).strip()
    if re.fullmatch(_SLURM_TIME, text, re.IGNORECASE | re.ASCII):
        return text
    if re.fullmatch(r"[\d.]+", text):
        raise document.error(
            path,
            f"needs a unit: to Slurm {text} is minutes, and elsewhere in a study it is seconds. "
            f"Try {text}m.",
        )
    if pair := re.fullmatch(r"(\d+):(\d\d?)", text):
        raise document.error(
            path,
            f"{text} is minutes and seconds to Slurm, which is seldom meant. "
            f"Write {pair[1]}h{pair[2]}m or {pair[1]}m{pair[2]}s.",
        )
    try:
        minutes = math.ceil(TypeAdapter(Timeout).validate_python(text) / 60)
    except ValidationError:
        raise document.error(
            path,
            f"must be a duration such as 30m, or Slurm's 1-12:00:00, but it is {shown(value)}.",
        ) from None
    return f"{minutes // 60}:{minutes % 60:02}:00"


def _options(document: Document, given: dict[str, Any], space: Space) -> dict[str, str | bool]:
    options: dict[str, str | bool] = {}
    for key, value in given.items():
        path, name = (*KEY, "options", key), key.replace("_", "-")
        if not re.fullmatch(r"[a-z][a-z0-9-]+", name):
            raise document.error(
                path, "must be a long option of sbatch with no dashes in front, such as mail-type."
            )
        if name in _OURS:
            raise document.error(path, _OURS[name])
        if value is not False and value is not None:
            options[name] = value is True or _text(document, path, value, space)
    return options


def _resumptions(document: Document, value: Any) -> int | bool:
    if value is None or (isinstance(value, int) and value >= 0):
        return value or 0
    raise document.error(
        (*KEY, "resume_on_timeout"),
        f"must be a number of times, or true, but it is {shown(value)}.",
    )
