"""The orchestrator as a service: what `hpt serve` runs, and what Python can call in its place."""

from hpt_orchestrator.api.endpoint import Tls
from hpt_orchestrator.service.main_loop import serve
from hpt_orchestrator.watcher import Watch

__all__ = ["Tls", "Watch", "serve"]
