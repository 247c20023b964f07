"""Where the API server keeps each sort of object."""

import re
from dataclasses import dataclass
from urllib.parse import quote


def _segment(text: str) -> str:
    # `quote` leaves . and .. as they are, and urllib3 resolves them. No object's name has a ~.
    return f"{text}~" if text in (".", "..") else quote(text, safe="")


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None, name: str = "") -> str:
        """A user's manifest may supply any part, so none can lead out of the namespace."""
        group, _, version = map(_segment, self.api_version.rpartition("/"))
        root = f"/apis/{group}/{version}" if group else f"/api/{version}"
        scope = f"/namespaces/{_segment(namespace)}" if namespace else ""
        return f"{root}{scope}/{_segment(self.plural)}" + (f"/{_segment(name)}" if name else "")


PODS = Resource("v1", "pods")
EVENTS = Resource("v1", "events")
NODES = Resource("v1", "nodes")
CONFIG_MAPS = Resource("v1", "configmaps")
STUDIES = Resource("hpt.tuning/v1alpha1", "studies")
JOBS = Resource("batch/v1", "jobs")
WORKLOADS = [Resource(f"kueue.x-k8s.io/{v}", "workloads") for v in ("v1beta2", "v1beta1")]


def resource_of(api_version: str, kind: str) -> Resource:
    """The plural follows English, as Kubernetes' own tools assume."""
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", kind.lower())
    return Resource(api_version, stem + ("es" if stem.endswith(("s", "x", "ch", "sh")) else "s"))
