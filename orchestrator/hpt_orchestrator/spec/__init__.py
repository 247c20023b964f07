"""What every reader of settings builds on: a document that knows its lines, and kinds of value."""
