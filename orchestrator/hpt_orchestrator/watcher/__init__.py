"""Tunes PyTorchJobs and TrainJobs that carry a study in an annotation."""

from hpt_orchestrator.watcher.selection import Watch

__all__ = ["Watch"]
