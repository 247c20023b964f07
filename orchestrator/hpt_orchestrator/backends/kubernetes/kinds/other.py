"""Any other operator's kind of job, such as a TFJob, an MPIJob or a JobSet, from its template.

Its Pod templates are found by their shape, and the job is judged by its conditions alone.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.kinds import interface
from hpt_orchestrator.backends.kubernetes.kinds.job import INDEX, never_restart_unasked
from hpt_orchestrator.backends.kubernetes.kinds.outlook import BY_CONDITION, Outlook
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.manifests import USUAL_KEYS, Keys, mark
from hpt_orchestrator.backends.kubernetes.payload import Payload
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.model.wording import did_you_mean, listing
from hpt_orchestrator.spec.document import Document, Path

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

_ROLE = "hpt/role"
_WIDTH = "hpt/pods-per-job"
_LAUNCHER = "launcher"
_LEADING_ROLES = (
    *("chief", "master", _LAUNCHER, "leader", "driver"),
    *("trainer", "train", "node", "worker", "workers"),
)
_NOT_FINAL = ("Created", "Running", "Restarting", "Suspended")
# The names that Kubeflow's operators require of the container that trains.
_CONTAINERS = ("tensorflow", "xgboost", "paddle", "jax", "mxnet")
_JOB_INDEX = "jobset.sigs.k8s.io/job-index"


@dataclass(frozen=True)
class _Role:
    name: str
    pod: Manifest
    holder: Manifest
    """The mapping that holds the Pod template."""
    count: int
    is_job: bool
    """Whether `holder` is the spec of a batch Job."""
    word: str = ""
    """What its Pods are called in logs and reasons."""


def _find(value: Any, name: str, count: int, holder: Manifest, depth: int) -> Iterator[_Role]:
    """`depth` counts the keys called `template` on the way. A JobSet has one for its Jobs."""
    if isinstance(value, list):
        for item in value:
            own = dig(item, "name") or dig(item, "groupName") or name
            yield from _find(item, str(own), count, holder, depth)
    elif isinstance(containers := dig(value, "spec", "containers"), list) and containers:
        yield _Role(name.lower(), value, holder, count, is_job=depth > 1)
    elif isinstance(value, dict):
        for key in ("replicas", "parallelism"):
            count *= value[key] if isinstance(value.get(key), int) else 1
        for key, item in value.items():
            own = name if key in ("spec", "template") else str(key)
            yield from _find(item, own, count, value, depth + (key == "template"))


def _roles(job: Manifest) -> dict[str, _Role]:
    roles: dict[str, _Role] = {}
    # In order of name, since the API server does not keep the order of keys.
    for role in sorted(_find(job.get("spec"), "pod", 1, job, 0), key=lambda role: role.name):
        name = f"{role.name}{len(roles)}" if role.name in roles else role.name
        word = interface.role_word(name)
        while word in (other.word for other in roles.values()):
            word += "x"
        is_job = role.is_job and dig(job, "spec", "replicatedJobs") is not None
        roles[name] = replace(role, name=name, word=word, is_job=is_job)
    return roles


def pods_in(job: Manifest) -> list[tuple[Manifest, int]]:
    """Return each Pod template of a job of any kind, with how many Pods it makes."""
    return [(role.pod, role.count) for role in _roles(job).values()]


def holds_pods(job: Manifest) -> bool:
    return bool(_roles(job))


class OtherKind(PodTemplateKind):
    operator = "its operator"
    fixed_settings: Mapping[str, tuple[str, ...]] = {}
    keys = USUAL_KEYS + Keys(
        mappings=("runPolicy",),
        whole_numbers=("parallelism", "completions", "slotsPerWorker", "maxRestarts"),
    )

    def __init__(self, template: Manifest, settings: "KubernetesSettings | None" = None) -> None:
        self.name, self.api_version = template["kind"], template["apiVersion"]
        if dig(template, "spec", "runPolicy") is not None:
            self.policy_path = ("spec", "runPolicy")
        self._template = template
        self._is_kubeflows = str(self.api_version).startswith("kubeflow.org/")
        self._primary = settings.primary if settings else None
        self._successes = (
            (settings.succeeded,) if settings and settings.succeeded else interface.SUCCESSES
        )
        self._failure = (settings and settings.failed) or "Failed"

    def shaped_by(self, settings: "KubernetesSettings") -> "OtherKind":
        return OtherKind(self._template, settings)

    def _ranked(self, job: Manifest) -> list[_Role]:
        """Return the roles, the leading one first."""
        order = [(self._primary or "").lower(), *_LEADING_ROLES]
        return sorted(
            _roles(job).values(),
            key=lambda role: (
                role.count == 0,
                order.index(role.name) if role.name in order else len(order),
                role.name,
            ),
        )

    @property
    def knows_its_leader(self) -> bool:
        leader, *others = self._ranked(self._template)
        return not others or leader.name in _LEADING_ROLES

    def _launches_others(self, job: Manifest) -> bool:
        """An MPI launcher runs the command on Pods that only wait for it."""
        roles = self._ranked(job)
        return len(roles) > 1 and roles[0].name == _LAUNCHER

    def _has_one_trainer(self, job: Manifest) -> bool:
        """Whether the other roles do other work, and so keep their commands."""
        return self._launches_others(job) or "Complete" in _awaited_states(job)

    def pod_templates(self, job: Manifest) -> dict[str, Manifest]:
        return {role.name: role.pod for role in self._ranked(job)}

    def training_container(self, pod: Manifest, named: str | None) -> Manifest | None:
        containers = {one.get("name"): one for one in dig(pod, "spec", "containers") or ()}
        found = (containers[name] for name in (named, *_CONTAINERS) if name in containers)
        return next(found, None) or next(iter(containers.values()), None)

    def check_template(
        self, source: Document, path: Path, job: Manifest, container: str | None
    ) -> None:
        pods = self.pod_templates(job).values()
        names = [str(one.get("name")) for pod in pods for one in pod["spec"]["containers"]]
        if container is not None and container not in names:
            raise source.error(
                path, f"has no container named {container}.{did_you_mean(container, names)}"
            )

    def command_of(self, job: Manifest, container: str | None) -> tuple[str, ...]:
        return super().command_of(job, container) if holds_pods(job) else ()

    def states_command(self, job: Manifest, container: str | None) -> bool:
        if self._has_one_trainer(job):
            return bool(dig(self.training_container(self.sample_pod(job), container), "command"))
        return super().states_command(job, container)

    def check_settings(self, document: Document, settings: "KubernetesSettings") -> None:
        super().check_settings(document, settings)
        job, roles = self._template, _roles(self._template)
        if self._primary is not None and self._primary.lower() not in roles:
            raise document.error(
                ("kubernetes", "primary"),
                f"the template has no role {self._primary}.{did_you_mean(self._primary, roles)}",
            )
        if self._primary is None and not self.knows_its_leader:
            raise document.error(
                ("kubernetes", "primary"),
                f"must say whose reports count: those of {listing(roles, 'or')}.",
            )
        for key in ("succeeded", "failed"):
            if getattr(settings, key) in _NOT_FINAL:
                raise document.error(("kubernetes", key), "must be a condition that ends the job.")
        if self._failure in self._successes:
            raise document.error(("kubernetes", "failed"), "is also the condition of a success.")
        if settings.upload and self._launches_others(job):
            for role in self._ranked(job)[1:]:
                if not dig(self.training_container(role.pod, settings.container), "command"):
                    raise document.error(
                        ("kubernetes", "upload"),
                        f"wraps the command, and the template's {role.name} has none. "
                        "State it, such as [/usr/sbin/sshd, -De].",
                    )

    def build_around(
        self, pod: Manifest, settings: "KubernetesSettings", resources: Resources
    ) -> Manifest:
        raise AssertionError("The study's reader requires a template for this kind.")

    def prepare(self, job: Manifest, built: bool) -> list[Manifest]:
        policy = dig(job, *self.policy_path)
        policy.pop("suspend", None)
        if policy.get("cleanPodPolicy") == "All":  # That would delete the logs.
            policy["cleanPodPolicy"] = "Running"
        for role in self._ranked(job):
            mark(role.pod, {_ROLE: role.word}, {_WIDTH: str(role.holder.get("parallelism") or 1)})
            if role.is_job:
                never_restart_unasked(role.holder)
        return []

    def equip(self, pod: Manifest, job: Manifest, payload: Payload) -> None:
        leads = pod is self.sample_pod(job)
        if self._launches_others(job):
            payload = (
                replace(payload, resources={}) if leads else replace(payload, keeps_command=True)
            )
        elif self._has_one_trainer(job) and not leads:
            payload = replace(payload, keeps_command=True, resources={}, container_fields={})
        super().equip(pod, job, payload)

    def set_start(self, container: Manifest, job: Manifest, payload: Payload) -> None:
        roles = self._ranked(job)
        role = next(r for r in roles if any(c is container for c in r.pod["spec"]["containers"]))
        container["env"] = payload.variables(container.get("env"), self._ranks(role, roles))
        if container.get("command") or not payload.keeps_command:
            payload.set_command(container)

    def _ranks(self, role: _Role, roles: list[_Role]) -> list[Manifest]:
        """Return variables by which the SDK counts the reports of the leading Pod alone."""
        total = sum(one.count for one in roles)
        if total < 2:
            return []
        size = {"name": "HPT_REPLICAS", "value": str(total)}
        if role is not roles[0] or role.count == 1:
            return [{"name": "HPT_REPLICA", "value": str(int(role is not roles[0]))}, size]
        if not role.is_job:
            path = f"labels['{labels.REPLICA_INDEX}']" if self._is_kubeflows else "name"
            return [interface.from_field("HPT_REPLICA", f"metadata.{path}"), size]
        # Only whether it is 0 matters, so the two indexes can be written side by side.
        return [
            interface.from_field("HPT_JOB_INDEX", f"metadata.labels['{_JOB_INDEX}']"),
            interface.from_field("HPT_POD_INDEX", f"metadata.annotations['{INDEX}']"),
            {"name": "HPT_REPLICA", "value": "$(HPT_JOB_INDEX)$(HPT_POD_INDEX)"},
            size,
        ]

    def cautions(self) -> list[str]:
        leader = self._ranked(self._template)[0]
        if leader.count < 2 or leader.is_job or self._is_kubeflows:
            return []
        return [
            f"hpt tells a {self.name}'s Pods apart only by RANK, or by the number that ends their "
            "names. If they have neither, every one's reports count, so report from one alone."
        ]

    def outlook(self, job: Manifest) -> Outlook:
        roles = self._ranked(job)
        # Where one role waits for another to end, they never all run at once.
        in_stages = "Complete" in _awaited_states(job)
        limits = [
            dig(job, *self.policy_path, "backoffLimit"),
            *(role.holder.get("backoffLimit") for role in roles),
        ]
        stated, restarts = (
            _whole(limits),
            _whole([dig(job, "spec", "failurePolicy", "maxRestarts")]),
        )
        held = [
            str(one.get("type"))
            for one in dig(job, "status", "conditions") or ()
            if one.get("status") == "True"
        ]
        endings = listing((*self._successes, self._failure), "or")
        return Outlook(
            awaited=f"hpt waits for the condition {endings}, and it has {listing(held) or 'none'}",
            seems_ended=bool({*interface.SUCCESSES, "Failed"} & set(held)),
            pods=1 if in_stages else max(sum(role.count for role in roles), 1),
            noticed=bool(job.get("status")),
            suspended=bool(dig(job, "spec", "suspend") or dig(job, "spec", "runPolicy", "suspend")),
            succeeded=any(interface.condition(job, name) for name in self._successes),
            failure=interface.failure(job, self._failure),
            deciding_role=roles[0].word,
            successes_needed=BY_CONDITION,
            crashes_allowed=max(stated, default=interface.RESTARTS_BY_DEFAULT)
            + max(restarts, default=0),
        )

    def replica(self, pod: Manifest) -> tuple[str, int]:
        marks = {**(dig(pod, "metadata", "annotations") or {}), **pod["metadata"]["labels"]}
        before = int(marks.get(_JOB_INDEX, 0)) * int(marks.get(_WIDTH, 1))
        index = marks.get(INDEX) or marks.get(labels.REPLICA_INDEX)
        own_part = pod["metadata"].get("name", "").removeprefix(marks.get(labels.JOB, ""))
        index = index or own_part.rpartition("-")[2]
        # Kubernetes ends a generated name with five characters, which may all be digits.
        number = int(index) if index.isdecimal() and len(index) < 5 else 0
        return marks.get(_ROLE, "pod"), before + number


def _whole(values: list[Any]) -> list[int]:
    """Anything else is left for the API server to refuse."""
    return [value for value in values if isinstance(value, int)]


def _awaited_states(job: Manifest) -> list[Any]:
    """A JobSet's job may wait for another to be Ready, or Complete."""
    jobs = dig(job, "spec", "replicatedJobs") or ()
    return [dig(need, "status") for one in jobs for need in dig(one, "dependsOn") or ()]
