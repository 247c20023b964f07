"""Webhooks for a stand-in that runs in a process of its own."""

import os

import webhooks
from controller import Api


class _Registrar(Api):
    def __init__(self, name, namespace):
        super().__init__()
        self.name, self.namespace = name, namespace

    def apply(self, item, manager):
        item["metadata"]["name"] = self.name
        for webhook in item["webhooks"] if self.namespace else ():
            labels = {"kubernetes.io/metadata.name": self.namespace}
            webhook["namespaceSelector"] = {"matchLabels": labels}
        return super().apply(item, manager) if item["webhooks"] else None


def serve(name, hooks, namespace=None):
    """Serve them under a configuration of this name, for one namespace or for all."""
    webhooks.serve(_Registrar(name, namespace), os.environ["HPT_TESTBED_HOST"], hooks)
