"""Health probes for a RayJob's nodes, in an image that may lack wget.

KubeRay's own probes run wget, unless the cluster states a rayVersion of 2.53 or later. Without it
no node ever becomes ready. We cannot know an image's version of Ray, but it has Python, and every
version answers the addresses that wget would ask.
"""

import re

from hpt_orchestrator.model.nested_data import Manifest, dig

_PROBED_OVER_HTTP = (2, 53)
# It goes through no proxy that the Pod's variables name.
_ASK = (
    "import sys, urllib.request as r; ask = r.build_opener(r.ProxyHandler({})).open; "
    "sys.exit(not all(b'success' in ask(url, timeout=4).read() for url in sys.argv[1:]))"
)
# As patient as KubeRay's: a node that does not answer for ten minutes is restarted.
_PROBES = {
    "readinessProbe": {"failureThreshold": 10},
    "livenessProbe": {"initialDelaySeconds": 30, "failureThreshold": 120},
}


def add(cluster: Manifest) -> None:
    """Give each node of a rayClusterSpec the probes that it does not state."""
    version = re.match(r"\s*v?(\d+)\.(\d+)", str(cluster.get("rayVersion")))
    if version and (int(version[1]), int(version[2])) >= _PROBED_OVER_HTTP:
        return
    head = cluster["headGroupSpec"]
    for group in (head, *(cluster.get("workerGroupSpecs") or ())):
        urls = [_url(group, "dashboard-agent-listen-port", 52365, "local_raylet_healthz")]
        if group is head:
            urls.append(_url(group, "dashboard-port", 8265, "gcs_healthz"))
        for key, limits in _PROBES.items():
            action = {"command": ["python", "-I", "-S", "-c", _ASK, *urls]}
            probe = {"exec": action, "periodSeconds": 5, "timeoutSeconds": 10, **limits}
            group["template"]["spec"]["containers"][0].setdefault(key, probe)


def _url(group: Manifest, parameter: str, usual_port: int, check: str) -> str:
    return f"http://localhost:{dig(group, 'rayStartParams', parameter) or usual_port}/api/{check}"
