"""A JSON Schema of native study files, so that editors complete and check them."""
