"""What the script's own Python runs: any from 3.8 on, so this uses the standard library alone."""
