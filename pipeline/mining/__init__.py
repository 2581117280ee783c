"""From timed pictures to shots, tracks and clips."""
