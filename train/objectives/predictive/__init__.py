"""Objectives that draw frames from codes."""
