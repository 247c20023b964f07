"""Trials as Ray jobs."""
