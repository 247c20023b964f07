"""Ray's Jobs API over HTTP. Ray's own client is 200 MB, and reports every fault as text."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import urllib3

from hpt_orchestrator.backends.ray.settings import address_fault
from hpt_orchestrator.model.errors import InputError, UnavailableError

_ADDRESS_VARIABLES = ("RAY_API_SERVER_ADDRESS", "RAY_ADDRESS")
_TIMEOUT = urllib3.Timeout(connect=5.0, read=20.0)
_UPLOAD_TIMEOUT = urllib3.Timeout(connect=30.0, read=120.0)
_TOKEN_PLACES = "RAY_AUTH_TOKEN, the file that RAY_AUTH_TOKEN_PATH names, or ~/.ray/auth_token"


class RayError(UnavailableError):
    def __init__(self, status: int, message: str) -> None:
        """`status` is 0 if no answer came."""
        super().__init__(message)
        self.status = status

    @property
    def passing(self) -> bool:
        """Whether the error is transient. The request may also have succeeded in spite of it."""
        return self.status not in (400, 413)


class JobExistsError(RayError):
    """A job with that id was submitted before."""


class UndecodableError(RayError):
    """Ray met a byte that is not UTF-8."""


# Ray gives these faults no status of their own, only the last line of a traceback.
_ERRORS_BY_TEXT = {"already exists": JobExistsError, "UnicodeDecodeError": UndecodableError}


@dataclass(frozen=True)
class RayJob:
    """What Ray knows of one submission. Its times are by the head's clock."""

    id: str
    state: str
    entrypoint: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    message: str = ""
    error: str = ""
    exit_code: int | None = None
    submit_time: float = 0.0
    end_time: float | None = None
    node: str | None = None
    """None until its command has been started."""
    host: str = ""

    @property
    def ended(self) -> bool:
        return self.state not in ("PENDING", "RUNNING")


def _job(found: Mapping[str, Any]) -> RayJob:
    return RayJob(
        id=found["submission_id"],
        state=found["status"],
        entrypoint=found.get("entrypoint") or "",
        metadata=found.get("metadata") or {},
        message=found.get("message") or "",
        error=found.get("error_type") or "",
        exit_code=found.get("driver_exit_code"),
        submit_time=(found.get("start_time") or 0) / 1000,
        end_time=(found.get("end_time") or 0) / 1000 or None,
        node=found.get("driver_node_id"),
        host=urlsplit(found.get("driver_agent_http_address") or "").hostname or "",
    )


def address_from_environment() -> str:
    for name in _ADDRESS_VARIABLES:
        if address := os.environ.get(name):
            if fault := address_fault(address):
                raise InputError(f"{name} {fault} Mend it, or set ray.address.")
            return address.rstrip("/")
    raise InputError(
        "No Ray cluster to use. Set ray.address or RAY_API_SERVER_ADDRESS to the address of its "
        "dashboard, as in http://127.0.0.1:8265."
    )


def _token() -> str:
    """Read for each request, from where Ray's client reads it, so that it can be replaced."""
    token = os.environ.get("RAY_AUTH_TOKEN", "")
    if not token:
        path = os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token"
        try:
            token = Path(os.path.expanduser(path)).read_text(errors="replace")
        except OSError:
            return ""  # If the cluster wants one, its refusal says where to put it.
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise RayError(401, f"Ray's token must be one line of ASCII. Check {_TOKEN_PLACES}")
    return token


def last_words(traceback: str) -> str:
    """Return the last line of the error. Ray's are tracebacks, often one inside another."""
    lines = [line.strip() for line in traceback.splitlines() if line.strip(". \t")]
    return lines[-1][:400].rstrip(". ") if lines else "nothing"


