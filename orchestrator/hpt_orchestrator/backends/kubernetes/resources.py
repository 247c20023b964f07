"""Where the API server keeps each sort of object."""

import re
from dataclasses import dataclass
from urllib.parse import quote


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None, name: str = "") -> str:
        root = f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{root}{scope}/{self.plural}" + (f"/{quote(name, safe='')}" if name else "")


PODS = Resource("v1", "pods")
EVENTS = Resource("v1", "events")
NODES = Resource("v1", "nodes")
CONFIG_MAPS = Resource("v1", "configmaps")
JOBS = Resource("batch/v1", "jobs")
WORKLOADS = [Resource(f"kueue.x-k8s.io/{v}", "workloads") for v in ("v1beta2", "v1beta1")]


def resource_of(api_version: str, kind: str) -> Resource:
    """The plural follows English, as Kubernetes' own tools assume."""
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", kind.lower())
    return Resource(api_version, stem + ("es" if stem.endswith(("s", "x", "ch", "sh")) else "s"))
