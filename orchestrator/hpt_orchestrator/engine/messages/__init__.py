"""What the engine says to people."""
