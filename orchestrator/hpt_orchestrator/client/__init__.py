"""One interface to studies, whether they are in this process, in a store, or on a server."""
