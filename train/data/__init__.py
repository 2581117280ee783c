"""Decoding for the loader, and the labelled pictures that users bring."""
