"""Turns the bytes of a user's file into text."""

import json
import logging

from hpt_orchestrator.model.errors import InputError

_WINDOWS = "windows-1252"

# It logs a failure that the error below says better.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode(data: bytes, file: object, notes: list[str] | None = None) -> str:
    """If the text is not Unicode, `notes` gets one that names its encoding."""
    from bs4 import UnicodeDammit  # Only commands that read a file pay for it.

    # YAML and JSON tell UTF-8, -16 and -32 apart by the same rule. Detectors that weigh how usual
    # the text looks misread short files, and this one tries encodings in order.
    read = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), _WINDOWS])
    text, encoding = read.unicode_markup or "", read.original_encoding or ""
    is_known = encoding.startswith("utf-") or encoding == _WINDOWS
    if text and (read.contains_replacement_characters or not is_known):
        raise InputError(f"{file}: is not text in Unicode or Windows-1252. Save it as UTF-8.")
    if text and encoding == _WINDOWS and notes is not None:
        notes.append(
            f"{file}: is not valid UTF-8, so it was read as Windows-1252. If a value with accents "
            "or other letters looks wrong, save the file as UTF-8."
        )
    return text
