"""TrainJob, of Kubeflow Trainer 2.2 and later.

It holds no Pod template. Its Pods come from a runtime in the cluster, and a trial reaches them
through `trainer` and through a patch of our own.
"""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes import manifest_copy, pod_settings
from hpt_orchestrator.backends.kubernetes.kinds import interface, run_once, runtimes
from hpt_orchestrator.backends.kubernetes.kinds.interface import TEMPLATE, Kind
from hpt_orchestrator.backends.kubernetes.kinds.job import INDEX
from hpt_orchestrator.backends.kubernetes.kinds.outlook import BY_CONDITION, Outlook
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import SHARED_MEMORY, mount
from hpt_orchestrator.backends.kubernetes.kinds.runtimes import MANAGER, NODE
from hpt_orchestrator.backends.kubernetes.manifests import USUAL_KEYS, Keys, mark
from hpt_orchestrator.backends.kubernetes.payload import Payload
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.resources import processes_per_node

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

_ROLE = "jobset.sigs.k8s.io/replicatedjob-name"
_PORT = "29500"
_PATCHABLE = (
    "affinity",
    "containers",
    "imagePullSecrets",
    "initContainers",
    "nodeSelector",
    "schedulingGates",
    "securityContext",
    "serviceAccountName",
    "terminationGracePeriodSeconds",
    "tolerations",
    "volumeMounts",
    "volumes",
)
_OF_OLDER_TRAINERS = ("podSpecOverrides", "podTemplateOverrides", "labels", "annotations")
_OWN_RUNTIME = "Put it in a runtime of your own, and name that in kubernetes.runtime."


