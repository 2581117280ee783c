"""What an unfinished job stores, so that a rerun repeats none of it."""
