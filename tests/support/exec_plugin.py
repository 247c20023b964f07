"""A kubeconfig whose user logs in through a real exec plugin, which a test can change."""

import json
import shlex


class Plugin:
    def __init__(self, folder, cluster, **user):
        self.kubeconfig, self._script = folder / "kubeconfig", folder / "sso-login"
        self._runs = folder / "runs"
        self._runs.touch()
        spec = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./sso-login"}
        config = {
            "current-context": "sso",
            "contexts": [{"name": "sso", "context": {"cluster": "sso", "user": "sso"}}],
            "clusters": [{"name": "sso", "cluster": cluster}],
            "users": [{"name": "sso", "user": user or {"exec": spec}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    @property
    def runs(self):
        return len(self._runs.read_text())

    def does(self, script):
        new = self._script.with_suffix(".new")
        new.write_text(f"#!/bin/sh\nprintf . >>runs\n{script}\n")
        new.chmod(0o755)
        new.replace(self._script)

    def gives(self, seconds=3600, first="", **status):
        """Each run's credential lasts these seconds."""
        stamp = f"$(date -u -d '{seconds} seconds' +%FT%T.%6NZ)"
        fields = shlex.quote(json.dumps(status)[1:-1])
        form = """'{"status": {%s, "expirationTimestamp": "%s"}}'"""
        self.does(f'{first}\nprintf {form} {fields} "{stamp}"')

    def fails(self):
        self.does("echo 'Your SSO session has expired.' >&2; exit 255")
