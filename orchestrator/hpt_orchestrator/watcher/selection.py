"""Which annotated jobs are tuned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hpt_orchestrator.model.nested_data import Manifest, dig


@dataclass(frozen=True)
class Watch:
    namespaces: Sequence[str]
    labels: Mapping[str, str | None] = field(default_factory=dict)
    """A job must have each of these, with that value unless it is None."""
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    job_filter: Callable[[Manifest], bool] | None = None
    """A further test, given the job as a dict."""
    max_studies: int | None = None
    """How many jobs are tuned at once. The rest wait, oldest first."""

    def selects(self, job: Manifest) -> bool:
        for kind, wanted in (("labels", self.labels), ("annotations", self.annotations)):
            marks = dig(job, "metadata", kind) or {}
            if any(
                key not in marks or value not in (None, marks[key]) for key, value in wanted.items()
            ):
                return False
        return self.job_filter is None or self.job_filter(job)
