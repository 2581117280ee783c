"""From a decoded frame to the pixels that are tracked and stored."""
