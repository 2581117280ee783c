"""From a video file to timed pictures and sound, as a player would show them."""
