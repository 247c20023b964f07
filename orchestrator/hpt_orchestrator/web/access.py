"""Who may use a dashboard, and from which page.

There is no cookie. A browser sends a host's cookies to all its ports, and on a login node those
are other people's. The page trades the token for a session, keeps that in its own origin's
storage, and sends it in a header, which no other origin's page can make the browser add.
"""

import contextlib
import hashlib
import hmac
import ipaddress
import secrets
import time
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.api.users import Users
from hpt_orchestrator.model.callers import Caller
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
        users: tuple[Tokens, Users] | None = None,
    ) -> None:
        """`tokens` gives those with every right, and `users` tells of narrower ones.

        `hosts` are the names that it goes by, besides localhost and any IP address.
        """
        self._users = users
        self._tokens = tokens
        self._hosts = {"localhost", *map(_host_name, hosts)} - {""}
        self._clock = clock
        # Sessions end with this process, so whoever takes its port next can learn nothing of use.
        self._key = secrets.token_bytes(32)
        self._ended: set[str] = set()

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
        expiry = int(self._clock()) + SESSION_SECONDS
        holder = self._holder_of(token, "That is not the token.")
        return self._signed(f"{expiry}.{holder.token}.{secrets.token_hex(8)}")

    def end_session(self, credential: str) -> None:
        self.require_user(credential)
        self._ended.add(credential)

    def require_user(self, credential: str) -> Caller:
        """A user's session is only as good as that user's token still is."""
        claim = credential.rpartition(".")[0]
        expiry, _, token_id = claim.rpartition(".")[0].partition(".")
        genuine = hmac.compare_digest(credential.encode(), self._signed(claim).encode())
        if not (genuine and int(expiry) > self._clock()) or credential in self._ended:
            return self._holder_of(credential, "Sign in first.")
        return self._users[1].caller(token_id) if self._users and token_id else Caller()

    def _holder_of(self, given: str, refusal: str) -> Caller:
        if any(hmac.compare_digest(given.encode(), one.encode()) for one in self._tokens()):
            return Caller()
        token_id = ""
        with contextlib.suppress(TokenError, ForbiddenError):
            token_id = self._users[0].require_person(given) if self._users else ""
        if not (self._users and token_id):
            raise TokenError(refusal)
        return self._users[1].caller(token_id)

    def _signed(self, claim: str) -> str:
        return f"{claim}.{hmac.new(self._key, claim.encode(), hashlib.sha256).hexdigest()}"
