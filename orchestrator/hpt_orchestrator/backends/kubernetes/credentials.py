"""Finds the API server and who we are to it, in the kubeconfig or in the Pod."""

import base64
import logging
import math
import os
import threading
import time
from typing import Any

from kubernetes import client, config
from kubernetes.config import kube_config

from hpt_orchestrator.backends.kubernetes.exec_plugin import LOG_IN, ExecPlugin, LoginError
from hpt_orchestrator.model.errors import InputError

logger = logging.getLogger(__name__)

_TOKEN_SOURCES = ("token", "tokenFile", "auth-provider")


class Login:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._kubeconfig = kubeconfig or kube_config.KUBE_CONFIG_DEFAULT_LOCATION
        self._context = context
        self._plugin = ExecPlugin()
        self._client: Any = None
        self._expiry = math.inf
        self._worked = False
        self._lock = threading.Lock()

    def client(self) -> Any:
        """Return a client with credentials. A certificate is part of its connections."""
        with self._lock:
            if self._client is None or time.time() >= self._expiry:
                self._client = None
                try:
                    self._client = self._load()
                except LoginError as error:
                    # Open watches go on working, so nothing else may tell of this for a while.
                    if self._worked:
                        logger.warning("%s hpt keeps trying.", error)
                    self._worked = False
                    raise
            return self._client

    def headers(self, used: Any) -> dict[str, str]:
        try:
            return {key["key"]: key["value"] for key in used.configuration.auth_settings().values()}
        except Exception as error:  # That renews a token, by libraries with errors of their own.
            self.note_refused(used)
            raise LoginError(f"The cluster's token cannot be renewed: {error}. {LOG_IN}.") from None

    def note_accepted(self) -> None:
        self._worked = True
        self._plugin.note_accepted()

    def note_refused(self, used: Any) -> None:
        """A token that was copied into the kubeconfig is renewed only by reading it again."""
        with self._lock:
            if self._client is used:
                self._client = None

    def _load(self) -> Any:
        settings = client.Configuration()
        settings.connection_pool_maxsize = 64
        self._expiry = math.inf
        try:
            if self._context is None and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(settings)
            else:
                self._load_kubeconfig(settings)
        except LoginError:
            raise
        except Exception as error:  # The loader raises arbitrary exceptions for a bad file.
            raise InputError(
                f"No cluster to use: {str(error).rstrip('.')}. "
                "Set KUBECONFIG or kubernetes.context, so that `kubectl get pods` works."
            ) from None
        return client.ApiClient(settings)

    def _load_kubeconfig(self, settings: Any) -> None:
        merged = kube_config.KubeConfigMerger(self._kubeconfig).config
        if merged is None:
            raise InputError(f"there is no kubeconfig at {self._kubeconfig}")
        loader = kube_config.KubeConfigLoader(merged, self._context, config_base_path=None)
        names = loader.current_context["context"]
        entry = names.get("user") and merged["users"].get_with_name(names["user"], safe=True)
        user = entry["user"].value if entry else {}
        source = next((key for key in _TOKEN_SOURCES if user.get(key)), None)
        if (spec := user.pop("exec", None)) and source is None:
            cluster = merged["clusters"].get_with_name(names["cluster"])["cluster"].value
            given = self._plugin.credential(
                spec, cluster, os.path.dirname(os.path.abspath(entry.path))
            )
            # The loader takes these as if the file had held them.
            if given.token:
                user["token"] = given.token
            for key, text in (("certificate", given.certificate), ("key", given.key)):
                if text:
                    user[f"client-{key}-data"] = base64.b64encode(text.encode()).decode()
            self._expiry = given.expiry
        loader.load_and_set(settings)
        # A user who states no credentials is left alone: `kubectl proxy` needs none.
        if source and not (settings.api_key or settings.cert_file):
            raise LoginError(f"The kubeconfig's {source} gives no token. {LOG_IN}.")
