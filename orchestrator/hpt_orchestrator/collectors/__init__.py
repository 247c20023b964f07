"""Pure parsers for scripts that do not use the SDK: bytes in, reports out."""
