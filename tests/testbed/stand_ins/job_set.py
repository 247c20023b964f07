"""A STAND-IN for the controller and webhooks of JobSet 0.12; not the real ones.

It follows a reading of that release's source, and was never compared with a running controller.
Leaves out: startupPolicy InOrder, exclusive placement, volumeClaimPolicies, the coordinator's
checks, what is behind feature gates, and Events other than those of a refused creation.
"""

import copy
import hashlib
import re

from controller import (
    JOB,
    SERVICE,
    Kind,
    Refusal,
    age,
    child_metadata,
    condition,
    dig,
    holds,
    mark,
    path_of,
    status_of,
)
from webhooks import Webhook, refuse

KIND = Kind("jobset.x-k8s.io/v1alpha2", "JobSet")
OWNS = (JOB, SERVICE)
LABEL = "jobset.sigs.k8s.io/"
MANAGER = LABEL + "jobset-controller"
RESTARTING = "RestartingJobSet"
# All that may change in a Pod template, and only while the JobSet is suspended.
SCHEDULING = {
    "metadata": ("labels", "annotations"),
    "spec": ("nodeSelector", "tolerations", "schedulingGates"),
}


def set_defaults(api, new, old):
    spec = new["spec"]
    spec.setdefault("successPolicy", {"operator": "All"})
    spec.setdefault("startupPolicy", {"startupPolicyOrder": "AnyOrder"})
    network = {"enableDNSHostnames": True, "publishNotReadyAddresses": True}
    spec["network"] = network | spec.get("network", {})
    for role in spec.setdefault("replicatedJobs", []):
        role.setdefault("replicas", 1)  # The real CRD fills in these two.
        role.setdefault("groupName", "default")
        role["template"]["spec"].setdefault("completionMode", "Indexed")
        dig(role, "template.spec.template.spec").setdefault("restartPolicy", "OnFailure")
    for index, rule in enumerate(dig(spec, "failurePolicy.rules", [])):
        rule.setdefault("name", f"failurePolicyRule{index}")


def validate(api, new, old):
    try:
        refuse(update_problems(new["spec"], old["spec"]) if old else create_problems(new))
    except Refusal as refusal:
        name = new["metadata"]["name"]
        raise Refusal(f'JobSet.jobset.x-k8s.io "{name}" is invalid: {refusal}', 422) from None


def create_problems(job_set):
    earlier = []
    for index, role in enumerate(job_set["spec"]["replicatedJobs"]):
        job = f"{job_set['metadata']['name']}-{role['name']}-{role['replicas'] - 1}"
        place = f'spec.replicatedJobs[{index}].name: Invalid value: "{job}"'
        spec, longest = role["template"]["spec"], {"job": job}
        if spec["completionMode"] == "Indexed" and "completions" in spec:
            longest["pod"] = f"{job}-{spec['completions'] - 1}-abcde"
        for what, name in longest.items():
            if len(name) > 63:
                yield f"{place}: JobSet name is too long: its {what} names would pass 63 characters"
        if not re.fullmatch("[a-z][-a-z0-9]*", job):
            yield f"{place}: not a DNS-1035 label"
        for needed in role.get("dependsOn", []):
            if needed["name"] not in earlier:
                yield f"replicatedJob {role['name']} cannot depend on {needed['name']}"
        earlier.append(role["name"])
    policies = [job_set["spec"]["successPolicy"], *dig(job_set, "spec.failurePolicy.rules", [])]
    for policy in policies:
        for name in policy.get("targetReplicatedJobs", []):
            if name not in earlier:
                yield f"invalid replicatedJob name '{name}'"


def update_problems(new, old):
    def fixed_part(spec):
        roles = copy.deepcopy(spec["replicatedJobs"])
        for role in roles if new.get("suspend") or old.get("suspend") else ():
            for part, keys in SCHEDULING.items():
                for key in keys:
                    role["template"]["spec"]["template"].setdefault(part, {}).pop(key, None)
        return without_empties(roles)

    if fixed_part(new) != fixed_part(old):
        yield "spec.replicatedJobs: Invalid value: field is immutable"


def without_empties(value):
    """Go cannot tell an empty field from an absent one, and its clients add some."""
    if isinstance(value, list):
        return [without_empties(item) for item in value]
    if isinstance(value, dict):
        pairs = ((key, without_empties(item)) for key, item in value.items())
        return {key: item for key, item in pairs if item not in (None, {}, [])}
    return value


WEBHOOKS = (
    Webhook("mjobset.kb.io", KIND, set_defaults, mutates=True),
    Webhook("vjobset.kb.io", KIND, validate),
)


def reconcile(api, job_set):
    if job_set["spec"].get("managedBy", MANAGER) != MANAGER:
        return None
    this = Pass(api, job_set)
    wait = this.run()
    if wait is None or wait > 0:
        api.save_status(job_set, this.status)
    return wait


