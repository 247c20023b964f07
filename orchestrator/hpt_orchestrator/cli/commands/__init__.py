"""A module for each command, or for a close group of them. cli/app.py lists them."""
