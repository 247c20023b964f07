"""What a Katib trial runs, and where its metrics are: trialTemplate and metricsCollectorSpec."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hpt_orchestrator.backends.kubernetes import job_template
from hpt_orchestrator.backends.kubernetes.kinds import KINDS, other
from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.kinds.train_job import TrainJob
from hpt_orchestrator.formats.foreign import (
    katib_jobs,
    katib_local,
    katib_log_link,
    katib_shell,
    kubernetes_file,
)
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import OPEN

_TEMPLATE = (
    "trialSpec configMap trialParameters primaryContainerName primaryPodLabels retain "
    "successCondition failureCondition"
)
_PLACEHOLDER = re.compile(r"\$\{trialParameters\.([^{}]+)\}")
_COLLECTORS = ("StdOut", "File", "TensorFlowEvent", "Push", "None", "PrometheusMetric", "Custom")


@dataclass(frozen=True)
class _Trainer:
    container: Manifest
    send_to_log: Callable[[str], bool]
    """Makes a file that it writes a link to its log, if that can be done."""


def put_trials(
    study: Translation,
    root: Entry,
    beside: Sequence[Entry],
    names: dict[str, str],
    metrics: list[str],
) -> None:
    template = root["spec"]["trialTemplate"].needed().only(_TEMPLATE)
    origin, beside = _find_job(template, beside)
    trial_name = f"{study.native.data.get('name', 'trial')}-{{{{trial.number}}}}"
    values = {
        entry["name"].text(): _reference(study, entry["reference"], names, root, origin, trial_name)
        for entry in template["trialParameters"].items()
    }

    def fill(entry: Entry) -> Any:
        return _substituted(entry, lambda name, at: _value(values, name, at))

    study.put("env.KATIB_TRIAL_NAME", trial_name)
    study.put_namespace(root["metadata"])
    if template["retain"].truth():
        study.put("kubernetes.keep_jobs", True)
    container = template["primaryContainerName"]
    if container:
        study.put("kubernetes.container", container.text(), container)
    if (typed := study.overrides.typed_command) is not None:
        command = fill(Entry(root.document, (), typed))
        study.overrides = replace(
            study.overrides, command=[command] if isinstance(command, str) else command
        )
    here = study.overrides.chosen_backend not in (None, "kubernetes")
    collector = root["spec"]["metricsCollectorSpec"]
    trainers: list[_Trainer] = []
    if not origin:
        study.put("backend", "kubernetes")
        study.put("kubernetes.template", OPEN, template["configMap"])
        study.note(template["configMap"], "is in the cluster. Add it to this file, after a ---.")
    elif kind := _kind_of(origin):
        job = job_template.normalised(origin.document, origin.path, fill(origin))
        kubernetes_file.put_template(study, origin, job, beside)
        if isinstance(kind, PodTemplateKind) and not kind.command_is_in_container:
            said = f"hpt goes by the {kind.name}'s own status, and reads the job's log."
            study.note(template, said)
        else:
            named = container.text() if container else None
            kind.check_template(origin.document, origin.path, job, named)
            labels = template["primaryPodLabels"]
            if not here:
                katib_jobs.put_conditions(study, template, kind)
                katib_jobs.put_primary(study, labels, kind, job)
            leader = katib_jobs.leading_role(labels, kind, job)
            trainers = _trainers(study, kind, job, named, leader)
            if _collector_kind(collector) in katib_shell.COLLECTORS:
                for trainer in trainers:
                    katib_shell.put_shell(study, origin, trainer.container)
    else:
        study.put_manifests([(origin, fill(origin))])

    if here:
        leading = trainers[0].container if trainers else {}
        katib_local.put_container(study, origin or template, leading, beside)
    _put_collector(study, collector, metrics, None if here else trainers)


def _kind_of(job: Entry) -> Kind | None:
    """Return None for a job that hpt cannot launch."""
    if (name := job["kind"].text()) in KINDS:
        return KINDS[name]
    launchable = kubernetes_file.is_object(job) and other.holds_pods(job.value)
    return other.OtherKind(job.value) if launchable else None


def _find_job(template: Entry, beside: Sequence[Entry]) -> tuple[Entry, Sequence[Entry]]:
    """Return the job, which is empty if it is in a ConfigMap elsewhere, and the other documents."""
    source = template["configMap"]
    if template["trialSpec"] or not source:
        return template["trialSpec"].needed("Give the job that a trial runs."), beside
    for part in beside:
        named = part["metadata"]["name"].value == source["configMapName"].text()
        if named and part["kind"].value == "ConfigMap":
            document = kubernetes_file.embedded(part["data"][source["templatePath"].text()])
            rest = [entry for entry in beside if entry is not part]
            return Entry(document, (), document.data), rest
    return template["trialSpec"], beside


def _reference(
    study: Translation, entry: Entry, names: dict[str, str], root: Entry, job: Entry, trial: str
) -> str:
    text = entry.text()
    if text in names:
        return f"{{{{{names[text]}}}}}"
    found = re.fullmatch(r"\$\{trialSpec\.(\w+)(?:\[(.+)\])?\}", text)
    match found and found.groups():
        case ("Name", None):
            return trial
        case ("Namespace", None):
            if not root["metadata"]["namespace"].value:
                study.note(entry, "is `default`, since the experiment names no namespace.")
            return str(root["metadata"]["namespace"].value or "default")
        case ("Kind" | "APIVersion" as key, None):
            return job[key].text() if job else ""
        case ("Labels" | "Annotations" as marks, str(key)):
            return job["metadata"][marks][key].text() if job else ""
    raise entry.error(f"{text} is not a parameter.{did_you_mean(text, names)}")


def _value(values: dict[str, str], name: str, at: Entry) -> str:
    if name not in values:
        raise at.error(f"{name} is not in trialParameters.{did_you_mean(name, values)}")
    return values[name]


def _substituted(entry: Entry, value_of: Callable[[str, Entry], str]) -> Any:
    if isinstance(entry.value, dict):
        return {item.key: _substituted(item, value_of) for item in entry.entries()}
    if isinstance(entry.value, list):
        return [_substituted(item, value_of) for item in entry.items()]
    if isinstance(entry.value, str):
        return _PLACEHOLDER.sub(lambda found: value_of(found[1], entry), entry.value)
    return entry.value


def _trainers(
    study: Translation, kind: Kind, job: Manifest, name: str | None, leader: str
) -> list[_Trainer]:
    """Return them with the leading one first."""
    if isinstance(kind, TrainJob):
        send = partial(katib_log_link.by_command, study, job, leader)
        return [_Trainer(job["spec"]["trainer"], send)]
    assert isinstance(kind, PodTemplateKind)
    pods = kind.pod_templates(job)
    return [
        _Trainer(found, partial(katib_log_link.by_init_container, pods[role]["spec"], found))
        for role in sorted(pods, key=lambda role: role != leader)
        if (found := kind.training_container(pods[role], name))
    ]


def _collector_kind(spec: Entry) -> str:
    return spec["collector"]["kind"].word({name: name for name in _COLLECTORS}, "StdOut")


def _put_collector(
    study: Translation,
    spec: Entry,
    metrics: list[str],
    trainers: list[_Trainer] | None,
) -> None:
    """There are no `trainers` if the container runs as a plain process."""
    given = spec.only("collector source")["collector"]["kind"]
    kind, source = _collector_kind(spec), spec["source"]
    where = source["fileSystemPath"]
    if study.overrides.collect and kind != "File":
        return
    if kind in ("PrometheusMetric", "Custom"):
        advice = (
            f"hpt has no {kind} collector. Have the script print its metrics, and use --collect."
        )
        study.refuse(given, advice, unless_set="collect")
    elif kind in ("Push", "None"):
        study.note(given, "call hpt.report_metrics in place of katib.report_metrics.")
    elif kind == "TensorFlowEvent":
        folder = where["path"].text() if where["path"] else "/var/log/katib/tfevent/"
        if trainers is None:
            folder = katib_local.own_path(study, folder, True, given)
        else:
            said = f"hpt must see {folder} too, and each trial needs a folder of its own."
            study.note(given, said)
        study.put("collect", {"tensorboard": folder, "metrics": metrics}, given)
    else:
        common: dict[str, Any] = {"metrics": metrics}
        if kind == "File":
            path = where["path"].text() if where["path"] else "/var/log/katib/metrics.log"
            if trainers is None and study.overrides.collect:
                katib_local.redirect(study, path, "/dev/stdout")  # --collect reads the log.
            elif trainers is None:
                common["file"] = katib_local.own_path(study, path, False, given)
            elif not sum(trainer.send_to_log(path) for trainer in trainers):
                common["file"] = path
        filters = source["filter"]["metricsFormat"]
        if where["format"].word({"TEXT": False, "JSON": True}, False):
            # Katib's own example writes the file with hypertune. In a log, `json` skips its lines.
            kinds = ("json",) if "file" in common else ("json", "hypertune")
            study.put("collect", [{one: True, **common} for one in kinds], given)
        else:
            patterns: Sequence[str | bool] = filters.texts() or (True,)
            study.put("collect", [{"pairs": one, **common} for one in patterns], filters)
