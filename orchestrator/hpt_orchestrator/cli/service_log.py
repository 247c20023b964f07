"""The service's own log, on standard error."""

import logging

from hpt_orchestrator.model.terminal import visible


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        study = getattr(record, "study", None)
        message = super().format(record)
        if not record.exc_info:
            message = message.replace("\n", "\\n")
        start = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname}"
        return visible(f"{start} [{study}] {message}" if study else f"{start} {message}")


def start() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.getLogger().addHandler(handler)
    for name in ("hpt_orchestrator", "hpt_events"):
        logging.getLogger(name).setLevel(logging.INFO)
