"""The ways in which reports arrive, other than gRPC: the spool, the log, and a script's files."""
