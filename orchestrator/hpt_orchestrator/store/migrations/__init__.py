"""Alembic's scripts. A released one is never edited; a change is a new one."""

REVISIONS = ("0001",)
"""Every schema, oldest first. Opening an up-to-date store then needs no import of Alembic."""
