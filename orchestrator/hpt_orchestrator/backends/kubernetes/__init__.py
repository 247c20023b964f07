"""Jobs as Kubernetes objects. Only `api` does I/O with the cluster."""