class Api:
    def __init__(self, address: str) -> None:
        self.address = address
        self._pool = urllib3.PoolManager(maxsize=2)

    def jobs(self) -> list[RayJob]:
        listed = self._json("GET", "/api/jobs/")
        try:
            return [_job(found) for found in listed if found["submission_id"]]
        except (KeyError, TypeError, ValueError):
            raise self._not_ray() from None

    def submit(self, request: Mapping[str, Any]) -> None:
        """Start a job, unless its id exists."""
        with contextlib.suppress(JobExistsError):
            self._request("POST", "/api/jobs/", json=request)

    def stop(self, job_id: str) -> bool:
        """Return whether Ray accepted the stop. It cannot just after a job is submitted."""
        return bool(self._json("POST", f"{_path(job_id)}/stop").get("stopped"))

    def delete(self, job_id: str) -> None:
        self._found("DELETE", _path(job_id))

    def log(self, job: RayJob) -> str:
        """Return all that a job has printed. Ray has no way to ask for only the rest."""
        with contextlib.suppress(UndecodableError):
            return str(self._json("GET", f"{_path(job.id)}/logs").get("logs", ""))
        # One byte that is not UTF-8 breaks that call for good. The State API serves the file.
        query = {"node_id": job.node, "filename": f"job-driver-{job.id}.log", "lines": -1}
        data = self._request("GET", f"/api/v0/logs/file?{urlencode(query)}")
        return as_ray_reads(data.decode(errors="replace"))

    def has_package(self, name: str) -> bool:
        """Asking also keeps it for ten more minutes."""
        return self._found("GET", f"/api/packages/gcs/{name}")

    def upload(self, name: str, data: bytes) -> None:
        self._request("PUT", f"/api/packages/gcs/{name}", body=data, timeout=_UPLOAD_TIMEOUT)

    def nodes(self) -> list[Mapping[str, float]]:
        """Return the resources of each live node, or nothing if Ray will not say."""
        try:
            nodes = self._json("GET", "/api/v0/nodes?limit=10000")["data"]["result"]["result"]
            return [node["resources_total"] for node in nodes if node["state"] == "ALIVE"]
        except (RayError, KeyError, TypeError):
            return []  # A proxy may pass only the Jobs API, and this is only for advice.

    def close(self) -> None:
        self._pool.clear()

    def _found(self, method: str, path: str) -> bool:
        try:
            self._request(method, path)
        except RayError as error:
            if error.status != 404:
                raise
            return False
        return True

    def _json(self, method: str, path: str) -> Any:
        try:
            return json.loads(self._request(method, path))
        except ValueError:
            raise self._not_ray() from None

    def _not_ray(self) -> RayError:
        return RayError(0, f"What answers at {self.address} is not Ray's Jobs API")

    def _request(self, method: str, path: str, **options: Any) -> bytes:
        token = _token()
        # Kubernetes' proxy consumes the first header, so Ray also reads the second.
        names = ("Authorization", "X-Ray-Authorization") if token else ()
        try:
            response = self._pool.request(
                method,
                self.address + path,
                headers=dict.fromkeys(names, f"Bearer {token}"),
                retries=False,
                **{"timeout": _TIMEOUT, **options},
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            why = getattr(error.__cause__, "strerror", None) or error
            raise RayError(0, f"Ray does not answer at {self.address}: {why}") from error
        if response.status in (401, 403):
            fault = "refuses the token" if token else "needs a token"
            raise RayError(
                response.status, f"Ray at {self.address} {fault}. Put its own in {_TOKEN_PLACES}"
            )
        if response.status >= 300:
            text = response.data.decode(errors="replace")
            said = last_words(text.replace(token, "...") if token else text)
            # The head reports its agent's 400 as a server error of its own.
            status = 400 if "Request failed with status code 400" in text else response.status
            known = (kind for words, kind in _ERRORS_BY_TEXT.items() if words in said)
            raise next(known, RayError)(status, f"Ray answers {status}: {said}")
        return response.data


def as_ray_reads(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _path(job_id: str) -> str:
    return f"/api/jobs/{quote(job_id, safe='')}"
