"""Where and how an orchestrator listens."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from hpt_orchestrator.model.errors import InputError

SERVICE_ADDRESS = "127.0.0.1:7420"
ANY_PORT = "127.0.0.1:0"


def read_certificates(path: Path, flag: str) -> str:
    try:
        text = path.read_text("ascii")
        ssl.create_default_context(cadata=text)
    except (OSError, ValueError) as error:
        raise InputError(f"{flag} {path}: must be PEM certificates, but: {error}.") from None
    # Trials are sent this, and a file may hold a private key as well.
    begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
    return "".join(f"{begin}{part.partition(end)[0]}{end}\n" for part in text.split(begin)[1:])


@dataclass(frozen=True)
class Tls:
    chain: bytes
    key: bytes = field(repr=False)
    ca: str
    """The CA certificates that trials trust. Empty means their system's own."""

    @classmethod
    def from_files(cls, cert: Path | None, key: Path | None, ca: Path | None) -> "Tls | None":
        if cert is None and key is None and ca is None:
            return None
        if cert is None or key is None:
            raise InputError("TLS needs both --tls-cert and --tls-key.")
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
        except OSError as error:
            raise InputError(
                f"--tls-cert {cert} and --tls-key {key} must be a PEM certificate and its "
                f"unencrypted key, but: {error}."
            ) from None
        return cls(
            cert.read_bytes(), key.read_bytes(), read_certificates(ca, "--tls-ca") if ca else ""
        )


@dataclass(frozen=True)
class Listening:
    address: str | None = None
    advertise: str | None = None
    """The address that trials are given, if it differs from `address`."""
    tls: Tls | None = None
    health_address: str | None = None
    """A port for the health check alone, without TLS, which the kubelet's probes do not support."""
