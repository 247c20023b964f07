"""The dashboard and the one-file report. Both are the page in `static`, fed by a client."""
