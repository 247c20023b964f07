"""The native study file. docs/study-file.md is its reference."""
