"""Compares annotated jobs with stored studies, and acts on the difference.

A job's study is named after its uid and its state is written on the job, so neither a restart nor
the loss of the store tunes a job twice.
"""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.api import ApiError
from hpt_orchestrator.backends.kubernetes.cluster import Cluster
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats import annotated
from hpt_orchestrator.model.errors import HptError, InputError
from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.watcher import job_updates, suspension
from hpt_orchestrator.watcher.job_updates import MESSAGE, STATE, STUDY_NAME, Marks
from hpt_orchestrator.watcher.job_watches import JobWatches
from hpt_orchestrator.watcher.selection import Watch

logger = logging.getLogger(__name__)

_PASS_SECONDS = 1.0
_UNFINISHED = ("running", "interrupted")
_ZENITH_TRIAL = "zenith-tune/created-by"


def _origin(study: StudyView) -> str | None:
    """Return the annotated job that a study was made from, if it was."""
    settings = study.definition.settings
    if isinstance(settings, KubernetesSettings):
        return settings.annotations.get(annotated.ORIGIN)
    return None


class Watcher:
    def __init__(self, watch: Watch, client: Client, cluster: Cluster) -> None:
        self._watch = watch
        self._client = client
        self._api = cluster.api
        self._api.connect()
        self._writer = job_updates.Writer(cluster.api)
        self._watches = JobWatches(cluster, watch.namespaces)
        self._written: dict[str, Marks] = {}
        self._held: dict[str, tuple[object, Manifest]] = {}
        self._complaints: dict[str, str] = {}
        self._stoppers = ThreadPoolExecutor(4, "stop")
        self._stopping: set[str] = set()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._stoppers.shutdown(wait=False)

    def _run(self) -> None:
        while not self._closed.wait(_PASS_SECONDS):
            try:
                self._pass()
            except Exception as error:
                self._complain("tend annotated jobs", error)

    def _complain(self, task: str, error: Exception) -> None:
        if self._complaints.get(task) != str(error):
            self._complaints[task] = str(error)
            traced = not isinstance(error, HptError)
            logger.warning("Cannot %s: %s", task, error, exc_info=traced)

    def _pass(self) -> None:
        studies = {study.name: study for study in self._client.studies()}
        current = self._watches.current()
        jobs = {
            annotated.origin(job): job
            for some in current.values()
            for job in some
            if "deletionTimestamp" not in job["metadata"]
        }
        running = 0
        for study in studies.values():
            if study.state in _UNFINISHED and (origin := _origin(study)):
                running += 1
                kind = KubernetesSettings.of(study.definition).kind
                if (kind, origin.partition("/")[0]) in current and origin not in jobs:
                    self._begin_stop(study.name)
        for memory in (self._written, self._held):
            for origin in memory.keys() - jobs.keys():
                del memory[origin]
        for job in sorted(jobs.values(), key=lambda job: job["metadata"]["creationTimestamp"]):
            try:
                if self._is_ours(job):
                    running += self._tend(job, studies.get(annotated.study_name(job)), running)
            except Exception as error:  # One bad job must not hold up the others.
                self._complain(f"tend job {job['metadata']['name']}", error)

    def _is_ours(self, job: Manifest) -> bool:
        metadata = job["metadata"]
        is_trial = labels.JOB in metadata.get("labels", ()) or _ZENITH_TRIAL in metadata.get(
            "annotations", ()
        )
        return annotated.asks_for_tuning(job) and not is_trial and self._watch.selects(job)

    def _begin_stop(self, name: str) -> None:
        # Stopping takes as long as the study's stop_grace.
        if name not in self._stopping:
            self._stopping.add(name)
            self._stoppers.submit(self._stop, name)

    def _stop(self, name: str) -> None:
        task = f"stop study {name}"
        try:
            if task not in self._complaints:
                logger.info("Stopping it, since its job was deleted.", extra={"study": name})
            self._client.stop_study(name)
            self._complaints.pop(task, None)
        except Exception as error:  # The next pass tries again.
            self._complain(task, error)
        finally:
            self._stopping.discard(name)

    def _tend(self, job: Manifest, study: StudyView | None, running: int) -> bool:
        """Return whether a study was started."""
        # Our own record comes first: the watch may not show our last write yet.
        before = self._written.get(annotated.origin(job)) or job_updates.marks_on(job)
        started = False
        if study is not None:
            if study.state == before.get(STATE) and study.state not in _UNFINISHED:
                return False
            marks = job_updates.marks_for(study, self._troubled(study))
        elif before.get(STATE) == "running":
            marks = {**before, STATE: "stopped", MESSAGE: "Its study is no longer in hpt's store."}
        elif before.get(STATE) in (None, "waiting", "invalid"):
            marks = self._start(job, running)
            started = marks[STATE] == "running"
        else:
            return False
        marks[STUDY_NAME] = annotated.study_name(job)
        if marks != before:
            self._writer.write(job, before, marks)
            self._written[annotated.origin(job)] = marks
        return started

    def _troubled(self, study: StudyView) -> TrialView | None:
        """Return the trial whose reason is most worth showing."""
        if not study.trial_counts.keys() & {"failed", "pending"}:
            return None
        trials = [
            t
            for t in self._client.trials(study.name)
            if t.reason and t.state in ("failed", "pending")
        ]
        return trials[-1] if trials else None

    def _start(self, job: Manifest, running: int) -> Marks:
        origin, version = annotated.origin(job), job["metadata"]["resourceVersion"]
        try:
            if origin not in self._held or self._held[origin][0] != version:
                original = suspension.hold(self._api, job)
                if original is None:
                    return {STATE: "waiting", MESSAGE: "Kueue has not made the job's Workload yet."}
                self._held[origin] = (version, original)
            study = annotated.read_annotated(self._held[origin][1])
            limit = self._watch.max_studies
            if limit is not None and running >= limit:
                return {
                    STATE: "waiting",
                    MESSAGE: f"It waits its turn; {limit} may be tuned at once.",
                }
            return job_updates.marks_for(self._client.submit(study), None)
        except InputError as error:
            return {STATE: "invalid", MESSAGE: str(error)}
        except ApiError as error:
            if error.passing:
                raise
            return {STATE: "waiting", MESSAGE: f"hpt cannot suspend the job: {error}"}
