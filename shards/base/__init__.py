"""What every folder shares: errors, settings and their values, text, times, progress, stops and the count of CPUs."""
