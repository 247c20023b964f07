"""Says which tool's file a study nearly is. The native reader would only offer a key of ours."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

from hpt_orchestrator.formats import annotated
from hpt_orchestrator.formats.foreign.entry import Entry, folded
from hpt_orchestrator.formats.foreign.wandb import NATIVE_ONLY, recognises
from hpt_orchestrator.formats.native.reader import study_block
from hpt_orchestrator.model.nested_data import dig
from hpt_orchestrator.model.wording import listing, nearest

_KATIB = "a Katib Experiment"
_KATIB_START = {"apiVersion": "kubeflow.org/v1beta1", "kind": "Experiment"}
_ANNOTATIONS = (annotated.NATIVE, annotated.ZENITH)


@dataclass(frozen=True)
class _Format:
    name: str
    marks: str
    """The top-level keys by which it is recognised."""
    signs: str
    """Keys that it has at any depth, and that a native study has not."""
    advice: str


_FORMATS = (
    _Format(
        _KATIB,
        "",
        "trialTemplate trialParameters feasibleSpace parameterType objectiveMetricName "
        "algorithmName metricsCollectorSpec",
        "Put these keys under spec, below apiVersion: kubeflow.org/v1beta1 and kind: Experiment.",
    ),
    _Format(
        "a Vertex AI tuning job",
        "studySpec",
        "studySpec trialJobSpec workerPoolSpecs parameterId metricId doubleValueSpec "
        "integerValueSpec categoricalValueSpec discreteValueSpec",
        "Its metrics and parameters belong under a top-level studySpec.",
    ),
    _Format(
        "a Cloud ML Engine job",
        "trainingInput hyperparameters params",
        "trainingInput hyperparameters hyperparameterMetricTag maxParallelTrials scaleTier "
        "parameterName categoricalValues discreteValues",
        "Its params belong under trainingInput.hyperparameters, each with a parameterName.",
    ),
    _Format(
        "a ZenithTune config",
        "",
        "variables target_env custom_patches selector n_trials",
        f"It belongs in the {annotated.ZENITH} annotation of a PyTorchJob. Give hpt that job.",
    ),
    _Format(
        "a Hydra config",
        "",
        "hydra defaults sweeper launcher",
        "Run the app itself, with --multirun and hpt's Hydra plugin.",
    ),
)


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from map(folded, value)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys(item)


def _signs(value: Any, known: _Format) -> int:
    return len(set(_keys(value)).intersection(folded(known.signs).split()))


def _misspelt(entry: Entry, key: str) -> Entry | None:
    """Return the entry that was probably meant to have this key."""
    near = None if key in entry.value else nearest(key, entry.value, cutoff=0.75)
    return None if near is None else Entry(entry.document, (*entry.path, near), entry.value[near])


def check_study(root: Entry) -> None:
    """Raise if a file that no reader recognises is nearly another tool's."""
    strange = root.value.keys() - study_block().model_fields.keys()
    # No other tool has our placeholders in a top-level command.
    if not strange or "{{" in str(root.value.get("command")):
        return
    # Under our own keys, users choose the names. Only `parameters` as a list is never ours.
    theirs = {key: root.value[key] for key in strange}
    if isinstance(root.value.get("parameters"), list):
        theirs["parameters"] = root.value["parameters"]
    known = max(_FORMATS, key=lambda one: _signs(theirs, one))
    if known.name == _KATIB and "spec" in map(folded, strange):
        check_object(root)
    if _signs(theirs, known) >= 2:
        for mark in known.marks.split():
            if (slip := _misspelt(root, mark)) is not None and slip.key in strange:
                raise slip.error(f"this looks like {known.name}. Did you mean {mark}?")
        raise root.error(f"this looks like {known.name}, but is not quite one. {known.advice}")
    if _signs(theirs, known):
        for mark in known.marks.split()[:1]:
            if mark in strange:
                raise root[mark].error(f"is empty, in what looks like {known.name}. {known.advice}")
    if {"apiversion", "kind", "metadata", "spec"} & set(map(folded, strange)) - {"metadata"}:
        check_object(root)
    _check_nested_sweep(root, strange)
    _check_sweep(root, strange)


def check_object(root: Entry) -> None:
    """Raise if this is nearly a Katib Experiment, or nearly a job that is annotated for tuning."""
    is_katib = _signs(root.value, _FORMATS[0]) >= 2
    name = _KATIB if is_katib else "a Kubernetes object"
    if is_katib or len({"apiversion", "kind", "metadata", "spec"} & set(_keys(root.value))) >= 3:
        for key, example in _KATIB_START.items():
            if (slip := _misspelt(root, key)) is not None:
                raise slip.error(f"this looks like {name}. Did you mean {key}?")
            if key not in root.value:
                advice = f"Add {key}: {example}." if is_katib else "Add it."
                raise root.error(f"this looks like {name}, but it has no {key}. {advice}")
    kind = str(root.value.get("kind"))
    if is_katib or nearest(kind, ["Experiment"], cutoff=0.8):
        raise root["kind"].error(f"this looks like {_KATIB}. Write Experiment, not {kind!r}.")
    for path, key in _annotation_like(root.value, ()):
        meant = nearest(key, _ANNOTATIONS, cutoff=0.8)
        raise root.document.error(
            (*path, key),
            f"this looks like a job annotated for tuning. Did you mean {meant}?"
            if path == ("metadata", "annotations")
            else f"to tune this job, put {meant} in its own metadata.annotations.",
        )


def _annotation_like(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for key, item in value.items() if isinstance(value, dict) else ():
        if isinstance(item, str) and nearest(key, _ANNOTATIONS, cutoff=0.8):
            yield path, key
        yield from _annotation_like(item, (*path, key))


def _check_nested_sweep(root: Entry, strange: Set[str]) -> None:
    for key in sorted(strange) if "parameters" not in root.value else ():
        inner = Entry(root.document, (key,), root.value[key])
        if isinstance(inner.value, dict) and "parameters" in inner.value and recognises(inner):
            raise inner.error("this looks like a W&B sweep. Move its keys to the top level.")


def _check_sweep(root: Entry, strange: Set[str]) -> None:
    """W&B's keys are close to ours, so its signs must outnumber those of a native study."""
    value: Mapping[str, Any] = {key.lower(): item for key, item in root.value.items()}
    searches = [key for key, item in root.value.items() if item in ("bayes", "grid", "random")]
    signs = (
        *(key in value for key in ("program", "early_terminate", "run_cap", "entity", "project")),
        any(key != "sampler" for key in searches),
        dig(value, "metric", "name") is not None,
        not {"values", "distribution"}.isdisjoint(_keys(value.get("parameters"))),
    )
    ours = sorted(NATIVE_ONLY.intersection(root.value))
    slips = [key for key in strange if nearest(key, NATIVE_ONLY, cutoff=0.75)]
    if sum(signs) < max(len(ours) + 1, 2) + len(slips):
        return
    looks = "this looks like a W&B sweep"
    if ours:
        raise root[ours[0]].error(
            f"{looks}, which has no {listing(ours, 'or')}. Remove that here and pass it with "
            "--set, or start from what `hpt convert` prints."
        )
    if (slip := _misspelt(root, "method")) is not None and slip.key in searches:
        raise slip.error(f"{looks}. Did you mean method?")
    raise root.error(f"{looks}, but it has no method. Add method: bayes, random or grid.")
