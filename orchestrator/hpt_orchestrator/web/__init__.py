"""The dashboard, and the report that holds the same views."""
