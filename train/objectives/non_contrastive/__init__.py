"""Objectives that make codes agree with a target, and need no negatives."""
