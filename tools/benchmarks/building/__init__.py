"""What a build costs, and how true its tracks are."""
