"""Makes a user's function into a file that trials run. `hpt._function` is what runs it."""
