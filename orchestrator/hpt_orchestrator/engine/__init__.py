"""Takes reports, brings jobs in line with stored attempts, and explains how they ended."""
