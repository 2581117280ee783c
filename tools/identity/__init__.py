"""Score an encoder, or the tracker, against videos in which someone has marked who is who."""
