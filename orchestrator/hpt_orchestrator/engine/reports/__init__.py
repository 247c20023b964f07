"""Takes reports from wherever they come, stores each once, and judges the objective's."""
