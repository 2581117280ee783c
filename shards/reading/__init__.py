"""From a committed corpus to each step's samples."""
