"""The measurements behind the figures in the docs. Each compares within one run, on one machine."""
