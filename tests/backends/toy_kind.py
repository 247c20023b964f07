"""A made-up kind of job that holds no Pod template. Run as a program, this is hpt with its row."""

from hpt_orchestrator.__main__ import main
from hpt_orchestrator.backends.kubernetes.kinds import KINDS, interface
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.manifests import USUAL_KEYS, Keys
from hpt_orchestrator.model.nested_data import dig


class ToyJob(interface.Kind):
    name = "ToyJob"
    api_version = "toys.example/v1"
    operator = "the toy operator"
    container = "node"
    keys = USUAL_KEYS + Keys(
        mappings=("trainer",), containers=("trainer",), whole_numbers=("numNodes",)
    )

    def check_template(self, source, path, job, container):
        if not dig(job, "spec", "trainer", "image"):
            raise source.error((*path, "spec", "trainer"), "needs an image.")

    def command_of(self, job, container):
        return tuple(dig(job, "spec", "trainer", "command") or ())

    def build(self, settings, resources):
        return {"trainer": {"numNodes": resources.nodes or 1}}

    def inject(self, job, payload):
        trainer, volume = job["spec"]["trainer"], payload.checkpoints
        trainer |= {**payload.container_fields, "resourcesPerNode": payload.resources}
        trainer["env"] = payload.variables(trainer.get("env"))
        payload.set_command(trainer)
        job["spec"]["podLabels"] = payload.labels
        job["spec"]["disk"] = {"at": volume.path, "within": volume.sub_path, "is": volume.source}

    def sample_pod(self, job):
        disk, image = job["spec"]["disk"], job["spec"]["trainer"]["image"]
        mount = {"name": "disk", "mountPath": disk["at"], "subPath": disk["within"]}
        container = {"name": self.container, "image": image, "volumeMounts": [mount]}
        return {"spec": {"containers": [container], "volumes": [{"name": "disk", **disk["is"]}]}}

    def outlook(self, job):
        nodes = job["spec"]["trainer"].get("numNodes", 1)
        return Outlook(
            pods=nodes,
            noticed="status" in job,
            suspended=False,
            succeeded=interface.condition(job, "Done") is not None,
            failure=interface.failure(job),
            deciding_role="node",
            successes_needed=nodes,
            crashes_allowed=0,
        )

    def replica(self, pod):
        return "node", int(pod["metadata"]["labels"]["toys.example/index"])


if __name__ == "__main__":
    KINDS[ToyJob.name] = ToyJob()
    main()
