"""Starts each trial as a fork of a parent that has imported its packages. See docs/preload.md."""
