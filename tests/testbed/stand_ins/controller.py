"""What the stand-in controllers share: the API, conditions, Events and the loop that watches."""

import copy
import json
import os
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from kubernetes import config


class Refusal(Exception):
    def __init__(self, message, code=403):
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str

    @property
    def plural(self):
        return self.name.lower() + "s"

    def path(self, namespace=None, name=None):
        root = "/api/v1" if self.api_version == "v1" else f"/apis/{self.api_version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self.plural}" + (f"/{name}" if name else "")

    def new(self, metadata, **fields):
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata, **fields}


POD, SERVICE, CONFIG_MAP = (Kind("v1", name) for name in ("Pod", "Service", "ConfigMap"))
JOB, EVENT = Kind("batch/v1", "Job"), Kind("events.k8s.io/v1", "Event")


def path_of(item):
    metadata = item["metadata"]
    return Kind(item["apiVersion"], item["kind"]).path(metadata.get("namespace"), metadata["name"])


class Api:
    def __init__(self):
        self.client = config.new_client_from_config(os.environ["KUBECONFIG"])
        self.told = set()

    def open(self, method, path, body=None, content_type="application/json", **options):
        settings = self.client.configuration
        headers = {a["key"]: a["value"] for a in settings.auth_settings().values()}
        headers["Content-Type"] = content_type
        reply = self.client.rest_client.pool_manager.request(
            method, settings.host + path, body=body and json.dumps(body), headers=headers, **options
        )
        if reply.status >= 300 and not (reply.status == 404 and method in ("GET", "DELETE")):
            raise Refusal(json.loads(reply.data)["message"], reply.status)
        return reply

    def __call__(self, method, path, body=None, content_type="application/json"):
        """Return the answer, or None for an object that is not there."""
        reply = self.open(method, path, body, content_type, timeout=60)
        return None if reply.status == 404 else json.loads(reply.data)

    def create(self, item):
        return self("POST", path_of(item).rpartition("/")[0], item)

    def apply(self, item, manager):
        path = f"{path_of(item)}?fieldManager={manager}&force=true"
        return self("PATCH", path, item, "application/apply-patch+yaml")

    def delete(self, item, propagation="Background"):
        if "deletionTimestamp" not in item["metadata"]:
            self("DELETE", path_of(item), {"propagationPolicy": propagation})

    def children(self, parent, kind, label):
        """Return the parent's objects of one kind, which have its name under this label."""
        metadata = parent["metadata"]
        path = f"{kind.path(metadata['namespace'])}?labelSelector={label}%3D{metadata['name']}"
        found = self("GET", path)["items"]
        return [kind.new(**i) for i in found if controller_of(i).get("uid") == metadata["uid"]]

    def save_status(self, item, status):
        if status != item.get("status", {}):
            self("PUT", path_of(item) + "/status", {**item, "status": status})

    def warn(self, item, reason, message):
        """Leave a Warning Event. A repeat is dropped, where a real controller would count it."""
        metadata = item["metadata"]
        if (key := (metadata["uid"], reason, message)) in self.told:
            return
        name = f"{metadata['name']}.{time.time_ns():x}"
        event = EVENT.new(
            {"name": name, "namespace": metadata["namespace"]},
            regarding={**reference(item), "namespace": metadata["namespace"]},
            eventTime=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            reportingController="testbed/stand-in",
            reportingInstance="stand-in",
            action="Reconciling",
            type="Warning",
            reason=reason,
            note=message[:1024],
        )
        self.create(event)
        self.told.add(key)


def reference(item):
    names = {key: item["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], **names}


def child_metadata(parent, name, **fields):
    owner = {**reference(parent), "controller": True, "blockOwnerDeletion": True}
    namespace = parent["metadata"]["namespace"]
    return {**fields, "name": name, "namespace": namespace, "ownerReferences": [owner]}


def controller_of(item):
    owners = item["metadata"].get("ownerReferences", [])
    return next((owner for owner in owners if owner.get("controller")), {})


def dig(value, path, default=None):
    for key in path.split("."):
        if value is None:
            break
        value = value.get(key)
    return default if value is None else value


def status_of(item):
    return copy.deepcopy(item.get("status", {}))


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def age(stamp):
    return time.time() - datetime.fromisoformat(stamp).timestamp()


def condition(status, type_):
    return next((c for c in dig(status, "conditions", []) if c["type"] == type_), {})


def holds(status, type_):
    return condition(status, type_).get("status") == "True"


def mark(status, type_, reason, message, value="True", since=None):
    """Set a condition. One that has never held is not added as False."""
    old = condition(status, type_)
    if not old and value == "True":
        status.setdefault("conditions", []).append(old)
    if old.get("status") != value:
        old["lastTransitionTime"] = since or now()
    old.update(type=type_, status=value, reason=reason, message=message)


class Controller:
    """Calls `reconcile(api, item)` when an object of the kind, or one that it owns, changes.

    That returns the seconds after which it wants another call, or None. A call that raises is
    repeated, each time after twice as long.
    """

    def __init__(self, api, kind, reconcile, owns):
        self.api, self.kind, self.reconcile, self.owns = api, kind, reconcile, owns
        self.due, self.delays, self.changed = {}, {}, threading.Condition()

    def start(self):
        for kind in (self.kind, *self.owns):
            threading.Thread(target=self.watch, args=(kind,), daemon=True).start()
        threading.Thread(target=self.work, daemon=True).start()

    def schedule(self, key, delay=0):
        with self.changed:
            self.due[key] = min(time.monotonic() + delay, self.due.get(key, float("inf")))
            self.changed.notify()

    def watch(self, kind):
        path = kind.path() + "?watch=1&resourceVersion=0"  # Begins by replaying what there is.
        while True:
            try:
                for line in self.api.open("GET", path, timeout=3700, preload_content=False):
                    item = json.loads(line)["object"]
                    about = reference(item) if kind == self.kind else controller_of(item)
                    if about.get("kind") == self.kind.name:
                        self.schedule((item["metadata"]["namespace"], about["name"]), 0.02)
            except Exception as error:
                print("watch of", kind.plural, repr(error), file=sys.stderr)
            time.sleep(1)

    def next_key(self):
        with self.changed:
            while True:
                key = min(self.due, key=self.due.get, default=None)
                wait = key and self.due[key] - time.monotonic()
                if key and wait <= 0:
                    del self.due[key]
                    return key
                self.changed.wait(wait)

    def work(self):
        while True:
            key = self.next_key()
            try:
                item = self.api("GET", self.kind.path(*key))
                wait = self.reconcile(self.api, item) if item and in_scope(item) else None
                self.delays.pop(key, None)
            except Exception as error:  # One bad job must not stop the others.
                print(self.kind.name, *key, repr(error), file=sys.stderr)
                wait = self.delays[key] = min(2 * self.delays.get(key, 0.05), 30)
            if wait is not None:
                self.schedule(key, wait)


def in_scope(item):
    metadata = item["metadata"]
    ignored = "testbed/no-operator" in metadata.get("labels", {})
    return not ignored and "deletionTimestamp" not in metadata
