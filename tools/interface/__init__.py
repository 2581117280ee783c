"""Between a user and a call: arguments, config files, progress and printed results."""
