"""hpt's speed beside its peers: `make bench`."""
