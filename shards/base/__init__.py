"""What every folder shares: errors, checks of settings, progress and the count of CPUs."""
