"""From a file, or a folder of frames, to one video stream's packets."""
