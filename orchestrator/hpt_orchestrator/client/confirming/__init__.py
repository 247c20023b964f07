"""Runs the best points of a study again, as a study of their own, and says what that shows."""
