"""Other tuners' study files. Each reader writes the native study that means the same."""
