"""Metrics for Prometheus. They need no token, so they hold counts and no names."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hpt_orchestrator.client.embedded import Embedded
from hpt_orchestrator.model import addresses
from hpt_orchestrator.model.errors import InputError, StateLostError, UnavailableError
from hpt_orchestrator.model.records import StudyState, TrialState

_FAILING_SECONDS = 5.0  # A write that has failed is tried again sooner than this.


class _Counts(Collector):
    def __init__(self, embedded: Embedded) -> None:
        self._embedded = embedded

    def collect(self) -> Iterator[Metric]:
        site = self._embedded.orchestrator.site
        stored = site.store.reports_committed
        yield CounterMetricFamily("hpt_reports", "Reports that this process has stored.", stored)
        try:
            studies = self._embedded.client.studies()
        except (UnavailableError, StateLostError):
            studies = None
        full = site.home.is_full()
        failing = site.store.seconds_since_failed_write() < _FAILING_SECONDS
        up = studies is not None and not failing and not (full and site.home.db is None)
        yield GaugeMetricFamily("hpt_store_up", "Whether the store can be read and written.", up)
        yield GaugeMetricFamily("hpt_disk_full", "Whether the state folder's disk is full.", full)
        if studies is None:
            return
        trials = sum((Counter(study.trial_counts) for study in studies), Counter[str]())
        for name, states, counts in (
            ("studies", StudyState, Counter(study.state for study in studies)),
            ("trials", TrialState, trials),
        ):
            family = GaugeMetricFamily(f"hpt_{name}", f"Stored {name}, by state.", labels=["state"])
            for state in states:
                family.add_metric([state.value], counts[state.value])
            yield family


@contextlib.contextmanager
def serve_metrics(address: str, embedded: Embedded) -> Iterator[None]:
    host, port = addresses.split(address, "--metrics-listen")
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Counts(embedded))
    try:
        server, _ = start_http_server(port, host.strip("[]") or "0.0.0.0", registry)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {address}: {error.strerror}. Pass another --metrics-listen."
        ) from None
    try:
        yield
    finally:
        server.shutdown()
