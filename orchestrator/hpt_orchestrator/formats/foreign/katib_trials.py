"""What a Katib trial runs, and where its metrics are: trialTemplate and metricsCollectorSpec."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from hpt_orchestrator.backends.kubernetes import job_template
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.formats.foreign import katib_local, katib_shell, kubernetes_file
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import OPEN

_TEMPLATE = (
    "trialSpec configMap trialParameters primaryContainerName primaryPodLabels retain "
    "successCondition failureCondition"
)
_PLACEHOLDER = re.compile(r"\$\{trialParameters\.([^{}]+)\}")
_USUAL_CONDITION = re.compile(
    r'status\.conditions\.#\(type=="(Complete|Succeeded|Failed)"\)#\|#\(status=="True"\)#'
)
_COLLECTORS = ("StdOut", "File", "TensorFlowEvent", "Push", "None", "PrometheusMetric", "Custom")
_VOLUME = "hpt-metrics"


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
    if namespace := root["metadata"]["namespace"].value:
        study.put("kubernetes.namespace", namespace, root["metadata"]["namespace"])
    if template["retain"].truth():
        study.put("kubernetes.keep_jobs", True)
    container = template["primaryContainerName"]
    if container:
        study.put("kubernetes.container", container.text(), container)
    pods: list[tuple[Manifest, Manifest]] = []
    if not origin:
        study.put("backend", "kubernetes")
        study.put("kubernetes.template", OPEN, template["configMap"])
        study.note(template["configMap"], "is in the cluster. Add it to this file, after a ---.")
    elif origin["kind"].text() in KINDS:
        job = job_template.normalised(origin.document, origin.path, fill(origin))
        kubernetes_file.put_template(study, origin, job, beside)
        kind = KINDS[job["kind"]]
        if not (isinstance(kind, PodTemplateKind) and kind.command_is_in_container):
            said = f"hpt goes by the {kind.name}'s own status, and reads the job's log."
            study.note(template, said)
        else:
            pods = _training_pods(kind, job, container.text() if container else None)
            _check_conditions(study, template)
            if _collector_kind(root["spec"]["metricsCollectorSpec"]) in katib_shell.COLLECTORS:
                for _, trainer in pods:
                    katib_shell.put_shell(study, origin, trainer)
    else:
        study.put_manifests([(origin, fill(origin))])

    if (typed := study.overrides.typed_command) is not None:
        command = fill(Entry(root.document, (), typed))
        study.overrides = replace(
            study.overrides, command=[command] if isinstance(command, str) else command
        )
    here = study.overrides.chosen_backend not in (None, "kubernetes")
    if here:
        job_entry = origin or template
        katib_local.put_container(study, job_entry, pods[0][1] if pods else {}, beside)
    _put_collector(study, root["spec"]["metricsCollectorSpec"], metrics, None if here else pods)


def _find_job(template: Entry, beside: Sequence[Entry]) -> tuple[Entry, Sequence[Entry]]:
    """Return the job, which is empty if it is in a ConfigMap elsewhere, and the other documents."""
    source = template["configMap"]
    if template["trialSpec"] or not source:
        return template["trialSpec"].needed("Give the job that a trial runs."), beside
    for other in beside:
        named = other["metadata"]["name"].value == source["configMapName"].text()
        if named and other["kind"].value == "ConfigMap":
            document = kubernetes_file.embedded(other["data"][source["templatePath"].text()])
            rest = [entry for entry in beside if entry is not other]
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


def _training_pods(
    kind: PodTemplateKind, job: Manifest, name: str | None
) -> list[tuple[Manifest, Manifest]]:
    pods = kind.pod_templates(job).values()
    found = ((pod, kind.training_container(pod, name)) for pod in pods)
    return [(pod["spec"], container) for pod, container in found if container]


def _check_conditions(study: Translation, template: Entry) -> None:
    for condition in (template["successCondition"], template["failureCondition"]):
        if condition.value and not _USUAL_CONDITION.fullmatch(condition.text().strip()):
            raise condition.error("hpt goes by the job's own success or failure. Remove this key.")
    study.pass_over(template["primaryPodLabels"])


def _collector_kind(spec: Entry) -> str:
    return spec["collector"]["kind"].word({name: name for name in _COLLECTORS}, "StdOut")


def _put_collector(
    study: Translation,
    spec: Entry,
    metrics: list[str],
    pods: list[tuple[Manifest, Manifest]] | None,
) -> None:
    """There are no `pods` if the container runs as a plain process."""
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
        if pods is None:
            folder = katib_local.own_path(study, folder, True, given)
        else:
            said = f"hpt must see {folder} too, and each trial needs a folder of its own."
            study.note(given, said)
        study.put("collect", {"tensorboard": folder, "metrics": metrics}, given)
    else:
        common: dict[str, Any] = {"metrics": metrics}
        if kind == "File":
            path = where["path"].text() if where["path"] else "/var/log/katib/metrics.log"
            if pods is None and study.overrides.collect:
                katib_local.redirect(study, path, "/dev/stdout")  # --collect reads the log.
            elif pods is None:
                common["file"] = katib_local.own_path(study, path, False, given)
            elif not sum(_send_to_log(*pod, path) for pod in pods):
                common["file"] = path
        filters = source["filter"]["metricsFormat"]
        if where["format"].word({"TEXT": False, "JSON": True}, False):
            # Katib's own example writes the file with hypertune. In a log, `json` skips its lines.
            kinds = ("json",) if "file" in common else ("json", "hypertune")
            study.put("collect", [{one: True, **common} for one in kinds], given)
        else:
            patterns: Sequence[str | bool] = filters.texts() or (True,)
            study.put("collect", [{"pairs": one, **common} for one in patterns], filters)


def _send_to_log(pod: Manifest, container: Manifest, path: str) -> bool:
    """Make the metrics file a link to the log, in the empty folder that Katib would mount."""
    folder = posixpath.dirname(path)
    mounts = container.get("volumeMounts") or []
    if folder in ("", "/") or any(dig(mount, "mountPath") == folder for mount in mounts):
        return False
    mount = {"name": _VOLUME, "mountPath": folder}
    container["volumeMounts"] = [*mounts, mount]
    ensure(pod, "volumes", []).append({"name": _VOLUME, "emptyDir": {}})
    kept = ("image", "imagePullPolicy", "securityContext")
    link = {key: container[key] for key in kept if key in container}
    link |= {"command": ["ln", "-sf", "/dev/stdout", path], "volumeMounts": [dict(mount)]}
    ensure(pod, "initContainers", []).append({"name": _VOLUME, **link})
    return True
