"""This machine's GPUs: which there are, who holds them, whose turn it is, and how they are used."""
