"""The only SQL. What is not stored here did not happen."""