def role_of(job):
    return job["metadata"]["labels"][LABEL + "replicatedjob-name"]


class Pass:
    """One reconciliation of one JobSet. If it raises, no status is written."""

    def __init__(self, api, job_set):
        self.api, self.job_set, self.spec = api, job_set, job_set["spec"]
        self.name, self.namespace = job_set["metadata"]["name"], job_set["metadata"]["namespace"]
        self.status = {"restarts": 0, **status_of(job_set)}
        self.roles = {role["name"]: role for role in self.spec["replicatedJobs"]}
        self.subdomain = self.spec["network"].get("subdomain", self.name)
        self.jobs = api.children(job_set, JOB, LABEL + "jobset-name")
        self.outdated, self.failed, self.succeeded, self.active = [], [], [], []
        for job in self.jobs:
            if int(job["metadata"]["labels"][LABEL + "restart-attempt"]) < self.status["restarts"]:
                self.outdated.append(job)
            elif holds(job["status"], "Failed"):
                self.failed.append(job)
            else:
                (self.succeeded if holds(job["status"], "Complete") else self.active).append(job)
        self.counts = {name: self.count(name) for name in sorted(self.roles, reverse=True)}

    def count(self, name):
        """These count Jobs, not Pods."""

        def ready(job):
            spec, status = job["spec"], job["status"]
            pods = min(spec["parallelism"], spec.get("completions", spec["parallelism"]))
            return status.get("succeeded", 0) + status.get("ready", 0) >= pods

        active = [job for job in self.active if role_of(job) == name]
        return {
            "name": name,
            "ready": sum(map(ready, active)),
            "active": sum(job["status"].get("active", 0) > 0 for job in active),
            "suspended": sum(job["spec"]["suspend"] for job in active),
            "succeeded": sum(role_of(job) == name for job in self.succeeded),
            "failed": sum(role_of(job) == name for job in self.failed),
        }

    def run(self):
        """Return the seconds until the TTL ends, or None."""
        self.status["replicatedJobsStatus"] = list(self.counts.values())
        if "terminalState" in self.status:
            return self.clean_up()
        for job in self.outdated:
            self.api.delete(job, "Foreground")
        if not self.spec.get("suspend") and all(self.reached(n, "Ready") for n in self.roles):
            mark(self.status, RESTARTING, "JobsReady", "all jobs are ready", "False")
        if self.failed:
            self.apply_failure_policy()
        elif self.succeeded and self.meets_success_policy():
            self.finish("Completed", "AllJobsCompleted", "jobset completed successfully")
        else:
            self.create_service()
            self.create_jobs()
            self.suspend() if self.spec.get("suspend") else self.resume()
        return None

    def clean_up(self):
        for job in self.active:  # Their Pods' logs go too.
            self.api.delete(job, "Foreground")
        if (ttl := self.spec.get("ttlSecondsAfterFinished")) is None:
            return None
        ended = condition(self.status, self.status["terminalState"])["lastTransitionTime"]
        if (wait := ttl - age(ended)) <= 0:
            self.api.delete(self.job_set, "Foreground")
        return wait

    def finish(self, state, reason, message):
        mark(self.status, state, reason, message)
        mark(self.status, RESTARTING, "JobSet" + state, f"jobset {state.lower()}", "False")
        self.status["terminalState"] = state

    def meets_success_policy(self):
        policy = self.spec["successPolicy"]
        names = policy.get("targetReplicatedJobs") or self.roles
        needed = 1 if policy["operator"] == "Any" else sum(self.roles[n]["replicas"] for n in names)
        return sum(role_of(job) in names for job in self.succeeded) >= needed

    def apply_failure_policy(self):
        def matches(rule, job):
            failure = condition(job["status"], "Failed")
            patterns = rule.get("onJobFailureMessagePatterns") or [""]
            return (
                failure["reason"] in (rule.get("onJobFailureReasons") or [failure["reason"]])
                and any(re.search(pattern, failure["message"]) for pattern in patterns)
                and role_of(job) in (rule.get("targetReplicatedJobs") or self.roles)
            )

        policy = self.spec.get("failurePolicy")
        self.failed.sort(key=lambda job: condition(job["status"], "Failed")["lastTransitionTime"])
        rules = [*dig(policy, "rules", []), {"action": "RestartJobSet"}]
        rule, job = next((r, j) for r in rules for j in self.failed if matches(r, j))
        first = f"(first failed job: {job['metadata']['name']})"
        counted = rule["action"] == "RestartJobSet"
        used = self.status.get("restartsCountTowardsMax", 0)
        applying = f"applying {rule['action']} failure policy action {first}"
        if policy is None:
            self.finish("Failed", "FailedJobs", f"jobset failed due to job failures {first}")
        elif rule["action"] == "FailJobSet":
            self.finish("Failed", "FailJobSetFailurePolicyAction", applying)
        elif counted and used >= policy.get("maxRestarts", 0):
            self.finish("Failed", "ReachedMaxRestarts", f"jobset has no restarts left {first}")
        else:
            self.status["restarts"] += 1
            self.status["restartsCountTowardsMax"] = used + counted
            reason = f"FailurePolicy_{rule['name']}" if "name" in rule else "DefaultFailurePolicy"
            mark(self.status, RESTARTING, reason, applying)

    def create(self, item, reason_if_refused):
        try:
            self.api.create(item)
        except Refusal as refusal:
            message = f'{item["kind"].lower()} "{item["metadata"]["name"]}" creation failed'
            self.api.warn(self.job_set, reason_if_refused, f"{message} with error: {refusal}")
            raise

    def create_service(self):
        network = self.spec["network"]
        spec = {
            "clusterIP": "None",
            "selector": {LABEL + "jobset-name": self.name},
            "publishNotReadyAddresses": network["publishNotReadyAddresses"],
        }
        service = SERVICE.new(child_metadata(self.job_set, self.subdomain), spec=spec)
        if network["enableDNSHostnames"] and not self.api("GET", path_of(service)):
            self.create(service, "HeadlessServiceCreationFailed")

    def reached(self, name, state):
        count = self.counts[name]
        jobs = count["succeeded"] + (count["ready"] + count["failed"]) * (state == "Ready")
        return jobs == self.roles[name]["replicas"]

    def may_start(self, role):
        return all(self.reached(d["name"], d["status"]) for d in role.get("dependsOn", []))

    def create_jobs(self):
        if self.outdated and dig(self.spec, "failurePolicy.restartStrategy") == "BlockingRecreate":
            return
        names = {job["metadata"]["name"] for job in self.jobs}
        for role in filter(self.may_start, self.roles.values()):
            for index in range(role["replicas"]):
                if (name := f"{self.name}-{role['name']}-{index}") not in names:
                    self.create(self.build_job(name, role, index), "JobCreationFailed")

    def build_job(self, name, role, index):
        job = copy.deepcopy(role["template"])
        pod, marks = job["spec"]["template"], self.marks(name, role, index)
        for item in (job, pod):
            own = item.get("metadata", {})
            item["metadata"] = {key: own.get(key, {}) | marks for key in ("labels", "annotations")}
        if self.spec["network"]["enableDNSHostnames"]:
            pod["spec"]["subdomain"] = self.subdomain
        spec = {**job["spec"], "suspend": self.spec.get("suspend", False)}
        return JOB.new(child_metadata(self.job_set, name, **job["metadata"]), spec=spec)

    def marks(self, name, role, index):
        every = [(r, i) for r in self.roles.values() for i in range(r["replicas"])]
        group = [(r, i) for r, i in every if r["groupName"] == role["groupName"]]
        marks = {
            "jobset-name": self.name,
            "jobset-uid": self.job_set["metadata"]["uid"],
            "restart-attempt": self.status["restarts"],
            "replicatedjob-name": role["name"],
            "replicatedjob-replicas": role["replicas"],
            "job-index": index,
            "job-key": hashlib.sha1(f"{self.namespace}/{name}".encode()).hexdigest(),
            "global-replicas": len(every),
            "job-global-index": every.index((role, index)),
            "group-name": role["groupName"],
            "group-replicas": len(group),
            "job-group-index": group.index((role, index)),
        }
        if leader := self.spec.get("coordinator"):
            pod = f"{leader.get('jobIndex', 0)}-{leader.get('podIndex', 0)}"
            marks["coordinator"] = f"{self.name}-{leader['replicatedJob']}-{pod}.{self.subdomain}"
        return {LABEL + key: str(value) for key, value in marks.items()}

    def suspend(self):
        for job in self.active:
            if not job["spec"]["suspend"]:
                job["spec"]["suspend"] = True
                self.api("PUT", path_of(job), job)
        mark(self.status, "Suspended", "SuspendedJobs", "jobset is suspended")
        mark(self.status, RESTARTING, "JobSetSuspended", "jobset is suspended", "False")

    def resume(self):
        for job in self.active:
            if job["spec"]["suspend"] and self.may_start(self.roles[role_of(job)]):
                self.resume_job(job)
        mark(self.status, "Suspended", "ResumeJobs", "jobset is resumed", "False")

    def resume_job(self, job):
        if job["status"].pop("startTime", None):  # Or the Job's template could not change.
            job = self.api("PUT", path_of(job) + "/status", job)
        wanted = dig(self.roles[role_of(job)], "template.spec.template")
        # Only adds: what an earlier admission put on the Job stays there.
        for part, keys in SCHEDULING.items():
            own = job["spec"]["template"][part]
            for key in keys:
                if isinstance(new := dig(wanted, f"{part}.{key}"), dict):
                    own[key] = own.get(key, {}) | new
                elif new:
                    own[key] = own.get(key, []) + [i for i in new if i not in own.get(key, [])]
        job["spec"]["suspend"] = False
        self.api("PUT", path_of(job), job)
