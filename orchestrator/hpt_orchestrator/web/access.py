"""Who may use a dashboard, and from which page.

There is no cookie. A browser sends a host's cookies to all its ports, and on a login node those
are other people's. The page trades the token for a session, keeps that in its own origin's
storage, and sends it in a header, which no other origin's page can make the browser add.
"""

import hashlib
import hmac
import ipaddress
import secrets
import time
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from hpt_orchestrator.model.errors import ForbiddenError, TokenError

SESSION_SECONDS = 7 * 24 * 3600


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


class Access:
    def __init__(
        self,
        tokens: Callable[[], Iterable[str]],
        hosts: Iterable[str] = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`hosts` are the names that it goes by, besides localhost and any IP address."""
        self._tokens = tokens
        self._hosts = {"localhost", *map(_host_name, hosts)} - {""}
        self._clock = clock
        # Sessions end with this process, so whoever takes its port next can learn nothing of use.
        self._key = secrets.token_bytes(32)

    def require_own_page(self, host: str, origin: str | None) -> None:
        """Any port will do, for tunnels. An unknown name may be DNS rebinding."""
        name = _host_name(host)
        if name not in self._hosts and not _is_address(name):
            raise ForbiddenError(
                "The dashboard does not go by this name. Open it as localhost, or start it with "
                "--ui-host NAME (in the chart, dashboard.hosts)."
            )
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            raise ForbiddenError("Only the dashboard's own page may call it.")

    def new_session(self, token: str) -> str:
        if not self._is_token(token):
            raise TokenError("That is not the token.")
        return self._signed(str(int(self._clock()) + SESSION_SECONDS))

    def require_user(self, credential: str) -> None:
        expiry = credential.partition(".")[0]
        genuine = hmac.compare_digest(credential.encode(), self._signed(expiry).encode())
        if not (genuine and int(expiry) > self._clock()) and not self._is_token(credential):
            raise TokenError("Sign in first.")

    def _is_token(self, given: str) -> bool:
        return any(hmac.compare_digest(given.encode(), one.encode()) for one in self._tokens())

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.new(self._key, expiry.encode(), hashlib.sha256).hexdigest()}"
