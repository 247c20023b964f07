"""The kinds of note that collectors give, beside those of the SDK."""

CUT_SHORT = "cut_short"
"""A pattern matched only part of this number, and read that value."""
MISPRINTED = "misprinted"
"""This followed a report marker in the log, but is not a valid report."""
DAMAGED = "damaged"
"""This event file has a record that cannot be read."""
AMBIGUOUS = "ambiguous"
"""This tag is in both of these folders."""
WARNED_OF = (CUT_SHORT, MISPRINTED, DAMAGED, AMBIGUOUS)

PASSED_OVER = "passed_over"
"""These names were found, but `metrics` does not list them."""
UNSEEN = "unseen"
"""The job has ended, and has written nothing that we can read at this path."""
NEAREST_LINE = "nearest_line"
"""No line gave the objective, and this one came closest."""
KEPT = (PASSED_OVER, UNSEEN, NEAREST_LINE)
"""These are stored with the attempt, to explain a missing objective."""
