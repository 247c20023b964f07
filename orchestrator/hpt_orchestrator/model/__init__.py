"""Plain data and its rules. Nothing here reads, writes or waits."""
