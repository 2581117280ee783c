"""Which files a build was given, and how to get at their bytes."""
