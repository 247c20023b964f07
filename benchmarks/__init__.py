"""Benchmarks that anyone can run. docs/benchmarks.md has their methods and figures."""