class TrainJob(Kind):
    name = "TrainJob"
    api_version = runtimes.API_VERSION
    operator = "Kubeflow Trainer"
    container = NODE
    keys = USUAL_KEYS + Keys(
        mappings=("trainer", "runtimeRef", "resourcesPerNode", "trainingRuntimeSpec"),
        lists_of_mappings=("runtimePatches", "replicatedJobs"),
        containers=("trainer",),
        whole_numbers=("numNodes", "numProcPerNode"),
    )
    own_settings = ("runtime",)
    fixed_settings: Mapping[str, tuple[str, ...]] = {
        key: usual for key, usual in Kind.fixed_settings.items() if key != "primary"
    }
    has_default_image = True

    def __init__(self, primary: str = NODE) -> None:
        """`primary` is the runtime's job that runs the command. An MPI runtime's is `launcher`."""
        self._primary = primary

    def shaped_by(self, settings: "KubernetesSettings") -> "TrainJob":
        return TrainJob(settings.primary or NODE)

    def check_template(
        self, source: Document, path: Path, job: Manifest, container: str | None
    ) -> None:
        ensure(ensure(job, "spec", {}), "trainer", {})

    def command_of(self, job: Manifest, container: str | None) -> tuple[str, ...]:
        trainer = dig(job, "spec", "trainer") or {}
        return (*(trainer.get("command") or ()), *(trainer.get("args") or ()))

    def states_command(self, job: Manifest, container: str | None) -> bool:
        return bool(dig(job, "spec", "trainer", "command"))

    def check_settings(self, document: Document, settings: "KubernetesSettings") -> None:
        super().check_settings(document, settings)

        def refuse(message: str, *key: str) -> None:
            raise document.error(("kubernetes", *key), message)

        if settings.container not in (None, NODE):
            refuse(f"a TrainJob trains in the container {NODE}. Remove this key.", "container")
        for key in ("env_from", "image_pull_policy"):
            if getattr(settings, key):
                refuse(f"a TrainJob has no field for this. {_OWN_RUNTIME}", key)
        for key in settings.pod.keys() - set(_PATCHABLE):
            takes = f"It takes {listing(_PATCHABLE)}."
            refuse(f"a TrainJob has no field for this. {_OWN_RUNTIME} {takes}", "pod", key)
        if settings.workdir and settings.leaves_command_to_image:
            refuse("wraps the command, so state `command` in the template.", "workdir")
        if settings.upload and self._primary != NODE:
            refuse(f"cannot reach the nodes of a runtime that has a {self._primary}.", "upload")
        if settings.runtime is not None and runtimes.reference(settings.runtime) is None:
            refuse("must be NAME, or TrainingRuntime/NAME for one in the namespace.", "runtime")
        if settings.template:
            spec = settings.template[0]["spec"]
            if not isinstance(dig(spec, "runtimeRef", "name"), str):
                raise document.error(TEMPLATE, "needs spec.runtimeRef.name.")
            for key in spec.keys() & set(_OF_OLDER_TRAINERS):
                raise document.error(
                    (*TEMPLATE, "spec", key),
                    "is from before Trainer 2.2, the oldest that hpt uses. "
                    "Rewrite it under spec.runtimePatches.",
                )

    def build(self, settings: "KubernetesSettings", resources: Resources) -> Manifest:
        trainer = {
            "numNodes": resources.nodes or 1,
            "numProcPerNode": processes_per_node(resources),
        }
        return {"runtimeRef": runtimes.reference(settings.runtime), "trainer": trainer}

    def prepare(self, job: Manifest, built: bool) -> list[Manifest]:
        spec = job["spec"]
        spec.pop("suspend", None)
        # Kueue's webhook adds its patch to every TrainJob, and a second would be refused.
        spec["runtimePatches"] = [
            patch
            for patch in spec.get("runtimePatches") or ()
            if not str(patch.get("manager")).startswith((manifest_copy.KUEUE, MANAGER))
        ]
        return []

    def inject(self, job: Manifest, payload: Payload) -> None:
        spec, trainer = job["spec"], job["spec"]["trainer"]
        if image := payload.container_fields.get("image"):
            trainer["image"] = image
        trainer["env"] = payload.variables(trainer.get("env"), self._ranks(job, payload.built))
        for key, amounts in payload.resources.items():
            ensure(ensure(trainer, "resourcesPerNode", {}), key, {}).update(amounts)
        payload.set_command(trainer)
        once = not payload.keeps_command
        run_once.wrap(trainer, payload.container_fields.get("workingDir"), once)
        pods = {
            role: self._patch(self._patched_pod(job, role)["spec"], payload, once)
            for role in dict.fromkeys((self._primary, NODE))
        }
        spec["runtimePatches"].append(runtimes.patch(pods))

    def _ranks(self, job: Manifest, built: bool) -> list[Manifest]:
        """Trainer sets only torchrun's variables, so without it every node would be rank 0."""
        if self._primary != NODE:
            return []  # mpirun gives the ranks.
        name, index = job["metadata"]["name"], f"metadata.annotations['{INDEX}']"
        nodes = job["spec"]["trainer"].get("numNodes")
        values = {"HPT_REPLICAS": nodes}
        if built:
            host = f"{name}-{NODE}-0-0.{name}"
            values = {"WORLD_SIZE": nodes, "MASTER_ADDR": host, "MASTER_PORT": _PORT}
        return [
            interface.from_field("RANK" if built else "HPT_REPLICA", index),
            *({"name": key, "value": str(value)} for key, value in values.items() if value),
        ]

    def _patch(self, stated: Manifest, payload: Payload, once: bool) -> Manifest:
        """Return our patch of a Pod. `stated` is what the template's own patches give it."""
        container: Manifest = {"name": NODE}
        # A patch replaces the tolerations, and a claim must stay one volume, so both are repeated.
        spec: Manifest = {key: stated[key] for key in ("tolerations", "volumes") if key in stated}
        spec["containers"] = [container]
        pod_settings.apply(payload.pod, spec, container)
        # Trainer 2.2.0 lacks this field. A shorter grace needs none, as we delete the Pods with it.
        if payload.grace > runtimes.USUAL_GRACE and "terminationGracePeriodSeconds" not in stated:
            spec.setdefault("terminationGracePeriodSeconds", payload.grace)
        payload.set_account(spec)
        volumes = [*payload.volumes, *([run_once.VOLUME] if once else [])]
        containers = (container, stated["containers"][0])
        paths = [
            one.get("mountPath") for some in containers for one in some.get("volumeMounts", ())
        ]
        if SHARED_MEMORY.path not in paths:
            volumes.append(SHARED_MEMORY)
        # A folder that the study names may be on a volume of the runtime's, which we cannot see.
        named = (payload.study.checkpoints_dir or "").startswith("/")
        is_mounted = named or payload.checkpoints.path in paths
        if "emptyDir" not in payload.checkpoints.source or not is_mounted:
            volumes.append(payload.checkpoints)
        for volume in volumes:
            mount(spec, container, volume)
        pod = {"spec": spec}
        mark(pod, payload.labels, payload.annotations)
        return pod

    def _patched_pod(self, job: Manifest, role: str) -> Manifest:
        pod: Manifest = {"metadata": {}, "spec": {"containers": [{"name": NODE}]}}
        for patch in job["spec"].get("runtimePatches") or ():
            jobs = dig(patch, "trainingRuntimeSpec", "template", "spec", "replicatedJobs")
            for one in jobs or ():
                if one.get("name") == role:
                    pod_settings.merge(pod, dig(one, "template", "spec", "template") or {})
        return pod

    def sample_pod(self, job: Manifest) -> Manifest:
        pod, trainer = self._patched_pod(job, self._primary), job["spec"]["trainer"]
        stated = {
            key: trainer[key] for key in ("image", "command", "args", "env") if key in trainer
        }
        pod["spec"]["containers"][0].update(copy.deepcopy(stated))
        return pod

    def outlook(self, job: Manifest) -> Outlook:
        trainer = job["spec"].get("trainer") or {}
        nodes = trainer.get("numNodes")  # If not stated, it is the runtime's.
        return Outlook(
            pods=nodes or 1,
            # A healthy TrainJob has no conditions.
            noticed=bool(dig(job, "status", "jobsStatus") or dig(job, "status", "conditions")),
            suspended=bool(job["spec"].get("suspend")),
            succeeded=interface.condition(job, "Complete") is not None,
            failure=interface.failure(job),
            deciding_role=interface.role_word(self._primary),
            successes_needed=(nodes or BY_CONDITION) if self._primary == NODE else 1,
            crashes_allowed=0 if run_once.holds(trainer) else interface.RESTARTS_BY_DEFAULT,
        )

    def replica(self, pod: Manifest) -> tuple[str, int]:
        index = dig(pod, "metadata", "annotations", INDEX) or dig(pod, "metadata", "labels", INDEX)
        return interface.role_word(pod["metadata"]["labels"].get(_ROLE, NODE)), int(index or 0)
