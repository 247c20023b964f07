"""What a study's failed trials have in common: their parameters, their time or their message."""
