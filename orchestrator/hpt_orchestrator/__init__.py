"""The orchestrator and the `hpt` command. docs/architecture.md maps the layers."""
