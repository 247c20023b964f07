"""The only package with SQL. The store is the source of truth."""
