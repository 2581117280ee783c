"""Where a build's tasks run, and what they store so that a rerun repeats none of it."""
