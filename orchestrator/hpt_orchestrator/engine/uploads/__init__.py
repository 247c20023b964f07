"""The folder that is sent with a study: packed where its user is, and kept in the store."""
