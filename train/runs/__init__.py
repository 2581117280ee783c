"""What a run's folder holds: its config, checkpoints and metrics."""
