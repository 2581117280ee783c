"""Where a job's tasks run: on Ray, or in the calling process."""
