"""The relay's gRPC call. Only the relay imports this."""

from __future__ import annotations

import os

import grpc

from hpt import _records, _spool
from hpt._environment import TOKEN_VARIABLE
from hpt._proto import report_pb2

_TIMEOUT_SECONDS = 5.0
_OPTIONS = (
    # The default back-off reaches minutes, and a restarted orchestrator is back in seconds.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # Clusters set http_proxy for downloads; the orchestrator is never behind it.
    ("grpc.enable_http_proxy", 0),
)
_VERDICTS = {
    report_pb2.VERDICT_UNSPECIFIED: _spool.CONTINUE,
    report_pb2.VERDICT_CONTINUE: _spool.CONTINUE,
    report_pb2.VERDICT_PAUSE: _spool.PAUSE,
}


class Sender:
    def __init__(self, address: str, token: str, ca: str | None) -> None:
        if ca is None:
            channel = grpc.insecure_channel(address, _OPTIONS)
        else:
            credentials = grpc.ssl_channel_credentials(ca.encode() or None)
            channel = grpc.secure_channel(address, credentials, _OPTIONS)
        self._channel = channel
        self._metadata = (("authorization", f"Bearer {token}"),)
        # Written by hand: generated stubs refuse to load on an older grpcio.
        self._call = channel.unary_unary(
            "/hpt.v1.ReportService/SendReports",
            request_serializer=report_pb2.SendReportsRequest.SerializeToString,
            response_deserializer=report_pb2.SendReportsResponse.FromString,
        )

    @classmethod
    def from_environment(cls) -> Sender:
        variables = os.environ
        return cls(
            variables["HPT_RELAY_ADDRESS"], variables[TOKEN_VARIABLE], variables.get("HPT_RELAY_CA")
        )

    def send(self, lines: bytes) -> tuple[int, int]:
        """Return the verdict and max_step once the lines are stored, or raise ConnectionError."""
        request = report_pb2.SendReportsRequest()
        for record in _records.parse(lines):
            if isinstance(record, _records.ReportRecord):
                request.reports.add(**record._asdict())
            else:
                request.notes.add(**record._asdict())
        try:
            response = self._call(request, timeout=_TIMEOUT_SECONDS, metadata=self._metadata)
        except grpc.RpcError as error:
            raise ConnectionError(f"{error.code().name}: {error.details()}") from error
        return _VERDICTS.get(response.verdict, _spool.PRUNE), response.max_step
